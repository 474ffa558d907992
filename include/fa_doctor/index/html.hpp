#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fa_doctor::index {

struct Link {
    std::string target;  // as written, with entities such as &amp; decoded
    bool yanked = false;
    bool has_metadata = false;  // PEP 658
    std::string requires_python;
};

struct PageLinks {
    std::string base;  // from <base href>, if there is one
    std::vector<Link> links;
};

/// Takes UTF-8 or UTF-16.
PageLinks links_in(std::string_view bytes);

}  // namespace fa_doctor::index
