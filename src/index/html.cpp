#include "fa_doctor/index/html.hpp"

#include <map>

#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/text.hpp"

// Only the attributes of <a> and <base> are needed, so this reads tags in one pass and builds no tree.
// HTML Tidy, the one parser that the release could link, loops for ever on some short pages with unclosed tags.
namespace fa_doctor::index {
namespace {

/// For the text between "&" and ";". Only characters that a URL or a version range may hold are known.
std::optional<char> character_for(std::string_view entity) {
    static const std::map<std::string_view, char> named{{"amp", '&'},    {"apos", '\''},  {"plus", '+'},
                                                        {"sol", '/'},    {"equals", '='}, {"num", '#'},
                                                        {"percnt", '%'}, {"lt", '<'},     {"gt", '>'}};
    if (const auto found = named.find(entity); found != named.end()) return found->second;
    if (!text::consume(entity, "#")) return std::nullopt;
    const bool is_hex = text::consume(entity, "x") || text::consume(entity, "X");
    const auto code = text::number(entity, is_hex ? 16 : 10).value_or(0);
    return code >= ' ' && code <= '~' ? std::optional(static_cast<char>(code)) : std::nullopt;
}

std::string decode_entities(std::string_view escaped) {
    std::string result;
    while (!escaped.empty()) {
        result += text::take_while(escaped, [](char c) { return c != '&'; });
        if (!text::consume(escaped, "&")) break;
        auto rest = escaped;
        const auto character =
            character_for(text::take_while(rest, [](char c) { return text::is_alnum(c) || c == '#'; }));
        const bool is_entity = character && text::consume(rest, ";");
        result += is_entity ? *character : '&';
        if (is_entity) escaped = rest;
    }
    return result;
}

/// Reads the attributes of a tag up to its ">", which may also stand inside a quoted value.
std::map<std::string, std::string_view> take_attributes(std::string_view& html) {
    std::map<std::string, std::string_view> attributes;
    const auto is_bare = [](char c) { return !text::is_space(c) && c != '>'; };
    for (text::take_while(html, text::is_space); !html.empty() && !text::consume(html, ">");
         text::take_while(html, text::is_space)) {
        auto& value = attributes[text::lower(text::take_while(html, [&](char c) { return is_bare(c) && c != '='; }))];
        text::take_while(html, text::is_space);
        if (!text::consume(html, "=")) continue;
        text::take_while(html, text::is_space);
        value = text::consume(html, "\"")  ? text::take_field(html, '"')
                : text::consume(html, "'") ? text::take_field(html, '\'')
                                           : text::take_while(html, is_bare);
    }
    return attributes;
}

}  // namespace

PageLinks links_in(std::string_view bytes) {
    TextDecoder decoder;
    auto html = decoder.decode(bytes);
    PageLinks page;
    bool in_script = false;
    while (!(html = text::after(html, "<")).empty()) {
        if (!in_script && text::consume(html, "!--")) {
            html = text::after(html, "-->");
            continue;
        }
        const auto tag =
            text::lower(text::take_while(html, [](char c) { return text::is_alnum(c) || c == '/' || c == '-'; }));
        if (tag == "script" || tag == "/script") in_script = tag == "script";
        if (in_script || (tag != "a" && tag != "base")) continue;
        auto attributes = take_attributes(html);
        auto target = decode_entities(text::trim(attributes["href"]));
        if (tag == "a") {
            page.links.push_back({.target = std::move(target),
                                  .yanked = attributes.contains("data-yanked"),
                                  .has_metadata = attributes.contains("data-core-metadata") ||
                                                  attributes.contains("data-dist-info-metadata"),
                                  .requires_python = decode_entities(attributes["data-requires-python"]),
                                  .uploaded = std::string(attributes["data-upload-time"])});
        } else if (page.base.empty()) {
            page.base = std::move(target);
        }
    }
    return page;
}

}  // namespace fa_doctor::index
