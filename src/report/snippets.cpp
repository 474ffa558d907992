#include "fa_doctor/report/snippets.hpp"

#include <fmt/core.h>

#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::report {
namespace {

std::string toml_string(std::string value) {
    for (const auto& [from, to] : {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\t", "\\t"}, {"\n", "\\n"}}) {
        value = text::replace_all(value, from, to);
    }
    return '"' + printable(value) + '"';  // it spells the other control characters as TOML does
}

std::string uv_source(const std::string& address) {
    return address.starts_with("file://") ? "path = " + toml_string(url::to_path(address))
                                          : "url = " + toml_string(address);
}

std::string heading_of(const commands::Result& result) {
    const auto& machine = result.nodes.front();
    auto heading = fmt::format("# These work together on Python {} and {}.", machine.python->version.series().str(),
                               machine.platform);
    for (const auto& note : result.printed_plan->notes) heading += "\n# " + note;
    return heading;
}

std::string as_requirements(const commands::Result& result) {
    Strings lines{heading_of(result)};
    for (const auto& option : result.printed_plan->options)
        lines.push_back(option.name + (option.value.empty() ? "" : " " + text::shell_quote(option.value)));
    // As an extra index, PyTorch's would hide PyPI's packages from uv behind its own old copies.
    for (const auto& pin : result.printed_plan->pins) {
        if (!pin.torch_backend.empty())
            lines.push_back(fmt::format("--find-links {}/{}/", result.printed_plan->torch_index, pin.package()));
    }
    for (auto pin : result.printed_plan->pins) {
        // A fragment, not --hash, which would make pip demand a hash of every other requirement too.
        auto& address = pin.requirement.url;
        if (!address.empty() && pin.wheel && !pin.wheel->sha256.empty() && !text::contains(address, "#"))
            address += "#sha256=" + pin.wheel->sha256;
        lines.push_back((pin.is_editable ? "-e " : "") + plan::requirement_text(pin));
    }
    return text::join(lines, "\n");
}

bool is_place(const std::string& option) { return option.ends_with("-url") || option == "--find-links"; }

std::string as_pyproject(const commands::Result& result) {
    const auto& machine = result.nodes.front();
    Strings lines{heading_of(result),
                  "[project]",
                  R"(name = "stack")",
                  R"(version = "0")",
                  fmt::format(R"(requires-python = "=={}.*")", machine.python->version.series().str()),
                  "dependencies = ["};
    Strings sources;
    Strings tied;
    for (auto pin : result.printed_plan->pins) {
        if (pin.package().empty()) {
            lines.push_back("    # Add it with: uv add " + printable(text::shell_quote(plan::requirement_text(pin))));
            continue;
        }
        if (!pin.torch_backend.empty()) sources.push_back(pin.package() + R"( = { index = "pytorch" })");
        if (pin.torch_backend.empty() && !pin.index.empty() && pin.requirement.url.empty()) {
            add_once(tied, pin.index);
            sources.push_back(fmt::format(R"({} = {{ index = "tied-{}" }})", pin.package(),
                                          std::ranges::find(tied, pin.index) - tied.begin() + 1));
        }
        if (pin.wheel && !pin.requirement.url.empty()) {
            sources.push_back(fmt::format("{} = {{ {} }}", pin.package(),
                                          uv_source(std::string(text::before(pin.requirement.url, "#")))));
            pin.requirement = {.name = pin.package(), .extras = pin.requirement.extras};
        }
        lines.push_back(fmt::format("    {},", toml_string(pin.requirement.str())));
    }
    auto markers = machine.marker_values();
    append(lines, {"]", "", "[tool.uv]",
                   fmt::format(R"(environments = ["sys_platform == '{}' and platform_machine == '{}'"])",
                               markers["sys_platform"], markers["platform_machine"])});
    const auto& options = result.printed_plan->options;
    std::map<std::string, Strings> lists;
    for (const auto& [name, value, source] : options) {
        if (name == "--no-index") lines.emplace_back("no-index = true");
        if (name == "--pre") lines.emplace_back(R"(prerelease = "allow")");
        if (name == "--trusted-host") lists["allow-insecure-host"].push_back(toml_string(value));
        const std::string key = name == "--only-binary" ? "no-build" : name == "--no-binary" ? "no-binary" : "";
        for (const auto package : key.empty() ? std::vector<std::string_view>() : text::split(value, ',')) {
            package == ":all:" ? add_once(lines, key + " = true")
                               : lists[key + "-package"].push_back(toml_string(std::string(package)));
        }
        if (key.empty() && !is_place(name) && !has(Strings{"--no-index", "--pre", "--trusted-host"}, name))
            lines.push_back("# uv has no " + name + ".");
    }
    for (const auto& [key, values] : lists) lines.push_back(fmt::format("{} = [{}]", key, text::join(values, ", ")));
    if (!sources.empty()) append(lines, {"", "[tool.uv.sources]"});
    append(lines, sources);
    if (!result.printed_plan->torch_index.empty()) {
        append(lines, {"", "[[tool.uv.index]]", R"(name = "pytorch")",
                       "url = " + toml_string(result.printed_plan->torch_index), "explicit = true"});
    }
    for (size_t number = 0; const auto& address : tied)
        append(lines, {"", "[[tool.uv.index]]", fmt::format(R"(name = "tied-{}")", ++number),
                       "url = " + toml_string(address), "explicit = true"});
    for (const auto& option : options) {
        if (!is_place(option.name)) continue;
        append(lines, {"", "[[tool.uv.index]]", "url = " + toml_string(option.value)});
        if (option.name == "--index-url") lines.emplace_back("default = true");
        if (option.name == "--find-links") lines.emplace_back(R"(format = "flat")");
    }
    return text::join(lines, "\n");
}

}  // namespace

std::string snippet_of(const commands::Result& result) {
    using commands::SnippetFormat;
    const auto& address = result.snippet_address;
    if (result.printed_plan && result.snippet_format == SnippetFormat::pylock) {
        const auto python = result.nodes.front().python->version.series().str();
        return heading_of(result) + "\n" + write_pylock(result.printed_plan->resolution, "==" + python + ".*");
    }
    if (result.printed_plan)
        return result.snippet_format == SnippetFormat::uv ? as_pyproject(result) : as_requirements(result);
    if (result.snippet_format == SnippetFormat::none || !result.choice || !result.choice->chosen || result.error)
        return "";
    if (result.snippet_format == SnippetFormat::url) return address;
    const auto& wheel = result.choice->chosen->wheel;
    const auto& torch = *result.nodes.front().torch;
    const auto package = wheel.name.package();
    const auto with_extras = package + (result.snippet_extras.empty() ? "" : "[" + result.snippet_extras + "]");
    const auto reminder =
        fmt::format("# {} with {}: pin torch as well.",
                    wheel.name.label.torch == torch.version.series() ? "Built for torch " + torch.version.series().str()
                                                                     : "Chosen for torch " + torch.pinned_as().str(),
                    torch.cuda ? fmt::format("CUDA {}", torch.cuda->major) : "no CUDA");
    if (address.empty()) {
        const auto pin = with_extras + "==" + wheel.name.version.str();
        return reminder + "\n" +
               (result.snippet_format == SnippetFormat::requirements
                    ? pin
                    : fmt::format("# List \"{}\" in [project] dependencies.", pin));
    }
    if (result.snippet_format == SnippetFormat::requirements) {
        // A fragment, not --hash, which would make pip demand a hash of every other requirement too.
        return fmt::format("{}\n{} @ {}{}", reminder, with_extras, address,
                           wheel.sha256.empty() ? "" : "#sha256=" + wheel.sha256);
    }
    // uv refuses a fragment here, and keeps the hash in uv.lock instead.
    const auto expected = wheel.sha256.empty() ? "" : "# uv.lock should record sha256:" + wheel.sha256 + "\n";
    return fmt::format("{}\n# List \"{}\" in [project] dependencies.\n{}[tool.uv.sources]\n{} = {{ {} }}", reminder,
                       with_extras, expected, package, uv_source(address));
}

}  // namespace fa_doctor::report
