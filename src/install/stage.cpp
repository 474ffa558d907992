#include "fa_doctor/install/stage.hpp"

#include <fmt/core.h>

#include <functional>

#include "fa_doctor/install/transaction.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/journal.hpp"

namespace fa_doctor::install {
namespace {

std::vector<probe::Distribution> distributions_below(const std::string& prefix) {
    Strings folders;
    for (const char* pattern : {"/lib*/*/*-packages", "/local/lib*/*/*-packages"}) {
        for (const auto& folder : sys::expand(prefix + pattern)) add_once(folders, sys::real_path(folder));
    }
    return probe::list_distributions(folders);
}

}  // namespace

Origin origin_of(const SoundWheel& sound, const Knowledge& knowledge) {
    const bool is_on_installers_index = sound.wheel.release->known_as == knowledge.publishers.installer_index().name;
    return {.url = is_on_installers_index ? "" : sound.wheel.url(), .sha256 = sound.file.value().sha256};
}

Stage::Stage(const probe::Machine& machine, const Target& target, const Installer& installer)
    : machine_(machine),
      target_(target),
      installer_(installer),
      folder_(target.journal() + "/stage"),
      first_existing_(sys::nearest_existing(target.site())) {
    installer.require_usable(false);
}

Stage::~Stage() {
    if (folders_made_ == 0) return;
    try {
        sys::remove_tree(folder_);
        for (auto folder = target_.journal(); folder != first_existing_; folder = text::parent_path(folder))
            sys::remove_if_empty(folder);
    } catch (const Error& error) {
        sys::log_info(error.what());  // the next install clears it up
    }
}

std::string Stage::new_folder() {
    auto folder = fmt::format("{}/{}", folder_, ++folders_made_);
    sys::make_folders(folder);
    return folder;
}

PackageChange& Stage::keep(const probe::Distribution& staged) {
    return packages_[{staged.metadata.name, staged.metadata.version}] =
               checked(change_of_staged(staged, target_), machine_, target_);
}

std::vector<probe::Distribution> Stage::fetch_alike(const std::vector<plan::RequestItem>& wishes, bool avoids_cache) {
    const auto prefix = new_folder();
    installer_.fetch_into(prefix, wishes, avoids_cache);
    auto staged = distributions_below(prefix);
    // uv links installed files to its cache, so whatever damaged one in place has damaged both.
    const auto is_damaged = [&](const probe::Distribution& each) {
        const auto damage = probe::find_damage(each, staged, probe::Files::loadable);
        return damage && damage->kind != Damage::Kind::overwritten;
    };
    if (avoids_cache || !installer_.is_uv() || std::ranges::none_of(staged, is_damaged)) return staged;
    sys::log_info("uv's cache holds a damaged copy, so it is passed over; `uv cache clean` removes it");
    sys::remove_tree(prefix);
    return fetch_alike(wishes, true);
}

std::vector<Metadata> Stage::fetch(const std::vector<plan::RequestItem>& wishes) {
    std::vector<Metadata> got;
    std::map<std::pair<bool, bool>, std::vector<plan::RequestItem>> alike;
    for (const auto& wish : wishes) {
        const auto version = wish.requirement.specifier.exact_version();
        const auto staged = packages_.find({wish.package(), version ? version->str() : ""});
        if (staged != packages_.end() && wish.reinstall != plan::Reinstall::always) {
            got.push_back(staged->second.metadata);
        } else {
            alike[{wish.hashes.empty(), wish.avoids_cache}].push_back(wish);
        }
    }
    for (const auto& [kind, group] : alike) {
        for (const auto& staged : fetch_alike(group, kind.second)) {
            // A constraints file that includes a requirements file makes pip fetch more.
            const auto is_for = [&](const plan::RequestItem& wish) {
                return wish.package().empty() || wish.package() == staged.metadata.name;
            };
            if (std::ranges::any_of(group, is_for)) got.push_back(keep(staged).metadata);
        }
    }
    return got;
}

Fetcher Stage::fetcher() {
    return {.fetch = std::bind_front(&Stage::fetch, this),
            .resolve = [this](const Question& question) { return resolve_here(installer_, question, new_folder()); }};
}

void Stage::add_wheels(const std::vector<SoundWheel>& wheels, const Knowledge& knowledge) {
    // Apart where two share files, so that each keeps its own until the later one is moved over the other.
    std::map<bool, std::vector<const SoundWheel*>> groups;
    for (const auto& sound : wheels) {
        const auto* spec = knowledge.packages.find(sound.wheel.name.package());
        groups[spec != nullptr && !spec->overwrites.empty()].push_back(&sound);
    }
    for (const auto& [overwrites, group] : groups) {
        const auto prefix = new_folder();
        Strings links;
        Strings names;
        for (const auto* sound : group) {
            links.push_back(link_wheel(sound->file.value().path, prefix));
            names.push_back(sound->wheel.name.package());
        }
        sys::log_info("Unpacking " + text::join(names, ", "));
        installer_.unpack_into(prefix, links);
        const auto staged = distributions_below(prefix);
        for (const auto* sound : group) {
            const auto* distribution = probe::find_distribution(staged, sound->wheel.name.package());
            if (distribution == nullptr)
                throw Error(Exit::failed, "installer", "the installer did not unpack " + sound->wheel.name.filename());
            keep(*distribution).origin = origin_of(*sound, knowledge);
        }
    }
}

Changes Stage::changes_for(const Closure& closure) const {
    Changes changes;
    for (const auto& name : closure.removed()) {
        changes.push_back(
            checked(removal_of(*probe::find_distribution(machine_.distributions, name), target_), machine_, target_));
    }
    for (const auto& added : closure.added()) {
        const auto staged = packages_.find({added.metadata.name, added.metadata.version});
        if (staged != packages_.end()) changes.push_back(staged->second);
    }
    return changes;
}

}  // namespace fa_doctor::install
