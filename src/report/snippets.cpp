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
    for (const auto& note : result.snippet_notes) heading += "\n# " + note;
    return heading;
}

std::string as_requirements(const commands::Result& result) {
    Strings lines{heading_of(result)};
    for (const auto& option : result.snippet_options)
        lines.push_back(option.name + (option.value.empty() ? "" : " " + text::shell_quote(option.value)));
    if (!result.snippet_index.empty()) lines.push_back("--extra-index-url " + result.snippet_index);
    for (auto pin : result.snippet_pins) {
        // A fragment, not --hash, which would make pip demand a hash of every other requirement too.
        auto& address = pin.requirement.url;
        if (!address.empty() && pin.wheel && !pin.wheel->sha256.empty() && !text::contains(address, "#"))
            address += "#sha256=" + pin.wheel->sha256;
        lines.push_back((pin.is_editable ? "-e " : "") + plan::requirement_text(pin));
    }
    return text::join(lines, "\n");
}

std::string as_pyproject(const commands::Result& result) {
    const auto& machine = result.nodes.front();
    Strings lines{heading_of(result),
                  "[project]",
                  R"(name = "stack")",
                  R"(version = "0")",
                  fmt::format(R"(requires-python = "=={}.*")", machine.python->version.series().str()),
                  "dependencies = ["};
    Strings sources;
    for (auto pin : result.snippet_pins) {
        if (pin.package().empty()) {
            lines.push_back("    # Add it with: uv add " + printable(text::shell_quote(plan::requirement_text(pin))));
            continue;
        }
        if (!pin.torch_backend.empty()) sources.push_back(pin.package() + R"( = { index = "pytorch" })");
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
    const auto& options = result.snippet_options;
    if (std::ranges::count(options, "--no-index", &RequirementList::Option::name) > 0)
        lines.emplace_back("no-index = true");
    if (!sources.empty()) append(lines, {"", "[tool.uv.sources]"});
    append(lines, sources);
    if (!result.snippet_index.empty()) {
        append(lines, {"", "[[tool.uv.index]]", R"(name = "pytorch")", "url = " + toml_string(result.snippet_index),
                       "explicit = true"});
    }
    for (const auto& option : options) {
        if (option.value.empty()) continue;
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
    if (!result.snippet_pins.empty())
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
