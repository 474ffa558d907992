#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/net/settings.hpp"

// Each of these returns a table with `page` lines that hold the ETags, reusing the pages of `previous` that have not
// changed. They throw rather than return part of a listing.
namespace fa_doctor::index {

inline constexpr const char* accept_project_page =
    "Accept: application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

struct GithubQuery {
    std::string repository;
    std::string_view previous;
    bool is_large = false;  // known to have so many assets that small pages are asked for from the start
    double deadline = 0;    // for each request, in seconds; 0 is none
};

/// Starts with the page size that worked for `previous`, and shrinks it when GitHub answers 5xx.
std::string fetch_github(const net::Settings& settings, const GithubQuery& query, const Catalog& catalog);

/// What it means that a server has no page at an address.
enum class Absence {
    is_an_error,
    is_empty,          // 404, or the 403 that an object store gives in its place
    is_empty_if_open,  // the same, but a 403 counts only where the index shows some other page
};

/// Pages of links, in HTML or in PEP 691's JSON.
std::string fetch_link_pages(const net::Settings& settings, const Strings& addresses, std::string_view previous,
                             Absence absence, const Catalog& catalog);

/// The address of a project's page on a PEP 503 index.
std::string project_page(const std::string& index_url, const std::string& project);

/// Throws where a remote index cannot be reached, or is failing. Whether it has the project does not matter.
void require_answer(const std::string& index_url, const std::string& project, const net::Settings& settings);

}  // namespace fa_doctor::index
