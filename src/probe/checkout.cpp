#include "fa_doctor/probe/checkout.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {

std::string day_of_last_commit(const Strings& files) {
    if (files.empty() || !sys::which("git")) return "";
    sys::Invocation command{.arguments = {"git", "--literal-pathspecs", "-C", fs::path(files.front()).parent_path(),
                                          "log", "-1", "--no-show-signature", "--format=%ct", "--"},
                            .time_limit = sys::probe_time_limit(),
                            .variables = {{"GIT_DIR", std::nullopt}, {"GIT_WORK_TREE", std::nullopt}}};
    append(command.arguments, files);
    const auto time = text::number<int64_t>(text::trim(sys::run(command).out));
    return time ? sys::format_date(*time) : "";
}

Strings conda_packages(const std::string& prefix) {
    Strings names;
    for (const auto& record : prefix.empty() ? Strings() : sys::list_folder(fs::path(prefix) / "conda-meta")) {
        const auto without_build = record.substr(0, record.rfind('-'));
        names.push_back(without_build.substr(0, without_build.rfind('-')));
    }
    return names;
}

}  // namespace fa_doctor::probe
