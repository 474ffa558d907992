#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::probe {

struct Distribution {
    Metadata metadata;
    std::string root;           // the sys.path entry that it was found in
    std::string metadata_path;  // its .dist-info or .egg-info

    Version version() const;
    std::string installer() const;
    bool is_editable() const;

    /// The project that an editable install points at, where it says.
    std::string editable_folder() const;

    /// Where it was installed from; empty for a package from an index.
    std::string direct_url() const;

    /// The text of its RECORD; empty if it has none.
    std::string record() const;

    /// What it installed, relative to `root`.
    Strings files() const;
    Strings libraries() const;
};

/// In sys.path order, so that the first of a name is the one whose files Python imports.
std::vector<Distribution> list_distributions(const Strings& folders);
const Distribution* find_distribution(const std::vector<Distribution>& distributions, std::string_view name);

/// Of several with one name, only the one that Python imports.
std::vector<const Metadata*> visible_metadata(const std::vector<Distribution>& distributions);

/// The text at a JSON pointer in a .dist-info's direct_url.json; empty if there is none.
std::string origin_text(const fs::path& dist_info, const char* pointer);

}  // namespace fa_doctor::probe
