#include "fa_doctor/explain/remedies.hpp"

#include <stdexcept>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/root_causes.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/explain/owner.hpp"

namespace fa_doctor::explain {
namespace {

using Tool = Command::Tool;

/// "$HOME/x" starts with a variable's value.
Word word_of(std::string_view written) {
    if (!text::consume(written, "$")) return std::string(written);
    const auto variable = text::take_while(written, text::is_word);
    return Word::under_variable(std::string(variable), std::string(written));
}

/// Where no package is known to be at fault, `fix` finds it.
Remedies mending(const Facts& facts) {
    if (facts.environment.installed) return {};  // then what `fix` can see has been found already
    return {remedy::run(Tool::doctor, {"fix", "--yes"})};
}

/// With no wheels to choose from, the build that fits is one compiled against the installed torch.
Remedies compiling(const catalog::PackageSpec& spec, const Facts& facts, bool replaces) {
    if (spec.build.source.empty()) return {};
    const bool is_by_pip = facts.environment.is_windows();
    Strings words = is_by_pip ? Strings{"--no-build-isolation", "--no-cache-dir"} : Strings{"install"};
    if (replaces) append(words, is_by_pip ? Strings{"--force-reinstall", "--no-deps"} : Strings{"--reinstall"});
    words.push_back(spec.build.source);
    return {remedy::run(is_by_pip ? Tool::installer_add : Tool::doctor, words)};
}

/// The spec of a package that no index and no publisher has.
const catalog::PackageSpec* source_only(const std::string& package, const LogCatalog& tables) {
    const auto* spec = tables.catalog.packages.find(package);
    return spec != nullptr && !spec->has_wheels() && (!spec->build.source.empty() || !spec->note.empty()) ? spec
                                                                                                          : nullptr;
}

/// The remedies that choose a build of a package.
std::optional<Remedies> package_remedy(std::string_view kind, const Strings& words, const std::string& owner,
                                       const Facts& facts, const LogCatalog& tables) {
    const auto& packages = tables.catalog.packages;
    const auto package = packages.name_on(words.empty() ? owner : normalize_name(words.front()), facts.environment);
    if (const auto* spec = source_only(package, tables)) {
        const bool replaces = has(Strings{"reinstall", "restore", "compile", "upgrade"}, kind);
        if (replaces || kind.starts_with("install")) return compiling(*spec, facts, replaces);
    }
    const auto torch_cuda = facts.torch_cuda || words.size() < 2 ? facts.torch_cuda : Series::parse(words[1]);
    const bool has_wheels = packages.has_wheels(package);
    const bool is_ordinary =
        !has_wheels && !is_known_distribution(package, tables) && is_listed_distribution(package, tables);
    // A name from a log is handed to an installer only if it is known to be that of a distribution.
    const bool is_known = has_wheels || is_ordinary || is_known_distribution(package, tables) ||
                          facts.environment.installed_version(package);
    const remedy::Install install{.package = package, .torch_cuda = torch_cuda};

    if (kind == "install")
        return is_ordinary ? Remedies{remedy::AddPackages{.requirements = {package}}}
               : is_known  ? Remedies{install}
                           : Remedies();
    if (kind == "wheel") return has_wheels && !facts.shows_macos ? Remedies{install} : Remedies();
    if (kind == "restore") return is_known ? Remedies{remedy::Restore{.package = package}} : mending(facts);
    if (kind == "compile") return is_known ? Remedies{remedy::Compile{.package = package}} : Remedies();
    if (kind == "upgrade") return is_known ? Remedies{remedy::upgrade(package)} : Remedies();
    if (kind == "reinstall") {
        if (!is_known) return mending(facts);
        if (is_ordinary) return Remedies{remedy::Restore{.package = package}};
        return Remedies{remedy::Reinstall{.package = package, .torch_cuda = torch_cuda}};
    }
    if (kind != "install-without-isolation") return std::nullopt;
    if (package.empty()) return Remedies{remedy::Install{.package = packages.default_package().name}};
    if (!is_known) return Remedies();
    return Remedies{remedy::Install{.package = package, .without_isolation = true, .torch_cuda = torch_cuda}};
}

Remedies range_remedy(std::string_view written, const Facts& facts, const LogCatalog& tables) {
    const auto wanted = Requirement::parse(written);
    if (!wanted || !wanted->url.empty()) return {};
    if (wanted->name == "torch") {
        return {remedy::ChangeTorch{.range = wanted->specifier.without_local_labels(),
                                    .hardware_is_unknown = !facts.driver_cuda}};
    }
    const auto package = tables.catalog.packages.name_on(wanted->name, facts.environment);
    if (const auto* spec = source_only(package, tables)) return compiling(*spec, facts, false);
    if (wanted->specifier.empty()) return package_remedy("install", {package}, "", facts, tables).value();
    return {remedy::Pin{.package = package, .range = wanted->specifier}};
}

Word printed_by_python(const std::string& code, const Facts& facts) {
    const auto& python = facts.environment.python;
    return Word::printed_by({python && !python->executable.empty() ? python->executable : "python", "-c", code});
}

/// The remedies that are commands or variables for the person to try.
std::optional<Remedies> manual_remedy(std::string_view kind, std::string_view rest, const Strings& words,
                                      const Facts& facts) {
    if (kind == "mend") return mending(facts);
    if (kind == "search") return Remedies{remedy::Search{.log = "-"}};
    if (kind == "doctor") return Remedies{remedy::run(Tool::doctor, words)};
    if (kind == "pip") return Remedies{remedy::run(Tool::installer_add, words)};
    if (kind == "conda") return Remedies{remedy::run(Tool::conda_add, words)};
    if (kind == "python") return Remedies{remedy::run(Tool::python, words)};
    if (kind == "python-code") return Remedies{remedy::run(Tool::python, {"-c", std::string(rest)})};
    if (kind == "set") return Remedies{remedy::set(words.at(0), word_of(words.at(1)))};
    if (kind == "prepend") return Remedies{remedy::prepend(words.at(0), word_of(words.at(1)))};
    if (kind == "set-to-package-folder") {
        return Remedies{remedy::set(
            words.at(0), printed_by_python("import " + words.at(1) + " as c; print(list(c.__path__)[0])", facts))};
    }
    if (kind == "prefer-torchs-libraries") {
        if (facts.environment.is_windows()) return Remedies();
        const auto* code =
            R"(import glob, sys; print(":".join(d for p in sys.path for n in ("nvidia/*", "cusparselt", "torch") )"
            R"(for d in glob.glob(f"{p}/{n}/lib"))))";
        return Remedies{remedy::prepend("LD_LIBRARY_PATH", printed_by_python(code, facts))};
    }
    if (kind == "scripts-on-path") {
        if (facts.environment.is_windows()) return Remedies();
        const auto* code = R"(import sysconfig; print(sysconfig.get_path("scripts")))";
        return Remedies{remedy::prepend("PATH", printed_by_python(code, facts))};
    }
    if (kind == "remove") return Remedies{remedy::run(Tool::installer_remove, words)};
    Command command;
    if (kind == "program") {
        for (const auto& word : words) command.words.push_back(word_of(word));
    } else if (kind == "build-tools") {
        command.words = {"winget", "install", "Microsoft.VisualStudio.2022.BuildTools", "--override",
                         "--passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"};
    } else if (kind == "raise-open-files") {
        command.words = {"ulimit", "-n", Word::printed_by({"ulimit", "-Hn"})};
    } else {
        return std::nullopt;
    }
    return Remedies{remedy::Manual{.command = command}};
}

/// Where the log does not tell torch's CUDA, the commands ask torch for it.
Remedies toolkit_remedy(std::optional<Series> oldest, const Facts& facts) {
    auto cuda = facts.torch_cuda;
    // A later minor version serves torch too.
    if (oldest && (!cuda || (cuda->major == oldest->major && *cuda < *oldest))) cuda = oldest;
    const remedy::GetToolkit toolkit{.torch_cuda = cuda};
    if (cuda) return {toolkit};
    const auto& environment = facts.environment;
    if (environment.is_windows() || environment.installed)
        return {toolkit, remedy::run(Tool::python, {"-c", "import torch; print(torch.version.cuda)"})};
    const auto with_version = [&](const std::string& start, const std::string& change = "") {
        return printed_by_python("import torch; print(\"" + start + "\" + torch.version.cuda" + change + ")", facts);
    };
    if (environment.python && environment.python->kind == Python::Kind::conda) {
        return {toolkit, remedy::Manual{{.tool = Tool::conda_add, .words = {with_version("cuda-toolkit=")}}},
                remedy::set("CUDA_HOME", Word::under_variable("CONDA_PREFIX"))};
    }
    return {
        toolkit,
        remedy::Manual{{.tool = Tool::system_add, .words = {with_version("cuda-toolkit-", R"(.replace(".", "-"))")}}},
        remedy::set("CUDA_HOME", with_version("/usr/local/cuda-"))};
}

bool is_of_loading(Code code) {
    const std::string_view name = to_string(code);
    return has(std::array<std::string_view, 4>{"abi", "lib", "import", "package"}, text::before(name, "."));
}

bool concern_one_package(const Finding& logged, const Finding& diagnosed) {
    // A broken limit is laid to the package that sets it, and a log may lay it to the one that is limited.
    const auto pins_it = [&](const Remedy& remedy) {
        const auto* pin = std::get_if<remedy::Pin>(&remedy);
        return pin != nullptr && pin->package == logged.package;
    };
    return logged.package.empty() || has(Strings{logged.package, "torch", ""}, diagnosed.package) ||
           std::ranges::any_of(diagnosed.remedies, pins_it);
}

}  // namespace

Remedies read_remedy(std::string_view line, const std::string& package, const Facts& facts, const LogCatalog& tables) {
    const auto kind = text::take_field(line, ' ');
    if (kind.empty()) return {};
    const auto views = text::words(line);
    const Strings words(views.begin(), views.end());
    if (auto remedies = package_remedy(kind, words, package, facts, tables)) return *remedies;
    if (auto remedies = manual_remedy(kind, line, words, facts)) return *remedies;
    if (kind == "add") return {remedy::AddPackages{.requirements = words}};
    if (kind == "toolkit") return toolkit_remedy(words.empty() ? std::nullopt : Series::parse(words.front()), facts);
    if (kind == "system") {
        return {remedy::GetSystemPackage{.apt = words.at(0), .rpm = words.at(1), .pacman = words.at(2)}};
    }
    if (kind == "pin") return range_remedy(line, facts, tables);
    if (kind == "compiler") {
        remedy::GetCompiler wanted;
        if (const auto& torch = facts.environment.torch) {
            wanted.oldest = tables.catalog.torch.oldest_gcc_for(torch->version.series());
        }
        if (const auto newest = words.empty() ? std::nullopt : Series::parse(words.front())) {
            wanted.newest = newest->major;
        }
        return {wanted};
    }
    if (kind != "change-torch") throw std::logic_error("unknown remedy in a signature: " + std::string(kind));
    return {remedy::ChangeTorch{.hardware_is_unknown = !facts.driver_cuda}};
}

Finding with_known_failure(Finding finding, const std::string& message, const Environment& known,
                           const Catalog& catalog) {
    const auto* spec = catalog.packages.find(finding.package);
    if (spec == nullptr) return finding;
    const auto installed = known.installed_version(spec->name);
    for (const auto& failure : spec->failures) {
        if (failure.message.empty() || !text::contains(message, failure.message) ||
            (installed && !failure.versions.contains(installed->public_version())))
            continue;
        finding.evidence.push_back("for " + spec->name + failure.versions.str() + ", " + failure.effect);
        finding.remedies = {remedy::Pin{.package = spec->name, .range = failure.rather}};
    }
    return finding;
}

Finding with_diagnosed_remedies(Finding finding, const std::string& message, const Environment& known,
                                const Catalog& catalog) {
    // In a log, a file that is gone reads like a release that never had it, and an old library like a stray copy.
    const ImportTrial failure{.outcome = ImportTrial::Outcome::failed, .detail = message};
    auto cause = diagnose::trace_import(finding.package, failure, known, catalog);
    if (cause && cause->code != Code::package_overwritten) cause.reset();
    if (!cause && finding.package == "torch" && known.torch && known.torch->failure)
        cause = diagnose::trace_load("torch", *known.torch->failure, known, catalog);
    if (cause && is_of_loading(finding.code)) {
        cause->evidence = finding.evidence;
        return *cause;
    }
    const bool has_owner = !finding.package.empty() && finding.package != "torch";
    auto diagnosed = diagnose::check_environment(known, {}, catalog);
    if (has_owner) append(diagnosed, diagnose::check_environment(known, {.named = {finding.package}}, catalog));
    const auto& built = has_owner ? finding.package : catalog.packages.default_package().name;
    append(diagnosed, diagnose::check_source_build(known, built, Severity::note, catalog));
    std::erase_if(diagnosed, [&](const Finding& other) {
        return !concern_one_package(finding, other) || (other.advice.empty() && other.remedies.empty());
    });
    auto same = std::ranges::find(diagnosed, finding.code, &Finding::code);
    // A log shows what failed to load, and the machine may show the deeper cause: a pin, or a damaged file.
    if (same == diagnosed.end() && is_of_loading(finding.code)) {
        same = std::ranges::find_if(diagnosed, [](const Finding& other) {
            return other.severity >= Severity::warning && is_of_loading(other.code);
        });
        if (same != diagnosed.end()) finding.evidence.push_back(same->summary);
        if (same != diagnosed.end() && same->severity == Severity::error) finding.code = same->code;
    }
    if (same == diagnosed.end()) return finding;
    finding.advice = same->advice;
    finding.remedies = same->remedies;
    return finding;
}

}  // namespace fa_doctor::explain
