#include "fa_doctor/explain/removed_names.hpp"

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {

std::optional<catalog::Row> removal_of(std::string_view module, std::string_view name,
                                       const catalog::DataFiles& files) {
    if (const size_t dot = module.rfind('.'); name == module && dot != module.npos) {
        name = module.substr(dot + 1);
        module = module.substr(0, dot);
    }
    // The table is large and few logs need it, so it is not read with the others.
    for (const auto& row : files.table("signatures/removed_names.tsv")) {
        if (row["module"] == module && has(text::words(row["names"]), name)) return row;
    }
    return std::nullopt;
}

}  // namespace fa_doctor::explain
