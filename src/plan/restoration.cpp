#include "fa_doctor/plan/restoration.hpp"

#include <fmt/core.h>

namespace fa_doctor::plan {

Request request_to_restore(const RecordedChanges& changes, size_t entry) {
    Request request{.restores = true};
    for (const auto& [present, earlier] : changes) {
        if (!earlier) {
            request.removals.push_back({.requirement = {.name = present->name}, .why = "it was added since"});
            continue;
        }
        const auto version = Version::parse(earlier->version);
        const bool is_overwritten = present && present->is_same_as(*earlier) && present->edits == earlier->edits;
        request.packages.push_back(
            {.requirement = {.name = earlier->name, .specifier = Specifier(version ? "==" + version->str() : "")},
             .why = is_overwritten
                        ? "its files were overwritten"
                        : fmt::format("as before entry {}{}", entry, earlier->edits.empty() ? "" : ", with your edits"),
             .reinstall = Reinstall::always,
             .is_direct = earlier->is_requested,
             .is_editable = earlier->is_editable,
             .recorded = earlier,
             .is_project = earlier->is_editable});
    }
    return request;
}

Selection select_recorded(const Request& request, const Environment& environment, const Catalog& catalog) {
    Selection selection{.removals = request.removals, .nodes = {environment}};
    for (const auto& item : request.packages) {
        const auto version = item.package() == "torch" ? Version::parse(item.recorded->version) : std::nullopt;
        if (!version) {
            selection.ordinary.push_back(item);
            continue;
        }
        selection.torch = {.item = item, .torch = catalog.torch.derive(*version, std::nullopt, environment.platform)};
        selection.nodes = {with_torch(environment, selection.torch->torch)};
    }
    return selection;
}

}  // namespace fa_doctor::plan
