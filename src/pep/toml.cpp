#include "fa_doctor/pep/toml.hpp"

#include <fmt/core.h>

#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor {

toml::table parse_toml(std::string_view bytes, const std::string& name) {
    try {
        return toml::parse(TextDecoder().decode(bytes));
    } catch (const toml::parse_error& error) {
        throw cannot_honour(fmt::format("{}, line {}", name, error.source().begin.line),
                            std::string(error.description()));
    }
}

std::vector<const toml::node*> items_of(const toml::node* node) {
    std::vector<const toml::node*> items;
    if (node == nullptr) return items;
    if (!node->is_array()) return {node};
    for (const auto& item : *node->as_array()) items.push_back(&item);
    return items;
}

}  // namespace fa_doctor
