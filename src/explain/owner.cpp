#include "fa_doctor/explain/owner.hpp"

#include <utility>

#include "fa_doctor/explain/pasted.hpp"
#include "fa_doctor/pep/requirement.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t frames_above = 8;  // in lines
constexpr size_t nearby_lines = 30;
constexpr size_t longest_listing = 12;  // the lines of source under one frame

std::string marked_owner(std::string_view lowered, const LogCatalog& tables) {
    if (lowered.empty()) return "";
    for (const auto& [mark, package] : tables.marks) {
        if (text::contains(lowered, mark)) return package;
    }
    return "";
}

/// Folders above site-packages are the user's own names, and say nothing. The last path is the one that asks.
std::string owner_in(std::string_view line, bool building, const LogCatalog& tables) {
    const auto lowered = text::replace_all(text::lower(line), "\\", "/");
    const size_t packages = lowered.rfind("-packages/");
    if (packages == lowered.npos) return marked_owner(lowered, tables);
    auto path = text::after(std::string_view(lowered).substr(packages), "/");
    if (auto owner = marked_owner(path, tables); !owner.empty()) return owner;
    const auto folder = text::take_while(path, text::is_word);
    if (building || folder.starts_with('_') || folder == "setuptools" || folder == "pip") return "";
    return folder == "nvidia" ? "torch" : normalize_name(folder);
}

std::string built_package(const Hit& hit, const Hits& hits, const LogCatalog& tables) {
    const Hit* nearest = nullptr;
    for (const auto& other : hits_of(hits, "build.failed/wheel")) {
        nearest = &other;
        if (other.last_line >= hit.line) break;
    }
    if (nearest == nullptr) return "";
    const auto name = text::lower(text::file_name((*nearest)[Capture::name]));
    const auto owner = marked_owner(name, tables);
    return owner.empty() ? normalize_name(name) : owner;
}

bool is_frame(std::string_view line) {
    return text::contains(line, ".py") && (text::contains(line, "File ") || text::contains(line, " in "));
}

/// The frames of the traceback that ends in this message, outermost first.
std::vector<std::string_view> frames_of(const Hit& hit) {
    std::vector<std::string_view> frames;
    size_t since_frame = 0;
    for (const auto line : text::split(hit.before, '\n')) {
        if (text::contains(line, "Traceback (") || ++since_frame > longest_listing) frames.clear();
        if (!is_frame(line)) continue;
        frames.push_back(line);
        since_frame = 0;
    }
    return frames;
}

bool is_of_interest(const std::string& package, const LogCatalog& tables) {
    return package == "torch" || is_known_distribution(package, tables);
}

/// Notebooks fold frames away, but point an arrow at the cell's failing statement: "----> 1 import vllm".
std::string imported_by_cell(const Hit& hit, const LogCatalog& tables) {
    const size_t start = hit.before.rfind("Traceback (");
    if (start == std::string::npos) return "";
    const auto words = text::words(up_to_line_break(text::after(std::string_view(hit.before).substr(start), "--> ")));
    if (words.size() < 3 || (words[1] != "import" && words[1] != "from")) return "";
    const auto package = normalize_name(text::before(words[2], "."));
    return is_of_interest(package, tables) ? package : "";
}

}  // namespace

std::string last_frame(const Hit& hit) {
    const auto frames = frames_of(hit);
    return frames.empty() ? "" : std::string(frames.back());
}

bool is_listed_distribution(const std::string& name, const LogCatalog& tables) {
    return std::ranges::any_of(tables.modules, [&](const auto& row) { return row["package"] == name; });
}

std::string distribution_of(std::string_view module, const LogCatalog& tables) {
    const auto top = text::lower(text::before(module, "."));
    for (const auto& row : tables.modules) {
        if (has(text::words(row["modules"]), top)) return std::string(row["package"]);
    }
    const auto name = normalize_name(top);
    return name == "torch" || is_known_distribution(name, tables) ? name : "";
}

std::string distribution_of_class(std::string_view dotted, const LogCatalog& tables) {
    const auto is_it = [&](std::string_view pattern) { return text::glob_matches(pattern, text::before(dotted, ".")); };
    for (const auto& row : tables.modules) {
        if (std::ranges::any_of(text::words(row["classes"]), is_it)) return std::string(row["package"]);
    }
    return "";
}

std::string owner_of_name(const Hit& hit, const std::string& holder, const LogCatalog& tables) {
    const auto line = hit.whole_line();
    if (text::contains(line, "keyword argument") || text::contains(line, " object has no"))
        return distribution_of_class(holder, tables);
    if (auto listed = distribution_of(holder, tables); !listed.empty()) return listed;
    // A folder's name is only shown, and never handed to an installer.
    const auto top = normalize_name(text::before(holder, "."));
    const bool is_installed = text::contains(line, "-packages") || !caller_of(hit, top, tables).empty();
    return is_installed ? top : "";
}

std::string caller_of(const Hit& hit, const std::string& callee, const LogCatalog& tables) {
    std::string caller;
    for (const auto frame : frames_of(hit)) {
        auto owner = text::contains(frame, "-packages") ? owner_in(frame, false, tables) : "";
        if (auto listed = distribution_of(text::replace_all(owner, "-", "_"), tables); !listed.empty()) owner = listed;
        if (!owner.empty() && owner != callee) caller = owner;
    }
    return caller;
}

std::string importer_of(const Hit& hit, const LogCatalog& tables) {
    std::string importer = imported_by_cell(hit, tables);
    std::string_view caller;
    for (const auto frame : frames_of(hit)) {
        const auto onward = std::string_view(hit.before).substr(frame.data() - hit.before.data());
        const auto statement = up_to_line_break(text::after(onward, "\n"));
        // python -m runs a module's top level too, and there it lasts for the whole of the program.
        const bool is_program = text::contains(std::exchange(caller, frame), "runpy") ||
                                text::contains(statement, "main(") || text::contains(statement, "run(");
        if (is_program || !text::contains(frame, "<module>") || !text::contains(frame, "-packages")) continue;
        if (auto owner = owner_in(frame, false, tables); is_of_interest(owner, tables)) importer = owner;
    }
    return importer;
}

std::string owner_of(const Hit& hit, const Hits& hits, const LogCatalog& tables) {
    const auto& id = hit.signature->id;
    // A build's errors come from torch's headers and from setuptools, which own none of them.
    const bool building = id.starts_with("build.") || id.starts_with("net.") || id.starts_with("wheel.") ||
                          text::contains(hit.before, "setup.py");
    std::string_view onward = hit.onward;
    text::take_field(onward, '\n');
    if (const auto next = up_to_line_break(onward);
        text::contains(next, "required by") || text::contains(next, "raised from")) {
        if (auto owner = owner_in(next, building, tables); !owner.empty()) return owner;
    }
    auto named = owner_in(hit.whole_line(), building, tables);
    auto built = building ? built_package(hit, hits, tables) : "";
    // These compile their own copy of FlashAttention.
    if (named.starts_with("flash-attn") && has(Strings{"xformers", "vllm", "sgl-kernel"}, built)) return built;
    if (!named.empty()) return named;
    if (!built.empty()) return built;
    const auto lines = text::split(hit.before, '\n');
    for (size_t back = 2; back <= std::min(lines.size(), building ? lines.size() : frames_above); ++back) {
        const auto line = lines[lines.size() - back];
        if (!building && text::contains(line, "Traceback (")) break;
        if (!building && !text::contains(line, ".py") && !text::contains(line, "import ")) continue;
        auto owner = owner_in(line, building, tables);
        // torch.ops.load_library opens other packages' libraries for them.
        if (!owner.empty() && !text::contains(line, "_ops.py")) return owner;
    }
    // Failing all that, the nearest line that names a known package, but not one that lists what is installed.
    const auto is_telling = [](std::string_view line) {
        return !text::contains(line, "==") && !text::contains(line, "uccessfully") &&
               !text::contains(line, "satisfied");
    };
    for (const auto line : hit.lines_around(nearby_lines)) {
        auto owner = is_telling(line) ? owner_in(line, true, tables) : "";
        if (!owner.empty()) return owner;
    }
    return "";
}

bool is_known_distribution(const std::string& name, const LogCatalog& tables) {
    if (const auto* spec = tables.catalog.packages.find(name); spec != nullptr && !spec->modules.empty()) return true;
    return std::ranges::any_of(tables.owners,
                               [&](const auto& row) { return row["package"] == name && row["on_pypi"] == "yes"; });
}

}  // namespace fa_doctor::explain
