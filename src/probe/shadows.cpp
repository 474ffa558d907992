#include "fa_doctor/probe/shadows.hpp"

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

bool is_same_file(const fs::path& one, const fs::path& other) {
    const auto first = sys::status(one);
    const auto second = sys::status(other);
    return first && second && first->identity == second->identity;
}

/// What put a folder on sys.path: "PYTHONPATH", the path of a .pth file, or nothing known.
std::string source_of_entry(const std::string& folder, const Interpreter& interpreter) {
    for (const auto entry : text::split(interpreter.python_path, sys::list_separator)) {
        if (is_same_file(entry.empty() ? "." : std::string(entry), folder)) return "PYTHONPATH";
    }
    auto sites = interpreter.site_folders;
    if (!interpreter.user_site.empty()) sites.push_back(interpreter.user_site);
    for (const fs::path site : sites) {
        for (const auto& name : sys::list_folder(site)) {
            const auto path = site / name;
            if (name.ends_with(".pth") &&
                text::contains(text::replace_all(sys::read_file(path).value_or(""), "\\", "/"), folder))
                return path;
        }
    }
    return "";
}

/// The file that Python imports for `module` ahead of the copy in `root`. Where Python was asked, its answer is taken,
/// since that covers import hooks too.
std::string file_before(const std::string& root, const std::string& module, const Interpreter& interpreter) {
    const bool is_installed = !module_file_in(root, module, interpreter).empty();
    if (const auto asked = interpreter.modules.find(module); asked != interpreter.modules.end() && is_installed) {
        return asked->second;
    }
    for (const auto& folder : interpreter.path) {
        if (is_same_file(folder, root)) break;
        if (auto file = module_file_in(folder, module, interpreter); !file.empty()) return file;
    }
    return "";
}

}  // namespace

std::string module_file_in(const fs::path& folder, const std::string& module, const Interpreter& interpreter) {
    auto suffixes = interpreter.extension_suffixes;
    append(suffixes, {".py", ".pyc"});
    const auto base = folder / module;
    for (const auto& stem : sys::is_folder(base) ? Strings{base / "__init__", base} : Strings{base}) {
        for (const auto& suffix : suffixes) {
            if (sys::is_file(stem + suffix)) return stem + suffix;
        }
    }
    return "";
}

std::vector<Shadow> find_earlier_copies(const std::string& package, const Strings& modules, const std::string& root,
                                        const Interpreter& interpreter) {
    std::vector<Shadow> shadows;
    for (const auto& module : modules) {
        const auto installed = module_file_in(root, module, interpreter);
        const auto add = [&](Shadow::Kind kind, const std::string& file) {
            if (file.empty() || is_same_file(file, installed)) return false;
            shadows.push_back({.kind = kind, .package = package, .module = module, .path = file, .hidden = installed});
            return true;
        };
        if (add(Shadow::Kind::search_path, file_before(root, module, interpreter))) {
            shadows.back().via = source_of_entry(shadows.back().folder(), interpreter);
        } else if (!interpreter.working_folder.empty()) {
            add(Shadow::Kind::working_folder, module_file_in(interpreter.working_folder, module, interpreter));
        }
    }
    return shadows;
}

std::optional<Shadow> find_hiding_copy(const std::string& module, const std::string& first,
                                       const Interpreter& interpreter) {
    auto folders = interpreter.path;
    if (!first.empty()) folders.insert(folders.begin(), first);
    std::optional<Shadow> shadow;
    for (const auto& folder : module.empty() ? Strings() : folders) {
        const auto file = module_file_in(folder, module, interpreter);
        if (file.empty() || (shadow && is_same_file(file, shadow->path))) continue;
        if (shadow) return shadow->hidden = file, shadow;
        if (has(interpreter.site_folders, folder) ||
            (folder != first && text::is_inside(folder, interpreter.base_prefix + (sys::on_windows ? "" : "/lib"))))
            break;
        shadow = {.kind = folder == first                   ? Shadow::Kind::working_folder
                          : folder == interpreter.user_site ? Shadow::Kind::other_install
                                                            : Shadow::Kind::search_path,
                  .module = module,
                  .path = file,
                  .via = folder == first ? "" : source_of_entry(folder, interpreter)};
    }
    return std::nullopt;
}

std::vector<Shadow> find_other_metadata(const std::string& package, const std::vector<Distribution>& distributions,
                                        const Interpreter& interpreter) {
    const auto* used = find_distribution(distributions, package);
    if (used == nullptr) return {};
    // A virtual environment is meant to hide its base's packages, and a user's site those of the system.
    const bool is_expected_first =
        has(interpreter.site_folders, used->root) ||
        (used->root == interpreter.user_site && interpreter.python.kind == Python::Kind::system);
    std::vector<Shadow> shadows;
    for (const auto& other : distributions) {
        if (other.metadata.name != package || is_same_file(other.metadata_path, used->metadata_path)) continue;
        if (other.root == used->root && other.version() != used->version()) {
            shadows.push_back({.kind = Shadow::Kind::stale_metadata,
                               .package = package,
                               .path = other.metadata_path,
                               .hidden = used->metadata_path});
        } else if (!is_expected_first && !used->is_editable() && other.root == interpreter.python.site_packages) {
            shadows.push_back({.kind = Shadow::Kind::other_install,
                               .package = package,
                               .path = used->metadata_path,
                               .hidden = other.metadata_path,
                               .via = source_of_entry(used->root, interpreter)});
        }
    }
    return shadows;
}

}  // namespace fa_doctor::probe
