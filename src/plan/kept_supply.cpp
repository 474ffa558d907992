#include "fa_doctor/plan/kept_supply.hpp"

#include <functional>

namespace fa_doctor::plan {

const std::vector<Wheel>& KeptSupply::of(const std::string& package) {
    const auto has_fitting_tags = [&](const WheelOutline& name) { return match::has_fitting_tags(name, environment_); };
    if (!wheels_.contains(package)) wheels_[package] = supply_.find(package, has_fitting_tags);
    return wheels_[package];
}

match::WheelSupply KeptSupply::supply_for(const Wish& wish) {
    auto narrowed = supply_;
    narrowed.find = [this, &wish](const std::string& package, const WheelFilter& keep) {
        if (wish.wheel) return std::vector{*wish.wheel};
        std::vector<Wheel> found;
        std::ranges::copy_if(of(package), std::back_inserter(found), [&](const Wheel& wheel) {
            return keep(outline_of(wheel.name)) &&
                   (wish.hashes.empty() || wheel.sha256.empty() || has(wish.hashes, wheel.sha256));
        });
        return found;
    };
    if (wish.wheel) narrowed.unasked = nullptr;
    if (supply_.look_inside) narrowed.look_inside = std::bind_front(&KeptSupply::look_inside, this);
    return narrowed;
}

void KeptSupply::look_inside(const std::vector<Wheel*>& batch) {
    supply_.look_inside(batch);
    for (const auto* read : batch) {
        for (auto& kept : wheels_[read->name.package()]) {
            if (kept.release == read->release && kept.name.filename() == read->name.filename())
                kept.facts = read->facts;
        }
    }
}

}  // namespace fa_doctor::plan
