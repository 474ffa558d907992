#include "fa_doctor/plan/candidate_cache.hpp"

#include <functional>

namespace fa_doctor::plan {

bool CandidateCache::is_listed(const std::string& package) const {
    const auto* earlier = supply_.earlier;
    return earlier != nullptr && earlier->query.package() == package && !earlier->listed.empty();
}

const match::MatchResult* CandidateCache::known_miss(const match::Query& query) const {
    if (!is_listed(query.package())) return nullptr;
    const auto& asked = supply_.earlier->query;
    const bool is_same = asked.requirement.str() == query.requirement.str() &&
                         asked.official_only == query.official_only && asked.require_hashes == query.require_hashes;
    return is_same && supply_.earlier->ranking.fitting.empty() ? supply_.earlier : nullptr;
}

const std::vector<Wheel>& CandidateCache::of(const std::string& package) {
    if (is_listed(package)) return supply_.earlier->listed;
    const auto has_fitting_tags = [&](const WheelOutline& name) { return match::has_fitting_tags(name, environment_); };
    if (!wheels_.contains(package)) wheels_[package] = supply_.find(package, has_fitting_tags);
    return wheels_[package];
}

bool CandidateCache::has_local_extension(const std::string& package) {
    auto& wheels = wheels_.try_emplace(package, of(package)).first->second;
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
        const auto& all = of(package);
        std::vector<Wheel> found;
        found.reserve(all.size());
        // Advice shows no nearest misses, so wheels outside the range need not be judged for each torch.
        const auto range = is_listed(package) ? item.requirement.specifier : Specifier();
        std::ranges::copy_if(all, std::back_inserter(found), [&](const Wheel& wheel) {
            return keep(outline_of(wheel.name)) && range.contains(wheel.name.version) &&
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
        const auto cached = wheels_.find(read->name.package());
        if (cached == wheels_.end()) continue;
        for (auto& kept : cached->second) {
            if (kept.release == read->release && kept.name.filename() == read->name.filename())
                kept.facts = read->facts;
        }
    }
}

}  // namespace fa_doctor::plan
