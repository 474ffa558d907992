#include "fa_doctor/probe/python_source.hpp"

#include <array>
#include <set>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

constexpr size_t most_traced_modules = 5000;

/// "a, b as c" gives a and b.
Strings imported_names(std::string_view list) {
    Strings names;
    for (const auto item : text::split(list, ',')) {
        const auto name = text::words(text::trim(item, " \t\r\n()\\"));
        if (!name.empty()) names.emplace_back(name.front());
    }
    return names;
}

Strings imports_in(std::string_view code, const std::string& package) {
    Strings modules;
    while (!code.empty()) {
        auto line = text::before(text::take_field(code, '\n'), "#");
        if (text::consume(line, "import ")) {
            append(modules, imported_names(line));
        } else if (text::consume(line, "from ")) {
            auto [source, names] = text::cut(line, " import ");
            std::string list(names);
            if (text::contains(names, "(") && !text::contains(names, ")")) list += text::take_field(code, ')');
            const size_t dots = text::take_while(source, [](char c) { return c == '.'; }).size();
            auto base = dots == 0 ? "" : package;
            for (size_t level = 1; level < dots; ++level) base = parent_module(base);
            base += (base.empty() || source.empty() ? "" : ".") + std::string(text::trim(source));
            modules.push_back(base);
            for (const auto& name : imported_names(list)) modules.push_back(base + "." + name);
        }
    }
    return modules;
}

}  // namespace

std::string parent_module(const std::string& module) {
    return module.substr(0, text::contains(module, ".") ? module.rfind('.') : 0);
}

std::string_view assigned_value(std::string_view code, std::string_view name) {
    while (!code.empty()) {
        const auto [target, value] = text::cut(text::take_field(code, '\n'), "=");
        if (target.empty() || text::is_space(target.front()) || text::trim(text::before(target, ":")) != name) continue;
        const auto bare = text::trim(text::before(value, " #"));
        return bare == "None" ? "" : text::trim(bare, "'\"");
    }
    return {};
}

std::vector<std::string_view> quoted_texts(std::string_view code) {
    std::vector<std::string_view> texts;
    for (size_t at = code.find_first_of("'\""); at != code.npos; at = code.find_first_of("'\"")) {
        const char quote = code[at];
        code.remove_prefix(at + 1);
        texts.push_back(text::take_field(code, quote));
    }
    return texts;
}

bool quotes(std::string_view code, std::string_view value) {
    return std::ranges::any_of(std::array{'"', '\''},
                               [&](char quote) { return text::contains(code, quote + std::string(value) + quote); });
}

Strings imported_modules(std::string_view code, const std::string& package) {
    std::string unindented;
    for (const auto line : text::split(code, '\n')) unindented.append(text::trim(line)).append("\n");
    return imports_in(unindented, package);
}

std::string_view definition_of(std::string_view code, std::string_view keyword, std::string_view name) {
    const auto head = std::string(keyword) + " " + std::string(name);
    for (size_t at = code.find(head); at != code.npos; at = code.find(head, at + 1)) {
        const auto lead = code.substr(0, at).substr(code.rfind('\n', at) + 1);
        auto rest = code.substr(at + head.size());
        if (!text::trim(lead).empty() || (!rest.starts_with('(') && !rest.starts_with(':'))) continue;
        text::take_field(rest, '\n');
        for (auto next = rest; !next.empty(); rest = next) {
            const auto line = text::take_field(next, '\n');
            const size_t indent = line.find_first_not_of(" \t\r");
            if (indent <= lead.size() && line[indent] != ')' && line[indent] != '#') break;
        }
        return code.substr(at, code.size() - rest.size() - at);
    }
    return {};
}

std::string_view signature_of(std::string_view code, std::string_view function) {
    const auto [holder, method] = text::cut(function, ".");
    const auto definition = method.empty() ? definition_of(code, "def", holder)
                                           : definition_of(definition_of(code, "class", holder), "def", method);
    return text::before(text::before(definition, "):\n"), ") ->");
}

bool mentions(std::string_view code, std::string_view name) {
    for (size_t at = code.find(name); at != code.npos; at = code.find(name, at + 1)) {
        const auto lead = code.substr(0, at).substr(code.rfind('\n', at) + 1);
        const auto rest = code.substr(at + name.size());
        if ((lead.empty() || !text::is_word(lead.back())) && (rest.empty() || !text::is_word(rest.front())) &&
            !text::contains(lead, "#"))
            return true;
    }
    return false;
}

Strings unconditional_imports(const fs::path& root, const Strings& tops) {
    Strings reached = tops;
    std::set<std::string> seen(tops.begin(), tops.end());
    Strings compiled;
    for (const fs::path path : sys::expand(root / (std::string("*") + sys::module_suffix)))
        compiled.emplace_back(text::before(path.filename().string(), "."));
    for (size_t next = 0; next < std::min(reached.size(), most_traced_modules); ++next) {
        const auto module = reached[next];
        const auto base = root / text::replace_all(module, ".", "/");
        const auto package_code = sys::read_file(base / "__init__.py");
        auto found = package_code
                         ? imports_in(*package_code, module)
                         : imports_in(sys::read_file(base.string() + ".py").value_or(""), parent_module(module));
        found.push_back(parent_module(module));
        for (const auto& name : found) {
            if ((has(tops, text::before(name, ".")) || has(compiled, name)) && seen.insert(name).second)
                reached.push_back(name);
        }
    }
    return reached;
}

}  // namespace fa_doctor::probe
