#include "fa_doctor/pep/requirement_list.hpp"

#include <fmt/core.h>

#include <utility>

#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor {
namespace {

std::string with_variables(std::string_view line, const VariableLookup& variable) {
    std::string result;
    while (text::contains(text::after(line, "${"), "}")) {
        const auto [plain, rest] = text::cut(line, "${");
        const std::string name(text::before(rest, "}"));
        const auto value = variable(name);
        result += plain;
        const size_t word_start = result.rfind(' ') + 1;
        result += value.value_or("${" + name + "}");
        if (value && text::contains(std::string_view(result).substr(word_start), "://"))
            url::remember_variable(name, *value);
        line = text::after(rest, "}");
    }
    return result.append(line);
}

bool is_quotation_mark(char c) { return c == '"' || c == '\''; }

/// Blanks separate words, except inside quotes.
Strings words_of(std::string_view options, const std::string& source) {
    Strings words;
    char quote = '\0';
    bool is_in_word = false;
    for (const char c : options) {
        if (quote == '\0' && c == ' ') {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (c == quote || (quote == '\0' && is_quotation_mark(c))) {
            quote = c == quote ? '\0' : c;
        } else {
            words.back() += c;
        }
    }
    if (quote != '\0') throw cannot_honour(source, "a quotation mark is not closed");
    return words;
}

struct OptionName {
    const char* name;
    const char* letter;
    bool has_value;
};

constexpr OptionName known_options[] = {
    {"--requirement", "-r", true}, {"--constraint", "-c", true},      {"--editable", "-e", true},
    {"--index-url", "-i", true},   {"--pypi-url", "", true},          {"--extra-index-url", "", true},
    {"--find-links", "-f", true},  {"--no-index", "", false},         {"--trusted-host", "", true},
    {"--only-binary", "", true},   {"--no-binary", "", true},         {"--prefer-binary", "", false},
    {"--pre", "", false},          {"--require-hashes", "", false},   {"--no-require-hashes", "", false},
    {"--hash", "", true},          {"--config-settings", "-C", true}, {"--all-releases", "", true},
    {"--only-final", "", true},    {"--use-feature", "", true}};

/// As in pip, a long option may be cut short wherever only one starts that way.
const OptionName& option_named(std::string_view name, const std::string& source) {
    const OptionName* found = nullptr;
    Strings longer;
    for (const auto& option : known_options) {
        if (name == option.name || name == option.letter) return option;
        if (name.size() <= 2 || !std::string_view(option.name).starts_with(name)) continue;
        found = &option;
        longer.emplace_back(option.name);
    }
    if (found == nullptr) throw cannot_honour(source, fmt::format("the option {} is not supported", name));
    if (longer.size() > 1) throw cannot_honour(source, fmt::format("{} could be {}", name, text::join(longer, " or ")));
    return *found;
}

std::vector<RequirementList::Option> read_options(std::string_view written, const std::string& source) {
    std::vector<RequirementList::Option> options;
    const auto words = words_of(written, source);
    for (auto word = words.begin(); word != words.end(); ++word) {
        const bool is_long = word->starts_with("--");
        const auto name = is_long ? text::before(*word, "=") : std::string_view(*word).substr(0, 2);
        if (!word->starts_with('-')) throw cannot_honour(source, fmt::format("'{}' was not expected", *word));
        const auto& known = option_named(name, source);
        std::string value(text::trim(std::string_view(*word).substr(name.size()), is_long ? "" : "="));
        if (is_long && !value.empty()) value.erase(0, 1);
        if (known.has_value && value.empty() && word + 1 != words.end()) value = *++word;
        if (known.has_value == value.empty()) {
            throw cannot_honour(source, fmt::format("{} takes {} value", name, known.has_value ? "a" : "no"));
        }
        options.push_back({.name = known.name, .value = value, .source = source});
    }
    return options;
}

void add_file_option(RequirementList& list, RequirementList::Option option) {
    const auto& [name, value, source] = option;
    const bool is_index = text::contains(name, "-url");
    if (is_index && !value.starts_with("file:") && !text::is_absolute(value) &&
        !(url::is_remote(value) && url::is_valid(value))) {
        throw cannot_honour(source, fmt::format("the value of {} is not a URL{}", name,
                                                text::contains(value, "${") ? "; is its variable set?" : ""));
    }
    if (name == "--requirement" || name == "--constraint") {
        list.includes.push_back({.place = value, .is_constraints = name == "--constraint", .source = source});
    } else if (name == "--extra-index-url") {
        add_once(list.extra_indexes, value);
    } else if (is_index) {
        list.index = value;
    } else if (name == "--find-links") {
        add_once(list.find_links, value);
    } else if (name == "--no-index") {
        list.no_index = true;
    } else if (name == "--require-hashes") {
        list.require_hashes = true;
    } else if (name == "--hash") {
        throw cannot_honour(source, "--hash belongs after a requirement; does the line before lack its backslash?");
    } else if (name == "--config-settings") {
        list.ignored_options.push_back(std::move(option));
    } else {
        list.options.push_back(std::move(option));
    }
}

void add_hash(ListedRequirement& listed, std::string_view written) {
    const auto [algorithm, digits] = text::cut(written, ":");
    const auto digest = text::lower(digits);
    const size_t size = algorithm == "sha256" ? 64 : algorithm == "sha384" ? 96 : algorithm == "sha512" ? 128 : 0;
    if (size == 0 || digest.size() != size || digest.find_first_not_of("0123456789abcdef") != digest.npos) {
        throw cannot_honour(listed.source,
                            "a --hash must be sha256:, sha384: or sha512: and all its hexadecimal digits");
    }
    if (algorithm == "sha256") {
        listed.hashes.push_back(digest);
    } else {
        listed.other_hashes.push_back(fmt::format("{}:{}", algorithm, digest));
    }
}

ListedRequirement read_editable(const std::string& place, std::string_view marker, const std::string& source) {
    auto listed = read_requirement(place, source);
    listed.is_editable = true;
    if (listed.requirement.url.empty()) listed.requirement = {.url = place};  // "-e mine" is a folder
    if (!marker.empty()) listed.requirement.marker = marker;
    return listed;
}

void add_line(RequirementList& list, std::string_view line, const std::string& source) {
    require_one_line(line, source);
    const size_t first_option = line.starts_with('-') ? 0 : std::min(line.find(" -"), line.size());
    std::optional<ListedRequirement> listed;
    if (first_option > 0) listed = read_requirement(line.substr(0, first_option), source);
    // A marker after an editable's path would be taken for more options, unless it is inside the path's quotes.
    const bool may_have_marker =
        first_option == 0 && std::ranges::count_if(text::before(line, " ; "), is_quotation_mark) % 2 == 0;
    const auto [written, marker] = text::cut(line.substr(first_option), may_have_marker ? " ; " : "\n");
    auto options = read_options(written, source);
    const auto editable = std::ranges::find(options, "--editable", &RequirementList::Option::name);
    if (!listed && editable != options.end()) {
        listed = read_editable(editable->value, marker, source);
        options.erase(editable);
    }
    for (auto& option : options) {
        if (!listed) {
            add_file_option(list, std::move(option));
        } else if (option.name == "--hash") {
            add_hash(*listed, option.value);
        } else if (option.name != "--config-settings") {
            list.ignored_options.push_back(std::move(option));
        } else if (text::contains(option.value, "=")) {
            listed->config_settings.push_back(std::move(option.value));
        } else {
            throw cannot_honour(source, "--config-settings takes KEY=VALUE");
        }
    }
    if (listed) list.requirements.push_back(std::move(*listed));
}

bool is_place(std::string_view written) {
    const auto first = text::before(text::before(written, "@"), ";");
    const auto body = text::trim(text::before(first, "["));
    return first.find_first_of("/\\") != first.npos || body.starts_with('.') || body.ends_with(".whl") ||
           body.ends_with(".tar.gz") || body.ends_with(".zip");
}

Requirement requirement_at(std::string_view place) {
    Requirement requirement;
    if (place.ends_with(']') && text::contains(place, "[")) {
        requirement.extras = text::trim(place.substr(place.rfind('[')), "[]");
        place = place.substr(0, place.rfind('['));
    }
    requirement.url = place;
    const auto egg = Requirement::parse(url::fragment(place, "egg"));
    if (egg) requirement.name = egg->name;
    const auto path = text::replace_all(place.substr(0, place.find_first_of("?#")), "\\", "/");
    if (const auto wheel = WheelName::parse(url::decode(text::file_name(path)))) {
        requirement.name = wheel->package();
    }
    return requirement;
}

}  // namespace

Error cannot_honour(const std::string& source, const std::string& why) {
    return source.empty() ? usage_error(why) : input_error(source + ": " + why);
}

void require_known(const char* kind, const Strings& wanted, const Strings& known, const std::string& name) {
    for (const auto& each : wanted) {
        if (has(known, each)) continue;
        throw input_error(fmt::format("{} has no {} '{}'; it has {}", name, kind, each,
                                      known.empty() ? "none" : text::join(known, ", ")));
    }
}

void require_one_line(std::string_view written, const std::string& source) {
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
    if (std::ranges::any_of(written, is_control))
        throw cannot_honour(source, "it holds a line break or a control character");
}

std::vector<NumberedLine> logical_lines(std::string_view bytes, const VariableLookup& variable) {
    TextDecoder decoder;
    auto contents = text::replace_all(decoder.decode(bytes), "\r\n", "\n");
    for (const auto& [from, to] : {std::pair{"\r", "\n"}, {"\t", " "}, {"\u00a0", " "}}) {
        contents = text::replace_all(contents, from, to);
    }
    std::vector<NumberedLine> lines;
    bool is_continued = false;
    for (size_t number = 1; const auto raw : text::split(contents, '\n')) {
        if (!is_continued) lines.push_back({.number = number});
        ++number;
        const auto line = text::trim(raw).starts_with('#') ? "" : raw.substr(0, raw.find_last_not_of(' ') + 1);
        is_continued = line.ends_with('\\');
        lines.back().text += line.substr(0, line.find_last_not_of('\\') + 1);
    }
    for (auto& line : lines) line.text = with_variables(text::trim(text::before(line.text, " #")), variable);
    std::erase_if(lines, [](const NumberedLine& line) { return line.text.empty(); });
    return lines;
}

ListedRequirement read_requirement(std::string_view written, const std::string& source) {
    written = text::trim(written);
    require_one_line(written, source);
    const auto [body, marker] = split_marker(written);
    const auto [named, address] = text::cut(body, "@");
    auto requirement = is_place(body) ? requirement_at(text::trim(body)) : Requirement::parse(named);
    if (requirement && requirement->url.empty() && text::contains(body, "@")) {
        requirement->url = text::trim(address);
        if (requirement->url.empty() || !requirement->specifier.empty()) requirement.reset();
    }
    if (!requirement) {
        const bool has_lone_equals =
            text::contains(body, "=") && Requirement::parse(text::replace_all(body, "=", "=="));
        throw cannot_honour(source,
                            fmt::format("'{}' is not a requirement{}", text::shortened(url::mask_secrets(written), 200),
                                        has_lone_equals ? "; did you mean ==?" : ""));
    }
    requirement->marker = text::trim(marker);
    return {.requirement = std::move(*requirement), .source = source};
}

RequirementList read_requirements_text(std::string_view bytes, const std::string& name,
                                       const VariableLookup& variable) {
    RequirementList list;
    for (const auto& [number, line] : logical_lines(bytes, variable)) {
        add_line(list, line, fmt::format("{}, line {}", name, number));
    }
    return list;
}

}  // namespace fa_doctor
