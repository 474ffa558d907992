#include <fmt/core.h>

#include <functional>

#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::diagnose {
namespace {

std::string need_text(const Limit& limit, const Environment& environment) {
    const auto asker = environment.label_of(limit.set_by);
    return limit.in_binary ? fmt::format("{} was compiled for {}{}", asker, limit.package, limit.range.str())
                           : fmt::format("{} needs {}{}", asker, limit.package, limit.range.str());
}

bool is_below(const Specifier& range, const Version& version) {
    return !range.overlaps(Specifier(">=" + version.public_version().str()));
}

/// Where no version suits everybody, another version of an asker may. Only one that is tied to torch, or that lags
/// behind, is worth moving; between two others, the choice is the user's.
Remedies way_out_of_clash(const std::vector<Limit>& unmet, const std::vector<Limit>& all,
                          const Environment& environment, const Knowledge& knowledge) {
    const auto& package = unmet.front().package;
    const auto is_torchs = [&](const Limit& limit) { return environment.is_of_torch(limit.set_by); };
    auto torchs = all;
    std::erase_if(torchs, std::not_fn(is_torchs));
    const auto wanted = common_range(torchs);
    const bool torch_is_unmet = std::ranges::any_of(unmet, is_torchs);
    Remedies remedies;
    if (torch_is_unmet) remedies.emplace_back(remedy::Pin{.package = package, .range = wanted});
    for (const auto& limit : torch_is_unmet ? all : unmet) {
        const bool opposes_torch = !limit.range.overlaps(wanted);
        if (torch_is_unmet && !opposes_torch) continue;
        const bool lags = !torch_is_unmet && is_below(limit.range, *environment.installed_version(package));
        const auto version = environment.installed_version(limit.set_by);
        if (knowledge.packages.has_wheels(limit.set_by) && (opposes_torch || lags)) {
            remedies.emplace_back(remedy::Reinstall{.package = limit.set_by});
        } else if (lags && version && limit.set_by != "torch") {
            remedies.emplace_back(
                remedy::Pin{.package = limit.set_by, .range = Specifier(">" + version->public_version().str())});
        } else {
            return {};
        }
    }
    return remedies;
}

Finding wrong_version(std::vector<Limit> unmet, const std::vector<Limit>& limits, const Environment& environment,
                      const Knowledge& knowledge) {
    // What is sure to fail comes first, then torch's own word.
    const auto fails = [](const Limit& limit) { return limit.in_binary && limit.set_by != "torch"; };
    std::ranges::stable_sort(unmet, std::greater(), [&](const Limit& limit) {
        return std::tuple(fails(limit), limit.in_binary, environment.is_of_torch(limit.set_by));
    });
    const auto& first = unmet.front();
    const auto& package = first.package;
    Finding finding{.code = first.in_binary ? Code::abi_numpy : Code::package_pin,
                    .severity = fails(first) ? Severity::error : Severity::warning,
                    .package = package,
                    .summary = fmt::format("{}, and {} is installed", need_text(first, environment),
                                           environment.installed_version(package)->str())};
    if (first.in_binary) {
        finding.evidence.emplace_back(fails(first) ? "it will not import" : "it imports, but cannot convert arrays");
    }
    for (const auto& limit : unmet) {
        if (limit.set_by != first.set_by) add_once(finding.evidence, need_text(limit, environment));
    }
    const auto all = limits_on(package, limits);
    const auto clash = find_clash(all);
    if (!clash) {
        finding.remedies = {remedy::Pin{.package = package, .range = common_range(all)}};
        return finding;
    }
    const auto& [one, other] = *clash;
    append(finding.evidence,
           describe_clash(one, environment.label_of(one.set_by), other, environment.label_of(other.set_by)));
    finding.remedies = way_out_of_clash(unmet, all, environment, knowledge);
    if (finding.remedies.empty()) {
        finding.advice = fmt::format("remove or change {} or {}, or give one of them an environment of its own",
                                     one.set_by, other.set_by);
    }
    return finding;
}

Finding missing_needs(const std::string& asker, const Strings& packages, const Environment& environment,
                      const Knowledge& knowledge) {
    Finding finding{.code = Code::package_pin,
                    .severity = Severity::warning,
                    .package = packages.size() == 1 ? packages.front() : asker,
                    .advice = packages.size() == 1 ? "install it" : "install them"};
    Strings texts;
    Strings ordinary;
    for (const auto& package : packages) {
        const auto all = limits_on(package, environment.limits);
        auto need = all.front().requirement();
        const auto by_url = std::ranges::find_if(all, [](const Limit& each) { return !each.url.empty(); });
        if (by_url != all.end()) need = by_url->requirement();
        if (by_url == all.end()) need.specifier = common_range(all);
        texts.push_back(need.str());
        if (knowledge.packages.has_wheels(package) && !environment.is_of_torch(package) && need.url.empty()) {
            finding.remedies.emplace_back(remedy::Pin{.package = package, .range = need.specifier});
        } else {
            ordinary.push_back(need.str());
        }
    }
    if (!ordinary.empty()) finding.remedies.emplace_back(remedy::AddPackages{.requirements = ordinary});
    finding.summary = fmt::format("{} needs {}, which {} not installed", environment.label_of(asker),
                                  texts.size() == 1 ? texts.front() : fmt::format("{} packages", texts.size()),
                                  texts.size() == 1 ? "is" : "are");
    if (texts.size() > 1) finding.evidence = {text::join(texts, ", ")};
    return finding;
}

/// What a package of the wrong version needs does not count, since another version will take its place.
std::vector<Limit> binding_limits(const Environment& environment) {
    auto limits = environment.limits;
    std::erase_if(limits, [](const Limit& limit) { return !limit.is_required && !limit.in_binary; });
    const auto is_broken = [&](const Limit& limit) {
        return limit.package != "torch" && environment.installed_version(limit.package) && !environment.is_met(limit);
    };
    Strings going;
    for (const auto& limit : limits) {
        if (is_broken(limit) && std::ranges::none_of(limits_on(limit.set_by, limits), is_broken) &&
            !find_clash(limits_on(limit.package, limits)))
            going.push_back(limit.package);
    }
    std::erase_if(limits, [&](const Limit& limit) { return has(going, limit.set_by); });
    return limits;
}

}  // namespace

bool is_limit_in_focus(const Limit& limit, const Focus& focus, const Knowledge& knowledge) {
    if (limit.in_binary || limit.package == "torch") return false;
    return knowledge.packages.is_always_checked(limit.package) ? focus.cares_about(limit.package, knowledge)
                                                               : has(focus.asked_for(), limit.package);
}

Strings describe_clash(const Limit& first, const std::string& first_by, const Limit& second,
                       const std::string& second_by) {
    const auto& package = first.package;
    return {fmt::format("{1} needs {0}{2}, and {3} needs {0}{4}: no version meets both", package, first_by,
                        first.range.str(), second_by, second.range.str()),
            fmt::format("giving up {1} would allow {0}{4}, and giving up {3} would allow {0}{2}", package, first_by,
                        first.range.str(), second_by, second.range.str())};
}

Findings check_pins(const Environment& environment, const Focus& focus, const Knowledge& knowledge) {
    std::map<std::string, std::vector<Limit>> by_package;
    std::map<std::string, Strings> missing_by_asker;
    Strings missing;
    const auto limits = binding_limits(environment);
    for (const auto& limit : limits) {
        const bool is_of_interest =
            focus.includes(limit.set_by) || focus.includes(limit.package) || environment.is_of_torch(limit.set_by);
        if (limit.package == "torch" || !is_of_interest || environment.is_met(limit)) continue;
        if (environment.installed_version(limit.package)) {
            if (!is_limit_in_focus(limit, focus, knowledge)) by_package[limit.package].push_back(limit);
            continue;
        }
        const auto* examined = environment.package(limit.set_by);
        const bool is_told =
            examined != nullptr && !examined->missing_needs.empty() && knowledge.packages.has_wheels(limit.set_by);
        // Which of its cores Transformer Engine needs follows from torch, whatever its metadata says.
        if (is_told || has(TransformerEngine::parts(), limit.package) || has(missing, limit.package)) continue;
        missing.push_back(limit.package);
        missing_by_asker[environment.is_of_torch(limit.package) ? "torch" : limit.set_by].push_back(limit.package);
    }
    Findings findings;
    for (const auto& [package, unmet] : by_package)
        findings.push_back(wrong_version(unmet, limits, environment, knowledge));
    for (const auto& [asker, packages] : missing_by_asker) {
        findings.push_back(missing_needs(asker, packages, environment, knowledge));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
