#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor {
namespace {

/// Whether a line's marker is "... and extra == NAME". Most lines of most packages are, and need not be parsed.
bool needs_an_extra(std::string_view line) {
    std::string outside_brackets;
    int depth = 0;
    for (const char c : text::after(line, ";")) {
        depth += c == '(' ? 1 : c == ')' ? -1 : 0;
        outside_brackets += depth == 0 && (text::is_word(c) || c == '=') ? c : ' ';
    }
    return text::contains(outside_brackets, "extra == ") && !text::contains(outside_brackets, " or ");
}

/// Removes and returns one header, with the indented lines that continue it.
std::string_view take_header(std::string_view& text) {
    const auto whole = text;
    do {
        text::take_field(text, '\n');
    } while (text.starts_with(' ') || text.starts_with('\t'));
    return whole.substr(0, whole.size() - text.size());
}

std::string unfolded(std::string_view value) {
    std::string line(text::trim(value));
    std::erase_if(line, [](char c) { return c == '\r' || c == '\n'; });
    return line;
}

bool is_need_of(std::string_view package, std::string_view line) {
    const auto name = text::take_while(line, [](char c) { return text::is_word(c) || c == '-' || c == '.'; });
    return name.size() == package.size() && normalize_name(name) == package;
}

}  // namespace

Metadata Metadata::parse(std::string_view text) {
    Metadata metadata;
    text::consume(text, "\xEF\xBB\xBF");
    while (!text.empty() && !text.starts_with('\n') && !text.starts_with("\r\n")) {
        const auto [name, value] = text::cut(take_header(text), ":");
        const auto key = text::lower(name);
        if (key == "name") metadata.name = normalize_name(unfolded(value));
        if (key == "version") metadata.version = unfolded(value);
        if (key == "requires-python") metadata.requires_python = unfolded(value);
        if (key == "requires-dist") metadata.requirements.push_back(unfolded(value));
        if (key == "provides-extra") metadata.provides_extras.push_back(unfolded(value));
    }
    return metadata;
}

std::vector<Requirement> Metadata::needs(MarkerValues values, std::string_view extras) const {
    auto chosen_extras = text::split(extras, ',');
    chosen_extras.emplace_back();
    std::vector<Requirement> needed;
    Strings extra_names;
    for (const auto extra : chosen_extras) {
        if (!text::trim(extra).empty()) extra_names.push_back(normalize_name(text::trim(extra)));
    }
    for (const auto& line : requirements) {
        if (needs_an_extra(line)) {
            const auto marker = extra_names.empty() ? "" : normalize_name(text::after(line, ";"));
            if (std::ranges::none_of(extra_names, [&](const auto& name) { return text::contains(marker, name); }))
                continue;
        }
        const auto requirement = Requirement::parse_leniently(line);
        const auto holds_with = [&](std::string_view extra) {
            values["extra"] = text::trim(extra);
            return marker_holds(requirement->marker, values);
        };
        if (requirement && std::any_of(chosen_extras.begin(), chosen_extras.end(), holds_with)) {
            needed.push_back(*requirement);
        }
    }
    return needed;
}

bool Metadata::names(std::string_view package) const {
    return std::ranges::any_of(requirements, [&](const std::string& line) { return is_need_of(package, line); });
}

Metadata Metadata::without(std::string_view package) const {
    auto rest = *this;
    std::erase_if(rest.requirements, [&](const std::string& line) { return is_need_of(package, line); });
    return rest;
}

Specifier Metadata::range_of(const std::string& package, const MarkerValues& values) const {
    Specifier range;
    for (const auto& need : needs(values)) {
        if (need.name == package) range = range & need.specifier.without_local_labels();
    }
    return range;
}

RecordRow RecordRow::parse(std::string_view line) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    const bool is_quoted = line.starts_with('"');
    const size_t end = std::min(is_quoted ? line.rfind("\",") : line.find(','), line.size());
    auto size = line.substr(end);
    text::take_field(size, ',');
    const auto hash = text::trim(text::take_field(size, ','), "=");  // some build tools pad their base64
    return {
        .path = is_quoted ? text::replace_all(line.substr(1, end - 1), "\"\"", "\"") : std::string(line.substr(0, end)),
        .hash = hash,
        .size = text::number<uint64_t>(size)};
}

bool RecordRow::is_payload() const {
    return !path.starts_with("../") && !path.ends_with(".pyc") && !text::contains(path, ".dist-info/");
}

Strings record_paths(std::string_view record) {
    Strings paths;
    while (!record.empty()) {
        if (auto row = RecordRow::parse(text::take_field(record, '\n')); !row.path.empty())
            paths.push_back(std::move(row.path));
    }
    return paths;
}

Strings record_libraries(std::string_view record, bool of_windows) {
    Strings paths;
    // A search of the whole text is many times quicker than parsing each of its rows.
    for (const auto& ending : of_windows ? Strings{".pyd", ".dll"} : Strings{".so"}) {
        auto rest = record;
        for (size_t at = rest.find(ending); at != rest.npos; at = rest.find(ending)) {
            rest.remove_prefix(rest.rfind('\n', at) + 1);
            if (auto row = RecordRow::parse(text::take_field(rest, '\n')); is_library_name_of(row.path, of_windows))
                paths.push_back(std::move(row.path));
        }
    }
    return paths;
}

Strings top_level_modules(const Strings& paths) {
    Strings modules;
    for (const auto& path : paths) {
        const auto [top, inside] = text::cut(path, "/");
        const bool is_module = inside == "__init__.py" || (inside.empty() && path.ends_with(".py"));
        if (is_module && !top.starts_with("__editable__") && !top.starts_with("test")) {
            modules.emplace_back(text::before(top, "."));
        }
    }
    return modules;
}

bool is_library_name(std::string_view path) {
    return is_library_name_of(path, false) || is_library_name_of(path, true);
}

bool is_library_name_of(std::string_view path, bool of_windows) {
    if (of_windows) return path.ends_with(".pyd") || path.ends_with(".dll");
    if (!text::contains(path, ".so")) return false;
    const auto name = text::file_name(path);
    const auto version = text::after(name, ".so.");
    return name.ends_with(".so") || (!version.empty() && version.find_first_not_of("0123456789.") == version.npos);
}

}  // namespace fa_doctor
