#include "fa_doctor/explain/reading.hpp"

#include <stdexcept>

#include "fa_doctor/diagnose/load_failure.hpp"
#include "fa_doctor/explain/owner.hpp"
#include "fa_doctor/explain/stated_need.hpp"
#include "fa_doctor/explain/symbol.hpp"
#include "fa_doctor/pep/requirement.hpp"

namespace fa_doctor::explain {
namespace {

/// Each run of blanks, line breaks and bytes outside ASCII becomes one space.
std::string evenly_spaced(std::string stretch) {
    std::replace_if(stretch.begin(), stretch.end(), [](unsigned char c) { return c < ' ' || c >= 0x7F; }, ' ');
    stretch.erase(std::unique(stretch.begin(), stretch.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
                  stretch.end());
    return stretch;
}

std::optional<bool> test_text(const Condition& condition, const Reading& reading, const Hits& hits,
                              const LogCatalog& tables) {
    const auto any = [&](auto fits) { return std::any_of(condition.choices.begin(), condition.choices.end(), fits); };
    const auto any_in = [&](const std::string& stretch) {
        const auto lowered = evenly_spaced(text::lower(stretch));
        return any([&](const auto& choice) { return text::contains(lowered, choice); });
    };
    const auto& test = condition.test;
    if (test == "name") return any([&](const auto& choice) { return text::glob_matches(choice, reading.name); });
    if (test == "module") return any([&](const auto& choice) { return text::glob_matches(choice, reading.module); });
    if (test == "need") return any([&](const auto& choice) { return text::glob_matches(choice, reading.need); });
    if (test == "package") return has(condition.choices, reading.package);
    if (test == "seen") {
        return any([&](const auto& id) { return was_seen(hits, signature_named(tables.signatures, id).id); });
    }
    if (test == "line") return any_in(reading.hit->whole_line());
    if (test == "text") return any_in((*reading.hit)[Capture::text]);
    if (test == "frame") return any_in(last_frame(*reading.hit));
    if (test == "near") return any_in(reading.hit->before + reading.hit->onward);
    return std::nullopt;
}

/// What `check` would call the loader's failure over this symbol or library.
Code cause_of(const Reading& reading, const Facts& facts, const Catalog& catalog) {
    const auto kind = reading.names_symbol ? LoadFailure::Kind::symbol : LoadFailure::Kind::library;
    const diagnose::FailedLoad load{.package = reading.package,
                                    .failure = {.kind = kind, .name = reading.name},
                                    .torch_cuda = facts.torch_cuda,
                                    .from_log = true};
    return diagnose::classify(load, facts.environment, catalog).code;
}

bool test_facts(const Condition& condition, const Reading& reading, const Facts& facts, const LogCatalog& tables) {
    const auto& environment = facts.environment;
    const auto& torch = environment.torch;
    const auto gpus = environment.capabilities();
    const auto major = cuda_major_of(reading.name);
    const auto& packages = tables.catalog.packages;
    const auto* spec = packages.find(reading.package);
    const auto oldest_gpu =
        spec != nullptr && spec->oldest_gpu ? spec->oldest_gpu : packages.default_package().oldest_gpu;
    const auto& test = condition.test;
    if (test == "cause") {
        return has(condition.choices, std::string(to_string(cause_of(reading, facts, tables.catalog))));
    }
    if (test == "always") return true;
    if (test == "known-package") return is_known_distribution(reading.package, tables);
    if (test == "known-module") return !distribution_of(reading.module, tables).empty();
    if (test == "has-wheels") return packages.has_wheels(reading.package);
    if (test == "in-build") return reading.is_in_build;
    if (test == "called-by-extension") return packages.has_wheels(caller_of(*reading.hit, "torch", tables));
    if (test == "owned") return !reading.package.empty();
    if (test == "moved") return reading.moved_name != nullptr;
    if (test == "called-by-package") return !caller_of(*reading.hit, "", tables).empty();
    if (test == "known-class") return !distribution_of_class(reading.module, tables).empty();
    if (test == "conda") return environment.python && environment.python->kind == Python::Kind::conda;
    if (test == "hardware-known") return facts.knows_hardware();
    if (test == "stated") return !reading.need.empty();
    if (test == "named") return !reading.name.empty();
    if (test == "importing") return !reading.importer.empty();
    if (test == "windows") return environment.is_windows();
    if (test == "torch-present") return bool(torch);
    if (test == "torch-known") return facts.torch_is_known;
    if (test == "torch-absent") return torch.is_absent();
    if (test == "torch-cpu") return torch && torch->cuda.is_absent() && torch->rocm.empty();
    if (test == "torch-rocm") return torch ? !torch->rocm.empty() : facts.shows_rocm;
    if (test == "torch-symbol") return is_torch_symbol(reading.name);
    if (test == "old-gpu") return !gpus.empty() && gpus.front() < oldest_gpu;
    if (test == "new-gpus") return !gpus.empty() && gpus.front() >= oldest_gpu;
    if (test == "cuda-library") return major.has_value();
    if (test == "torchs-cuda") return major && facts.torch_cuda && facts.torch_cuda->major == *major;
    if (test == "other-cuda") return major && facts.torch_cuda && facts.torch_cuda->major != *major;
    throw std::logic_error("unknown test in a signature: " + test);
}

const Signature* redirected(const Reading& reading, const Hits& hits, const Facts& facts, const LogCatalog& tables) {
    for (const auto& [target, conditions] : reading.signature->redirects) {
        const auto is_met = [&](const Condition& condition) { return holds(condition, reading, hits, facts, tables); };
        if (std::all_of(conditions.begin(), conditions.end(), is_met)) {
            return &signature_named(tables.signatures, target);
        }
    }
    return nullptr;
}

/// As opposed to a compile at run time, which no wheel avoids.
bool is_in_build(const Hit& hit, const Hits& hits) {
    const auto around = text::lower(hit.before + hit.onward);
    return was_seen(hits, "build.failed/wheel") ||
           std::ranges::any_of(Strings{"setup.py", "bdist_wheel", "building wheel", "pip-install-", "/temp.linux",
                                       "temp.win", "metadata-generation", "subprocess-exited"},
                               [&](const std::string& mark) { return text::contains(around, mark); });
}

const catalog::Row* moved_name_of(const Reading& reading, const LogCatalog& tables) {
    const auto row = std::ranges::find_if(tables.moved_names, [&](const catalog::Row& each) {
        const auto fits = [&](std::string_view name) { return text::glob_matches(name, reading.name); };
        // An attribute of an object comes without its module.
        const bool is_of_module = text::before(reading.module, ".") == each["module"] ||
                                  (each["anywhere"] == "yes" && distribution_of(reading.module, tables).empty());
        return is_of_module && std::ranges::any_of(text::words(each["names"]), fits);
    });
    return row == tables.moved_names.end() ? nullptr : &*row;
}

/// A signature names the package itself, or says which part of the message does.
std::string package_of(const Reading& reading, const Hits& hits, const LogCatalog& tables) {
    const auto& named = reading.signature->package;
    if (named == "importer") return reading.importer.empty() ? reading.package : reading.importer;
    if (named == "caller") {
        const auto caller = caller_of(*reading.hit, "torch", tables);
        return caller.empty() ? reading.package : caller;
    }
    if (named == "holder") return owner_of_name(*reading.hit, reading.module, tables);
    if (named == "module")
        return distribution_of(reading.moved_name != nullptr ? (*reading.moved_name)["module"] : reading.module,
                               tables);
    const auto name_in = [](std::string_view need) { return Requirement::parse(need).value_or(Requirement()).name; };
    if (named == "need" && !name_in(reading.need).empty()) return name_in(reading.need);
    if (named == "requested") {
        const auto asked =
            std::find_if(hits.rbegin(), hits.rend(), [](const Hit& hit) { return hit.signature->id == "requested"; });
        return asked == hits.rend() ? reading.package : name_in((*asked)[Capture::need]);
    }
    if (named == "owner") return owner_of(*reading.hit, hits, tables);
    if (named == "name") return normalize_name(reading.name);
    return named.empty() || named == "need" ? reading.package : named;
}

Role best_role_for_voice(const Reading& reading, const Hits& hits) {
    if (reading.hit->line_kind == LineKind::statement) return Role::vague;
    // torch only warns of a driver or a GPU that it cannot use, but what fails next fails for that reason.
    const auto& id = reading.signature->id;
    if (reading.hit->line_kind == LineKind::output || id.starts_with("driver.") || id == "gpu.no-kernel/torch") {
        return Role::cause;
    }
    const bool build_failed = was_seen(hits, "build.failed") || was_seen(hits, "build.failed/wheel");
    return reading.hit->signature->id.starts_with("build.") && build_failed ? Role::likely : Role::warning;
}

}  // namespace

bool holds(const Condition& condition, const Reading& reading, const Hits& hits, const Facts& facts,
           const LogCatalog& tables) {
    const auto result = test_text(condition, reading, hits, tables);
    return (result ? *result : test_facts(condition, reading, facts, tables)) != condition.negated;
}

Reading read_hit(const Hit& hit, const Hits& hits, const Facts& facts, const LogCatalog& tables) {
    auto name = hit[Capture::name];
    std::erase_if(name, is_noise);  // it may have been broken across lines
    Reading reading{&hit, hit.signature, hit.signature->role, std::string(text::file_name(name))};
    if (reading.role == Role::clue) return reading;
    reading.names_symbol = hit.signature->id == "import.failed/symbol";
    if (reading.names_symbol) reading.name = recover_symbol(text::after(hit.onward, ":"), tables.catalog);
    if (reading.name.empty()) reading.name = name;
    reading.module = hit[Capture::module];
    if (reading.name.empty()) reading.name = reading.module;
    if (hit.signature->id.starts_with("package.not-installed") && reading.module.empty())
        reading.module = text::replace_all(reading.name, "-", "_");
    reading.need = hit[Capture::text].empty() ? hit[Capture::need] : stated_need(hit[Capture::text], tables);
    reading.moved_name = moved_name_of(reading, tables);
    reading.package = owner_of(hit, hits, tables);
    reading.importer = importer_of(hit, tables);
    reading.is_in_build = is_in_build(hit, hits);
    std::string usual_package;
    for (const auto* next = hit.signature; next != nullptr; next = redirected(reading, hits, facts, tables)) {
        reading.signature = next;
        reading.package = package_of(reading, hits, tables);
        if (!next->usual_package.empty()) usual_package = next->usual_package;
    }
    reading.is_package_a_guess = reading.package.empty() && !usual_package.empty();
    if (reading.is_package_a_guess) reading.package = usual_package;
    reading.package = tables.catalog.packages.name_on(reading.package, facts.environment);
    reading.caller = caller_of(hit, reading.package, tables);
    reading.role = std::max(reading.signature->role, best_role_for_voice(reading, hits));
    if (hit.signature->role == Role::guess) reading.role = std::max(reading.role, Role::guess);
    const auto& until = reading.signature->until;
    if (!until.empty() && was_seen(hits, until, hit.last_line)) reading.role = Role::harmless;
    return reading;
}

}  // namespace fa_doctor::explain
