#include "fa_doctor/match/dependencies.hpp"

#include <fmt/core.h>

namespace fa_doctor::match {
namespace {

std::string conflict_with_triton(const Specifier& range, const Environment& environment, const Catalog& catalog) {
    // On Windows torch pins none.
    const auto triton =
        range.empty() || environment.is_windows() ? std::nullopt : triton_of_torch(environment, catalog);
    if (!triton || range.contains(*triton)) return "";
    return fmt::format("needs triton{}, and torch {} needs {}", range.str(), environment.torch->pinned_as().str(),
                       triton->str());
}

}  // namespace

std::optional<Version> triton_of_torch(const Environment& environment, const Catalog& catalog) {
    for (const auto& dependency : environment.dependencies) {
        if (dependency.required_by != "torch" || dependency.package != "triton" || !dependency.range.pinned_series())
            continue;
        return Version::parse(text::first_dotted_number(dependency.range.str()));
    }
    const auto& torch = environment.torch;
    const bool is_release = torch && torch->build == Torch::Build::release;
    return is_release ? catalog.torch.triton_for(torch->version) : std::nullopt;
}

std::string conflict_with_installed(const WheelName& name, const Compatibility& needs, const Environment& environment,
                                    const Catalog& catalog) {
    using Follows = catalog::PackageSpec::FollowsTriton;
    const auto* spec = catalog.packages.find(name.package());
    if (spec != nullptr && spec->follows_triton != Follows::no) {
        const auto triton = triton_of_torch(environment, catalog);
        const bool is_exact = spec->follows_triton == Follows::same_version;
        if (triton &&
            (is_exact ? name.version.compare_public(*triton) != 0 : name.version.series() != triton->series())) {
            return fmt::format("is not the triton {} that torch {} needs",
                               is_exact ? triton->str() : triton->series().str(), environment.torch->pinned_as().str());
        }
    }
    if (const auto leader = spec != nullptr ? unmatched_leader(*spec, name.version, environment) : std::nullopt) {
        return fmt::format("must have the version of {}, which is {}", spec->same_version_as, leader->str());
    }
    return conflict_with_triton(value_of(needs.triton_range).value_or(Specifier()), environment, catalog);
}

std::string conflict_with_torch(const Metadata& metadata, const Environment& environment, const Catalog& catalog) {
    if (!environment.torch) return "";
    const auto markers = environment.marker_values();
    const auto torch = environment.torch->pinned_as();
    if (const auto range = metadata.range_of("torch", markers); !range.contains(torch)) {
        return fmt::format("needs torch{}, not {}", range.str(), torch.str());
    }
    return conflict_with_triton(metadata.range_of("triton", markers), environment, catalog);
}

Requirement without_clashing_versions(Requirement requirement, const Environment& environment, const Catalog& catalog) {
    const Version newest("9999");
    const auto* spec = catalog.packages.find(requirement.name, newest);
    const auto leader = spec != nullptr ? environment.installed_version(spec->same_version_as) : std::nullopt;
    if (leader && requirement.specifier.empty())
        requirement.specifier = Specifier("==" + leader->public_version().str());
    if (spec == nullptr || !requirement.specifier.contains(newest) ||
        conflict_with_torch({.requirements = spec->undeclared_needs}, environment, catalog).empty()) {
        return requirement;
    }
    const auto own = requirement.specifier.empty() ? "" : requirement.specifier.str() + ",";
    requirement.specifier = Specifier(own + "<" + std::string(text::first_dotted_number(spec->versions.str())));
    return requirement;
}

std::string extras_for(const Requirement& requirement, const Environment& environment, const Catalog& catalog) {
    const auto given = text::split(requirement.extras, ',');
    Strings extras(given.begin(), given.end());
    const auto* spec = catalog.packages.find(requirement.name);
    if (spec != nullptr && environment.has_cuda_torch() && spec->extra_cuda_major == environment.torch->cuda->major)
        add_once(extras, spec->cuda_extra);
    return text::join(extras, ",");
}

std::optional<Version> unmatched_leader(const catalog::PackageSpec& companion, const Version& version,
                                        const Environment& environment) {
    auto leader = environment.installed_version(companion.same_version_as);
    return leader && version.compare_public(*leader) != 0 ? leader : std::nullopt;
}

Metadata with_undeclared_needs(Metadata metadata, const Catalog& catalog) {
    const auto version = Version::parse(metadata.version).value_or(Version("0"));
    const auto* spec = catalog.packages.find(metadata.name, version);
    for (const auto& need : spec != nullptr ? spec->undeclared_needs : Strings())
        metadata.requirements.push_back(text::replace_all(need, "{version}", version.public_version().str()));
    return metadata;
}

Metadata with_all_needs(Metadata metadata, const std::string& extras, const Environment& environment,
                        const Catalog& catalog) {
    metadata = with_undeclared_needs(std::move(metadata), catalog);
    const auto needs = metadata.needs(environment.marker_values(),
                                      extras_for({.name = metadata.name, .extras = extras}, environment, catalog));
    metadata.requirements.clear();
    for (auto need : needs) {
        need.marker.clear();
        add_once(metadata.requirements, need.str());
    }
    return metadata;
}

}  // namespace fa_doctor::match
