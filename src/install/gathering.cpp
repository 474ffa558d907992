#include "fa_doctor/install/gathering.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/repair.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::install {
namespace {

using plan::RequestItem;

constexpr int most_rounds = 8;
constexpr int most_wheels_passed_over = 2;

ClosureRules rules_of(const GatheringJob& job) {
    return {
        .may_replace = true,
        .is_held = [&knowledge = job.knowledge](
                       const std::string& name) { return name == "torch" || plan::is_chosen_here(name, knowledge); },
        .constraints = job.wishes.constraints,
        .lists_every_hash = job.wishes.lists_every_hash};
}

class Gathering {
public:
    Gathering(const GatheringJob& job, const Depot& depot)
        : result{.closure = {job.environment, job.installed, depot.fetcher, rules_of(job)}},
          job_(job),
          depot_(depot),
          wishes_(job.wishes),
          closure_(result.closure) {}

    void run(plan::Selection stack) {
        if (job_.policy == plan::TorchPolicy::may_change || !job_.environment.torch) learn_from_ordinary(stack);
        result.stack = stack;
        if (is_refused() || (stack.torch && job_.policy == plan::TorchPolicy::keep)) return;
        for (int round = 0; round < most_rounds && !is_refused(); ++round) {
            auto more = carry_out(stack);
            if (is_refused()) return;
            if (more.empty() && depot_.diagnose) more = repairs_of_staged();
            if (more.empty()) return;
            stack = choose_next(std::move(more));
            if (!stack.changes_anything()) return;
        }
        if (!is_refused())
            throw Error(Exit::failed, "installer", "the packages' needs do not settle on any set of versions");
    }

    Gathered result;

private:
    bool is_refused() const { return has_severity(result.findings, Severity::error); }

    plan::Request wishes_for(const std::vector<Limit>& needs) const {
        plan::Request wishes;
        for (const auto& need : needs) {
            wishes.add({.requirement = need.requirement(),
                        .why = need.set_by + " needs it",
                        .required_by = closure_.label_of(need.set_by)});
        }
        return wishes;
    }

    /// An ordinary package may pin torch or an extension, and that must be known before gigabytes are fetched.
    void learn_from_ordinary(plan::Selection& stack) {
        auto named = stack.ordinary;
        std::erase_if(named, [](const RequestItem& wish) {
            return !wish.is_direct || !wish.torch_backend.empty() || wish.package() == "triton";
        });
        if (named.empty()) return;
        for (const auto& order : stack.wheels) closure_.remove(order.item.package());
        if (stack.torch) closure_.remove("torch");
        want(named);
        const auto needs = closure_.settle(Closure::OtherTorch::is_returned);
        for (const auto& name : std::set(closure_.removed())) closure_.keep(name);
        if (needs.empty()) return;
        wishes_.add(wishes_for(needs));
        stack = plan::select_packages(wishes_, plan::TorchPolicy::may_change, job_.nodes, job_.wheels, job_.knowledge);
        append(result.findings, plan::explain_unmet(stack, wishes_, plan::TorchPolicy::may_change, job_.nodes,
                                                    job_.wheels, job_.knowledge));
    }

    void want(std::vector<RequestItem> wishes) {
        std::erase_if(wishes, [&](const RequestItem& wish) {
            return wish.is_direct && !wanted_.insert(plan::requirement_text(wish)).second;
        });
        closure_.want(wishes);
        for (const auto& wish : wishes) add_once(result.wished, wish.package());
    }

    void settle(const std::vector<RequestItem>& wishes) {
        try {
            want(wishes);
            closure_.settle(Closure::OtherTorch::is_a_clash);
        } catch (const InstallerError& error) {
            if (!found_no_version(error) || job_.downloads.network.offline) throw;
            Strings reasons;
            for (const auto& wish : wishes) {
                if (!wish.required_by.empty() && text::contains(error.what(), wish.requirement.str()))
                    add_once(reasons, wish.why);
            }
            throw Clash(diagnose::no_release(error.what(), reasons), {});
        }
        for (const auto& wish : wishes) refuse_slide_back(wish);
    }

    /// Refuses a version years older than the installed one, unless the user asked for it.
    void refuse_slide_back(const RequestItem& wish) const {
        const auto installed = job_.environment.installed_version(wish.package());
        const auto* added = closure_.find_added(wish.package());
        const auto version = added != nullptr ? Version::parse(added->metadata.version) : std::nullopt;
        if (!wish.is_direct && wish.requirement.specifier.is_open_above() && installed && version &&
            version->is_far_behind(*installed)) {
            throw Clash(diagnose::slides_back(wish.package(), *installed, *version, wish.why), {});
        }
    }

    /// A wish that cannot be met becomes a warning; the others are still fetched.
    void settle_what_is_possible(const std::vector<RequestItem>& wishes) {
        if (wishes.empty()) return;
        const auto before = closure_;
        try {
            settle(wishes);
        } catch (const Clash& clash) {
            closure_ = before;
            if (wishes.size() == 1) return append(result.findings, errors_as_warnings({clash.finding}));
            for (const auto& wish : wishes) settle_what_is_possible({wish});
        }
    }

    /// Returns what the new packages need of those that we choose.
    plan::Request carry_out(const plan::Selection& stack) {
        for (const auto& wish : stack.removals) {
            closure_.remove(wish.package());
            unwanted_.insert(wish.package());
        }
        // The packages that are being replaced are dropped, so that their pins no longer bind.
        for (const auto& order : stack.wheels) closure_.remove(order.item.package());
        std::vector<RequestItem> sure;
        std::vector<RequestItem> unsure;
        for (const auto& wish : stack.ordinary) {
            // An optional wish may fail alone; so may a repair, if torch stays.
            const bool may_fail =
                wish.reinstall != plan::Reinstall::always && (wish.is_optional || (!wish.is_direct && !stack.torch));
            (may_fail ? unsure : sure).push_back(wish);
        }
        if (stack.torch) sure.insert(sure.begin(), stack.torch->item);
        std::ranges::copy_if(stack.met, std::back_inserter(sure), [](const RequestItem& wish) {
            return wish.is_direct && wish.reinstall == plan::Reinstall::never;
        });
        try {
            // The wheels are vetted against the new torch and its libraries, so those come first.
            settle(sure);
            settle_what_is_possible(unsure);
            add_wheels(stack);
            return is_refused() ? plan::Request() : wishes_for(closure_.settle(Closure::OtherTorch::is_a_clash));
        } catch (const Clash& clash) {
            auto other = other_wheel_for(clash);
            if (other.empty()) throw;
            return other;
        }
    }

    /// Where a wheel that we chose is one side of a clash, the version before it may not be.
    plan::Request other_wheel_for(const Clash& clash) {
        auto limits = clash.limits;
        // The one that holds the package back is the likelier to be at fault.
        std::ranges::stable_partition(limits, [](const Limit& limit) { return !limit.range.is_open_above(); });
        for (const auto& limit : limits) {
            const auto sound = std::ranges::find_if(
                result.wheels, [&](const SoundWheel& each) { return each.wheel.name.package() == limit.set_by; });
            if (sound == result.wheels.end() || ++passed_over_ > most_wheels_passed_over) continue;
            auto others = wishes_;
            others.packages = {
                {.requirement = {.name = limit.set_by,
                                 .specifier = Specifier("<" + sound->wheel.name.version.public_version().str())},
                 .why = sound->why,
                 .reinstall = plan::Reinstall::always}};
            others.removals.clear();
            others.other_torch.reset();
            if (const auto* earlier = wishes_.find(limit.set_by)) others.add(*earlier);
            const auto stack = plan::select_packages(others, plan::TorchPolicy::keep, {staged_environment()},
                                                     job_.wheels, job_.knowledge);
            if (stack.wheels.empty() ||
                stack.wheels.front().choice.chosen->wheel.name.version.is_far_behind(sound->wheel.name.version))
                continue;
            sys::log_info(
                fmt::format("Passing over {}: {}", closure_.label_of(limit.set_by), clash.finding.evidence.front()));
            return others;
        }
        return {};
    }

    Environment staged_environment() const {
        if (depot_.look) return depot_.look(closure_).environment;
        auto environment =
            result.stack.torch ? plan::with_torch(job_.environment, result.stack.torch->torch) : job_.environment;
        if (!environment.installed) environment.installed.emplace();
        for (const auto& name : closure_.removed()) environment.installed->erase(name);
        std::vector<const Metadata*> added;
        for (const auto& each : closure_.added()) {
            (*environment.installed)[each.metadata.name] = each.metadata.version;
            std::erase_if(environment.limits, [&](const Limit& limit) { return limit.set_by == each.metadata.name; });
            added.push_back(&each.metadata);
        }
        append(environment.limits, needs_among(added, environment.marker_values()));
        return environment;
    }

    void require_listed_hash(const RequestItem& wish, const SoundWheel& sound) const {
        if (wish.hashes.empty() ? !wishes_.lists_every_hash || wish.wheel : has(wish.hashes, sound.file->sha256))
            return;
        throw Error(
            Exit::failed, "hash",
            fmt::format("{} has the SHA-256 {}, which {} does not list", sound.wheel.name.filename(),
                        sound.file->sha256, wish.hashes.empty() ? "the requirements file" : wish.limit().set_by));
    }

    void add_wheels(const plan::Selection& stack) {
        if (stack.wheels.empty() && stack.builds.empty()) return;
        if (!stack.builds.empty() && !depot_.build) {
            const auto& wish = stack.builds.front();
            throw Clash(
                diagnose::no_release("no wheel of " + wish.requirement.str() + " fits, and a bundle holds only wheels",
                                     {wish.why}),
                {});
        }
        const auto environment = staged_environment();
        auto* machine = depot_.look ? &depot_.look(closure_) : nullptr;
        const Vetter vetter{.machine = machine,
                            .environment = environment,
                            .knowledge = job_.knowledge,
                            .downloads = job_.downloads,
                            .extent = machine != nullptr ? Vetter::Extent::whole : Vetter::Extent::symbol_tables,
                            .forced = job_.forced};
        std::vector<SoundWheel> wheels;
        const auto take = [&](const RequestItem& wish, const match::Verdict* verdict, const Vetted& vetted) {
            append(result.findings, wish.is_optional ? errors_as_warnings(vetted.findings) : vetted.findings);
            if (verdict == nullptr || has_severity(vetted.findings, Severity::error))
                return closure_.keep(wish.package());
            require_listed_hash(
                wish, wheels.emplace_back(sound_wheel(*verdict, vetted, wish.requirement.extras, wish.why, vetter)));
            if (verdict->is_last_resort()) append(result.findings, diagnose::check_doubts(*verdict, environment));
            append(result.findings, diagnose::check_limits_of_choice(*verdict, {}, job_.knowledge));
        };
        for (auto [wish, choice] : stack.wheels) {
            const auto vetted = vetter.first_sound(choice);
            take(wish, choice.chosen ? &*choice.chosen : nullptr, vetted);
            if (is_refused()) return;
        }
        for (const auto& wish : stack.builds) {
            const match::Verdict built{.wheel = depot_.build(wish, *machine)};
            take(wish, &built, vetter.vet(built.wheel));
        }
        if (is_refused()) return;
        // One that is made to lie over another's files comes after it.
        std::ranges::stable_partition(wheels, [&](const SoundWheel& sound) {
            const auto* spec = job_.knowledge.packages.find(sound.wheel.name.package());
            return spec == nullptr || spec->overwrites.empty();
        });
        depot_.add_wheels(wheels);
        for (auto& sound : wheels) {
            const auto name = sound.wheel.name.package();
            closure_.put(sound.metadata.value(), sound.why);
            add_once(result.wished, name);
            std::erase_if(result.wheels, [&](const SoundWheel& each) { return each.wheel.name.package() == name; });
            result.wheels.push_back(std::move(sound));
        }
    }

    /// Mending one fault can bring another to light, as where torch did not load at all. Each is tried once.
    plan::Request repairs_of_staged() {
        const auto& staged = depot_.look(closure_).environment;
        plan::Request repairs;
        for (auto finding : depot_.diagnose(staged)) {
            const auto is_same = [&](const Finding& old) {
                return old.code == finding.code && old.package == finding.package;
            };
            const bool is_old = std::ranges::any_of(job_.old_findings, is_same) &&
                                !(result.stack.torch && staged.is_of_torch(finding.package));
            if (is_old || !tried_.emplace(finding.code, finding.package).second) continue;
            finding.severity = std::min(finding.severity, Severity::warning);
            repairs.add(plan::request_for(finding, {}, staged, job_.knowledge));
        }
        repairs.other_torch.reset();
        std::erase_if(repairs.packages, [&](const RequestItem& wish) { return unwanted_.contains(wish.package()); });
        std::erase_if(repairs.removals,
                      [&](const RequestItem& wish) { return wishes_.find(wish.package()) != nullptr; });
        return repairs;
    }

    /// Beside the staged torch, and within the ranges that were asked for before.
    plan::Selection choose_next(plan::Request more) {
        auto next = wishes_;
        next.packages.clear();
        next.removals = more.removals;
        next.other_torch.reset();
        next.upgrade = false;
        for (auto& wish : more.packages) {
            if (const auto* earlier = wishes_.find(wish.package()); earlier != nullptr && earlier->is_direct) {
                if (wish.is_optional && !wish.requirement.specifier.overlaps(earlier->requirement.specifier)) continue;
                wish.requirement.specifier = wish.requirement.specifier & earlier->requirement.specifier;
                wish.wheel = earlier->wheel;
                wish.hashes = earlier->hashes;
            }
            if (!wish.is_optional || !next.lists_every_hash || !wish.hashes.empty()) next.add(std::move(wish));
        }
        const std::vector nodes{staged_environment()};
        auto stack = plan::select_packages(next, plan::TorchPolicy::keep, nodes, job_.wheels, job_.knowledge);
        append(result.findings,
               plan::explain_unmet(stack, next, plan::TorchPolicy::keep, nodes, job_.wheels, job_.knowledge));
        return stack;
    }

    const GatheringJob& job_;
    const Depot& depot_;
    plan::Request wishes_;
    Closure& closure_;
    std::set<std::string> wanted_;
    std::set<std::string> unwanted_;
    std::set<std::pair<Code, std::string>> tried_;
    int passed_over_ = 0;
};

}  // namespace

Gathered gather(plan::Selection stack, const GatheringJob& job, const Depot& depot) {
    Gathering gathering(job, depot);
    try {
        gathering.run(std::move(stack));
    } catch (const Clash& clash) {
        gathering.result.findings.push_back(clash.finding);
    }
    return std::move(gathering.result);
}

}  // namespace fa_doctor::install
