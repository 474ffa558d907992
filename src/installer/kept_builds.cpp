#include "fa_doctor/installer/kept_builds.hpp"

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::installer {
namespace {

bool is_our_name(std::string_view name) {
    const auto [seconds, hash] = text::cut(name, "-");
    const auto time = text::number<int64_t>(seconds);
    // A date such as 2026082214 has ten digits too, but as a Unix time it is years ahead.
    return seconds.size() == 10 && time && *time <= sys::unix_time() + 86400 && hash.size() == 8 &&
           hash.find_first_not_of("0123456789abcdef") == hash.npos;
}

}  // namespace

Strings kept_build_files(const std::string& cache_folder) {
    Strings paths;
    for (const auto& name : sys::list_folder(cache_folder + "/builds")) {
        const auto folder = cache_folder + "/builds/" + name;
        if (!is_our_name(name) || !sys::link_status(folder).value_or(sys::FileStatus()).folder) continue;
        const auto files = sys::list_folder(folder);
        const auto is_ours = [&](const std::string& file) {
            return (file == "build.log" || WheelName::parse(file)) &&
                   sys::link_status(folder + "/" + file).value_or(sys::FileStatus()).regular;
        };
        if (files.size() > 2 || !has(files, "build.log") || !std::all_of(files.begin(), files.end(), is_ours)) continue;
        for (const auto& file : files) paths.push_back(folder + "/" + file);
    }
    return paths;
}

}  // namespace fa_doctor::installer
