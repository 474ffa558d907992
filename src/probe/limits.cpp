#include "fa_doctor/probe/limits.hpp"

#include <set>

#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

/// The version after a marker, written as "2.7.1" or as (2, 7, 1).
std::optional<Version> version_after(std::string_view code, const Strings& marker) {
    for (const auto& part : marker) code = text::after(code, part);
    if (marker.empty()) return std::nullopt;
    auto line = text::before(code, "\n");
    text::take_while(line, [](char c) { return !text::is_digit(c); });
    const auto written =
        text::take_while(line, [](char c) { return text::is_alnum(c) || c == '.' || c == ',' || c == ' '; });
    return Version::parse(text::replace_all(written, ", ", "."));
}

std::optional<Dependency> limit_in_code(const std::string& package, const catalog::LimitRule& rule,
                                        const Distribution& owner, const Interpreter& interpreter, Series newest_gpu) {
    for (const auto& file : rule.files_of(owner.metadata.name)) {
        const auto [module, inside] = text::cut(file, "/");
        const fs::path folder = interpreter.package_folder(std::string(module));
        const auto code = folder.empty() ? "" : sys::read_file(folder / inside).value_or("");
        auto lowest = version_after(code, rule.lowest_marker);
        if (newest_gpu.major >= 10) lowest = std::max(lowest, version_after(code, rule.lowest_for_blackwell_marker));
        const auto highest = version_after(code, rule.highest_marker);
        const auto below = version_after(code, rule.below_marker);
        if (!lowest && !highest && !below) continue;
        const auto bound = [](const char* sign, const auto& version) {
            return Specifier(version ? sign + version->str() : "");
        };
        const auto range = lowest && lowest == highest ? bound("==", lowest)
                                                       : bound(">=", lowest) & bound("<=", highest) & bound("<", below);
        return Dependency{.package = package, .required_by = owner.metadata.name, .range = range, .ceiling = highest};
    }
    return std::nullopt;
}

/// torch, its needs and its users. Some users, such as transformers, name it only in an extra.
Strings stack_of_torch(const std::vector<Dependency>& needs, const std::vector<Distribution>& distributions,
                       const Environment& environment, const Catalog& catalog) {
    Strings stack{"torch"};
    for (const auto& each : distributions) {
        const auto& name = each.metadata.name;
        if (catalog.packages.find(name) != nullptr || each.metadata.names("torch")) {
            add_once(stack, name);
        }
    }
    append(stack, dependents_of({"torch"}, needs));
    append(stack, environment.torch_needs);
    stack.emplace_back("numpy");  // torch uses it without requiring it
    return stack;
}

}  // namespace

std::vector<Dependency> needs_that_matter(const std::vector<Dependency>& needs, const Strings& named,
                                          const std::vector<Distribution>& distributions,
                                          const Environment& environment, const Catalog& catalog) {
    std::optional<Strings> stack;  // most environments have no unmet need
    const auto is_a_fault = [&](const Dependency& need) {
        if (environment.is_met(need)) return false;
        if (!stack) stack = stack_of_torch(needs, distributions, environment, catalog);
        return need.in_binary || has(*stack, need.package) || has(*stack, need.required_by) ||
               has(named, need.required_by);
    };
    std::set<std::string> to_mend;
    for (const auto& need : needs) {
        if (is_a_fault(need)) to_mend.insert(need.package);
    }
    auto kept = needs;
    std::erase_if(kept, [&](const Dependency& need) {
        const auto& name = need.package;
        if (to_mend.contains(name)) return need.range.empty() && environment.is_met(need);
        const bool may_be_chosen = name == "torch" || has(named, name) || catalog.packages.has_wheels(name);
        return need.range.empty() || !may_be_chosen;
    });
    return kept;
}

std::vector<Dependency> limits_in_code(const std::vector<Distribution>& distributions, const Interpreter& interpreter,
                                       const Environment& environment, const Catalog& catalog) {
    std::vector<Dependency> dependencies;
    const auto capabilities = environment.capabilities();
    const auto newest_gpu = capabilities.empty() ? Series() : capabilities.back();
    const auto add = [&](const std::string& package, const catalog::LimitRule& rule, const Distribution& owner) {
        auto dependency = limit_in_code(package, rule, owner, interpreter, newest_gpu);
        if (!dependency) return;
        if (!rule.counts_local_label || !rule.counts_local_label->contains(owner.version().base_version()))
            dependency->ceiling.reset();
        dependencies.push_back(*dependency);
        // The code sees only a module, so its limit holds for each package that can be in that module's place.
        for (const auto& other : catalog.packages.find(package)->replaces) {
            dependency->package = other;
            dependencies.push_back(*dependency);
        }
    };
    for (const auto* spec : catalog.packages.mentioning("[[limited_by]]")) {
        for (const auto& rule : spec->limits) {
            if (!rule.off_switch.empty() && sys::variable_text(rule.off_switch) == "1") continue;
            for (const auto& name : rule.required_by) {
                if (const auto* owner = find_distribution(distributions, name)) add(spec->name, rule, *owner);
            }
        }
    }
    return dependencies;
}

}  // namespace fa_doctor::probe
