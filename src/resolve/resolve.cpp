#include "fa_doctor/resolve/resolve.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/resolve/conflict.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

using plan::is_selected_by_us;
using plan::RequestItem;

constexpr int most_rounds = 40;

class Rounds {
public:
    Rounds(plan::Request request, const Context& context)
        : context_(context), environment_(context.environment), catalog_(context.catalog) {
        result_.request = std::move(request);
    }

    Resolved run() {
        Strings names;
        for (const auto& item : result_.request.packages) {
            if (item.requirement.url.empty() && !item.locked && !item.source) names.push_back(item.package());
        }
        prefer_dated(names);
        for (int round = 0; round < most_rounds; ++round) {
            if (!select(round == 0)) return finish();
            if ((round == 0 && looks_ahead_for_torch()) || request_extensions_that_wheels_need()) continue;
            if (!resolve_selection()) return finish();
        }
        throw Error(Exit::failed, "installer", "the packages' dependencies do not settle on any set of versions");
    }

private:
    Resolved finish() {
        // The first conflict is the user's own; later ones are with what we tried in its place.
        if (!result_.changes && first_conflict_) return *first_conflict_;
        append(result_.findings, warnings_);
        return std::move(result_);
    }

    /// Returns whether that is news of any of the packages.
    bool prefer_dated(Strings names) {
        std::erase_if(names, [&](const std::string& name) {
            return has(looked_up_, name) || is_selected_by_us(name, catalog_) || environment_.installed_version(name);
        });
        if (result_.request.preferred_day.empty() || names.empty()) return false;
        append(looked_up_, names);
        dated_.merge(context_.versions_on(names, result_.request.preferred_day));
        return std::ranges::any_of(names, [&](const std::string& name) {
            return dated_.contains(name) && (!earlier_.contains(name) || earlier_.at(name) != dated_.at(name));
        });
    }

    /// Returns whether every item has a way to be met.
    bool select(bool is_first) {
        auto& selection = result_.selection = context_.select(result_.request);
        result_.findings.clear();
        for (const auto& unmet : selection.unmet) {
            if (is_first && context_.allows_part) left_unmet_.push_back(unmet.item.package());
            if (!unmet.item.is_optional && !has(left_unmet_, unmet.item.package())) return false;
        }
        for (auto selected = selection.wheels.begin(); selected != selection.wheels.end();) {
            auto [findings, metadata] = context_.read_wheel(*selected, selection);
            const bool may_go = selected->item.is_optional;
            append(result_.findings, may_go ? errors_as_warnings(findings) : findings);
            if (selected->choice.chosen) {
                wheels_[selected++->item.package()] = metadata.value();
                continue;
            }
            selection.unmet.push_back(std::move(*selected));
            selected = selection.wheels.erase(selected);
            if (!may_go) return false;
        }
        return true;
    }

    ResolverInput input(Pins pins) const {
        auto question =
            input_for(result_.request, result_.selection, wheels_, pins, context_.installed, environment_, catalog_);
        append(question.constraints, lower_bounds_);
        for (const auto& dependency : dependents_ranges_) {
            if (moves_dependents_ && !dependency.in_binary && !is_selected_by_us(dependency.required_by, catalog_)) {
                question.requirements.push_back({.requirement = {.name = dependency.required_by}});
            } else {
                question.constraints.push_back({.name = dependency.package, .specifier = dependency.range});
            }
        }
        return question;
    }

    Answer ask(ResolverInput question) {
        if (is_satisfied(question, context_.installed, environment_.marker_values())) return Resolution();
        const auto is_given = [&](const std::string& name) {
            return std::ranges::count(question.pinned, name, &Metadata::name) > 0;
        };
        for (auto& metadata : context_.published()) {
            const bool is_installed =
                question.preferred.contains(metadata.name) &&
                Version(question.preferred.at(metadata.name)).compare_public(Version(metadata.version)) == 0;
            if (!is_given(metadata.name) && !is_installed) question.offered.push_back(std::move(metadata));
        }
        const auto asks_for_build = [](const ListedRequirement& each) {
            return each.requirement.name == "torch" &&
                   (each.requirement.specifier.exact_version() || !each.requirement.url.empty());
        };
        if (!is_given("torch") && std::ranges::none_of(question.requirements, asks_for_build)) offer_torches(question);
        question.earlier = earlier_;
        question.dated = dated_;
        for (const auto& pinned : question.pinned) question.dated.erase(pinned.name);
        auto answer = context_.resolver.resolve(question);
        if (const auto* resolution = std::get_if<Resolution>(&answer)) {
            for (const auto& package : resolution->packages) {
                if (!package.version.empty() && !is_selected_by_us(package.name, catalog_))
                    earlier_[package.name] = package.version;
            }
        }
        return answer;
    }

    /// A local version such as +any sorts above the index's file, so no resolver downloads torch for its metadata.
    void offer_torches(ResolverInput& question) const {
        const auto versions = context_.other_torches(result_.request);
        for (const auto& version : versions)
            question.offered.push_back(
                {.name = "torch", .version = version.str() + (version.local().empty() ? "+any" : "")});
        if (!versions.empty())
            question.constraints.push_back(
                {.name = "torch", .specifier = Specifier("<=" + std::ranges::max(versions).public_version().str())});
    }

    /// With no torch to keep, the other packages have the first say in which it will be: else the newest torch would
    /// push them back to releases that pin none.
    bool looks_ahead_for_torch() {
        const auto& selection = result_.selection;
        const auto* asked = result_.request.find("torch");
        const bool is_settled = asked != nullptr && (asked->wheel || asked->requirement.specifier.exact_version());
        const auto is_compiled = [](const RequestItem& each) { return each.source.has_value(); };
        if (environment_.torch || !selection.torch || is_settled ||
            (selection.ordinary.empty() && std::ranges::none_of(result_.request.packages, is_compiled)))
            return false;
        const auto answer = ask(input(Pins::none));
        const auto* torch =
            std::holds_alternative<Resolution>(answer) ? std::get<Resolution>(answer).find("torch") : nullptr;
        return torch != nullptr && Version(torch->version).compare_public(selection.torch->torch.version) < 0 &&
               narrow("torch", "<=", Version(torch->version));
    }

    void add_derived(Requirement requirement, const std::string& dependent, std::string why) {
        if (result_.request.find(requirement.name) == nullptr && requirement.name != "torch")
            derived_.push_back(requirement.name);
        result_.request.add({.requirement = std::move(requirement), .why = std::move(why), .required_by = dependent});
    }

    /// Asks for the served packages that a publisher's wheel requires. They may be on no index that the resolver sees.
    bool request_extensions_that_wheels_need() {
        const auto known = derived_.size();
        const auto& planned = result_.selection.nodes.front();
        for (const auto& [item, choice] : result_.selection.wheels) {
            for (const auto& need :
                 match::with_all_needs(wheels_.at(item.package()), item.requirement.extras, planned, catalog_)
                     .needs(planned.marker_values())) {
                const auto present = planned.installed_version(need.name);
                const bool is_on_index =
                    choice.chosen->wheel.release->is_installers_index &&
                    has(catalog_.packages.publishers_of(need.name), catalog_.publishers.installer_index().name);
                if (!plan::is_served(need.name, catalog_) || !need.url.empty() || is_on_index ||
                    result_.request.find(need.name) != nullptr || (present && need.specifier.contains(*present)))
                    continue;
                add_derived(need, item.package(), item.package() + " needs " + need.str());
            }
        }
        return derived_.size() > known;
    }

    /// Returns whether another round is needed.
    bool resolve_selection() {
        const auto question = input(Pins::selected);
        const auto answer = ask(question);
        if (const auto* conflict = std::get_if<Conflict>(&answer)) return handle(*conflict, question);
        auto changes = std::get<Resolution>(answer);
        std::erase_if(changes.packages, [&](const LockedPackage& package) {
            const bool is_pinned = std::ranges::count(question.pinned, package.name, &Metadata::name) > 0;
            const bool is_built = std::ranges::count(result_.selection.builds, package.name, &RequestItem::package) > 0;
            return is_pinned || is_built ||
                   (!has(question.reinstalled, package.name) && is_installed(package, context_.installed));
        });
        Strings names;
        for (const auto& package : changes.packages) {
            if (package.source == LockedPackage::Source::index) names.push_back(package.name);
        }
        if (prefer_dated(names) || bound_what_would_compile(changes, question)) return true;
        for (const auto& item : result_.selection.ordinary) {
            if (item.locked &&
                (item.reinstall == plan::Reinstall::always || !is_installed(*item.locked, context_.installed)))
                changes.packages.push_back(*item.locked);
        }
        name_unnamed_items(changes);
        if (request_served(changes) || keep_dependents_ranges(changes)) return true;
        if (const auto slide = slide_back_in(changes)) return leave_out(slide->package, *slide);
        add_selected_wheels(changes, std::get<Resolution>(answer));
        result_.changes = std::move(changes);
        return false;
    }

    /// To settle a conflict, a resolver may go back to a release from before this Python's wheels. That package is held
    /// to those with a wheel, if the others can do without going far back in its place. Returns whether one is.
    bool bound_what_would_compile(const Resolution& changes, ResolverInput question) {
        for (const auto& package : context_.first_compiled_wheel ? changes.packages : std::vector<LockedPackage>()) {
            if (package.source != LockedPackage::Source::index || package.files.empty() ||
                package.best_file().is_wheel() || catalog_.packages.has_wheels(package.name) ||
                has(sources_weighed_, package.name))
                continue;
            sources_weighed_.push_back(package.name);
            const auto* asked = result_.request.find(package.name);
            const auto later =
                Specifier(">" + package.version) & (asked != nullptr ? asked->requirement.specifier : Specifier());
            const auto first = context_.first_compiled_wheel({.name = package.name, .specifier = later});
            if (!first) continue;
            question.constraints.push_back({.name = package.name, .specifier = Specifier(">=" + first->str())});
            const auto earlier = earlier_;
            const auto answer = ask(question);
            const auto* other = std::get_if<Resolution>(&answer);
            const auto goes_far_back = [&](const LockedPackage& each) {
                const auto* was = changes.find(each.name);
                const auto before =
                    was != nullptr ? Version::parse(was->version) : environment_.installed_version(each.name);
                return before && Version::parse(each.version).value_or(*before).is_far_behind(*before);
            };
            if (other != nullptr && std::ranges::none_of(other->packages, goes_far_back))
                return lower_bounds_.push_back(question.constraints.back()), true;
            question.constraints.pop_back();
            earlier_ = earlier;
        }
        return false;
    }

    /// Only the resolver can tell which package a folder or a repository is.
    void name_unnamed_items(const Resolution& changes) {
        const auto place = [](std::string_view address) {
            return url::without_credentials(text::trim(text::before(url::decode(address), "#"), "/"));
        };
        for (auto& item : result_.selection.ordinary) {
            for (const auto& package : item.package().empty() ? changes.packages : std::vector<LockedPackage>()) {
                if (package.source == LockedPackage::Source::index) continue;
                const auto resolved = place(package.best_file().url);
                const auto repository =
                    package.source == LockedPackage::Source::git ? resolved.substr(0, resolved.rfind('@')) : resolved;
                const auto asked = place(item.requirement.url);
                if (asked == repository || asked.starts_with(repository + "@")) item.requirement.name = package.name;
            }
        }
    }

    /// Asks for each served package, and torch, that only a dependency brought in, up to the version that was resolved.
    bool request_served(const Resolution& changes) {
        bool found_any = false;
        for (const auto& package : changes.packages) {
            const auto* known = plan::item_of(result_.selection, package.name);
            const bool is_delegated =
                known != nullptr && std::ranges::count(result_.selection.met, package.name, &RequestItem::package) == 0;
            const auto* spec = catalog_.packages.find(package.name);
            const bool may_have_wheel = plan::has_fallback(package.name, catalog_) && spec->cuda_variants.empty() &&
                                        package.source == LockedPackage::Source::index;
            if (!(is_selected_by_us(package.name, catalog_) || may_have_wheel) || is_delegated) continue;
            const auto version = Version(package.version).public_version().str();
            const auto dependent = package.required_by.empty() ? "another package" : package.required_by.front();
            const auto present = environment_.installed_version(package.name);
            const auto range = (spec != nullptr && spec->build.is_quick ? "==" : "<=") + version +
                               (present ? ",!=" + present->public_version().str() : "");
            const bool is_namesake = spec != nullptr && spec->has_namesake;
            add_derived({.name = package.name, .specifier = Specifier(is_namesake ? "" : range)}, dependent,
                        dependent + " needs it");
            found_any = true;
        }
        return found_any;
    }

    /// pip and uv let a change break the pin of an installed package that the request does not lead to. Here that
    /// pin becomes a constraint, once a resolution is seen to break it.
    bool keep_dependents_ranges(const Resolution& changes) {
        if (breaks_dependents_) return false;
        std::vector<const Metadata*> packages;
        for (const auto& [name, package] : context_.installed) packages.push_back(&package.metadata);
        auto limits = dependencies_among(packages, environment_.marker_values());
        std::ranges::copy_if(environment_.dependencies, std::back_inserter(limits), [](const Dependency& dependency) {
            return dependency.in_binary || dependency.is_required;
        });
        const auto known = dependents_ranges_.size();
        for (const auto& dependency : limits) {
            const auto* changed = changes.find(dependency.package);
            const auto version = changed != nullptr ? Version::parse(changed->version) : std::nullopt;
            const bool was_broken =
                environment_.installed_version(dependency.package) && !environment_.is_met(dependency);
            if (version && !dependency.accepts(*version) && !was_broken && dependency.package != "torch" &&
                !result_.request.is_overridden(dependency.package) && stays(dependency.required_by, changes))
                dependents_ranges_.push_back(dependency);
        }
        return dependents_ranges_.size() > known;
    }

    bool stays(const std::string& name, const Resolution& changes) const {
        const auto& selection = result_.selection;
        const auto is_in = [&](const std::vector<RequestItem>& items) {
            return std::ranges::count(items, name, &RequestItem::package) > 0;
        };
        return changes.find(name) == nullptr && !is_in(selection.removals) && !is_in(selection.builds) &&
               std::ranges::none_of(selection.wheels, [&](const auto& each) { return each.item.package() == name; });
    }

    /// A package that pins torch can always be made to fit by going back to a release that does not.
    std::optional<Finding> slide_back_in(const Resolution& changes) const {
        for (const auto& item : result_.selection.ordinary) {
            const auto* package = changes.find(item.package());
            const auto present = environment_.installed_version(item.package());
            const auto version = package != nullptr ? Version::parse(package->version) : std::nullopt;
            if (item.reinstall == plan::Reinstall::unless_torch_changes && present && version &&
                version->is_far_behind(*present))
                return diagnose::slides_back(item.package(), *present, *version, item.why);
        }
        return std::nullopt;
    }

    void add_selected_wheels(Resolution& changes, const Resolution& whole) const {
        for (const auto& [item, choice] : result_.selection.wheels) {
            const auto& wheel = choice.chosen->wheel;
            const bool is_on_index = wheel.release->is_installers_index || (item.source && item.source->is_from_index);
            const auto* resolved = whole.find(item.package());
            changes.packages.push_back(
                {.name = item.package(),
                 .version = wheels_.at(item.package()).version,
                 .source = is_on_index ? LockedPackage::Source::index : LockedPackage::Source::archive,
                 .files = {{.url = wheel.url(), .sha256 = wheel.sha256, .size = wheel.size}},
                 .required_by = resolved != nullptr ? resolved->required_by : Strings()});
        }
    }

    /// Every range that we gave the resolver, with who set it.
    std::vector<Dependency> our_ranges(const ResolverInput& question) const {
        std::vector<Dependency> limits;
        const auto add_pin = [&](const std::string& name, const std::string& version, std::string required_by) {
            limits.push_back({.package = name,
                              .required_by = std::move(required_by),
                              .range = Specifier("==" + Version(version).public_version().str())});
        };
        for (const auto& item : result_.request.packages) limits.push_back(item.as_dependency());
        append(limits, result_.request.constraints);
        for (auto dependency : dependents_ranges_)
            dependency.required_by = environment_.label_of(dependency.required_by),
            limits.push_back(std::move(dependency));
        for (const auto& pinned : question.pinned)
            add_pin(pinned.name, pinned.version, pinned.name == "torch" ? "the installed torch" : "the plan");
        if (const auto& torch = result_.selection.torch) add_pin("torch", torch->torch.version.str(), "the plan");
        for (const auto& [name, version] : question.preferred) {
            if (environment_.is_condas(name)) add_pin(name, version, "conda's " + name);
            if (environment_.installed_from.contains(name))
                add_pin(name, version, fmt::format("the {} from {}", name, environment_.installed_from.at(name)));
        }
        return limits;
    }

    /// A nightly or ROCm torch needs a triton, and may need NVIDIA's libraries, that only its own index has.
    bool request_from_torchs_index(const Conflict& conflict) {
        const auto& torch = result_.selection.torch;
        for (const auto& need :
             torch && !torch->item.torch_backend.empty() ? conflict.dependencies : std::vector<Dependency>()) {
            if (text::before(need.required_by, " ") != "torch" || !holds_gpu_libraries(need.package) ||
                result_.request.find(need.package) != nullptr)
                continue;
            result_.request.add({.requirement = need.requirement(),
                                 .why = "torch needs it",
                                 .torch_backend = torch->item.torch_backend});
            return true;
        }
        return false;
    }

    /// A dependency such as detectron2 is on no index that the resolver sees.
    bool request_from_publishers(const Conflict& conflict) {
        for (const auto& need : conflict.dependencies) {
            if (!plan::has_fallback(need.package, catalog_) || result_.request.find(need.package) != nullptr) continue;
            const std::string dependent(text::before(need.required_by, " "));
            add_derived(need.requirement(), dependent, dependent + " needs it");
            return true;
        }
        return false;
    }

    Finding explained(const Conflict& conflict, const ResolverInput& question) const {
        auto finding = finding_of(conflict, our_ranges(question));
        for (const auto& item :
             finding.code == Code::wheel_not_found ? result_.selection.ordinary : std::vector<RequestItem>()) {
            if (!item.is_direct && text::contains(conflict.message, item.package()))
                add_once(finding.evidence, item.why);
            const auto* spec = catalog_.packages.find(item.package());
            if (spec != nullptr && !spec->note.empty() && text::contains(conflict.message, item.package()))
                add_once(finding.evidence, spec->note);
        }
        return finding;
    }

    /// Returns whether there is something else to try.
    bool handle(const Conflict& conflict, const ResolverInput& question) {
        if (request_from_torchs_index(conflict) || request_from_publishers(conflict)) return true;
        auto finding = explained(conflict, question);
        if (!first_conflict_) {
            first_conflict_ = result_;
            first_conflict_->lacks_package = finding.code == Code::wheel_not_found;
            first_conflict_->findings.push_back(finding);
        }
        if (result_.request.moves_dependents && !dependents_ranges_.empty() && !std::exchange(moves_dependents_, true))
            return true;
        if (result_.request.forced && !dependents_ranges_.empty()) {
            dependents_ranges_.clear();
            return breaks_dependents_ = true;
        }
        if (leave_out_what_fails()) return true;
        if (!reselect_as_resolver_would(conflict)) return false;
        sys::log_info("Trying other versions, since " + finding.summary);
        return true;
    }

    bool narrow(const std::string& name, const char* comparison, const Version& version) {
        const auto* known = result_.request.find(name);
        const auto* selected = plan::item_of(result_.selection, name);
        if (known != nullptr && known->wheel) return false;
        result_.request.add(
            {.requirement = {.name = name, .specifier = Specifier(comparison + version.public_version().str())},
             .why = selected != nullptr ? selected->why : "the other packages need it",
             .required_by = known != nullptr ? known->required_by : "the other packages"});
        // What another version needs is found out again.
        std::erase(derived_, name);
        std::erase_if(result_.request.packages, [&](const RequestItem& item) { return has(derived_, item.package()); });
        derived_.clear();
        return true;
    }

    /// Lets the resolver choose torch and the served packages itself, and moves our selection towards its choice.
    bool reselect_as_resolver_would(const Conflict& conflict) {
        const auto& selection = result_.selection;
        const auto& torch = selection.nodes.front().torch;
        const bool may_change_torch = torch && !context_.other_torches(result_.request).empty();
        if (!may_change_torch && selection.wheels.empty()) return false;
        const auto answer = ask(input(may_change_torch ? Pins::none : Pins::only_torch));
        if (std::holds_alternative<Conflict>(answer)) return false;
        const auto move_towards = [&](const std::string& name, const Version& ours) {
            const auto* theirs = std::get<Resolution>(answer).find(name);
            const auto order =
                theirs == nullptr ? std::strong_ordering::equal : Version(theirs->version).compare_public(ours);
            return order < 0 ? narrow(name, "<=", Version(theirs->version))
                             : order > 0 && name == "torch" && narrow(name, ">", ours);
        };
        if (may_change_torch && move_towards("torch", torch->pinned_as())) return true;
        for (const auto& [item, choice] : selection.wheels) {
            if (move_towards(item.package(), choice.chosen->wheel.name.version)) return true;
        }
        // The resolver knows no other release of a publisher's wheel, so the one before it is tried.
        for (const auto& [item, choice] : selection.wheels) {
            const auto is_its = [&](const Dependency& dependency) {
                return text::before(dependency.required_by, " ") == item.package();
            };
            if (std::ranges::any_of(conflict.dependencies, is_its) &&
                narrow(item.package(), "<", choice.chosen->wheel.name.version))
                return true;
        }
        return false;
    }

    bool may_be_left_out(const RequestItem& item) const {
        return item.reinstall != plan::Reinstall::always &&
               (item.is_optional || (context_.allows_part && !result_.selection.torch));
    }

    /// Returns whether the rest can go on without the package.
    bool leave_out(const std::string& name, const Finding& why) {
        const auto* item = result_.request.find(name);
        if (item == nullptr || !may_be_left_out(*item)) {
            result_.findings.push_back(why);
            first_conflict_.reset();
            return false;
        }
        append(warnings_, errors_as_warnings({why}));
        std::erase_if(result_.request.packages, [&](const RequestItem& each) { return each.package() == name; });
        first_conflict_.reset();
        dependents_ranges_.clear();
        return true;
    }

    /// Adds the repairs back one at a time, and leaves out the first that cannot be had with those before it.
    bool leave_out_what_fails() {
        auto question = input(Pins::selected);
        std::vector<ListedRequirement> uncertain;
        std::erase_if(question.requirements, [&](const ListedRequirement& listed) {
            const auto& ordinary = result_.selection.ordinary;
            const auto item = std::ranges::find(ordinary, listed.requirement.name, &RequestItem::package);
            if (item != ordinary.end() && may_be_left_out(*item)) uncertain.push_back(listed);
            return !uncertain.empty() && uncertain.back().requirement.name == listed.requirement.name;
        });
        if (uncertain.empty() || std::holds_alternative<Conflict>(ask(question))) return false;
        for (const auto& listed : uncertain) {
            question.requirements.push_back(listed);
            const auto answer = ask(question);
            if (const auto* conflict = std::get_if<Conflict>(&answer))
                return leave_out(listed.requirement.name, explained(*conflict, question));
        }
        return false;
    }

    const Context& context_;
    const Environment& environment_;
    const Catalog& catalog_;
    Resolved result_;
    std::optional<Resolved> first_conflict_;
    std::map<std::string, Metadata> wheels_;
    std::map<std::string, std::string> earlier_;
    std::map<std::string, std::string> dated_;
    Strings looked_up_;  // for `dated_`
    std::vector<Dependency> dependents_ranges_;
    std::vector<Requirement> lower_bounds_;
    Strings sources_weighed_;  // for a lower bound
    bool moves_dependents_ = false;
    bool breaks_dependents_ = false;  // under --force, where nothing else will do
    Strings derived_;                 // served packages that are in the request only as dependencies
    Strings left_unmet_;
    Findings warnings_;  // of what was left out
};

}  // namespace

Resolved resolve_request(plan::Request request, const Context& context) {
    return Rounds(std::move(request), context).run();
}

}  // namespace fa_doctor::resolve
