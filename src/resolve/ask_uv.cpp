#include <fmt/core.h>

#include <set>
#include <sstream>

#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/resolve/installer_resolver.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

/// uv knows these of glibc's versions.
std::string uv_platform(const Environment& environment, int glibc_minor) {
    if (environment.is_windows()) return "x86_64-pc-windows-msvc";
    const auto cpu = tags::cpu_of(environment.platform);
    if (environment.musl) return fmt::format("{}-unknown-linux-musl", cpu);
    return fmt::format("{}-manylinux_2_{}", cpu,
                       glibc_minor >= 31   ? std::min(glibc_minor, 40)
                       : glibc_minor >= 28 ? 28
                                           : 17);
}

/// A project is the only form in which uv ties a package to an index.
std::string project_of_tied(const ResolverInput& input, const installer::Installer& installer) {
    toml::array dependencies;
    toml::array indexes;
    toml::table sources;
    std::set<std::string> names;
    for (const auto& listed : input.requirements) {
        if (listed.index.empty()) continue;
        const auto name = installer::name_of_tied_index(listed.index);
        const auto* format = has(installer.sources().find_links, listed.index) ? "flat" : "simple";
        if (names.insert(name).second)
            indexes.push_back(
                toml::table{{"name", name}, {"url", listed.index}, {"explicit", true}, {"format", format}});
        dependencies.push_back(listed.requirement.str());
        sources.insert(listed.requirement.name, toml::table{{"index", name}});
    }
    if (dependencies.empty()) return "";
    std::ostringstream stream;
    stream << toml::table{
        {"project", toml::table{{"name", "fa-doctor-request"}, {"version", "0"}, {"dependencies", dependencies}}},
        {"tool", toml::table{{"uv", toml::table{{"index", indexes}, {"sources", sources}}}}}};
    return stream.str();
}

/// From lines such as "idna==3.22  # via requests, -r FILE".
void read_dependents(std::string_view annotated, Resolution& resolution) {
    for (const auto line : text::split(annotated, '\n')) {
        const auto name = line.substr(0, line.find_first_of("=[ "));
        const auto package = std::ranges::find(resolution.packages, name, &LockedPackage::name);
        for (const auto each : package == resolution.packages.end() ? std::vector<std::string_view>()
                                                                    : text::split(text::after(line, "# via"), ',')) {
            if (const std::string dependent(text::trim(each)); resolution.find(dependent) != nullptr)
                package->required_by.push_back(dependent);
        }
    }
}

}  // namespace

Resolution InstallerResolver::ask_uv(const ResolverInput& input, const fs::path& folder) {
    const auto files = write_files(input, folder, true);
    const sys::MemoryFile constraints(files.constraints);
    // uv splits these two paths at blanks, which a Windows user's name may have.
    Strings arguments{"compile", "--no-header", "--quiet", "--constraint", url::from_path(constraints.path())};
    std::string lines;
    for (const auto& requirement : input.overrides) lines += requirement.str() + "\n";
    const sys::MemoryFile overrides(lines);
    if (!lines.empty()) append(arguments, {"--override", url::from_path(overrides.path())});
    if (target_ == Target::other_machine)
        append(arguments, {"--python-version", environment_.python->version.base_version().str(), "--python-platform",
                           uv_platform(environment_, glibc_minor())});
    if (input.no_deps) arguments.emplace_back("--no-deps");
    if (wheels_only_) arguments.emplace_back("--only-binary=:all:");

    // Told that a source archive has no dependencies, uv can choose its version without building it.
    std::string config;
    for (const auto& name : input.never_built) {
        const bool has_own_metadata =
            std::ranges::count(input.pinned, name, &Metadata::name) > 0 || input.preferred.contains(name);
        if (has(input.source_only, name) && !has_own_metadata) {
            config += fmt::format("[[dependency-metadata]]\nname = \"{}\"\n", name);
        } else {
            arguments.push_back("--only-binary=" + name);
        }
    }
    const auto tied = project_of_tied(input, installer_);

    if (!tied.empty()) {
        sys::File::create(folder / "pyproject.toml").write_at(0, tied);
        arguments.push_back(folder / "pyproject.toml");
    }

    // uv prefers the versions that its output file holds already. pip's --upgrade is of the named packages, uv's of
    // all.
    std::string preferences = "lock-version = \"1.0\"\ncreated-by = \"fa-doctor\"\n";
    for (const auto& [name, version] : input.preferred) {
        const bool is_named =
            std::ranges::count(input.requirements, name, [](const auto& each) { return each.requirement.name; }) > 0;
        const bool is_upgraded =
            input.upgrade && (is_named || (installer_.user_settings().are_uvs && !has(input.never_built, name)));
        if (!is_upgraded) preferences += fmt::format("[[packages]]\nname = \"{}\"\nversion = \"{}\"\n", name, version);
    }
    auto others = input.dated;
    others.insert(input.earlier.begin(), input.earlier.end());
    for (const auto& [name, version] : others) {
        if (!input.preferred.contains(name))
            preferences += fmt::format("[[packages]]\nname = \"{}\"\nversion = \"{}\"\n", name, version);
    }
    if (!text::contains(preferences, "[[")) preferences += "packages = []\n";
    const auto run = [&](const char* output, const std::string& preferred, Strings more) {
        sys::File::create(folder / output).write_at(0, preferred);
        more.insert(more.begin(), arguments.begin(), arguments.end());
        append(more, {"--output-file", folder / output});
        installer_.run_uv(more, files.requirements, "cannot resolve the dependencies", config);
        return sys::read_file(folder / output).value_or("");
    };
    auto resolution = read_pylock(run("pylock.toml", preferences, {}), folder);

    if (resolution.packages.size() <= input.requirements.size()) return resolution;

    // The lock file does not say who requires a package. The second run has every version given, and needs the index
    // only if that forbids caching its pages.
    std::string pins;
    for (const auto& package : resolution.packages)
        pins += package.version.empty() ? "" : package.name + "==" + package.version + "\n";
    for (const auto& more : {Strings{"--annotation-style=line", "--offline"}, Strings{"--annotation-style=line"}}) {
        try {
            read_dependents(run("pins.txt", pins, more), resolution);
            break;
        } catch (const installer::InstallerError& error) {
            sys::log_debug(error.what());
        }
    }
    return resolution;
}

}  // namespace fa_doctor::resolve
