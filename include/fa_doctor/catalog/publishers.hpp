#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/model/wheel.hpp"

namespace fa_doctor::catalog {

/// A row of data/publishers.tsv, which describes each column.
struct Publisher {
    enum class Kind { github, index, page, installer, fixed };

    std::string name;
    Kind kind = Kind::github;
    std::string label;  // what users see, and what a wheel's `Release` holds
    std::string address;
    Strings folders;
    Specifier torch;
    Strings official_for;
    std::string platforms;
    bool has_open_recipe = true;
    bool essential = false;

    bool is_official_for(std::string_view package) const;
};

/// Who publishes wheels.
class PublisherTable {
public:
    explicit PublisherTable(const DataFiles& files);

    const std::vector<Publisher>& all() const { return publishers_; }
    const Publisher* find_by_name(std::string_view name) const;

    /// PyPI, for which the index that the installer is set to use stands in.
    const Publisher& installer_index() const;

    /// In any case of letters, as GitHub takes a repository's name.
    const Publisher* find(std::string_view label) const;

    /// `label` may be any source's. The release is official if a known publisher makes `package`.
    Release release_of(const std::string& label, const std::string& tag = "", std::string_view package = "") const;

    std::shared_ptr<const Release> make_release(const std::string& label, const std::string& tag = "",
                                                std::string_view package = "") const {
        return std::make_shared<Release>(release_of(label, tag, package));
    }

private:
    std::vector<Publisher> publishers_;
};

}  // namespace fa_doctor::catalog
