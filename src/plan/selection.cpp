#include "fa_doctor/plan/selection.hpp"

#include <fmt/core.h>

#include <limits>
#include <set>
#include <utility>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/candidate_cache.hpp"
#include "fa_doctor/plan/survival.hpp"

namespace fa_doctor::plan {
namespace {

/// What a choice of torch costs; less is better, and an earlier field outweighs all later ones. Among equal costs, the
/// first of `torch_candidates` wins.
struct Cost {
    size_t unmet = 0;
    size_t unmet_optional = 0;
    size_t builds = 0;
    bool is_doubtful = false;
    bool changes_torch = false;
    bool changes_release = false;
    size_t replaced = 0;
    bool leaves_pypi = false;  // going back would need PyTorch's index, which was not in use

    auto operator<=>(const Cost&) const = default;
};

/// Works out what one torch would mean for the whole request.
class Attempt {
public:
    Attempt(const Request& request, std::optional<SelectedTorch> torch, const std::vector<Environment>& nodes,
            const Strings& dependents, CandidateCache& supply, const Catalog& catalog)
        : request_(request),
          nodes_(nodes),
          present_(nodes.front()),
          dependents_(dependents),
          supply_(supply),
          catalog_(catalog) {
        selection = {.torch = std::move(torch),
                     .removals = request.removals,
                     .nodes = nodes,
                     .constraints = request.constraints,
                     .index_options = request.index_options,
                     .torch_indexes = request.torch_indexes};
        if (selection.torch) {
            for (auto& node : selection.nodes) node = with_torch(std::move(node), selection.torch->torch);
            cost.changes_torch = true;
            cost.changes_release =
                !present_.torch || present_.torch->version.series() != selection.torch->torch.version.series();
        }
        sort_items();
    }

    /// Stops as soon as it cannot cost less than `limit`. `explains` also finds the nearest misses, which is slow.
    void choose_wheels(const std::optional<Cost>& limit, bool explains) {
        // A companion follows the version of its package, so that is chosen first.
        std::ranges::stable_partition(tied_, [&](const RequestItem& item) {
            const auto* spec = catalog_.packages.find(item.package());
            return spec == nullptr || spec->same_version_as.empty();
        });
        for (const auto& item : tied_) {
            if (limit && cost >= *limit) return;
            choose_wheel(item, explains);
        }
    }

    Selection selection;
    Cost cost;

private:
    const Environment& planned() const { return selection.nodes.front(); }

    void leave_unmet(RequestItem item, match::MatchResult choice = {}) {
        ++(item.is_optional ? cost.unmet_optional : cost.unmet);
        choice.query.requirement = item.requirement;
        choice.chosen.reset();
        selection.unmet.push_back({.item = std::move(item), .choice = std::move(choice)});
    }

    bool is_tied(const RequestItem& item) {
        const auto& name = item.package();
        if (item.compile == Compile::always || (item.wheel && name != "torch")) return true;
        if (item.locked) return false;
        // Beside a torch that the tables do not know, only the index's own metadata can tell what goes with it.
        const bool is_unknown_torch = planned().torch && planned().torch->cuda.is_unknown();
        if (is_unknown_torch && has(catalog_.packages.publishers_of(name), catalog_.publishers.installer_index().name))
            return false;
        if (is_served(name, catalog_) || has_fallback(name, catalog_)) return item.requirement.url.empty();
        if (name.empty() || !item.requirement.url.empty() || present_.is_torch_or_its_dependency(name) ||
            name == "triton")
            return false;
        const bool is_extension = item.reinstall != Reinstall::never && present_.package(name) != nullptr;
        return std::ranges::any_of(supply_.of(name),
                                   [&](const Wheel& each) {
                                       return is_extension || each.name.label.torch ||
                                              (each.name.label.cuda_major && planned().has_cuda_torch());
                                   }) ||
               (item.is_direct && supply_.has_local_extension(name));
    }

    bool would_work(const std::string& package) const {
        for (size_t node = 0; node < nodes_.size(); ++node) {
            if (!would_work_beside(package, nodes_[node], selection.nodes[node], catalog_)) return false;
        }
        return true;
    }

    bool is_met_by_installed(const RequestItem& item) const {
        const bool is_in_range = std::ranges::all_of(nodes_, [&](const Environment& node) {
            const auto version = node.installed_version(item.package());
            return version && item.requirement.specifier.contains(*version);
        });
        if (!is_in_range || item.reinstall == Reinstall::always || !item.requirement.url.empty()) return false;
        return selection.torch ? !has(dependents_, item.package()) || would_work(item.package())
                               : item.reinstall == Reinstall::never;
    }

    /// Those given, and one for each installed package that the new torch would break.
    std::vector<RequestItem> all_items() const {
        auto all = request_.packages;
        for (auto& item : all) {
            if (item.is_direct && !item.locked && item.hashes.empty() && !present_.installed_version(item.package()))
                item.requirement.name = match::name_for_cuda(item.requirement, planned(), supply_.all(), catalog_);
            item.hashes = request_.hashes_of(item.package());
            const auto constrained = request_.constraint_wheels.find(item.package());
            if (constrained != request_.constraint_wheels.end() && !item.wheel && item.package() != "torch")
                item.wheel = constrained->second;
            if (item.source && item.wheel && item.source->built_for != build_name(planned())) item.wheel.reset();
        }
        if (!selection.torch) return all;
        // The old torch's dependencies are dropped, since the new torch has its own.
        std::erase_if(all, [&](const RequestItem& item) {
            return !item.is_direct && (item.torch_backend.empty() || item.package() == "torch") &&
                   present_.is_torch_or_its_dependency(item.package());
        });
        for (const auto& package : dependents_) {
            if (would_work(package)) continue;
            const auto requested = std::ranges::find(all, package, &RequestItem::package);
            if (requested == all.end()) {
                all.push_back({.requirement = {.name = package},
                               .why = "it must suit the new torch",
                               .required_by = "the installed " + package,
                               .reinstall = Reinstall::unless_torch_changes});
            } else if (const auto* examined = present_.package(package);
                       examined != nullptr && examined->loads() == true) {
                requested->is_optional = false;  // it had only a warning, but would now stop loading
            }
        }
        return all;
    }

    void sort_items() {
        if (request_.other_torch && !selection.torch) leave_unmet(*request_.other_torch);
        for (auto& item : all_items()) {
            const auto& name = item.package();
            if (name == "torch" && (selection.torch || item.reinstall != Reinstall::always)) {
                if (!selection.torch && !is_met_by_present_torch(item, present_)) leave_unmet(item);
            } else if (suits_new_torch(item) && is_met_by_installed(item) &&
                       !(request_.upgrade && item.is_direct && may_replace(item))) {
                if (item.reinstall != Reinstall::never) selection.mended_by_torch.push_back(name);
                selection.met.push_back(std::move(item));
            } else if (!suits_new_torch(item) || !may_replace(item) || is_for_other_platforms(item)) {
                leave_unmet(item);
            } else {
                add_change(std::move(item));
            }
        }
        const bool is_from_pypi = present_.torch && folder_of_torch(present_, catalog_).empty();
        cost.leaves_pypi =
            !selection.mended_by_torch.empty() && is_from_pypi && !selection.torch->item.torch_backend.empty();
    }

    /// What came from a folder, git or a URL gives way only if the user names it, and what conda owns only by force.
    bool may_replace(const RequestItem& item) const {
        if (present_.is_condas(item.package())) return item.is_direct && request_.forced;
        return item.is_direct || !present_.installed_from.contains(item.package());
    }

    bool is_for_other_platforms(const RequestItem& item) const {
        const auto* spec = catalog_.packages.find(item.package());
        // The search for a wheel finds that out for the others, and may find a port in a source that the user added.
        return spec != nullptr && spec->has_wheels() && !is_served(spec->name, catalog_) && !spec->installer_fallback &&
               item.requirement.url.empty() && !spec->is_made_for(present_.platform);
    }

    bool suits_new_torch(const RequestItem& item) const {
        if (!selection.torch) return true;
        if (item.cuda_major) return planned().has_cuda_torch() && planned().torch->cuda->major == item.cuda_major;
        const auto triton = item.package() == "triton" ? match::triton_of_torch(planned(), catalog_) : std::nullopt;
        return !triton || item.requirement.specifier.contains(*triton);
    }

    void add_change(RequestItem item) {
        const auto name = item.package();
        const auto version = present_.installed_version(name);
        if (is_tied(item)) {
            tied_.push_back(std::move(item));
        } else if (!version || !item.requirement.specifier.contains(*version) || item.reinstall == Reinstall::always ||
                   item.is_direct) {
            selection.ordinary.push_back(std::move(item));
        } else if (const auto* pin = unmet_pin_of(name)) {
            item.why = fmt::format("{} needs {}", present_.label_of(name), pin->requirement().str());
            // Only the installer can tell whether some other version has another pin.
            item.requirement.specifier = item.requirement.specifier & Specifier("!=" + version->public_version().str());
            cost.is_doubtful = true;
            selection.ordinary.push_back(std::move(item));
        } else {
            return leave_unmet(std::move(item));
        }
        if (version) ++cost.replaced;
        remove_replaced_by(name);
        for (auto& node : selection.nodes) {
            node.packages.erase(name);
            if (node.installed) node.installed->erase(name);
            std::erase_if(node.dependencies,
                          [&](const Dependency& dependency) { return dependency.required_by == name; });
        }
    }

    /// Packages that share a folder go first, unless another one requires them.
    void remove_replaced_by(const std::string& name) {
        const auto* spec = catalog_.packages.find(name);
        for (const auto& other : spec != nullptr ? spec->replaces : Strings()) {
            const auto needs_it = [&](const Dependency& each) {
                return each.package == other && each.is_required && !has(spec->replaces, each.required_by);
            };
            if (present_.installed_version(other) && present_.is_replaceable(other) &&
                request_.find(other) == nullptr && std::ranges::none_of(present_.dependencies, needs_it))
                selection.removals.push_back({.requirement = {.name = other}, .why = name + " takes its folder"});
        }
    }

    const Dependency* unmet_pin_of(const std::string& dependent) const {
        const auto pin = std::ranges::find_if(planned().dependencies, [&](const Dependency& dependency) {
            return dependency.required_by == dependent && !planned().is_met(dependency);
        });
        return pin == planned().dependencies.end() ? nullptr : &*pin;
    }

    /// Drops wheels that break an installed package's pin, are a last resort, or are years older than the installed
    /// one.
    void drop_harmful(match::Ranking& ranking, const RequestItem& item) const {
        const auto installed = present_.installed_version(item.package());
        auto fitting = std::exchange(ranking.fitting, {});
        for (auto& verdict : fitting) {
            const auto broken = std::ranges::find_if(verdict.broken_dependencies, &Dependency::is_required);
            if (broken != verdict.broken_dependencies.end() && !item.wheel) {
                verdict.reason = fmt::format("is outside {}, which {} needs", broken->requirement().str(),
                                             present_.label_of(broken->required_by));
            } else if (installed && !item.is_direct && !verdict.profile.last_resort.empty()) {
                verdict.reason = "would be no cure: " + verdict.profile.last_resort;
            } else if (installed && !item.is_direct && item.requirement.specifier.empty() &&
                       verdict.wheel.name.version.is_far_behind(*installed)) {
                verdict.reason = "is years behind the installed " + installed->public_version().str();
            }
            if (verdict.reason.empty()) {
                ranking.fitting.push_back(std::move(verdict));
            } else {
                verdict.rejection = match::Rejection::dependency;
                ranking.rejected.insert(ranking.rejected.begin(), std::move(verdict));
            }
        }
    }

    void choose_wheel(RequestItem item, bool explains) {
        const auto name = item.package();
        const auto constraint = common_range(dependencies_on(name, request_.constraints));
        if (!item.wheel || !request_.forced) item.requirement.specifier = item.requirement.specifier & constraint;
        if (item.compile == Compile::always) {
            if (!planned().torch && (!item.source || item.source->imports_torch)) return leave_unmet(std::move(item));
            // A first torch should be one that the toolkit at hand can compile for.
            if (!present_.torch && !has_tools_for(item, planned())) ++cost.unmet_optional;
            if (!item.wheel && item.source && !item.source->built_for.empty()) ++cost.builds;  // a second time
            if (!item.wheel) return selection.builds.push_back(std::move(item));
        }
        const match::Query query{
            .requirement = {.name = name, .extras = item.requirement.extras, .specifier = item.requirement.specifier},
            .official_only = request_.official_only && !item.wheel,
            .require_hashes = request_.require_hashes && item.hashes.empty()};
        const auto* miss = selection.torch || item.wheel ? nullptr : supply_.known_miss(query);
        const auto listing = explains || !selection.torch ? match::Listing::best : match::Listing::fitting;
        auto choice = miss != nullptr
                          ? match::MatchResult{.query = query, .matchable = miss->matchable, .unasked = miss->unasked}
                          : match::choose(supply_.provider_for(item), selection.nodes, query, catalog_, listing);
        drop_harmful(choice.ranking, item);
        choice.chosen = choice.ranking.fitting.empty() ? std::nullopt : std::optional(choice.ranking.fitting.front());
        if (item.wheel && !choice.chosen && item.requirement.specifier.contains(item.wheel->name.version)) {
            const bool is_extension = is_served(name, catalog_) || item.wheel->name.label.torch;
            if (!is_extension || item.source || (request_.verifies_named_wheels && planned().torch)) {
                choice.chosen = {
                    .wheel = *item.wheel,
                    .broken_dependencies = match::dependencies_broken_by(*item.wheel, planned(), catalog_)};
                choice.ranking.fitting = {*choice.chosen};
                cost.unmet_optional +=
                    is_extension && !item.source ? 1 : 0;  // so that a torch which its name fits is preferred
            }
        }
        if (request_.upgrade && item.is_direct && is_met_by_installed(item)) {
            // An upgrade never falls back to an older version, or to a last resort.
            std::erase_if(choice.ranking.fitting, [&](const match::Candidate& each) {
                return each.is_last_resort() ||
                       each.wheel.name.version.compare_public(*present_.installed_version(name)) <= 0;
            });
            if (choice.ranking.fitting.empty()) return selection.met.push_back(std::move(item));
            choice.chosen = choice.ranking.fitting.front();
        }
        if (!choice.is_sure() && order_from_torchs_index(item)) return;
        if (is_for_installer(item, choice)) {
            if (catalog_.packages.find(name)->build.on_pypi) ++cost.builds;
            return selection.ordinary.push_back(std::move(item));
        }
        if (choice.chosen) {
            cost.is_doubtful = cost.is_doubtful || !choice.is_sure() || !choice.chosen->broken_dependencies.empty();
            for (auto& node : selection.nodes) {
                if (!node.installed) node.installed.emplace();
                (*node.installed)[name] = choice.chosen->wheel.name.version.str();
            }
            selection.wheels.push_back({.item = std::move(item), .choice = std::move(choice)});
        } else if (can_compile(item) && std::ranges::none_of(choice.unasked, &match::UnaskedList::has_older)) {
            ++cost.builds;
            selection.builds.push_back(std::move(item));
        } else {
            leave_unmet(std::move(item), std::move(choice));
        }
    }

    /// Whether the installer's index serves in place of a wheel, as it would if fa-doctor did not know the package.
    bool is_for_installer(const RequestItem& item, const match::MatchResult& choice) const {
        if (item.wheel || !has_fallback(item.package(), catalog_)) return false;
        const auto& spec = *catalog_.packages.find(item.package());
        const auto& wanted = item.requirement;
        const auto newest = [&] {
            // The other project of that name has no compiled code, and is meant only by an exact pin.
            const bool only_compiled = spec.has_namesake && !wanted.specifier.exact_version();
            return request_.newest_on_index ? request_.newest_on_index(wanted, only_compiled) : std::nullopt;
        };
        if (choice.chosen)
            return spec.build.compiles_on_use && newest() > choice.chosen->wheel.name.version.public_version();
        // A repair would only bring the same files again.
        const bool is_repair =
            !item.is_direct && item.reinstall == Reinstall::unless_torch_changes && !spec.build.on_pypi;
        return !is_repair && (spec.is_on_pypi() || newest());
    }

    /// torchvision and torchaudio lie beside each torch on PyTorch's index, whether or not its list was fetched.
    bool order_from_torchs_index(RequestItem item) {
        if (!selection.torch || selection.torch->item.torch_backend.empty() || item.wheel || !item.hashes.empty())
            return false;
        if (!selection.torch->build) {
            // Beside a torch from before the table, their own pins tell the installer which version goes with it.
            const auto* spec = catalog_.packages.find(item.package());
            if (planned().torch->version >= Version("2") || spec == nullptr || !spec->released_with_torch) return false;
            item.torch_backend = selection.torch->item.torch_backend;
            return selection.ordinary.push_back(std::move(item)), true;
        }
        const auto companion = companion_version(item.package(), *selection.torch->build, catalog_);
        if (companion.empty()) return false;
        item.torch_backend = selection.torch->item.torch_backend;
        const Version version(labelled_for(companion, item.torch_backend, planned()));
        if (!item.requirement.specifier.contains(version) ||
            !common_range(dependencies_on(item.package(), planned().dependencies)).contains(version)) {
            return false;
        }
        item.requirement.specifier = Specifier("==" + version.str());
        item.reinstall = Reinstall::always;
        selection.ordinary.push_back(std::move(item));
        return true;
    }

    bool can_compile(const RequestItem& item) const {
        const auto* spec = catalog_.packages.find(item.package());
        if (spec == nullptr || item.wheel || !item.hashes.empty() ||
            (item.compile == Compile::never && !spec->build.is_quick))
            return false;
        return std::ranges::none_of(selection.nodes, [&](const Environment& node) {
            return diagnose::has_unsupported_gpu(node, *spec) ||
                   (item.source && !spec->build.on_pypi
                        ? !node.torch
                        : diagnose::source_build_obstacle(node, item.requirement, {}, catalog_).has_value()) ||
                   !has_tools_for(item, node);
        });
    }

    bool has_tools_for(const RequestItem& item, const Environment& node) const {
        // A toolkit that could be borrowed for another torch is no reason to leave the installed one.
        if (selection.torch && present_.torch && !item.source && diagnose::borrows_toolkit(node, catalog_))
            return false;
        return !has_severity(diagnose::check_own_build(node, item.package(), item.source.value_or(SourceTree()),
                                                       Severity::error, catalog_),
                             Severity::error);
    }

    const Request& request_;
    const std::vector<Environment>& nodes_;
    const Environment& present_;
    const Strings& dependents_;  // the installed packages that another torch may break
    CandidateCache& supply_;
    const Catalog& catalog_;
    std::vector<RequestItem> tied_;  // those that need a wheel
};

/// Behind a company's mirror, PyPI's torches may be the only ones. One whose CUDA the user named is tried in any case.
bool can_be_had(const SelectedTorch& torch, const Request& request) {
    const auto& folder = torch.item.torch_backend;
    const auto* asked = request.find("torch");
    const bool is_named = folder == request.torch_backend ||
                          (asked != nullptr && text::contains(asked->requirement.specifier.str(), "+"));
    return folder.empty() || is_named || !request.reaches_torch_index || request.reaches_torch_index(folder);
}

/// How many packages have a pin that refuses this torch, and would have to be replaced for it.
size_t count_refusing(const Torch& torch, const std::vector<Dependency>& pins) {
    const auto version = torch.pinned_as();
    std::set<std::string_view> refusing;
    for (const auto& pin : pins) {
        if (!pin.accepts(version)) refusing.insert(pin.required_by);
    }
    return refusing.size();
}

/// Whether the selection holds only wheels that the user asked for. A doubt about one of those does not move torch, so
/// that `plan` agrees with `match` and with an `install` that may not change torch.
bool is_as_asked(const Selection& selection) {
    return selection.unmet.empty() && selection.builds.empty() &&
           std::ranges::all_of(selection.ordinary, &RequestItem::is_direct) &&
           std::ranges::all_of(selection.wheels, [](const SelectedWheel& each) { return each.item.is_direct; });
}

}  // namespace

bool Selection::leaves_unmet(const std::string& package) const {
    return std::ranges::any_of(unmet, [&](const SelectedWheel& each) { return each.item.package() == package; });
}

std::string build_name(const Environment& environment) {
    const auto& torch = environment.torch;
    return torch ? torch->pinned_as().str() + (torch->cuda ? cuda_label(*torch->cuda) : "") : "";
}

Selection select_packages(const Request& request, TorchPolicy policy, const std::vector<Environment>& nodes,
                          const match::CandidateProvider& supply, const Catalog& catalog) {
    CandidateCache kept(supply, nodes.front());
    const auto dependents = tied_to_torch(nodes.front(), catalog);
    Attempt present(request, std::nullopt, nodes, dependents, kept, catalog);
    present.choose_wheels(std::nullopt, true);
    auto least = present.cost;
    if (policy == TorchPolicy::keep || least < Cost{.changes_torch = true} ||
        (least.builds == 0 && is_as_asked(present.selection)))
        return std::move(present.selection);

    // A request that names torch is better met by any torch in its range, even one that leaves all else unmet.
    if (present.selection.leaves_unmet("torch") && request.find("torch") != nullptr)
        least.unmet = std::numeric_limits<size_t>::max();
    const auto& installed = nodes.front().torch;
    auto best = std::move(present.selection);
    auto pins = dependencies_on("torch", nodes.front().dependencies);
    std::erase_if(pins, [&](const Dependency& pin) { return !has(dependents, pin.required_by); });
    for (const auto& candidate : torch_candidates(request, nodes, catalog)) {
        const bool is_other_release = !installed || installed->version.series() != candidate.torch.version.series();
        const Cost floor{.changes_torch = true,
                         .changes_release = is_other_release,
                         .replaced = count_refusing(candidate.torch, pins)};
        if (floor >= least) continue;
        Attempt attempt(request, candidate, nodes, dependents, kept, catalog);
        attempt.choose_wheels(least, false);
        if (attempt.cost >= least || !can_be_had(candidate, request)) continue;
        least = attempt.cost;
        best = std::move(attempt.selection);
    }
    if (!best.torch || best.unmet.empty()) return best;
    Attempt explained(request, best.torch, nodes, dependents, kept, catalog);
    explained.choose_wheels(std::nullopt, true);
    return std::move(explained.selection);
}

}  // namespace fa_doctor::plan
