#include "fa_doctor/plan/stack.hpp"

#include <fmt/core.h>

#include <utility>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/kept_supply.hpp"
#include "fa_doctor/plan/survival.hpp"

namespace fa_doctor::plan {
namespace {

using Copy = Wish::Copy;

/// Less is better.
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

/// Works out what one torch would mean for all the wishes.
class Attempt {
public:
    Attempt(const Wishes& wishes, std::optional<TorchOrder> torch, const std::vector<Environment>& nodes,
            KeptSupply& supply, const Knowledge& knowledge)
        : wishes_(wishes), nodes_(nodes), present_(nodes.front()), supply_(supply), knowledge_(knowledge) {
        stack = {.torch = std::move(torch),
                 .removals = wishes.removals,
                 .nodes = nodes,
                 .constraints = wishes.constraints,
                 .index_options = wishes.index_options};
        if (stack.torch) {
            for (auto& node : stack.nodes) node = with_torch(std::move(node), stack.torch->torch);
            cost.changes_torch = true;
            cost.changes_release =
                !present_.torch || present_.torch->version.series() != stack.torch->torch.version.series();
        }
        sort_wishes();
    }

    /// Stops as soon as it cannot cost less than `limit`. `explains` also finds the nearest misses, which is slow.
    void choose_wheels(const std::optional<Cost>& limit, bool explains) {
        // A companion follows the version of its package, so that is chosen first.
        std::ranges::stable_partition(tied_, [&](const Wish& wish) {
            const auto* spec = knowledge_.packages.find(wish.package());
            return spec == nullptr || spec->same_version_as.empty();
        });
        for (const auto& wish : tied_) {
            if (limit && cost >= *limit) return;
            choose_wheel(wish, explains);
        }
    }

    Stack stack;
    Cost cost;

private:
    const Environment& planned() const { return stack.nodes.front(); }

    void leave_unmet(Wish wish, match::Choice choice = {}) {
        ++(wish.is_optional ? cost.unmet_optional : cost.unmet);
        choice.query.requirement = wish.requirement;
        choice.chosen.reset();
        stack.unmet.push_back({.wish = std::move(wish), .choice = std::move(choice)});
    }

    bool is_tied(const Wish& wish) {
        const auto& name = wish.package();
        if (is_chosen_here(name, knowledge_)) return wish.requirement.url.empty() || wish.wheel;
        if (wish.wheel) return wish.wheel->name.label.torch.has_value();
        if (name.empty() || !wish.requirement.url.empty() || present_.is_of_torch(name) || name == "triton")
            return false;
        const bool is_extension = wish.copy != Copy::stays && present_.package(name) != nullptr;
        return std::ranges::any_of(supply_.of(name),
                                   [&](const Wheel& each) { return is_extension || each.name.label.torch; });
    }

    bool would_work(const std::string& package) const {
        for (size_t node = 0; node < nodes_.size(); ++node) {
            if (!would_work_beside(package, nodes_[node], stack.nodes[node], knowledge_)) return false;
        }
        return true;
    }

    bool is_met_by_installed(const Wish& wish) const {
        const bool is_in_range = std::ranges::all_of(nodes_, [&](const Environment& node) {
            const auto version = node.installed_version(wish.package());
            return version && wish.requirement.specifier.contains(*version);
        });
        if (!is_in_range || wish.copy == Copy::goes || !wish.requirement.url.empty()) return false;
        return stack.torch ? !has(tied_to_torch(present_, knowledge_), wish.package()) || would_work(wish.package())
                           : wish.copy == Copy::stays;
    }

    /// Those given, and one for each installed package that the new torch would break.
    std::vector<Wish> all_wishes() const {
        auto all = wishes_.packages;
        if (!stack.torch) return all;
        // The new torch brings its own.
        std::erase_if(all, [&](const Wish& wish) { return !wish.is_named && present_.is_of_torch(wish.package()); });
        for (const auto& package : tied_to_torch(present_, knowledge_)) {
            if (would_work(package)) continue;
            const auto wished = std::ranges::find(all, package, &Wish::package);
            if (wished == all.end()) {
                all.push_back({.requirement = {.name = package},
                               .why = "it must suit the new torch",
                               .asker = "the installed " + package,
                               .copy = Copy::stays_beside_another_torch});
            } else if (const auto* examined = present_.package(package);
                       examined != nullptr && examined->loads() == true) {
                wished->is_optional = false;  // it had only a warning, but would now stop loading
            }
        }
        return all;
    }

    void sort_wishes() {
        if (wishes_.other_torch && !stack.torch) leave_unmet(*wishes_.other_torch);
        for (auto& wish : all_wishes()) {
            const auto& name = wish.package();
            if (name == "torch" && (stack.torch || wish.copy != Copy::goes)) {
                if (!stack.torch && !is_met_by_present_torch(wish, present_)) leave_unmet(wish);
            } else if (suits_new_torch(wish) && is_met_by_installed(wish) && !(wishes_.upgrade && wish.is_named)) {
                if (wish.copy != Copy::stays) stack.mended_by_torch.push_back(name);
                stack.met.push_back(std::move(wish));
            } else if (!suits_new_torch(wish) || present_.is_condas(name) || is_for_other_platforms(wish)) {
                leave_unmet(wish);
            } else {
                add_change(std::move(wish));
            }
        }
        const bool is_from_pypi = present_.torch && folder_of_torch(present_, knowledge_).empty();
        cost.leaves_pypi = !stack.mended_by_torch.empty() && is_from_pypi && !stack.torch->wish.folder.empty();
    }

    bool is_for_other_platforms(const Wish& wish) const {
        const auto* spec = knowledge_.packages.find(wish.package());
        // The search for a wheel finds that out for the others, and may find a port in a source that the user added.
        return spec != nullptr && spec->has_wheels() && !is_chosen_here(spec->name, knowledge_) &&
               wish.requirement.url.empty() && !spec->is_made_for(present_.platform);
    }

    bool suits_new_torch(const Wish& wish) const {
        if (!stack.torch) return true;
        if (wish.cuda_major) return planned().has_cuda_torch() && planned().torch->cuda->major == wish.cuda_major;
        const auto triton = wish.package() == "triton" ? match::triton_of_torch(planned(), knowledge_) : std::nullopt;
        return !triton || wish.requirement.specifier.contains(*triton);
    }

    void add_change(Wish wish) {
        const auto name = wish.package();
        const auto version = present_.installed_version(name);
        if (is_tied(wish)) {
            tied_.push_back(std::move(wish));
        } else if (!version || !wish.requirement.specifier.contains(*version) || wish.copy == Copy::goes ||
                   wish.is_named) {
            stack.ordinary.push_back(std::move(wish));
        } else if (const auto* pin = unmet_pin_of(name)) {
            wish.why = fmt::format("{} needs {}", present_.label_of(name), pin->requirement().str());
            // Only the installer can tell whether some other version has another pin.
            wish.requirement.specifier = wish.requirement.specifier & Specifier("!=" + version->public_version().str());
            cost.is_doubtful = true;
            stack.ordinary.push_back(std::move(wish));
        } else {
            return leave_unmet(std::move(wish));
        }
        if (version) ++cost.replaced;
        for (auto& node : stack.nodes) {
            node.packages.erase(name);
            if (node.installed) node.installed->erase(name);
            std::erase_if(node.limits, [&](const Limit& limit) { return limit.set_by == name; });
        }
    }

    const Limit* unmet_pin_of(const std::string& asker) const {
        const auto pin = std::ranges::find_if(
            planned().limits, [&](const Limit& limit) { return limit.set_by == asker && !planned().is_met(limit); });
        return pin == planned().limits.end() ? nullptr : &*pin;
    }

    /// Moves out of the ranking what would break an installed package's pin, lose its use, or slide back by years.
    void drop_harmful(match::Ranking& ranking, const Wish& wish) const {
        const auto installed = present_.installed_version(wish.package());
        auto fitting = std::exchange(ranking.fitting, {});
        for (auto& verdict : fitting) {
            const auto broken = std::ranges::find_if(verdict.broken_limits, &Limit::is_required);
            if (broken != verdict.broken_limits.end()) {
                verdict.reason = fmt::format("is outside {}, which {} needs", broken->requirement().str(),
                                             present_.label_of(broken->set_by));
            } else if (installed && !wish.is_named && !verdict.profile.last_resort.empty()) {
                verdict.reason = "would be no cure: " + verdict.profile.last_resort;
            } else if (installed && !wish.is_named && wish.requirement.specifier.empty() &&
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

    void choose_wheel(Wish wish, bool explains) {
        const auto name = wish.package();
        const auto constraint = common_range(limits_on(name, wishes_.constraints));
        wish.requirement.specifier = wish.requirement.specifier & constraint;
        const match::Query query{
            .requirement = {.name = name, .extras = wish.requirement.extras, .specifier = wish.requirement.specifier},
            .official_only = wishes_.official_only && !wish.wheel,
            .require_hashes = wishes_.require_hashes && wish.hashes.empty()};
        auto choice = match::choose(supply_.supply_for(wish), stack.nodes, query, knowledge_,
                                    explains || !stack.torch ? match::Listing::best : match::Listing::fitting);
        drop_harmful(choice.ranking, wish);
        choice.chosen = choice.ranking.fitting.empty() ? std::nullopt : std::optional(choice.ranking.fitting.front());
        if (wishes_.upgrade && is_met_by_installed(wish) &&
            (!choice.chosen ||
             choice.chosen->wheel.name.version.compare_public(*present_.installed_version(name)) <= 0)) {
            return stack.met.push_back(std::move(wish));
        }
        if (!choice.is_sure() && order_from_torchs_index(wish)) return;
        if (choice.chosen) {
            cost.is_doubtful = cost.is_doubtful || !choice.is_sure() || !choice.chosen->broken_limits.empty();
            for (auto& node : stack.nodes) {
                if (!node.installed) node.installed.emplace();
                (*node.installed)[name] = choice.chosen->wheel.name.version.str();
            }
            stack.wheels.push_back({.wish = std::move(wish), .choice = std::move(choice)});
        } else if (can_compile(wish)) {
            ++cost.builds;
            stack.builds.push_back(std::move(wish));
        } else {
            leave_unmet(std::move(wish), std::move(choice));
        }
    }

    /// torchvision and torchaudio lie beside each torch on PyTorch's index, whether or not its list was fetched.
    bool order_from_torchs_index(Wish wish) {
        if (!stack.torch || !stack.torch->build || stack.torch->wish.folder.empty() || wish.wheel ||
            !wish.hashes.empty())
            return false;
        const auto companion = companion_version(wish.package(), *stack.torch->build, knowledge_);
        if (companion.empty()) return false;
        wish.folder = stack.torch->wish.folder;
        const Version version(planned().platform == "linux_aarch64" ? companion : companion + "+" + wish.folder);
        if (!wish.requirement.specifier.contains(version) ||
            !common_range(limits_on(wish.package(), planned().limits)).contains(version)) {
            return false;
        }
        wish.requirement.specifier = Specifier("==" + version.str());
        wish.copy = Copy::goes;
        stack.ordinary.push_back(std::move(wish));
        return true;
    }

    bool can_compile(const Wish& wish) const {
        const auto* spec = knowledge_.packages.find(wish.package());
        if (spec == nullptr || wish.wheel || !wish.hashes.empty() || !(wish.may_compile || spec->build.is_quick))
            return false;
        return std::ranges::none_of(stack.nodes, [&](const Environment& node) {
            return diagnose::has_unsupported_gpu(node, *spec) ||
                   diagnose::source_build_obstacle(node, wish.requirement, {}, knowledge_) ||
                   has_severity(diagnose::check_source_build(node, spec->name, Severity::error, knowledge_),
                                Severity::error);
        });
    }

    const Wishes& wishes_;
    const std::vector<Environment>& nodes_;
    const Environment& present_;
    KeptSupply& supply_;
    const Knowledge& knowledge_;
    std::vector<Wish> tied_;  // those that need a wheel
};

/// Behind a company's mirror, PyPI's torches may be the only ones. One whose CUDA the user named is tried in any case.
bool can_be_had(const TorchOrder& torch, const Wishes& wishes) {
    const auto& folder = torch.wish.folder;
    const auto* asked = wishes.find("torch");
    const bool is_named =
        folder == wishes.torch_folder || (asked != nullptr && text::contains(asked->requirement.specifier.str(), "+"));
    return folder.empty() || is_named || !wishes.reaches_folder || wishes.reaches_folder(folder);
}

}  // namespace

bool Stack::leaves_unmet(const std::string& package) const {
    return std::ranges::any_of(unmet, [&](const WheelOrder& each) { return each.wish.package() == package; });
}

bool is_chosen_here(const std::string& package, const Knowledge& knowledge) {
    const auto* spec = knowledge.packages.find(package);
    // torch's own requirement chooses its triton.
    const bool is_triton =
        spec != nullptr && spec->follows_triton == knowledge::PackageSpec::FollowsTriton::same_version;
    return knowledge.packages.has_wheels(package) && !is_triton;
}

Strings tied_packages(const Wishes& wishes, const Knowledge& knowledge) {
    Strings tied;
    for (const auto& wish : wishes.packages) {
        if (wish.package() == "torch" || is_chosen_here(wish.package(), knowledge) ||
            (wish.wheel && wish.wheel->name.label.torch))
            tied.push_back(wish.package());
    }
    return tied;
}

Stack choose_stack(const Wishes& wishes, TorchPolicy policy, const std::vector<Environment>& nodes,
                   const match::WheelSupply& supply, const Knowledge& knowledge) {
    KeptSupply kept(supply, nodes.front());
    Attempt present(wishes, std::nullopt, nodes, kept, knowledge);
    present.choose_wheels(std::nullopt, true);
    auto least = present.cost;
    const Cost cheapest_change{.changes_torch = true};
    if (policy == TorchPolicy::keep || least < cheapest_change) return std::move(present.stack);

    // Where torch itself is asked for, any that will do is nearer to the wish than none.
    const auto most_unmet = wishes.packages.size() + nodes.front().packages.size();
    if (present.stack.leaves_unmet("torch") && wishes.find("torch") != nullptr) least.unmet = most_unmet + 1;
    std::optional<TorchOrder> best;
    for (auto& candidate : torch_candidates(wishes, nodes, knowledge)) {
        Attempt attempt(wishes, candidate, nodes, kept, knowledge);
        attempt.choose_wheels(least, false);
        if (attempt.cost >= least || !can_be_had(candidate, wishes)) continue;
        least = attempt.cost;
        best = std::move(candidate);
    }
    if (!best) return std::move(present.stack);
    Attempt chosen(wishes, best, nodes, kept, knowledge);
    chosen.choose_wheels(std::nullopt, least.unmet + least.unmet_optional > 0);
    return std::move(chosen.stack);
}

}  // namespace fa_doctor::plan
