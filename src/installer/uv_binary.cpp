#include "fa_doctor/installer/uv_binary.hpp"

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/refresh.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {
namespace {

constexpr const char* pinned_uv = "0.14.0";  // also the first that says which settings files it reads
constexpr std::pair<const char*, const char*> pinned_uv_wheels[] = {
    {"manylinux2014_x86_64.manylinux_2_17_x86_64", "db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66"},
    {"manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
     "8e0f49f43a6b8dffa1101e53543e751f8ef2b89e2554b820dfd556bc4a4ae3c3"},
    {"win_amd64", "bf2aa77b0798ddc74520593c4a89f37deca603761eec08a792587a934f42ecb3"}};

fs::path own_uv(const std::string& cache_folder) {
    return fs::path(own_uv_folder(cache_folder)) / (std::string("uv-") + pinned_uv + sys::program_suffix);
}

/// Nothing for a file that does not run, as on a file system that forbids programs.
std::optional<Version> version_of_uv(const std::string& path) {
    if (!sys::is_executable(path)) return std::nullopt;
    return Version::parse(text::first_dotted_number(
        sys::run({.arguments = {path, "--version"}, .time_limit = sys::probe_time_limit()}).out));
}

void unpack_uv(const std::string& wheel, const fs::path& destination) {
    const binary::OpenWheel opened(wheel);
    sys::make_folders(destination.parent_path());
    const sys::ScratchFolder scratch(destination.parent_path());
    const auto unpacked = fs::path(scratch.path()) / "uv";
    for (const auto& file : opened.archive.files()) {
        if (file.scheme != "scripts" || file.path != std::string("uv") + sys::program_suffix) continue;
        const auto program = sys::File::create(unpacked);
        binary::inflate_member(opened.archive.source(), *file.member,
                               [&, size = uint64_t{0}](std::string_view bytes) mutable {
                                   program.write_at(std::exchange(size, size + bytes.size()), bytes);
                               });
    }
    sys::make_executable(unpacked);
    sys::move(unpacked, destination);
}

}  // namespace

std::string own_uv_folder(const std::string& cache_folder) { return fs::path(cache_folder) / "fa-doctor-uv"; }

UvBinary find_uv(const std::string& python_prefix, const std::string& cache_folder) {
    const std::string ours = own_uv(cache_folder);
    UvBinary older;
    for (const auto& place : Strings{"uv", python_prefix + "/" + sys::scripts_folder + "/uv",
                                     sys::home_folder() + "/.local/bin/uv", ours}) {
        const auto path = sys::which(place).value_or("");
        const auto version = version_of_uv(path);
        if (version >= Version(pinned_uv)) return {.path = path, .is_tested = true, .is_ours = place == ours};
        if (version && older.path.empty()) older.path = path;
    }
    return older;
}

UvBinary fetch_uv(const Strings& folders, const Strings& indexes, const net::Settings& network,
                  const Catalog& catalog) {
    const auto* pinned = std::ranges::find_if(
        pinned_uv_wheels, [](const auto& each) { return text::contains(each.first, sys::cpu_architecture()); });
    if (pinned == std::end(pinned_uv_wheels)) return {};
    const auto hurried = index::in_a_hurry(network);
    const auto take_from = [&](const std::vector<Wheel>& wheels) {
        for (auto wheel : wheels) {
            if (wheel.name.package() != "uv" || wheel.name.version_text != pinned_uv ||
                wheel.name.platform_tag != pinned->first)
                continue;
            wheel.sha256 = pinned->second;
            auto unkept = hurried;
            const sys::ScratchFolder scratch(sys::temporary_folder());
            unkept.cache_folder = scratch.path();
            unpack_uv(net::download(unkept, wheel).path, own_uv(network.cache_folder));
            return true;
        }
        return false;
    };
    const auto on_index = [&](const std::string& address) {
        std::vector<Wheel> wheels;
        const auto table = index::fetch_link_pages(hurried, {index::project_page(address, "uv")}, "",
                                                   index::Absence::is_empty, catalog);
        index::read_table(table, address, "uv", any_wheel, wheels, catalog);
        return take_from(wheels);
    };
    const auto in_folder = [&](const std::string& place) {
        return !url::is_remote(place) && take_from(index::read_bundle(index::local_path(place)).wheels);
    };
    try {
        if (std::ranges::none_of(folders, in_folder) && (network.offline || std::ranges::none_of(indexes, on_index)))
            return {};
    } catch (const Error& error) {
        sys::log_debug(std::string("uv cannot be had: ") + error.what());
        return {};
    }
    const std::string path = own_uv(network.cache_folder);
    return version_of_uv(path) ? UvBinary{.path = path, .is_tested = true, .is_ours = true} : UvBinary();
}

}  // namespace fa_doctor::installer
