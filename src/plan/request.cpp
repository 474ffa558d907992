#include "fa_doctor/plan/request.hpp"

#include "fa_doctor/plan/torch_choice.hpp"

namespace fa_doctor::plan {

Dependency RequestItem::as_dependency() const {
    return {.package = package(),
            .required_by = required_by.empty() ? "the request" : required_by,
            .range = requirement.specifier,
            .is_required = true,
            .extras = requirement.extras};
}

void Request::add(RequestItem item) {
    const auto known = std::ranges::find(packages, item.package(), &RequestItem::package);
    if (known == packages.end() || item.package().empty()) return packages.push_back(std::move(item));
    auto& requirement = known->requirement;
    const auto& more = item.requirement;
    // Putting back the installed version gives way to a request for another.
    const auto is_restore = [](const RequestItem& each) {
        return !each.is_direct && each.reinstall == Reinstall::always && each.requirement.specifier.exact_version();
    };
    const bool is_disjoint = !requirement.specifier.overlaps(more.specifier);
    if (is_disjoint && (is_restore(*known) || (known->is_optional && !item.is_optional))) {
        requirement.specifier = more.specifier;
        known->why = item.why;
    } else if (!is_disjoint || (!is_restore(item) && !item.is_optional)) {
        requirement.specifier = requirement.specifier & more.specifier;
    }
    if (!more.specifier.empty() && known->required_by != item.required_by) {
        known->required_by = known->requirement.specifier.str() == more.specifier.str()
                                 ? item.required_by
                                 : known->as_dependency().required_by + " with " + item.as_dependency().required_by;
    }
    if (!more.extras.empty() && more.extras != requirement.extras) {
        requirement.extras += (requirement.extras.empty() ? "" : ",") + more.extras;
    }
    if (requirement.url.empty()) requirement.url = more.url;
    known->reinstall = std::max(known->reinstall, item.reinstall);
    known->is_direct = known->is_direct || item.is_direct;
    known->is_optional = known->is_optional && item.is_optional;
    known->compile = std::max(known->compile, item.compile);
    if (known->index.empty()) known->index = std::move(item.index);
    known->is_editable = known->is_editable || item.is_editable;
    known->avoids_cache = known->avoids_cache || item.avoids_cache;
    if (!known->cuda_major) known->cuda_major = item.cuda_major;
    if (!known->wheel) known->wheel = std::move(item.wheel);
    if (!known->source) known->source = std::move(item.source);
    if (!known->locked) known->locked = std::move(item.locked);
    known->is_project = known->is_project || item.is_project;
    if (known->hashes.empty()) known->hashes = std::move(item.hashes);
    append(known->config_settings, item.config_settings);
    if (known->torch_backend.empty()) known->torch_backend = std::move(item.torch_backend);
}

void Request::add(const Request& more) {
    for (const auto& item : more.packages) add(item);
    for (const auto& removal : more.removals) {
        if (std::ranges::count(removals, removal.package(), &RequestItem::package) == 0) removals.push_back(removal);
    }
    if (more.other_torch && (!other_torch || other_torch->is_optional)) other_torch = more.other_torch;
}

Strings Request::hashes_of(const std::string& package) const {
    if (const auto* item = find(package); item != nullptr && !item->hashes.empty()) return item->hashes;
    return constraint_hashes.contains(package) ? constraint_hashes.at(package) : Strings();
}

std::string Request::page_of(const RequestItem& item) const {
    const auto named = torch_indexes.find(item.torch_backend);
    return (named != torch_indexes.end() ? named->second : torch_index(item.torch_backend)) + "/" + item.package() +
           "/";
}

const RequestItem* Request::find(const std::string& package) const {
    const auto found = std::ranges::find(packages, package, &RequestItem::package);
    return found == packages.end() ? nullptr : &*found;
}

}  // namespace fa_doctor::plan
