#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/index/html.hpp"
#include "fa_doctor/model/wheel.hpp"

// The forms in which publishers list wheels. Each reader skips other files, and throws Malformed for a reply that is
// not of its form.
namespace fa_doctor::index {

/// Nothing for a file that is not a wheel.
std::optional<Wheel> wheel_named(std::string_view filename, const std::shared_ptr<const Release>& release);

/// One page of GitHub's list of releases.
std::vector<Wheel> read_github_releases(std::string_view json, const std::string& repository, const Catalog& catalog);

/// The files of a PEP 691 project page.
PageLinks links_in_json(std::string_view json);

/// From the link's address where the page gives no name apart, since some pages show other text.
std::string file_name_of(const Link& link);

/// Nothing for a link to any other file.
std::optional<Wheel> linked_wheel(const Link& link, const PageLinks& page, const std::string& page_url,
                                  const std::shared_ptr<const Release>& release);

/// A PEP 691 project page.
std::vector<Wheel> read_json_page(std::string_view json, const std::string& page_url, const std::string& publisher);

/// A PEP 503 project page, or any flat page of links.
std::vector<Wheel> read_html_page(std::string_view html, const std::string& page_url, const std::string& publisher);

/// Rows under a header that names the columns `filename` and any of `tag`, `size`, `sha256`, `url` and `publisher`.
/// Rows of another publisher are skipped.
std::vector<Wheel> read_tab_separated(std::string_view rows, const std::string& publisher, const Catalog& catalog);

}  // namespace fa_doctor::index
