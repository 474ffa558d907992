#include "fa_doctor/explain/log_catalog.hpp"

namespace fa_doctor::explain {
namespace {

Strings anchors_of(const std::vector<Signature>& signatures) {
    Strings anchors;
    for (const auto& signature : signatures) {
        for (const auto& pattern : signature.patterns) anchors.push_back(pattern.anchor());
    }
    return anchors;
}

}  // namespace

LogCatalog::LogCatalog(const Catalog& general)
    : catalog(general),
      signatures(read_signatures(general.files)),
      owners(general.files.table("signatures/owners.tsv")),
      modules(general.files.table("signatures/modules.tsv")),
      moved_names(general.files.table("signatures/moved_names.tsv")),
      other_extensions(general.files.table("signatures/other_extensions.tsv")),
      translator(general.files),
      anchors(anchors_of(signatures)) {
    for (size_t index = 0; index < signatures.size(); ++index) {
        for (const auto& pattern : signatures[index].patterns) patterns.emplace_back(&pattern, index);
    }
}

}  // namespace fa_doctor::explain
