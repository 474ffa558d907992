#include "fa_doctor/probe/extensions.hpp"

#include "fa_doctor/probe/owners.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::probe {
namespace {

struct Layout {
    fs::path root;
    Strings libraries;  // relative to the root
    Strings top_modules;
    Strings key_modules;
};

Layout layout_of(const Distribution& distribution, const Interpreter& interpreter, const Catalog& catalog) {
    Layout layout{distribution.root};
    auto files = distribution.files();
    // An editable install's RECORD lists only its .pth file; the libraries lie beside the package that Python finds.
    const auto* known = catalog.packages.find(distribution.metadata.name);
    const auto module = known != nullptr && !known->modules.empty()
                            ? known->top_module()
                            : text::replace_all(distribution.metadata.name, "-", "_");
    fs::path folder = interpreter.package_folder(module);
    if (!folder.empty() && folder.parent_path() != layout.root && distribution.is_editable()) {
        const fs::path project = distribution.editable_folder();
        if (!project.empty() && !text::is_inside(sys::real_path(folder), sys::real_path(project)) &&
            sys::is_folder(project / module)) {
            folder = project / module;  // Python finds some other copy first
        }
        layout.root = folder.parent_path();
        files = sys::files_below(folder);
        append(files, sys::expand(layout.root / (std::string("*") + sys::module_suffix)));
        for (auto& path : files) path = fs::path(path).lexically_relative(layout.root);
    }
    layout.top_modules = top_level_modules(files);
    layout.key_modules = key_modules(distribution.metadata.name, files, catalog);
    for (const auto& path : files) {
        if (is_library_name_of(path, sys::on_windows) && !path.starts_with("../")) layout.libraries.push_back(path);
    }
    return layout;
}

bool links_torch(const fs::path& path) {
    try {
        const auto file = sys::File::try_open(path);
        if (!file) return false;
        const binary::SharedObject library(*file);
        return std::any_of(library.object().libraries().begin(), library.object().libraries().end(), is_torch_library);
    } catch (const Malformed&) {
        return false;
    }
}

/// A quick look, for the many packages that have nothing to do with torch.
bool may_link_torch(const Distribution& distribution) {
    return distribution.is_editable() || std::ranges::any_of(distribution.libraries(), [&](const std::string& path) {
               return links_torch(fs::path(distribution.root) / path);
           });
}

std::optional<std::vector<Series>> torch_releases_of(const fs::path& path, const Catalog& catalog) {
    const binary::SharedObject library(sys::File::open(path));
    if (library.object().is_for_windows()) return std::nullopt;  // the table has the names of Linux
    std::vector<std::string_view> names;
    for (const auto& symbol : library.object().imports().symbols) {
        if (is_torch_symbol(symbol.name)) names.push_back(symbol.name);
    }
    return catalog.symbols.series_exporting_all(names);
}

/// The module that the package cannot do without and that is gone, as after a build that skipped the CUDA part.
std::string missing_module(const Package& package, const catalog::PackageSpec& spec, const Layout& layout,
                           const Interpreter& interpreter) {
    auto top = spec.top_module();
    if (has(layout.top_modules, top) && interpreter.package_folder(top).empty()) return top;
    const auto& extension = spec.extension_module;
    const bool is_gone =
        std::ranges::none_of(package.libraries, &LibraryReport::required) &&
        text::contains(sys::read_file(layout.root / spec.extension_importer).value_or(""), extension) &&
        sys::expand(layout.root / (extension + "*")).empty();
    return is_gone ? extension : "";
}

/// Python never opens the libraries of a copy that it does not import, so those of the other copy are examined.
void follow_shadows(Strings& paths, Layout& layout, const std::vector<Shadow>& shadows) {
    for (size_t index = paths.size(); index-- > 0;) {
        const auto& library = layout.libraries[index];
        const auto shadow = std::find_if(shadows.begin(), shadows.end(), [&](const Shadow& each) {
            return each.kind == Shadow::Kind::search_path &&
                   each.module == library.substr(0, library.find_first_of("./"));
        });
        if (shadow == shadows.end()) continue;
        paths[index] = is_library_name(shadow->path) ? shadow->path : (fs::path(shadow->folder()) / library).string();
        if (sys::exists(paths[index])) continue;
        paths.erase(paths.begin() + static_cast<ptrdiff_t>(index));
        layout.libraries.erase(layout.libraries.begin() + static_cast<ptrdiff_t>(index));
    }
}

void mark_required(Package& package, const Metadata& metadata, const Layout& layout, const Catalog& catalog) {
    std::optional<Strings> imported;
    for (size_t index = 0; index < layout.libraries.size(); ++index) {
        auto& library = package.libraries[index];
        if (const auto listed = listed_as_required(metadata, layout.libraries[index], catalog)) {
            library.required = *listed;
        } else if (!layout.top_modules.empty()) {
            if (!imported) imported = unconditional_imports(layout.root, layout.top_modules);
            library.required = has(*imported, module_of_file(layout.libraries[index]));
        }
    }
}

}  // namespace

std::optional<bool> listed_as_required(const Metadata& package, const std::string& relative_path,
                                       const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package.name, Version::parse(package.version).value_or(Version("0")));
    return spec != nullptr ? std::optional(spec->needs_library(relative_path)) : std::nullopt;
}

Strings opened_first_by(const Metadata& package, const fs::path& root, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package.name);
    auto paths = spec != nullptr ? spec->opens_first : Strings();
    for (auto& path : paths) path = root / path;
    return paths;
}

Strings key_modules(const std::string& package, const Strings& relative_paths, const Catalog& catalog) {
    const auto tops = top_level_modules(relative_paths);
    const auto* spec = catalog.packages.find(package);
    Strings modules;
    for (const auto& top : tops) {
        const auto holds_library = [&](const std::string& path) {
            return is_library_name_of(path, sys::on_windows) && path.starts_with(top + "/");
        };
        if ((spec != nullptr && !spec->modules.empty() && top == spec->top_module()) ||
            normalize_name(top) == package || std::ranges::any_of(relative_paths, holds_library)) {
            modules.push_back(top);
        }
    }
    if (modules.empty()) modules = tops;
    for (const auto& path : relative_paths) {
        if (!is_library_name_of(path, sys::on_windows) || path.ends_with(".dll") || path.starts_with("../")) continue;
        const bool is_top_level = !text::contains(path, "/") && !path.starts_with("lib");
        if (const auto module = module_of_file(path); !module.empty() && (is_top_level || tops.empty()))
            add_once(modules, module);
    }
    return modules;
}

void drop_other_pythons(Strings& paths, const TorchProcess* process) {
    if (process == nullptr) return;
    Strings usable;
    for (const auto& path : paths) {
        if (!process->check_suffix(path)) usable.push_back(module_of_file(path));
    }
    std::erase_if(paths, [&](const std::string& path) {
        return process->check_suffix(path) && has(usable, module_of_file(path));
    });
}

LibraryReport examine_library(const std::string& path, TorchProcess* process, const Strings& preloadable,
                              const Strings& opened_first) {
    LibraryReport report{.path = path, .complete = process != nullptr && process->can_judge()};
    try {
        const auto file = sys::File::try_open(path);
        if (!file) throw Malformed("it is missing or cannot be read");
        report.needs = binary::SharedObject(*file).needs(*file);
    } catch (const Malformed& cause) {
        report.failure = {LoadFailure::Kind::malformed, cause.what(), path};
        return report;
    }
    if (report.complete) report.failure = process->check_suffix(path);
    if (report.complete && !report.failure)
        report.failure = process->loader().try_open(path, preloadable, {}, opened_first);
    return report;
}

std::optional<Package> examine_distribution(const Distribution& distribution, const Interpreter& interpreter,
                                            TorchProcess* process, Selection selection, std::vector<Shadow>& shadows,
                                            const Catalog& catalog) {
    if (selection == Selection::only_torch_extensions && !may_link_torch(distribution)) return std::nullopt;
    auto layout = layout_of(distribution, interpreter, catalog);
    drop_other_pythons(layout.libraries, process);
    // conda splits some packages, and each part's RECORD lists the files of all.
    std::erase_if(layout.libraries, [&](const std::string& path) {
        return listed_as_required(distribution.metadata, path, catalog) != true && !sys::exists(layout.root / path);
    });
    Strings paths;
    for (const auto& library : layout.libraries) paths.push_back(layout.root / library);
    if (selection == Selection::only_torch_extensions && std::none_of(paths.begin(), paths.end(), links_torch)) {
        return std::nullopt;
    }

    Package package{.version = distribution.version(),
                    .installer = distribution.installer(),
                    .location = layout.root,
                    .modules = layout.key_modules};
    const auto copies = find_earlier_copies(distribution.metadata.name, package.modules, layout.root, interpreter);
    package.shadowed = std::any_of(copies.begin(), copies.end(),
                                   [](const Shadow& each) { return each.kind == Shadow::Kind::search_path; });
    follow_shadows(paths, layout, copies);
    append(shadows, copies);
    const auto opened_first = opened_first_by(distribution.metadata, layout.root, catalog);
    for (const auto& path : paths) {
        auto& library = package.libraries.emplace_back(examine_library(path, process, paths, opened_first));
        if (library.needs.links_torch) library.torch_releases = torch_releases_of(path, catalog);
    }
    mark_required(package, distribution.metadata, layout, catalog);
    const auto* spec = catalog.packages.find(distribution.metadata.name);
    if (spec != nullptr && !spec->extension_module.empty() && !package.shadowed) {
        const std::string folder = layout.root / spec->top_module();
        if (const auto missing = missing_module(package, *spec, layout, interpreter); !missing.empty()) {
            package.libraries.push_back(
                {.path = folder,
                 .failure = LoadFailure{.kind = LoadFailure::Kind::library, .name = missing, .needed_by = folder}});
        }
    }
    return package;
}

}  // namespace fa_doctor::probe
