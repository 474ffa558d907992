#include "fa_doctor/explain/wording.hpp"

#include <fmt/core.h>

#include "fa_doctor/explain/owner.hpp"
#include "fa_doctor/explain/pasted.hpp"
#include "fa_doctor/explain/remedies.hpp"
#include "fa_doctor/explain/symbol.hpp"
#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t longest_quoted_lead = 160;
constexpr size_t longest_quote = 400;
constexpr size_t longest_name = 120;

using Values = std::map<std::string, std::string, std::less<>>;

Values values_of(const Reading& reading, const Facts& facts, const Catalog& catalog) {
    const auto& environment = facts.environment;
    Values values{{"name", text::shortened(reading.name, longest_name)},
                  {"found", (*reading.hit)[Capture::found]},
                  {"wanted", (*reading.hit)[Capture::wanted]},
                  {"version", (*reading.hit)[Capture::version]},
                  {"module", text::shortened(reading.module, longest_name)},
                  {"caller", reading.caller},
                  {"package", reading.package}};
    if (const auto need = Requirement::parse(reading.need)) {
        values["need"] = need->str();
        values["range"] = need->specifier.str();
    }
    if (reading.moved_name != nullptr) {
        values["change"] = (*reading.moved_name)["change"];
        values["listed"] = text::after((*reading.moved_name)["remedy"], "pin ");
    }
    const bool is_argument = text::contains(reading.hit->whole_line(), "keyword argument");
    const MissingName missing{.kind = is_argument ? MissingName::Kind::argument
                                      : reading.module.empty() || reading.name == reading.module
                                          ? MissingName::Kind::module
                                          : MissingName::Kind::name,
                              .module = reading.module.empty() ? reading.name : reading.module,
                              .holder = reading.module,
                              .name = reading.name};
    values["dotted"] = text::shortened(missing.dotted(), 2 * longest_name);
    if (environment.python) values["python"] = environment.python->version.series().str();
    // Going back is a cure only where the extension is the older of the two.
    const auto exporters =
        reading.names_symbol ? catalog.symbols.releases_exporting(reading.name) : std::vector<Version>();
    if (!exporters.empty() &&
        exporters.back() < (environment.torch ? environment.torch->version : catalog.symbols.releases().back()))
        values["last_exporter"] = exporters.back().str();
    if (!exporters.empty() && environment.torch && exporters.front() > environment.torch->version)
        values["first_exporter"] = exporters.front().series().str();
    if (environment.torch) {
        const auto series = environment.torch->version.series();
        values["torch"] = environment.torch->version.str();
        values["next_torch"] = Series{series.major, series.minor + 1}.str();
    }
    if (environment.nvcc) values["nvcc"] = environment.nvcc->version.str();
    if (environment.glibc) values["glibc"] = environment.glibc->str();
    if (const auto gpus = environment.capabilities(); !gpus.empty()) values["gpu"] = environment.gpu_name(gpus.front());
    if (facts.driver_cuda) values["driver_cuda"] = facts.driver_cuda->str();
    if (facts.torch_cuda) values["torch_cuda"] = facts.torch_cuda->str();
    if (const auto major = cuda_major_of(reading.name)) values["library_cuda"] = std::to_string(*major);
    return values;
}

bool is_plain_word(std::string_view value) {
    return text::is_alnum(value.front()) &&
           std::all_of(value.begin(), value.end(), [](char c) { return text::is_word(c) || c == '.' || c == '-'; });
}

/// Replaces `{key}` and `{key|fallback}`. Nothing if a value is lacking, or in a command is more than a plain word.
std::optional<std::string> substitute(std::string_view source, const Values& values, bool in_command) {
    std::string result(text::take_field(source, '{'));
    while (!source.empty()) {
        const auto [key, fallback] = text::cut(text::take_field(source, '}'), "|");
        const auto value = values.find(key);
        const bool usable = value != values.end() && !value->second.empty() &&
                            (!in_command || key == "need" || key == "range" || is_plain_word(value->second));
        if (!usable && fallback.empty()) return std::nullopt;
        result.append(usable ? value->second : fallback).append(text::take_field(source, '{'));
    }
    return result;
}

/// Any other "<" is that of a range of versions.
size_t start_of_optional(std::string_view source) {
    for (size_t start = source.find('<'); start != source.npos; start = source.find('<', start + 1)) {
        const size_t end = source.find_first_of("<>", start + 1);
        if (end != source.npos && source[end] == '>' && source[end - 1] != ',' && source.find('{', start) < end)
            return start;
    }
    return source.size();
}

/// A part in angle brackets is left out where one of its values is lacking.
std::string fill(std::string_view source, const Values& values, bool in_command = false) {
    std::string result;
    while (!source.empty()) {
        const size_t start = start_of_optional(source);
        const auto required = substitute(source.substr(0, start), values, in_command);
        if (!required) return "";
        source.remove_prefix(std::min(start + 1, source.size()));
        result += *required + substitute(text::take_field(source, '>'), values, in_command).value_or("");
    }
    return result;
}

/// Secrets are masked before the cut, which could otherwise leave half a URL that no longer looks like one.
std::string quote(const Hit& hit) {
    const auto whole = hit.whole_line();
    const size_t tail = up_to_line_break(hit.onward).size();
    const auto unprefixed = without_prefix(whole);
    const auto line = std::string_view(whole).substr(whole.size() - std::max(unprefixed.size(), tail));
    const auto masked = url::mask_secrets(line);
    const size_t lead = std::min(url::mask_secrets(line.substr(0, line.size() - tail)).size(), masked.size());
    const size_t skipped = lead - std::min(lead, longest_quoted_lead);
    return (skipped > 0 ? "..." : "") +
           text::shortened(text::trim(std::string_view(masked).substr(skipped)), longest_quote);
}

void offer_wheel_first(Finding& finding, const Facts& facts, const LogCatalog& tables) {
    const auto chooses_build = [](const Remedy& remedy) {
        return std::holds_alternative<remedy::Install>(remedy) || std::holds_alternative<remedy::Compile>(remedy);
    };
    auto wheel = read_remedy("wheel", finding.package, facts, tables);
    if (text::before(to_string(finding.code), ".") != "build" || wheel.empty() ||
        std::ranges::any_of(finding.remedies, chooses_build))
        return;
    finding.advice = "install a prebuilt wheel, which needs no build; to compile instead, " + finding.advice;
    finding.remedies.insert(finding.remedies.begin(), wheel.front());
}

/// Libraries import an extension wherever it is installed, so one that nobody uses can stop them.
void offer_removal(Finding& finding, const Reading& reading, const LogCatalog& tables) {
    if (!has(Strings{"abi", "win", "import"}, text::before(to_string(finding.code), ".")) ||
        !is_known_distribution(finding.package, tables) || text::contains(finding.advice, "uninstall"))
        return;
    const bool caller_does_without =
        has(Strings{"transformers", "diffusers", "accelerate", "peft"}, reading.caller) ||
        (finding.package == "flash-attn" && has(Strings{"vllm", "xformers", "kornia", "unsloth"}, reading.caller));
    if (caller_does_without) {
        finding.advice += fmt::format("; if you do not use {}, uninstall it, and {} will go without", finding.package,
                                      reading.caller);
    } else if (const auto* spec = tables.catalog.packages.find(finding.package);
               spec != nullptr && spec->is_picked_up) {
        finding.advice += fmt::format("; if you do not use {}, uninstall it", finding.package);
    }
}

}  // namespace

Finding word_finding(const Reading& reading, const Facts& facts, const LogCatalog& tables) {
    const auto& signature = *reading.signature;
    auto values = values_of(reading, facts, tables.catalog);
    if (reading.is_package_a_guess) values.erase("package");
    Finding finding{.code = signature.code(),
                    .package = reading.package,
                    .summary = fill(signature.summary, values),
                    .evidence = {quote(*reading.hit)},
                    .advice = fill(signature.fix, values)};
    if (reading.names_symbol) {
        append(finding.evidence, describe_symbol(reading.name, facts.environment, tables.catalog));
    }
    if (reading.is_package_a_guess && reading.package != "torch")
        finding.evidence.push_back(fmt::format("the log does not name the package; often it is {}", reading.package));
    if (reading.is_overcome) {
        finding.advice = "nothing is needed: a later attempt in this log got past it";
        return finding;
    }
    for (const auto& line : signature.remedies) {
        const auto filled =
            fill(line == "listed" ? (*reading.moved_name)["remedy"] : std::string_view(line), values, true);
        append(finding.remedies, read_remedy(filled, reading.is_package_a_guess ? "" : reading.package, facts, tables));
    }
    if (reading.is_in_build && !reading.is_package_a_guess) offer_wheel_first(finding, facts, tables);
    offer_removal(finding, reading, tables);
    if (const auto* spec = tables.catalog.packages.find(finding.package); spec != nullptr && !spec->note.empty())
        finding.advice += "; " + spec->note;
    return finding;
}

}  // namespace fa_doctor::explain
