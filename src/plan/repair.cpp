#include "fa_doctor/plan/repair.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::plan {
namespace {

/// Turns each kind of remedy into request items. Those that need root, a shell or a long build become none.
class RequestBuilder {
public:
    RequestBuilder(const Finding& finding, const Strings& named, const Environment& environment, const Catalog& catalog)
        : finding_(finding), named_(named), environment_(environment), catalog_(catalog) {}

    void operator()(const remedy::Install& wanted) {
        if (wanted.package == transformer_engine) return add_transformer_engine();
        if (!may_add(wanted.package)) return;
        add({.name = wanted.package});
        if (const auto* installed = environment_.package(wanted.package))
            (*this)(remedy::AddPackages{.requirements = installed->missing_needs});
    }

    void operator()(const remedy::Reinstall& wanted) {
        if (wanted.package == transformer_engine) return add_transformer_engine();
        if (wanted.package == "torch") return (*this)(remedy::Restore{.package = "torch"});
        const bool blames_torch =
            has(std::array{Code::abi_torch_version, Code::abi_cxx11, Code::abi_cuda_major, Code::package_pin},
                finding_.code);
        if (environment_.installed_version(wanted.package) &&
            (blames_torch || finding_.code == Code::abi_numpy || catalog_.packages.has_wheels(wanted.package))) {
            add({.name = wanted.package},
                blames_torch || finding_.code == Code::abi_numpy ? Reinstall::unless_torch_changes : Reinstall::always);
        } else {
            (*this)(remedy::Restore{.package = wanted.package});
        }
    }

    void operator()(const remedy::Pin& wanted) {
        // A limit that counts the local label can refuse a version that is within its range.
        const auto version = environment_.installed_version(wanted.package);
        add({.name = wanted.package, .specifier = wanted.range},
            version && wanted.range.contains(*version) ? Reinstall::always : Reinstall::never);
    }

    void operator()(const remedy::Restore& wanted) {
        const auto version = environment_.installed_version(wanted.package);
        const bool is_torch = wanted.package == "torch" && environment_.torch;
        const bool is_damage = finding_.code == Code::package_overwritten || finding_.code == Code::wheel_malformed;
        const auto torch = is_torch ? same_torch(environment_, catalog_) : std::nullopt;
        if (!version || (is_torch ? !torch : !is_damage && finding_.code != Code::ds_prebuilt_mismatch)) return;
        const Requirement same{.name = wanted.package, .specifier = Specifier("==" + version->public_version().str())};
        auto item = item_for(torch ? torch->requirement : same, Reinstall::always);
        if (torch) item.torch_backend = torch->torch_backend;
        item.avoids_cache = finding_.code == Code::ds_prebuilt_mismatch;
        if (environment_.is_replaceable(wanted.package)) request.add(std::move(item));
    }

    void operator()(const remedy::Remove& wanted) {
        request.removals.push_back(item_for({.name = wanted.package, .url = wanted.path}, Reinstall::always));
    }

    void operator()(const remedy::AddPackages& wanted) {
        for (const auto& written : wanted.requirements) {
            if (auto requirement = Requirement::parse(written)) add(std::move(*requirement));
        }
    }

    void operator()(const remedy::ChangeTorch& /*wanted*/) {
        const bool is_wanted =
            environment_.torch || !named_.empty() || !environment_.packages.empty() || may_add("torch");
        if (is_wanted && !environment_.is_condas("torch"))
            request.other_torch = item_for({.name = "torch"}, Reinstall::always);
    }

    void operator()(const auto& /*manual*/) {}

    Request request;

private:
    static constexpr const char* transformer_engine = "transformer-engine";

    bool may_add(const std::string& package) const {
        return environment_.installed_version(package) || has(named_, package) ||
               std::ranges::any_of(dependencies_on(package, environment_.dependencies), &Dependency::is_required);
    }

    RequestItem item_for(Requirement requirement, Reinstall reinstall) const {
        Strings dependents;
        for (const auto& dependency : dependencies_on(requirement.name, environment_.dependencies)) {
            if (!dependency.range.empty() && !environment_.is_met(dependency))
                add_once(dependents, environment_.label_of(dependency.required_by));
        }
        const auto dependent =
            dependents.empty() ? "the installed " + requirement.name : text::join(dependents, " with ");
        return {.requirement = std::move(requirement),
                .why = finding_.summary,
                .required_by = dependent,
                .reinstall = reinstall,
                .is_optional = finding_.severity != Severity::error};
    }

    void add(Requirement requirement, Reinstall reinstall = Reinstall::never) {
        if (environment_.is_replaceable(requirement.name)) request.add(item_for(std::move(requirement), reinstall));
    }

    /// All its parts in one version: the core for torch's CUDA, and an extension for this torch.
    void add_transformer_engine() {
        const auto parts = diagnose::transformer_engine_parts(environment_);
        const auto& engine = environment_.transformer_engine;
        if (parts.empty() || !engine || !environment_.has_cuda_torch()) return;
        const auto version = *environment_.installed_version(parts.front());
        if (!version.local().empty() || environment_.is_condas(parts.front())) return;  // no index has that build
        const Specifier same("==" + version.str());
        const auto core = fmt::format("{}-cu{}", transformer_engine, environment_.torch->cuda->major);
        const std::string extension = "transformer-engine-torch";
        for (const auto& part : parts) {
            if (part != transformer_engine && part != core && part != extension)
                (*this)(remedy::Remove{.package = part});
        }
        const bool had_other_core = !request.removals.empty();
        add({.name = transformer_engine, .specifier = same});
        auto core_item = item_for(
            {.name = core, .specifier = same},
            had_other_core || !engine->core || engine->core->is_broken() ? Reinstall::always : Reinstall::never);
        core_item.cuda_major = environment_.torch->cuda->major;
        request.add(std::move(core_item));
        const bool is_sound = engine->torch_extension && !engine->torch_extension->is_broken() && !had_other_core;
        const bool is_wanted =
            finding_.code == Code::te_incomplete && !environment_.installed_version("transformer-engine-jax");
        if (!is_wanted && !has(parts, extension)) return;
        add({.name = extension, .specifier = same}, is_sound ? Reinstall::never : Reinstall::always);
    }

    const Finding& finding_;
    const Strings& named_;
    const Environment& environment_;
    const Catalog& catalog_;
};

/// The errors, then all that is left: one error weighs more than any number of warnings.
std::pair<std::ptrdiff_t, size_t> left_unmet(const Selection& selection) {
    return {std::ranges::count_if(selection.unmet, [](const SelectedWheel& each) { return !each.item.is_optional; }),
            selection.unmet.size()};
}

/// With the present torch, unless another mends more and breaks nothing.
Selection choose_repair(const Request& request, bool has_error, TorchPolicy policy,
                        const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                        const Catalog& catalog) {
    auto kept = select_packages(request, TorchPolicy::keep, nodes, supply, catalog);
    // What mends every error is done, even if a warning would take another torch.
    const bool is_enough = kept.unmet.empty() || (kept.is_complete() && kept.changes_anything() && has_error);
    if (policy == TorchPolicy::keep && is_enough) return kept;
    auto free = select_packages(request, TorchPolicy::may_change, nodes, supply, catalog);
    const auto is_newly_broken = [&](const SelectedWheel& unmet) {
        const auto* before = request.find(unmet.item.package());
        return before == nullptr || (before->is_optional && !unmet.item.is_optional);
    };
    const bool is_worse = free.torch && std::ranges::any_of(free.unmet, is_newly_broken);
    return is_worse || (policy == TorchPolicy::keep && left_unmet(free) >= left_unmet(kept)) ? kept : free;
}

/// Half of a remedy mends nothing, so only the steps of the findings that are mended stay.
void drop_half_remedies(Repair& repair, const Findings& findings, const std::vector<Environment>& nodes,
                        const Catalog& catalog) {
    Request whole;
    Request half;
    for (const auto& finding : findings) {
        const auto& node = nodes.at(finding.node);
        (repair.mends(finding, node, catalog) ? whole : half).add(request_for(finding, repair.named, node, catalog));
    }
    const auto is_half = [&](const RequestItem& item) {
        return half.find(item.package()) != nullptr && whole.find(item.package()) == nullptr;
    };
    std::erase_if(repair.selection.ordinary, is_half);
    std::erase_if(repair.selection.wheels, [&](const SelectedWheel& selected) { return is_half(selected.item); });
    std::erase_if(repair.selection.removals, [&](const RequestItem& item) {
        return std::ranges::count(half.removals, item.package(), &RequestItem::package) >
               std::ranges::count(whole.removals, item.package(), &RequestItem::package);
    });
}

}  // namespace

Request request_for(const Finding& finding, const Strings& named, const Environment& environment,
                    const Catalog& catalog) {
    if (finding.severity == Severity::note || !environment.python || !environment.installed) return {};
    RequestBuilder maker(finding, named, environment, catalog);
    for (const auto& remedy : finding.remedies) std::visit(maker, remedy);
    return std::move(maker.request);
}

void request_torch_that_runs(Request& request, const Findings& prerequisites) {
    const auto changes_torch = [](const Remedy& remedy) { return std::holds_alternative<remedy::ChangeTorch>(remedy); };
    for (const auto& finding : prerequisites) {
        if (finding.severity != Severity::error || std::ranges::none_of(finding.remedies, changes_torch) ||
            request.other_torch)
            continue;
        request.other_torch = {.requirement = {.name = "torch"},
                               .why = finding.code == Code::torch_missing ? "" : finding.summary,
                               .is_optional = true};
    }
}

bool Repair::mends(const Finding& finding, const Environment& environment, const Catalog& catalog) const {
    const auto own = request_for(finding, named, environment, catalog);
    const auto is_unmet = [&](const RequestItem& item) {
        return request.find(item.package()) == nullptr || selection.leaves_unmet(item.package());
    };
    if (std::ranges::any_of(finding.remedies, [](const Remedy& each) {
            return std::holds_alternative<remedy::Search>(each) && std::get<remedy::Search>(each).log.empty();
        }))
        return will_search;
    return !own.empty() && selection.changes_anything() && std::ranges::none_of(own.packages, is_unmet) &&
           (!own.other_torch || selection.torch);
}

Repair select_repair(const Findings& findings, const Strings& named, Request request, TorchPolicy policy,
                     const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                     const Catalog& catalog) {
    Repair repair{.named = named, .request = std::move(request)};
    if (repair.request.empty()) return {.named = named, .selection = {.nodes = nodes}};
    repair.selection =
        choose_repair(repair.request, has_severity(findings, Severity::error), policy, nodes, supply, catalog);
    if (!repair.selection.torch) drop_half_remedies(repair, findings, nodes, catalog);
    return repair;
}

Repair plan_repair(const Findings& findings, const Strings& named, Request request, TorchPolicy policy,
                   const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                   const Catalog& catalog) {
    for (const auto& finding : findings) request.add(request_for(finding, named, nodes.at(finding.node), catalog));
    // An empty request spares `check` a copy of the nodes.
    auto repair = request.empty() ? Repair{.named = named}
                                  : select_repair(findings, named, std::move(request), policy, nodes, supply, catalog);
    repair.will_search = true;
    return repair;
}

}  // namespace fa_doctor::plan
