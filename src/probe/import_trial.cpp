#include "fa_doctor/probe/import_trial.hpp"

#include <map>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::probe {
namespace {

using Kernel = ImportTrial::Kernel;
using Outcome = ImportTrial::Outcome;

/// What the script said at each of its steps.
using Messages = std::map<std::string, Strings, std::less<>>;

Messages read_messages(std::string_view output) {
    Messages messages;
    for (auto field : text::split(output, '\0')) {
        if (!text::consume(field, "fa-doctor ")) continue;
        const auto [step, detail] = text::cut(field, " ");
        messages[std::string(step)].emplace_back(detail);
    }
    return messages;
}

sys::Outcome run_script(const Environment& environment, const Strings& arguments) {
    auto command = python_script(environment.python->executable, "import_trial.py", arguments);
    command.time_limit = sys::probe_time_limit(300);  // torch on a cold network file system takes minutes
    return sys::run(command);
}

Strings cards_to_try(const Environment& real, const Environment& meant, Series oldest_gpu) {
    if (!real.has_gpu() || !real.has_cuda_torch()) return {};
    if (meant.capabilities().empty()) return {"all"};
    Strings cards;
    for (const auto gpu : meant.capabilities()) {
        const bool may_be_here = real.capabilities().empty() || has(real.capabilities(), gpu);
        if (may_be_here && gpu >= oldest_gpu) cards.push_back(gpu.str());
    }
    return cards;
}

ImportTrial failed_import(const sys::Outcome& outcome) {
    constexpr size_t longest_traceback = 4000;
    if (outcome.timed_out) return {.outcome = Outcome::timed_out, .detail = outcome.describe()};
    if (outcome.signal != 0) return {.outcome = Outcome::crashed, .detail = outcome.describe()};
    const auto traceback = text::trim(outcome.err);
    const auto end = traceback.substr(traceback.size() - std::min(traceback.size(), longest_traceback));
    const bool lacks_driver = text::contains(text::last_line(traceback), "libcuda.so.1: cannot open");
    return {.outcome = lacks_driver ? Outcome::needs_driver : Outcome::failed,
            .detail = end.empty() ? outcome.describe() : std::string(end)};
}

void read_gpu_steps(ImportTrial& trial, const Messages& messages, const sys::Outcome& outcome, bool has_kernel) {
    const auto said = [&](const char* step) { return text::shortened(messages.at(step).back(), 500); };
    if (messages.contains("unusable")) trial.gpu_fault = said("unusable");
    if (!messages.contains("torch-tried")) {
        trial.gpu_fault = "while torch started CUDA, the process " + outcome.describe();
    }
    if (!has_kernel) return;
    for (const auto& [step, kernel] :
         {std::pair{"passed", Kernel::passed}, {"wrong-result", Kernel::wrong_result}, {"failed", Kernel::failed}}) {
        if (!messages.contains(step)) continue;
        trial.kernel = kernel;
        trial.detail = said(step);
        return;
    }
    if (messages.contains("kernel") && !outcome.ok()) {
        trial.kernel = Kernel::failed;
        trial.detail = "the process " + outcome.describe();
    } else if (messages.contains("skipped")) {
        trial.kernel = Kernel::skipped;
        trial.detail = said("skipped");
    } else if (messages.contains("busy")) {
        trial.kernel = Kernel::busy;
        trial.detail = said("busy");
    } else {
        trial.kernel = Kernel::no_gpu;
    }
}

}  // namespace

ImportTrial run_import_trial(const Machine& machine, const Environment& environment, const std::string& name,
                             const Package& package, const Catalog& catalog) {
    sys::log_info("Importing " + name);
    const auto* known = catalog.packages.find(name, package.version);
    const auto spec = known != nullptr ? *known : catalog::PackageSpec();
    const bool has_kernel = !spec.kernel.empty();
    const auto& modules = spec.modules.empty() ? package.modules : spec.modules;
    const auto cards = cards_to_try(machine.environment, environment, spec.oldest_gpu.value_or(Series()));
    const auto outcome =
        run_script(environment, {text::join(modules, " "), text::join(package.modules, " "), text::join(cards, " "),
                                 has_kernel ? std::string(catalog.files["python/kernels/" + spec.kernel]) : ""});
    auto messages = read_messages(outcome.out);
    if (!messages.contains("imported")) return failed_import(outcome);
    ImportTrial trial{.files = messages["file"]};
    for (const auto& file : trial.files) {
        const bool is_own = package.location.empty() || text::is_inside(file, package.location) ||
                            text::is_inside(sys::real_path(file), sys::real_path(package.location));
        if (!is_own && trial.foreign_file.empty()) trial.foreign_file = file;
    }
    read_gpu_steps(trial, messages, outcome, has_kernel);
    if (trial.kernel == Kernel::no_gpu && cards.empty() && machine.environment.has_gpu()) {
        trial.detail = "no card here is one that it is for";
    }
    return trial;
}

ImportTrial run_plain_import(const Environment& environment, const std::string& name, const Package& package) {
    sys::log_info("Importing " + name);
    const auto outcome = run_script(environment, {text::join(package.modules, " "), "", "", "", "alone"});
    return read_messages(outcome.out).contains("imported") ? ImportTrial() : failed_import(outcome);
}

void run_import_trials(const Machine& machine, Environment& environment, const Catalog& catalog) {
    if (!environment.python || !environment.torch) return;
    if (environment.packages.empty()) environment.packages["torch"] = {.version = environment.torch->version};
    for (auto& [name, package] : environment.packages) {
        package.trial = run_import_trial(machine, environment, name, package, catalog);
        const auto* spec = catalog.packages.find(name, package.version);
        const bool proves_libraries = spec == nullptr || !spec->loads_late || package.trial->kernel == Kernel::passed;
        if (package.trial->outcome != Outcome::passed || !proves_libraries) continue;
        // The real import outranks the model: a package may load its libraries in a way of its own.
        for (auto& library : package.libraries) {
            if (library.required && catalog.packages.has_wheels(name)) library.failure.reset();
            if (library.failure) library.required = false;
        }
    }
}

}  // namespace fa_doctor::probe
