#include "fa_doctor/plan/candidate_cache.hpp"

#include <functional>

namespace fa_doctor::plan {

const std::vector<Wheel>& CandidateCache::of(const std::string& package) {
    const auto has_fitting_tags = [&](const WheelOutline& name) { return match::has_fitting_tags(name, environment_); };
    if (!wheels_.contains(package)) wheels_[package] = supply_.find(package, has_fitting_tags);
    return wheels_[package];
}

bool CandidateCache::has_local_extension(const std::string& package) {
    of(package);
    auto& wheels = wheels_[package];
    const auto local = std::ranges::find_if(
        wheels, [](const Wheel& each) { return each.name.platform_tag != "any" && each.url().starts_with("file:"); });
    if (local == wheels.end() || !environment_.torch || !supply_.look_inside) return false;
    supply_.look_inside({&*local});
    return local->facts->link == WheelFacts::Link::full || local->facts->link == WheelFacts::Link::stable_abi;
}

match::CandidateProvider CandidateCache::provider_for(const RequestItem& item) {
    auto narrowed = supply_;
    narrowed.find = [this, &item](const std::string& package, const WheelFilter& keep) {
        if (item.wheel) return std::vector{*item.wheel};
        // Lists give only SHA-256. Any other hash is checked once the file is here.
        const bool may_be_any = item.hashes.empty() || std::ranges::any_of(item.hashes, [](const std::string& hash) {
                                    return text::contains(hash, ":");
                                });
        std::vector<Wheel> found;
        std::ranges::copy_if(of(package), std::back_inserter(found), [&](const Wheel& wheel) {
            return keep(outline_of(wheel.name)) &&
                   (may_be_any || wheel.sha256.empty() || has(item.hashes, wheel.sha256));
        });
        return found;
    };
    if (item.wheel) narrowed.unasked = nullptr;
    if (supply_.look_inside) narrowed.look_inside = std::bind_front(&CandidateCache::look_inside, this);
    return narrowed;
}

void CandidateCache::look_inside(const std::vector<Wheel*>& batch) {
    supply_.look_inside(batch);
    for (const auto* read : batch) {
        for (auto& kept : wheels_[read->name.package()]) {
            if (kept.release == read->release && kept.name.filename() == read->name.filename())
                kept.facts = read->facts;
        }
    }
}

}  // namespace fa_doctor::plan
