#include "fa_doctor/install/closure.hpp"

#include <fmt/core.h>

#include <deque>
#include <functional>

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::install {
namespace {

constexpr size_t longest_progress_line = 200;

bool names_one_build(const plan::RequestItem& wish) {
    return wish.reinstall == plan::Reinstall::always || !wish.requirement.url.empty() || !wish.torch_backend.empty();
}

}  // namespace

Closure::Closure(const Environment& environment, const std::vector<Metadata>& installed, Fetcher fetcher,
                 ClosureRules rules)
    : environment_(&environment),
      fetcher_(std::move(fetcher)),
      rules_(std::move(rules)),
      markers_(environment.marker_values()) {
    for (const auto& metadata : installed) installed_.emplace(metadata.name, metadata);
    for (const auto& [name, version] : environment.installed.value_or(Pins()))
        installed_.emplace(name, Metadata{.name = name, .version = version});
    if (environment.torch)
        installed_.emplace("torch", Metadata{.name = "torch", .version = environment.torch->version.str()});
}

const Closure::Added* Closure::find_added(const std::string& name) const {
    const auto found = std::ranges::find_if(added_, [&](const Added& each) { return each.metadata.name == name; });
    return found == added_.end() ? nullptr : &*found;
}

const Metadata* Closure::current(const std::string& name) const {
    if (const auto* added = find_added(name)) return &added->metadata;
    return installed_.contains(name) && !removed_.contains(name) ? &installed_.at(name) : nullptr;
}

std::string Closure::label_of(const std::string& name) const {
    const auto* metadata = current(name);
    return metadata == nullptr ? name : name + " " + std::string(text::before(metadata->version, "+"));
}

bool Closure::is_met(const Limit& limit) const {
    const auto* metadata = current(limit.package);
    if (metadata == nullptr) return false;
    if (find_added(limit.package) == nullptr && (!rules_.may_replace || limit.package == "torch")) {
        return !rules_.may_replace || environment_->is_met(limit);
    }
    const auto version = Version::parse(metadata->version);
    return !version || limit.accepts(*version);
}

bool Closure::may_move(const std::string& asker) const {
    const auto* added = find_added(asker);
    const auto root = std::ranges::find(roots_, asker, &plan::RequestItem::package);
    return added != nullptr && !added->is_fixed &&
           (root == roots_.end() || !root->requirement.specifier.exact_version());
}

void Closure::add(Added package) {
    const auto name = package.metadata.name;
    std::erase_if(added_, [&](const Added& each) { return each.metadata.name == name; });
    removed_.erase(name);
    added_.push_back(std::move(package));
    ++additions_;
}

std::string Closure::state() const {
    auto state = std::to_string(additions_);
    for (const auto& each : added_) state += " " + each.metadata.name + "==" + each.metadata.version;
    for (const auto& name : removed_) state += " -" + name;
    return state;
}

void Closure::put(Metadata metadata, std::string why) {
    add({.metadata = std::move(metadata), .why = std::move(why), .is_fixed = true});
}

void Closure::remove(const std::string& name) {
    std::erase_if(added_, [&](const Added& each) { return each.metadata.name == name; });
    if (installed_.contains(name)) removed_.insert(name);
}

void Closure::fetch(const std::vector<plan::RequestItem>& wishes, bool are_fixed) {
    if (wishes.empty()) return;
    Strings texts;
    for (const auto& wish : wishes) texts.push_back(plan::requirement_text(wish));
    sys::log_info("Getting " + text::shortened(text::join(texts, ", "), longest_progress_line));
    const auto got = fetcher_.fetch(wishes);
    for (const auto& wish : wishes) {
        const auto found =
            wish.package().empty() ? got.begin() : std::ranges::find(got, wish.package(), &Metadata::name);
        if (found == got.end())
            throw Error(Exit::failed, "installer",
                        "the installer reported no error, but did not get " + plan::requirement_text(wish));
        add({.metadata = *found, .why = wish.why, .is_fixed = are_fixed});
    }
}

void Closure::want(const std::vector<plan::RequestItem>& wishes) {
    std::vector<plan::RequestItem> at_once;
    for (auto wish : wishes) {
        if (wish.package().empty()) {
            fetch({wish}, true);  // alone, since only then is it known which package it is
            wish.requirement.name = added_.back().metadata.name;
        } else if (names_one_build(wish)) {
            at_once.push_back(wish);
            if (wish.requirement.url.empty()) {
                auto limits = limits_on(wish.package(), rules_.constraints);
                // For a newer version of whatever is installed, as opposed to one very version.
                if (!wish.requirement.specifier.exact_version())
                    append(limits, limits_on(wish.package(), ranges_of_staying()));
                if (auto range = wish.requirement.specifier & common_range(limits); range.is_satisfiable())
                    at_once.back().requirement.specifier = range;
            }
        }
        roots_.push_back(std::move(wish));
    }
    fetch(at_once, true);
    for (auto& added : added_) {
        const auto wish = std::ranges::find(at_once, added.metadata.name, &plan::RequestItem::package);
        if (wish != at_once.end())
            added.is_fixed = !wish->requirement.url.empty() || wish->requirement.specifier.exact_version();
    }
}

/// Also drops what was added for a version that has been replaced since.
std::vector<Closure::Need> Closure::follow_needs() {
    std::vector<Need> needs;
    std::set<std::pair<std::string, std::string>> seen;
    std::deque<std::pair<std::string, std::string>> pending;
    const auto follow = [&](const std::string& name, const std::string& extras) {
        if (seen.emplace(name, extras).second) pending.emplace_back(name, extras);
    };
    for (const auto& root : roots_) {
        needs.push_back({.limit = root.limit()});
        follow(root.package(), root.requirement.extras);
    }
    for (const auto& each : added_) {
        if (each.is_fixed) follow(each.metadata.name, "");
    }
    for (; !pending.empty(); pending.pop_front()) {
        const auto& [name, extras] = pending.front();
        const auto* metadata = current(name);
        const bool stays = find_added(name) == nullptr;
        const bool is_taken_as_it_is = name == "torch" || (!rules_.may_replace && extras.empty());
        if (metadata == nullptr || (stays && is_taken_as_it_is)) continue;
        const auto usual = stays ? metadata->needs(markers_) : std::vector<Requirement>();
        for (const auto& need : metadata->needs(markers_, extras)) {
            if (removed_.contains(need.name) && !rules_.is_held(need.name) && stays) continue;
            follow(need.name, need.extras);
            // An installed package's present dependencies are left alone, even if out of range.
            if (current(need.name) != nullptr && std::ranges::count(usual, need.name, &Requirement::name) > 0) continue;
            needs.push_back(
                {.limit = {.package = need.name,
                           .set_by = name,
                           .range = rules_.is_held(need.name) ? need.specifier.without_local_labels() : need.specifier,
                           .is_required = true,
                           .extras = need.extras},
                 .url = need.url});
        }
    }
    std::erase_if(added_, [&](const Added& each) {
        const auto next = seen.lower_bound({each.metadata.name, ""});
        return next == seen.end() || next->first != each.metadata.name;
    });
    return needs;
}

/// The ranges of the installed packages that stay, as far as they hold now.
std::vector<Limit> Closure::ranges_of_staying() const {
    std::vector<const Metadata*> packages;
    for (const auto& each : added_) packages.push_back(&each.metadata);
    for (const auto& [name, metadata] : installed_) {
        if (current(name) == &metadata) packages.push_back(&metadata);
    }
    auto limits = needs_among(packages, markers_);
    std::ranges::copy_if(environment_->limits, std::back_inserter(limits), &Limit::in_binary);
    std::erase_if(limits, [&](const Limit& limit) {
        const bool stays = find_added(limit.set_by) == nullptr && !removed_.contains(limit.set_by);
        return !stays || limit.range.empty() || (installed_.contains(limit.package) && !environment_->is_met(limit));
    });
    return limits;
}

plan::RequestItem Closure::wish_for(const std::vector<Limit>& limits, const std::vector<Need>& needs) const {
    const auto& name = limits.front().package;
    const auto root = std::ranges::find(roots_, name, &plan::RequestItem::package);
    plan::RequestItem wish{.requirement = {.name = name, .specifier = common_range(limits)},
                           .why = limits.front().set_by + " needs it"};
    if (root != roots_.end()) {
        wish.why = root->why;
        wish.hashes = root->hashes;
    }
    if (rules_.lists_every_hash && wish.hashes.empty()) {
        throw input_error(fmt::format("{} needs {}, and no line gives that with a --hash",
                                      label_of(limits.front().set_by), wish.requirement.str()));
    }
    for (const auto& need : needs) {
        if (need.limit.package == name && !need.url.empty()) wish.requirement.url = need.url;
    }
    if (resolved_ && resolved_->contains(name) && wish.requirement.specifier.contains(Version(resolved_->at(name)))) {
        wish.requirement.specifier = Specifier("==" + resolved_->at(name));
    }
    return wish;
}

Closure::Round Closure::look(OtherTorch other_torch) {
    const auto needs = follow_needs();
    std::vector<Limit> limits;
    for (const auto& need : needs) limits.push_back(need.limit);
    Strings unmet;
    for (const auto& limit : limits) {
        if (!is_met(limit)) add_once(unmet, limit.package);
    }
    auto others = rules_.constraints;
    if (rules_.may_replace) append(others, ranges_of_staying());
    for (const auto& limit : others) {
        if (find_added(limit.package) != nullptr && !rules_.is_held(limit.package) && !is_met(limit))
            add_once(unmet, limit.package);
    }
    append(limits, others);
    // The pins of a package that is about to be replaced do not count, unless that leaves nothing to fetch.
    auto binding = limits;
    std::erase_if(binding,
                  [&](const Limit& limit) { return has(unmet, limit.set_by) && !rules_.is_held(limit.set_by); });
    const auto is_unmet = [&](const Limit& limit) { return has(unmet, limit.package) && !is_met(limit); };
    if (std::ranges::any_of(binding, is_unmet)) limits = std::move(binding);

    Round round;
    for (const auto& name : unmet) {
        auto own = limits_on(name, limits);
        const auto first_unmet = std::ranges::find_if(own, is_unmet);
        if (first_unmet == own.end()) continue;
        std::rotate(own.begin(), first_unmet, first_unmet + 1);
        const auto* added = find_added(name);
        const bool is_present_torch =
            name == "torch" && current(name) != nullptr && other_torch == OtherTorch::is_a_clash;
        if (rules_.is_held(name) && !is_present_torch) {
            std::erase_if(
                own, [&](const Limit& limit) { return !limit.is_required || find_added(limit.set_by) == nullptr; });
            append(round.of_held, own);
            continue;
        }
        if (is_present_torch) {
            // The torch of a wheel that we chose was judged by its name and its symbols.
            std::erase_if(own, [&](const Limit& limit) {
                return is_met(limit) || rules_.is_held(limit.set_by) || find_added(limit.set_by) == nullptr;
            });
            if (own.empty()) continue;
        }
        if (is_present_torch || (added != nullptr && added->is_fixed) ||
            (environment_->is_condas(name) && current(name) != nullptr)) {
            own.push_back({.package = name,
                           .set_by = added != nullptr ? "the plan" : "the installed " + name,
                           .range = Specifier::parse("==" + current(name)->version).value_or(Specifier())});
        }
        if (common_range(own).is_satisfiable()) {
            round.to_fetch.push_back(wish_for(own, needs));
        } else if (round.clashing.empty()) {
            const auto pair = find_clash(own);
            round.clashing = pair ? std::vector{pair->first, pair->second} : own;
        }
    }
    return round;
}

Clash Closure::clash_of(const std::vector<Limit>& limits, const std::string& more) const {
    auto finding = diagnose::clashing_needs(limits.front(), label_of(limits.front().set_by), limits.back(),
                                            label_of(limits.back().set_by));
    if (!more.empty()) finding.evidence.push_back(more);
    return {std::move(finding), limits};
}

Question Closure::question() {
    Question question;
    const auto is_taken = [&](const std::string& name) {
        const auto* added = find_added(name);
        return current(name) != nullptr && (rules_.is_held(name) || (added != nullptr && added->is_fixed));
    };
    std::set<std::string> in_play;
    for (const auto& [limit, address] : follow_needs()) {
        in_play.insert(limit.package);
        const bool is_roots = current(limit.set_by) == nullptr;
        if ((!is_roots && !is_taken(limit.set_by)) || is_taken(limit.package) || rules_.is_held(limit.package))
            continue;
        if (!rules_.may_replace && find_added(limit.package) == nullptr && current(limit.package) != nullptr) continue;
        auto requirement = limit.requirement();
        requirement.url = address;
        // torch's needs are gigabytes, which pip would download only to read their metadata.
        if (limit.set_by == "torch") requirement.extras.clear();
        add_once(limit.set_by == "torch" ? question.constraints : question.needs, requirement.str());
    }
    for (const auto& each : added_) {
        if (is_taken(each.metadata.name)) question.held[each.metadata.name] = each.metadata.version;
    }
    for (const auto& [name, metadata] : installed_) {
        if (current(name) != &metadata || !Version::parse(metadata.version)) continue;
        if (is_taken(name))
            question.held[name] =
                name == "torch" && environment_->torch ? environment_->torch->pinned_as().str() : metadata.version;
        if (!is_taken(name) && !rules_.may_replace) question.constraints.push_back(name + "==" + metadata.version);
    }
    auto ranges = rules_.constraints;
    if (rules_.may_replace) append(ranges, ranges_of_staying());
    for (const auto& limit : ranges) {
        const bool may_go = in_play.contains(limit.set_by) && !is_taken(limit.set_by) && !limit.in_binary;
        if (!may_go && !is_taken(limit.package)) add_once(question.constraints, limit.package + limit.range.str());
    }
    return question;
}

void Closure::ask_resolver(const std::vector<Limit>& clashing, const InstallerError* failure) {
    const auto give_up = [&] {
        if (failure != nullptr) throw InstallerError(*failure);
        if (!clashing.empty()) throw clash_of(clashing);
        throw InstallerError("no versions of the dependencies go together with what is installed", "");
    };
    const auto can_give_way = [&](const Limit& limit) { return may_move(limit.set_by); };
    const bool may_help = clashing.empty() ? std::ranges::any_of(added_, std::not_fn(&Added::is_fixed))
                                           : std::ranges::any_of(clashing, can_give_way);
    if (resolved_ || !may_help) give_up();
    sys::log_info("The newest versions do not go together, so the installer is asked for some that do");
    try {
        resolved_ = fetcher_.resolve(question());
    } catch (const InstallerError& error) {
        if (!found_no_version(error)) throw;
        give_up();
    }
    for (const auto& [metadata, why, is_fixed] : added_) {
        const auto newest = Version::parse(metadata.version);
        const bool gave_way = std::ranges::count(clashing, metadata.name, &Limit::set_by) +
                                  std::ranges::count(roots_, metadata.name, &plan::RequestItem::package) >
                              0;
        if (is_fixed || !gave_way || !newest || !resolved_->contains(metadata.name) ||
            !Version(resolved_->at(metadata.name)).is_far_behind(*newest))
            continue;
        const auto slide =
            fmt::format("the installer's way out is {} {}, years behind {}; to accept that, ask for that version",
                        metadata.name, resolved_->at(metadata.name), metadata.version);
        if (!clashing.empty()) throw clash_of(clashing, slide);
        throw InstallerError(failure != nullptr ? fmt::format("{}; {}", failure->what(), slide) : slide, "");
    }
    std::erase_if(added_, [&](const Added& each) {
        const auto pin = resolved_->find(each.metadata.name);
        return !each.is_fixed &&
               (pin == resolved_->end() ? installed_.contains(each.metadata.name)
                                        : Version::parse(each.metadata.version) != Version(pin->second));
    });
}

std::vector<Limit> Closure::settle(OtherTorch other_torch) {
    resolved_.reset();
    std::set<std::string> tried;
    while (true) {
        auto round = look(other_torch);
        const auto is_repeat = [&](const plan::RequestItem& wish) {
            return !tried.insert(wish.requirement.str()).second;
        };
        const bool goes_in_circles = std::erase_if(round.to_fetch, is_repeat) > 0;
        if (round.to_fetch.empty() && round.clashing.empty() && !goes_in_circles) return round.of_held;
        try {
            fetch(round.to_fetch, false);
            if (!round.to_fetch.empty()) continue;
        } catch (const InstallerError& error) {
            if (!found_no_version(error)) throw;
            ask_resolver(round.clashing, &error);
            tried.clear();
            continue;
        }
        ask_resolver(round.clashing, nullptr);
        tried.clear();
    }
}

}  // namespace fa_doctor::install
