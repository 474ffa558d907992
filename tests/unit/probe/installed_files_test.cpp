#include <cstdlib>

#include "catch.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/sha256.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/journal_plan.hpp"

using namespace fa_doctor;
using namespace fa_doctor::install;

namespace {

std::string row_for(const std::string& path, const std::string& contents) {
    sys::Sha256 hash;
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
