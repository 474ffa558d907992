#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/index/html.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/net/http.hpp"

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

/// Of a page in either JSON or HTML.
PageLinks links_of_reply(const net::Response& reply);

/// Empty for a link that is not to be followed.
std::string address_of(const Link& link, const PageLinks& page, const std::string& page_url);

/// Nothing for a link to any other file.
std::optional<Wheel> linked_wheel(const Link& link, const PageLinks& page, const std::string& page_url,
                                  const std::shared_ptr<const Release>& release);

std::vector<Wheel> linked_wheels(const PageLinks& page, const std::string& page_url, const std::string& publisher);

/// Rows under a header that names the columns `filename` and any of `tag`, `size`, `sha256`, `url` and `publisher`.
/// Rows of another publisher are skipped.
std::vector<Wheel> read_tab_separated(std::string_view rows, const std::string& publisher, const Catalog& catalog);

}  // namespace fa_doctor::index
