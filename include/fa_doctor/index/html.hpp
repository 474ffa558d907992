#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fa_doctor::index {

struct Link {
    std::string target;  // as written, with entities such as &amp; decoded
    bool yanked = false;
    bool has_metadata = false;  // PEP 658
    std::string requires_python;
    std::string uploaded;  // in ISO 8601; few pages of HTML tell

    // Only a page of JSON has these apart from the target.
    std::string filename;
    std::string sha256;
    std::optional<uint64_t> size;
};

struct PageLinks {
    std::string base;  // from <base href>, if there is one
    std::vector<Link> links;
};

/// Takes UTF-8 or UTF-16.
PageLinks links_in(std::string_view bytes);

}  // namespace fa_doctor::index
