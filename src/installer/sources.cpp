#include "fa_doctor/installer/sources.hpp"

#include "fa_doctor/net/transfer.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/probe/source_tree.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {
namespace {

/// Fetches one commit without its history, where the server allows that. Returns the commit.
std::string check_out(const url::Repository& repository, const fs::path& folder, Installer& installer) {
    const auto git = [&](const Strings& words) {
        auto command = installer.with_network({"git", "-C", folder});
        append(command.arguments, words);
        // The address may hold a login, so it stays off the command line.
        const int given = text::number(sys::variable_text("GIT_CONFIG_COUNT")).value_or(0);
        command.variables["GIT_CONFIG_COUNT"] = std::to_string(given + 1);
        command.variables["GIT_CONFIG_KEY_" + std::to_string(given)] = "remote.origin.url";
        command.variables["GIT_CONFIG_VALUE_" + std::to_string(given)] = repository.address;
        command.variables.insert({{"GIT_TERMINAL_PROMPT", "0"},
                                  {"GIT_LFS_SKIP_SMUDGE", "1"},
                                  {"GIT_DIR", std::nullopt},
                                  {"GIT_WORK_TREE", std::nullopt},
                                  {"GIT_INDEX_FILE", std::nullopt}});
        return run_installer(command, "git failed").out;
    };
    sys::make_folders(folder);
    git({"init", "--quiet"});
    const auto revision = repository.revision.empty() ? "HEAD" : repository.revision;
    try {
        git({"fetch", "--quiet", "--depth=1", "--", "origin", revision});
        git({"checkout", "--quiet", "FETCH_HEAD"});
    } catch (const InstallerError&) {
        // An abbreviated commit can be found only in the history.
        git({"fetch", "--quiet", "--tags", "--", "origin", "+refs/heads/*:refs/remotes/origin/*",
             "+HEAD:refs/remotes/origin/HEAD"});
        const auto is_branch = text::contains(git({"branch", "--remotes"}), " origin/" + revision + "\n");
        git({"checkout", "--quiet",
             std::string(text::trim(
                 git({"rev-parse", "--verify", "--end-of-options", is_branch ? "origin/" + revision : revision})))});
    }
    return std::string(text::trim(git({"rev-parse", "HEAD"})));
}

/// Returns the folder that has the project, and the archive.
std::pair<fs::path, fs::path> unpack(const std::string& address, const fs::path& folder, Installer& installer) {
    const auto archive =
        url::is_remote(address) ? folder / text::file_name(url::file_name(address)) : fs::path(url::to_path(address));
    if (url::is_remote(address))
        net::transfer(installer.network(),
                      {.source = installer.network().sources_for(address).front(), .path = archive});
    const auto tree = folder / "tree";
    run_installer(probe::python_script(installer.python().executable, "unpack_source.py", {archive, tree}),
                  "cannot unpack " + archive.filename().string());
    const auto top = sys::list_folder(tree);
    return {top.size() == 1 && sys::is_folder(tree / top.front()) ? tree / top.front() : tree, archive};
}

}  // namespace

std::optional<SourceTree> look_into_source(const std::string& address, Installer& installer) {
    const std::string place(text::before(address, "#"));
    const auto subdirectory = url::fragment(address, "subdirectory");
    if (installer.network().offline && !text::contains(place, "file:")) return std::nullopt;
    try {
        const sys::ScratchFolder scratch(installer.scratch());
        fs::path folder;
        std::string exact = place;
        std::string sha256;
        Strings hashes;
        if (const auto repository = url::repository_of(place)) {
            folder = fs::path(scratch.path()) / repository->name();
            exact = "git+" + repository->address + "@" + check_out(*repository, folder, installer);
        } else if (place.starts_with("file:") && sys::is_folder(url::to_path(place))) {
            folder = url::to_path(place);
        } else {
            const auto [unpacked, archive] = unpack(place, scratch.path(), installer);
            hashes = {sha256 = sys::hash_of_file(archive), "sha384:" + sys::hash_of_file(archive, "sha384"),
                      "sha512:" + sys::hash_of_file(archive, "sha512")};
            const auto listed = url::fragment(address, "sha256");
            if (!listed.empty() && text::lower(listed) != sha256) return std::nullopt;
            folder = unpacked;
        }
        auto tree = probe::read_source_tree(subdirectory.empty() ? folder : folder / subdirectory);
        tree.is_immutable = text::is_inside(folder.string(), scratch.path());
        tree.address = url::with_fragment(exact, sha256, subdirectory);
        tree.hashes = hashes;
        return tree;
    } catch (const Error& error) {
        sys::log_debug(error.what());
        return std::nullopt;
    }
}

std::optional<Requirement> source_that_failed(std::string_view output) {
    std::string_view named = text::before(text::after(output, " build `"), "`");
    std::string archive;
    for (auto line : named.empty() ? text::split(output, '\n') : std::vector<std::string_view>()) {
        // pip names what it builds only as it fetches it.
        line = text::trim(line);
        if (text::consume(line, "Collecting ") || text::consume(line, "Processing "))
            named = text::before(line, " ("), archive.clear();
        if (text::contains(line, ".tar.gz"))
            archive = text::file_name(text::words(line.substr(0, line.find(".tar.gz") + 1)).back()), archive.pop_back();
    }
    auto requirement = text::contains(text::before(named, " @ "), "/") ? Requirement{.url = std::string(named)}
                                                                       : Requirement::parse(named);
    const auto version = Version::parse(archive.substr(archive.rfind('-') + 1));
    if (requirement && requirement->url.empty() && version) requirement->specifier = Specifier("==" + version->str());
    return requirement;
}

}  // namespace fa_doctor::installer
