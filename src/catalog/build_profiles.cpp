#include "fa_doctor/catalog/build_profiles.hpp"

#include <stdexcept>

#include "fa_doctor/pep/tags.hpp"

namespace fa_doctor::catalog {
namespace {

constexpr auto recipe = NeedOrigin::build_profile;

bool admits(const Specifier& range, const std::optional<Version>& value) {
    return range.empty() || (value && range.contains(*value));
}

std::optional<Version> as_version(std::optional<Series> series) {
    return series ? std::optional(Version(*series)) : std::nullopt;
}

void take_device(BuildProfile& profile, const BuildLabel& label, NeedOrigin origin) {
    auto& needs = profile.needs;
    if (needs.cuda_major || needs.other_device || needs.cuda_majors) return;
    needs.cuda_major = need_from(origin, label.cuda_major);
    profile.cuda = label.cuda();
    if (!label.other_device.empty()) needs.other_device = {.value = label.other_device, .origin = origin};
}

void take_facts(BuildProfile& profile, const WheelFacts& facts) {
    auto& needs = profile.needs;
    for (const auto& [need, range] : {std::pair{&needs.torch_range, &facts.torch},
                                      {&needs.python_range, &facts.python},
                                      {&needs.triton_range, &facts.triton}}) {
        if (!range->empty()) *need = {.value = *range, .origin = NeedOrigin::metadata};
    }
    profile.any_torch = profile.any_torch || facts.link == WheelFacts::Link::none;
    if (facts.link == WheelFacts::Link::stable_abi) {
        needs.stable_abi_since = {.value = value_of(needs.torch).value_or(Series()), .origin = NeedOrigin::binary};
    }
    if (facts.builds.size() == 1) take_device(profile, BuildLabel::parse(facts.builds.front()), NeedOrigin::binary);
    if (facts.builds.size() < 2) return;
    needs.cuda_majors = {.origin = NeedOrigin::binary};
    for (const auto& build : facts.builds)
        add_once(needs.cuda_majors->value, BuildLabel::parse(build).cuda_major.value_or(0));
}

/// What the wheel says of itself. Its name comes first, then its contents, then the folder that lists it.
BuildProfile claims_of(const Wheel& wheel, bool on_linux) {
    constexpr auto name = NeedOrigin::name;
    const auto& label = wheel.name.label;
    const bool is_pure = wheel.name.platform_tag == "any";
    BuildProfile profile{
        .needs = {.torch = need_from(name, label.torch),
                  .stable_abi_since = need_from(name, label.or_later_torch ? label.torch : std::nullopt),
                  .ngc_release =
                      need_from(name, label.ngc_release.empty() ? std::nullopt : std::optional(label.ngc_release)),
                  .cxx11_abi = need_from(name, on_linux ? label.cxx11_abi : std::nullopt)},
        .any_torch = is_pure,
        .nightly = label.nightly_torch};
    take_device(profile, label, name);
    if (wheel.facts) take_facts(profile, *wheel.facts);
    if (is_pure) return profile;
    const auto folder = BuildLabel::parse(wheel.release->folder);
    take_device(profile, folder, NeedOrigin::url);
    if (!label.torch) profile.needs.torch = need_from(NeedOrigin::url, folder.torch);
    return profile;
}

/// The CUDAs that it was built for: one, or one for each of its libraries.
std::vector<Series> cudas_of(const Wheel& wheel, const BuildProfile& profile) {
    if (profile.cuda || !wheel.facts) return profile.cuda ? std::vector{*profile.cuda} : std::vector<Series>();
    std::vector<Series> cudas;
    for (const auto& build : wheel.facts->builds) {
        if (const auto cuda = BuildLabel::parse(build).cuda()) cudas.push_back(*cuda);
    }
    return cudas;
}

/// Returns whether the property is one that states a need.
bool apply_need(BuildProfile& profile, std::string_view property, std::string_view value, const Wheel& wheel) {
    auto& needs = profile.needs;
    if (property == "abi") {
        if (wheel.name.label.cxx11_abi != (value == "new"))
            needs.cxx11_abi = {.value = value == "new", .origin = recipe};
    } else if (property == "glibc") {
        needs.glibc = need_from(recipe, Series::parse(value));
    } else if (property == "glibc_at_most") {
        needs.glibc_at_most = need_from(recipe, Series::parse(value));
    } else if (property == "gpu") {
        needs.gpu_code = {.value = parse_gpu_codes(value), .origin = recipe};
    } else if (property == "stable_abi") {
        needs.stable_abi_since = need_from(recipe, Series::parse(value));
    } else if (property == "crosses_to") {
        needs.also_works_on = {.value = series_list(value), .origin = recipe};
    } else if (property == "torch" || property == "triton") {
        auto& range = property == "torch" ? needs.torch_range : needs.triton_range;
        if (!range || range->origin == recipe) range = {.value = Specifier(value), .origin = recipe};
    } else if (property == "any_cuda") {
        needs.cuda_major.reset(), needs.cuda_majors.reset();
    } else if (property == "build") {
        take_device(profile, BuildLabel::parse(value), recipe);
    } else if (property == "exact_cuda") {
        if (auto cudas = cudas_of(wheel, profile); !cudas.empty())
            needs.exact_cudas = {.value = std::move(cudas), .origin = recipe};
    } else {
        return false;
    }
    return true;
}

void apply_property(BuildProfile& profile, std::string_view property, std::string_view value, const Wheel& wheel) {
    if (property == "nightly") {
        profile.nightly = true;
    } else if (property == "any_torch") {
        profile.any_torch = true;
    } else if (property == "exact_patch") {
        profile.exact_patch = !wheel.name.label.or_later_torch;
    } else if (property == "label_in_metadata") {
        profile.label_in_metadata = true;
    } else if (property == "old_abi_doubt") {
        if (wheel.name.label.cxx11_abi == false) profile.doubt = value;
    } else if (property == "gpu_doubt") {
        profile.gpu_doubts.emplace_back(Series::parse(text::before(value, " ")).value(), text::after(value, " "));
    } else if (property == "last_resort") {
        profile.last_resort = value;
    } else if (!apply_need(profile, property, value, wheel)) {
        throw std::logic_error("unknown build property " + std::string(property));
    }
}

}  // namespace

BuildProfileTable::BuildProfileTable(const DataFiles& files) {
    for (const auto& row : files.table("build_profiles.tsv")) {
        const auto cuda_major = text::number(row["cuda"]);
        rules_.push_back({.publishers = text::words(row["publisher"]),
                          .packages = text::words(row["package"]),
                          .version = Specifier(row["version"]),
                          .label = row["label"],
                          .release = Specifier(row["release"]),
                          .torch = Specifier(row["torch"]),
                          .cuda = cuda_major ? Specifier() : Specifier(row["cuda"]),
                          .cuda_major = cuda_major,
                          .platform = row["platform"],
                          .property = row["property"],
                          .value = row["value"]});
    }
}

std::vector<Specifier> BuildProfileTable::crossing_to(Series torch) const {
    std::vector<Specifier> ranges;
    for (const auto& rule : rules_) {
        if (rule.property == "crosses_to" && has(series_list(rule.value), torch)) ranges.push_back(rule.torch);
    }
    return ranges;
}

BuildProfile BuildProfileTable::profile_of(const Wheel& wheel, const TorchTable& torch) const {
    const auto& name = wheel.name;
    const auto publisher = wheel.release->known_as.empty() ? "other" : std::string_view(wheel.release->known_as);
    const auto package = name.package();
    const bool on_linux = name.platform_tag.empty() || text::contains(name.platform_tag, "linux");
    const auto cpu = name.platform_tag.empty() ? "x86_64" : tags::cpu_of(name.platform_tag);
    const auto platform = on_linux ? "linux_" + std::string(cpu) : name.platform_tag;
    const auto release_version = Version::parse(wheel.release->tag);

    auto profile = claims_of(wheel, on_linux);
    auto& needs = profile.needs;
    const auto built_for = needs.built_for();
    const auto torch_version = as_version(built_for);
    const auto cuda_version = as_version(profile.cuda);
    const auto is_its_name = [&](std::string_view pattern) {
        return pattern.ends_with('*') ? package.starts_with(text::before(pattern, "*")) : package == pattern;
    };
    for (const auto& rule : rules_) {
        const bool applies = (rule.packages.empty() || std::ranges::any_of(rule.packages, is_its_name)) &&
                             (rule.publishers.empty() || has(rule.publishers, publisher)) &&
                             rule.version.contains(name.version) && admits(rule.release, release_version) &&
                             admits(rule.torch, torch_version) && admits(rule.cuda, cuda_version) &&
                             (!rule.cuda_major || rule.cuda_major == value_of(needs.cuda_major)) &&
                             (rule.label.empty() || text::glob_matches(rule.label, name.version.local())) &&
                             (rule.platform.empty() || text::glob_matches(rule.platform, platform));
        if (!applies) continue;
        if (rule.value != "torch") {
            apply_property(profile, rule.property, rule.value, wheel);
        } else if (rule.property == "abi" && built_for && !name.label.cxx11_abi && !profile.any_torch) {
            needs.cxx11_abi = need_from(recipe, torch.cxx11_abi(*built_for, profile.cuda, platform));
        } else if (rule.property == "gpu" && built_for && profile.cuda) {
            needs.gpu_code = need_from(recipe, torch.gpu_code(*built_for, *profile.cuda, platform));
        }
    }
    const auto tagged = tags::glibc_floor(name.platform_tag);
    if (tagged || wheel.twin_glibc) {
        needs.glibc = need_from(NeedOrigin::name, tagged ? tagged : wheel.twin_glibc);
        needs.glibc_at_most.reset();
    }
    return profile;
}

}  // namespace fa_doctor::catalog
