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

LogCatalog::Marks marks_of(const std::vector<catalog::Row>& owners, const Catalog& catalog) {
    LogCatalog::Marks marks;
    const auto has_row = [&](const std::string& name) {
        return std::ranges::any_of(owners, [&](const auto& row) { return row["package"] == name; });
    };
    for (const auto& row : owners) {
        for (const auto mark : text::words(row["marks"])) marks.emplace_back(mark, row["package"]);
        for (const auto* spec : row["package"] == "*" ? catalog.packages.all() : catalog::PackageTable::Specs()) {
            if (spec->modules.empty() || spec->top_module() != text::replace_all(spec->name, "-", "_") ||
                has_row(spec->name))
                continue;
            add_once(marks, {spec->top_module(), spec->name});
            add_once(marks, {spec->name, spec->name});
        }
    }
    return marks;
}

}  // namespace

LogCatalog::LogCatalog(const Catalog& general)
    : catalog(general),
      signatures(read_signatures(general.files)),
      owners(general.files.table("signatures/owners.tsv")),
      modules(general.files.table("signatures/modules.tsv")),
      moved_names(general.files.table("signatures/moved_names.tsv")),
      marks(marks_of(owners, general)),
      translator(general.files),
      anchors(anchors_of(signatures)) {
    for (size_t index = 0; index < signatures.size(); ++index) {
        for (const auto& pattern : signatures[index].patterns) patterns.emplace_back(&pattern, index);
    }
}

}  // namespace fa_doctor::explain
