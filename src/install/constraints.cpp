#include "fa_doctor/install/constraints.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/install/requirement_files.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

/// The file that a line such as "-c more.txt" includes, or nothing.
std::string included_by(std::string_view line, const std::string& place) {
    for (const char* option : {"--constraint", "--requirement", "-c", "-r"}) {
        if (!text::consume(line, option)) continue;
        return place_beside(place, std::string(text::trim(line, " =\"'")));
    }
    return "";
}

}  // namespace

std::string UserConstraint::str() const {
    return fmt::format("the constraint {} in {}", requirement.str(), url::mask_secrets(source));
}

void add_constraint(UserConstraints& constraints, std::string_view line, const std::string& source) {
    line = text::trim(text::before(line, " --"));  // as in --hash
    if (line.empty() || line.starts_with('-')) return;
    auto requirement = Requirement::parse(line);
    if (!requirement) return sys::log_info(fmt::format("Passing over '{}' in {}: it names no package", line, source));
    if (const auto wheel = WheelName::parse(url::file_name(requirement->url))) {
        requirement->specifier = Specifier("==" + wheel->version.public_version().str());
        requirement->url.clear();
    }
    if (!requirement->specifier.empty() || !requirement->url.empty()) {
        constraints.push_back({.requirement = *requirement, .source = source});
    }
}

UserConstraints read_constraints(const std::string& place, net::Settings network) {
    Strings places;
    const auto add_place = [&](const std::string& each) {
        add_once(places, url::is_remote(each) ? network.keep_credentials(each) : index::local_path(each));
    };
    add_place(place);
    UserConstraints constraints;
    for (size_t next = 0; next < places.size(); ++next) {
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list grows, which moves its items
        const auto current = places[next];
        const auto contents = read_list_file(
            current, network, "the constraints file " + current + ", which the installer's settings name");
        for (const auto& [number, line] : logical_lines(contents, sys::variable)) {
            if (const auto included = included_by(line, current); !included.empty()) add_place(included);
            add_constraint(constraints, line, current);
        }
    }
    return constraints;
}

UserConstraints constraints_on(const UserConstraints& constraints, const std::string& package) {
    auto chosen = constraints;
    std::erase_if(chosen, [&](const UserConstraint& each) { return each.requirement.name != package; });
    return chosen;
}

bool allows(const UserConstraints& constraints, const Version& version) {
    return std::ranges::all_of(constraints, [&](const UserConstraint& each) {
        return each.requirement.url.empty() && each.requirement.specifier.contains(version);
    });
}

Findings name_constraints(const UserConstraints& constraints, const Version& version, Severity severity) {
    Findings findings;
    for (const auto& constraint : constraints) {
        const bool is_met = allows({constraint}, version);
        Finding finding{.code = Code::package_conflict,
                        .severity = is_met ? Severity::note : severity,
                        .package = constraint.requirement.name,
                        .summary = fmt::format("{} {} {}", constraint.str(), is_met ? "allows" : "rules out",
                                               version.public_version().str())};
        if (finding.severity == Severity::error) {
            finding.advice = "change that constraint, or name a wheel's path or URL and pass --force";
        }
        findings.push_back(std::move(finding));
    }
    return findings;
}

std::vector<Limit> as_limits(const UserConstraints& constraints) {
    std::vector<Limit> limits;
    for (const auto& each : constraints) {
        limits.push_back({.package = each.requirement.name,
                          .set_by = url::mask_secrets(each.source),
                          .range = each.requirement.specifier});
    }
    return limits;
}

Requirement narrowed(Requirement requirement, const UserConstraints& constraints) {
    for (const auto& each : constraints_on(constraints, requirement.name)) {
        requirement.specifier = Specifier(requirement.specifier.str() + "," + each.requirement.specifier.str());
    }
    return requirement;
}

}  // namespace fa_doctor::install
