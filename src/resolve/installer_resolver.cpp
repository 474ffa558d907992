#include "fa_doctor/resolve/installer_resolver.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/html.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/installer/sources.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/resolve/conflict.hpp"
#include "fa_doctor/resolve/stand_ins.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

/// Whether uv failed over something that pip is known to take: a dependency given by URL, sloppy metadata, or a server
/// whose certificate is its own authority, as `openssl req -x509` makes it.
bool may_suit_pip(const installer::InstallerError& error) {
    const auto says = [&](const char* words) { return text::contains(error.output, words); };
    return says("URL dependencies must") || says("invalid metadata") || says("invalid package format") ||
           says("inconsistent") || says("Failed to parse") || says("does not match") ||
           says("re-releases weren't enabled") || says("CaUsedAsEndEntity");
}

/// pip finds no version on an index that it cannot reach, and says why only if it tries again.
void require_indexes_to_answer(installer::Installer& installer, const Conflict& conflict) {
    const auto missing = Requirement::parse(text::before(text::after(conflict.message, "found for "), " "));
    for (const auto& address : missing && !installer.network().offline ? installer.indexes().urls : Strings())
        index::require_answer(address, missing->name, installer.network());
}

/// The mirror's page; or a copy of it in `folder`, where its links would lead the installer past the mirror.
std::string page_through_mirror(const std::string& page, const fs::path& folder, const net::Settings& network) {
    auto served = network.sources_for_list(page).front();
    if (served == page || network.offline) return served;
    const auto response = net::with_retries(network, [&] { return net::Client(network).get({.url = served}); });
    const auto found = index::links_in(response.status == 200 ? response.body : "");
    std::string copy;
    bool differs = false;
    for (const auto& link : found.links) {
        const auto given = net::resolve_url(net::resolve_url(response.url, found.base), link.target);
        const std::string file(text::before(given, "#"));
        const auto mirrored = network.sources_for(network.original_of_link(file, page)).front();
        differs = differs || mirrored != file;
        if (link.yanked) continue;
        copy += fmt::format("<a href=\"{}#{}\"{}></a>\n", text::replace_all(mirrored, "\"", "%22"),
                            text::before(text::after(link.target, "#"), "\""),
                            link.has_metadata ? " data-core-metadata=\"true\"" : "");
    }
    if (!differs) return served;
    const auto path = folder / fmt::format("page-{}.html", std::hash<std::string>()(page));
    sys::write_file(path, copy);
    return path;
}

}  // namespace

int InstallerResolver::glibc_minor() const {
    const auto& torch = environment_.torch;
    return environment_.glibc ? environment_.glibc->minor : torch && torch->cxx11_abi != true ? 17 : 28;
}

InstallerResolver::Files InstallerResolver::write_files(const ResolverInput& input, const fs::path& folder,
                                                        bool with_installed) const {
    Files files{.folder = folder};
    const auto line_of = [&](Requirement requirement) {
        if (!requirement.url.empty()) requirement.url = installer_.address_for_installer(requirement.url);
        return requirement.name.empty() ? requirement.place() : requirement.str();
    };
    for (const char* kind : {"pinned", "offered"}) sys::make_folders(folder / kind);
    for (const auto& metadata : input.offered) write_stand_in(folder / "offered", metadata);
    for (const auto& [name, versions] : source_versions_) {
        for (const auto& version : versions) write_stand_in(folder / "offered", {.name = name, .version = version});
    }
    for (const auto& metadata : with_installed ? input.installed : std::vector<Metadata>())
        write_stand_in(folder / "offered", metadata,
                       builds_sources_ && !environment_.installed_from.contains(metadata.name));
    for (const auto& metadata : input.pinned)
        files.constraints += metadata.name + " @ " + write_stand_in(folder / "pinned", metadata) + "\n";
    for (const auto& constraint : input.constraints) files.constraints += line_of(constraint) + "\n";

    files.requirements = "--find-links " + url::from_path((folder / "offered").string()) + "\n";
    for (const auto& page : input.pages)
        files.requirements +=
            "--find-links " +
            installer_.address_for_installer(page_through_mirror(page, folder, installer_.network())) + "\n";
    for (auto listed : input.requirements) {
        if (listed.is_editable) listed.requirement.name.clear();
        if (listed.index.empty())
            files.requirements += (listed.is_editable ? "-e " : "") + line_of(listed.requirement) + "\n";
    }
    return files;
}

Answer InstallerResolver::resolve(const ResolverInput& question) {
    auto input = question;
    for (const auto& name : unbuildable_) input.dated.erase(name);
    const bool uses_uv = installer_.uses_uv();
    if (!uses_uv && !input.overrides.empty())
        throw input_error("the project has override-dependencies, which only uv can honour; use --installer uv");
    if (!std::exchange(has_begun_, true)) sys::log_info("Resolving the dependencies");
    const sys::ScratchFolder scratch(installer_.scratch());
    const auto stand_ins = url::from_path(scratch.path());
    try {
        auto resolution = uses_uv ? ask_uv(input, scratch.path()) : ask_pip(input, scratch.path());
        for (auto& package : resolution.packages) {
            std::erase_if(package.files, [&](const PackageFile& file) {
                return url::decode(file.url).starts_with(url::decode(stand_ins));
            });
            for (auto& file : package.files)
                file.url = url::is_remote(file.url) ? url::without_credentials(file.url) : file.url;
        }
        return resolution;
    } catch (const installer::InstallerError& error) {
        if (uses_uv && input.overrides.empty() && may_suit_pip(error) && installer_.switch_to_pip()) {
            sys::log_info("uv rejects what pip may take, so pip is asked");
            return resolve(input);
        }
        const auto conflict = read_conflict(error.output);
        const auto failed = conflict ? std::nullopt : installer::source_that_failed(error.output);
        // uv looks among the stand-ins for a build's own requirements too, so it may have had an empty setuptools.
        if (failed && uses_uv && !input.installed.empty() && !std::exchange(builds_sources_, true))
            return resolve(input);
        // The release of a day may be a source archive that today's tools cannot build.
        if (failed && input.dated.contains(failed->name)) {
            unbuildable_.push_back(failed->name);
            return resolve(input);
        }
        if (!conflict) throw;
        if (!uses_uv && !input.dated.empty()) {
            // pip knows no preferences, so they were constraints. Those that it blames give way, or else all.
            auto again = input;
            const auto is_blamed = [&](const auto& entry) {
                return text::contains(error.output, "(constraint) " + entry.first + "==");
            };
            if (std::erase_if(again.dated, is_blamed) == 0) again.dated.clear();
            return resolve(again);
        }
        if (text::contains(error.output, "(from versions: none)")) require_indexes_to_answer(installer_, *conflict);
        if (text::contains(conflict->message, "not found") && installer_.add_cached_indexes()) return resolve(input);
        const auto is_unlisted = [&](const std::string& name) {
            return text::contains(conflict->message, name) && !source_versions_.contains(name);
        };
        const auto unlisted = std::ranges::find_if(input.source_only, is_unlisted);
        if (uses_uv || unlisted == input.source_only.end()) return *conflict;
        list_source_versions(*unlisted);
        return resolve(input);
    }
}

}  // namespace fa_doctor::resolve
