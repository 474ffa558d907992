#include "repeated_options.hpp"

#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::cli {
namespace {

void repeat_switch(const char* option, bool is_on, std::vector<Strings>& repeated, report::Launch& launch) {
    if (has(Strings{"1", "true", "yes", "on"}, text::lower(sys::variable_text(variable_for(option))))) {
        launch.switches_in_variables.emplace_back(option);
    } else if (is_on) {
        repeated.push_back({option});
    }
}

void repeat_values(const char* option, const Strings& values, std::vector<Strings>& repeated) {
    const auto in_variable = sys::variable_text(variable_for(option));
    if (values == Strings{in_variable} || std::ranges::equal(values, text::words(in_variable))) return;
    for (const auto& value : values) repeated.push_back({option, value});
}

}  // namespace

void repeat_options(const commands::MachineOptions& machine, const index::SourceOptions& sources,
                    const net::Settings& network, report::Launch& launch) {
    repeat_values("--gpu", machine.stated.gpus, launch.repeated_options);
    repeat_values("--find-links", sources.find_links, launch.repeated_options);
    repeat_values("--extra-index-url", sources.extra_indexes, launch.repeated_options);
    repeat_values("--github", sources.github, launch.repeated_options);
    repeat_values("--mirror", network.mirrors, launch.repeated_options);
    if (!network.cert.empty()) repeat_values("--cert", {network.cert}, launch.repeated_options);
    if (!sources.index.empty()) repeat_values("--index-url", {sources.index}, launch.repeated_options);
    repeat_switch(sources.no_index ? "--no-index" : "--no-publishers", sources.no_publishers, launch.repeated_options,
                  launch);
}

void repeat_options(const commands::WheelOptions& wheels, report::Launch& launch) {
    repeat_switch("--official-only", wheels.official_only, launch.repeated_options, launch);
    repeat_switch("--require-hashes", wheels.require_hashes, launch.repeated_options, launch);
}

void repeat_options(const commands::Policy& policy, const net::Settings& network, report::Launch& launch) {
    repeat_switch("--offline", network.offline, launch.options_for_changes, launch);
    repeat_switch("--break-system-packages", policy.break_system_packages, launch.options_for_changes, launch);
    if (!policy.installer.empty()) launch.options_for_changes.push_back({"--installer", policy.installer});
}

}  // namespace fa_doctor::cli
