#include "fa_doctor/index/remote.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/listings.hpp"
#include "fa_doctor/index/pages.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

/// "cu128" in .../whl/cu128/xformers/, and "cu128torch2.8.0" in .../torch-2.8.0+cu128.html or .../cu128/torch2.8.0/.
/// Folders reuse file names for different builds.
std::string folder_in(const std::string& address) {
    auto path = url::decode(text::before(text::after(text::after(address, "://"), "/"), "?"));
    std::ranges::replace_if(path, [](char c) { return c == '+' || c == '_'; }, '/');
    std::string folder;
    std::string torch;
    for (auto part : text::split(path, '/')) {
        const auto word = text::before(part, ".");
        const bool is_cuda = word.size() == 5 && word.starts_with("cu") && text::number(word.substr(2));
        if (is_cuda || word == "cpu" || word == "xpu") folder = word;
        if (word.starts_with("rocm") && text::number(word.substr(4))) folder = "rocm";
        const bool names_torch =
            text::consume(part, "torch-") || text::consume(part, "torch") || text::consume(part, "pyt");
        if (names_torch && Version::parse(part)) torch = "torch" + std::string(part);
    }
    return folder.empty() ? "" : folder + torch;
}

/// Each folder's page on PyTorch's index also links the wheels that lie in /whl/ itself, which are of no folder.
std::string table_of_folder(std::vector<Wheel> wheels, const std::string& folder) {
    if (folder.empty()) return write_table(std::move(wheels));
    const auto outside = std::ranges::stable_partition(wheels, [](const Wheel& wheel) {
        return !text::parent_path(text::before(wheel.listed_url, "?")).ends_with("/whl");
    });
    return write_table({outside.begin(), outside.end()}) + "folder " + folder + "\n" +
           write_table({wheels.begin(), outside.begin()});
}

Page fetch_link_page(net::Client& client, const net::Settings& settings, const std::string& address,
                     std::string_view previous) {
    const auto read = [&](const net::Response& response) {
        auto wheels = linked_wheels(links_of_reply(response), response.url, "");
        for (auto& wheel : wheels) wheel.listed_url = settings.original_of_link(wheel.listed_url, address);
        return table_of_folder(std::move(wheels), folder_in(address));
    };
    auto page = net::from_first_source(settings, settings.sources_for_list(address), [&](const std::string& source) {
        return fetch_page(client, {.url = source, .headers = {accept_project_page}}, earlier_page(previous, address),
                          read);
    });
    page.next.clear();
    return page;
}

/// A project's folder in an index on disk, with or without an index.html.
Page local_page(const std::string& address) {
    const auto folder = url::to_path(address);
    const auto page = folder + "index.html";
    return {.table = sys::exists(folder)
                         ? write_table(read_bundle(sys::exists(page) ? page : text::parent_path(page)).wheels)
                         : ""};
}

/// Whether the index of a project's page shows its front page, or a project that such an index is likely to have.
bool is_open_to_us(net::Client& client, const net::Settings& settings, const std::string& page,
                   const Catalog& catalog) {
    const auto [path, query] = text::cut(page, "?");
    const auto index = text::parent_path(text::trim(path, "/")) + (query.empty() ? "" : "?") + std::string(query);
    Strings projects{"", "torch"};
    for (const auto* spec : catalog.packages.mentioning("always_checked = true")) projects.push_back(spec->name);
    return std::ranges::any_of(projects, [&](const std::string& project) {
        const net::Request request{
            .url = settings.sources_for_list(project_page(index, project)).front(),
            .on_body = [](const net::Response& /*reply*/, std::string_view /*bytes*/) { return false; }};
        return client.get(request).status == 200;
    });
}

}  // namespace

std::string project_page(const std::string& index_url, const std::string& project) {
    const auto [base, query] = text::cut(index_url, "?");
    return fmt::format("{}/{}{}{}{}", text::trim(base, "/"), project, project.empty() ? "" : "/",
                       query.empty() ? "" : "?", query);
}

std::string fetch_link_pages(const net::Settings& settings, const Strings& addresses, std::string_view previous,
                             Absence absence, const Catalog& catalog) {
    net::Client client(settings);
    std::string table;
    for (const auto& address : addresses) {
        try {
            table += address.starts_with("file:") ? local_page(address).text(address)
                                                  : fetch_link_page(client, settings, address, previous).text(address);
        } catch (const net::NetworkError& error) {
            if (absence == Absence::is_an_error || (error.status != 403 && error.status != 404)) throw;
            if (error.status == 403 && absence == Absence::is_empty_if_open &&
                !is_open_to_us(client, settings, address, catalog))
                throw;
            table += Page().text(address);
        }
    }
    return table;
}

void require_answer(const std::string& index_url, const std::string& project, const net::Settings& settings) {
    const auto page = project_page(index_url, project);
    if (!url::is_remote(page)) return;
    if (const auto response = net::Client(settings).get({.url = page}); response.status >= 429)
        throw response.failure(page);
}

}  // namespace fa_doctor::index
