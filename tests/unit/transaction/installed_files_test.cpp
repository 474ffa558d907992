#include <cstdlib>

#include "catch.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/journal_plan.hpp"
#include "fa_doctor/transaction/patches.hpp"

using namespace fa_doctor;
using namespace fa_doctor::transaction;

namespace {

std::string row_for(const std::string& path, const std::string& contents) {
    sys::Hash hash;
    hash.add(contents);
    return path + ",sha256=" + hash.record_base64() + "," + std::to_string(contents.size()) + "\n";
}

struct Site {
    sys::ScratchFolder scratch{sys::temporary_folder()};
    fs::path top = sys::real_path(scratch.path());
    fs::path path = top / "site";

    void write(const std::string& name, const std::string& contents) const {
        sys::make_folders((path / name).parent_path());
        sys::write_file(path / name, contents);
    }

    probe::Distribution install(const std::string& name, const std::map<std::string, std::string>& files) const {
        std::string record;
        for (const auto& [file, contents] : files) {
            write(file, contents);
            record += row_for(file, contents);
        }
        write(name + "-1.dist-info/RECORD", record);
        return {.metadata = {.name = name}, .root = path, .metadata_path = path / (name + "-1.dist-info")};
    }
};

/// What direct_url.json holds afterwards, or "none". RECORD must agree with it.
std::string origin_after(const std::string& recorded, const Origin& origin) {
    const Site site;
    const std::string file = "app-1.dist-info/direct_url.json";
    const auto app = site.install("app", {{file, recorded}});
    write_origin(app.metadata_path, origin, site.top);
    const auto contents = sys::read_file(site.path / file);
    CHECK(app.record() == row_for("app-1.dist-info/INSTALLER", "") + (contents ? row_for(file, *contents) : ""));
    return contents.value_or("none");
}

}  // namespace

TEST_CASE("direct_url.json is set, removed, or kept without its secrets") {
    const std::string own = R"({"url": "https://me:secret@host/a.git?token=secret", "vcs_info": {"vcs": "git"}})";
    CHECK(origin_after(own, {}) == R"({"url":"https://host/a.git","vcs_info":{"vcs":"git"}})");
    CHECK(origin_after(own, {.from_index = true}) == "none");
    CHECK(origin_after(own, {.url = "https://token@host/a.whl?x"}) ==
          R"({"archive_info":{},"url":"https://host/a.whl"})");
    CHECK(origin_after(R"({"url": "file:///site/.fa-doctor-journal/a.whl"})", {}) == "none");
    CHECK(origin_after(R"({"url": "ssh://me:secret@host/a"})", {}) == R"({"url":"ssh://host/a"})");
    for (const char* same : {R"({"url": "ssh://git@host/a.git"})", R"({"url": "file:///a", "dir_info": {}})", "[]"})
        CHECK(origin_after(same, {}) == same);
}

TEST_CASE("a journal remembers which packages are from an index") {
    const Site site;
    write_plan(site.top / "plan", {.folder = site.top,
                                   .packages = {{.name = "a", .dist_info = "/a", .origin = {.from_index = true}},
                                                {.name = "b", .dist_info = "/b", .origin = {.sha256 = "12"}},
                                                {.name = "c", .dist_info = "/c", .origin = {"https://c", "12"}}}});
    const auto packages = read_plan(site.top / "plan").packages;
    CHECK(packages.at(0).origin.from_index);
    CHECK_FALSE(packages.at(1).origin.from_index);
    CHECK_FALSE(packages.at(2).origin.from_index);
}

TEST_CASE("edited files are those that no RECORD describes") {
    const Site site;
    const Strings ignored{"app/x.pyc", "app/libx.so.1", "app-1.dist-info/METADATA", "../bin/app"};
    std::map<std::string, std::string> files{{"app/big.bin", std::string(size_t{5} << 20, 'x')}};
    for (const auto& name : ignored) files[name] = "x = 1";
    for (const char* name : {"app/edited.py", "app/same.py", "app/gone.py", "app/shared.py"}) files[name] = "x = 1";
    const auto app = site.install("app", files);
    CHECK(edited_files(app).empty());

    for (const auto& name : ignored) site.write(name, "x = 2");
    site.write("app/big.bin", "");
    site.write("app/edited.py", "x = 2");
    fs::last_write_time(site.path / "app/edited.py",
                        fs::last_write_time(site.path / "app/same.py") - std::chrono::hours(1));
    sys::remove_tree(site.path / "app/gone.py");
    site.install("other", {{"app/shared.py", "x = 3"}});
    CHECK(edited_files(app) == Strings{site.path / "app/edited.py"});
}

TEST_CASE("each set of patches is kept in a folder of its own") {
    const Site site;
    const Strings files{site.path / "app/ops/a.py"};
    setenv("XDG_STATE_HOME", (site.top / "state").c_str(), 1);
    site.write("app/ops/a.py", "first");
    const auto first = keep_patches(files, site.path, "app-1");
    site.write("app/ops/a.py", "second");
    const auto second = keep_patches(files, site.path, "app-1");
    CHECK(first.string().starts_with((site.top / "state/fa-doctor/patches/app-1-2").string()));
    CHECK(sys::read_file(first / "app/ops/a.py") == "first");
    CHECK(sys::read_file(second / "app/ops/a.py") == "second");

    setenv("XDG_STATE_HOME", files.front().c_str(), 1);
    CHECK_THROWS_AS(keep_patches(files, site.path, "app-1"), Error);
    unsetenv("XDG_STATE_HOME");
}
