#include "fa_doctor/probe/import_trial.hpp"

#include <map>

#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/probe/failure.hpp"
#include "fa_doctor/probe/import_targets.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

using Kernel = ImportTrial::Kernel;
using Outcome = ImportTrial::Outcome;

/// What the script said at each of its steps.
using Messages = std::map<std::string, Strings, std::less<>>;

Messages read_messages(std::string_view output, const std::string& job = "") {
    Messages messages;
    for (auto field : text::split(output, '\0')) {
        if (!text::consume(field, "fa-doctor " + job)) continue;
        const auto [step, detail] = text::cut(field, " ");
        messages[std::string(step)].emplace_back(detail);
    }
    return messages;
}

/// One target, as import_trial.py takes it.
struct Job {
    TriedImport tried;
    const Package* examined = nullptr;  // its files are checked
    bool follows_torch = false;         // its libraries may count on those that torch has loaded
    Strings cards;
    std::string kernel;
    sys::Outcome outcome;
    Messages messages;

    Strings arguments() const {
        return {text::join(tried.modules, " "), examined != nullptr ? text::join(examined->modules, " ") : "",
                text::join(cards, " "), kernel, follows_torch ? "" : "alone"};
    }

    bool passed_in_lane() const {
        const auto says = [&](const char* step) { return messages.contains(step); };
        return says("finished") && !says("failed") && !says("wrong-result") && !says("busy") && !says("unusable");
    }
};

/// Runs the scripts in a scratch folder, with the variables that keep libraries offline.
class TrialRunner {
public:
    TrialRunner(const Environment& environment, const Strings& watched_modules)
        : python_(environment.python->executable), watched_(text::join(watched_modules, " ")) {}

    void run_alone(Job& job) const {
        job.outcome = run("import_trial.py", job.arguments(), limit_);
        job.messages = read_messages(job.outcome.out);
    }

    /// Windows cannot fork, so there a trial that fails ends the lane, and the rest start in a new one.
    void run_in_lanes(std::vector<Job*> jobs, bool needs_torch) const {
        constexpr uint64_t most_lanes = 4;  // each may take a gigabyte
        const auto list = fs::path(scratch_.path()) / "trials";
        for (size_t waiting = jobs.size() + 1; jobs.size() > 1 && jobs.size() < waiting;) {
            waiting = jobs.size();
            Strings fields{std::string(catalog::built_in_files()["python/import_trial.py"])};
            for (const auto* job : jobs) append(fields, job->arguments());
            sys::write_file(list, text::join(fields, std::string(1, '\0')));
            const auto outcome = run("import_lanes.py",
                                     {list, std::to_string(std::min(sys::usable_cores(), most_lanes)),
                                      std::to_string(limit_), needs_torch ? "torch" : ""},
                                     limit_ * static_cast<double>(jobs.size() + 1));
            for (size_t number = 0; number < jobs.size(); ++number)
                jobs[number]->messages = read_messages(outcome.out, std::to_string(number) + "/");
            std::erase_if(jobs, [](const Job* job) { return job->messages.contains("started"); });
        }
    }

private:
    sys::Outcome run(const std::string& script, const Strings& arguments, double time_limit) const {
        auto command = python_script(python_, script, arguments);
        command.time_limit = time_limit;
        for (const char* name : {"HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE", "DO_NOT_TRACK",
                                 "NO_ALBUMENTATIONS_UPDATE"})
            command.variables[name] = "1";
        command.variables.insert({{"WANDB_MODE", "offline"},
                                  {"YOLO_OFFLINE", "true"},
                                  {"GRADIO_ANALYTICS_ENABLED", "False"},
                                  {"LITELLM_LOCAL_MODEL_COST_MAP", "True"},
                                  {"FA_DOCTOR_SCRATCH", scratch_.path()},
                                  {"FA_DOCTOR_WATCHED_MODULES", watched_}});
        return sys::run(command);
    }

    std::string python_;
    std::string watched_;
    double limit_ = sys::probe_time_limit(300);  // torch on a cold network file system takes minutes
    sys::ScratchFolder scratch_{sys::temporary_folder()};
};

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

std::optional<Job> job_for(const ImportTarget& target, const Machine& machine, const Environment& environment,
                           const Catalog& catalog) {
    const auto& name = target.package;
    Job job{.tried = {.target = target, .modules = target.modules}};
    if (!target.modules.empty()) return job;
    const bool is_torch = name == "torch" && environment.torch;
    if (environment.torch) job.examined = environment.package(name);
    job.tried.modules = modules_that_prove(name, machine, environment, catalog);
    if (job.examined == nullptr && !is_torch) return job.tried.modules.empty() ? std::nullopt : std::optional(job);
    const auto* spec = job.examined != nullptr ? catalog.packages.find(name, job.examined->version) : nullptr;
    if (spec != nullptr && !spec->kernel.empty()) job.kernel = catalog.files["python/kernels/" + spec->kernel];
    const auto uses_torchs = [](const LibraryReport& each) { return each.needs.links_torch || each.needs.cuda_major; };
    job.follows_torch = is_torch || spec != nullptr || std::ranges::any_of(job.examined->libraries, uses_torchs);
    if (!job.follows_torch) return job;
    job.cards = cards_to_try(machine.environment, environment,
                             spec != nullptr ? spec->oldest_gpu.value_or(Series()) : Series());
    return job;
}

ImportTrial trial_of(Job& job, const Machine& machine, const Catalog& catalog) {
    if (!job.messages.contains("imported")) {
        auto trial = failed_import(job.outcome);
        // Some packages ask for the card as they are imported, as Triton 3.2 and 3.3 do for each tuned kernel.
        const auto causes = trial.outcome == Outcome::failed && !machine.environment.has_gpu()
                                ? explain::causes_in(trial.detail, machine.environment, catalog)
                                : Findings();
        if (!causes.empty() && causes.front().code == Code::gpu_none) trial.outcome = Outcome::needs_driver;
        return trial;
    }
    ImportTrial trial{.files = job.messages["file"]};
    const auto location = job.examined != nullptr ? job.examined->location : "";
    for (const auto& file : trial.files) {
        const bool is_own = location.empty() || text::is_inside(file, location) ||
                            text::is_inside(sys::real_path(file), sys::real_path(location));
        if (!is_own && trial.foreign_file.empty()) trial.foreign_file = file;
    }
    read_gpu_steps(trial, job.messages, job.outcome, !job.kernel.empty());
    if (trial.kernel == Kernel::no_gpu && job.cards.empty() && machine.environment.has_gpu())
        trial.detail = "no card here is one that it is for";
    return trial;
}

/// The real import outranks the model: a package may load its libraries in a way of its own.
void believe_import(const std::string& name, Package& package, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(name, package.version);
    const bool proves_libraries = spec == nullptr || !spec->loads_late || package.trial->kernel == Kernel::passed;
    if (package.trial->outcome != Outcome::passed || !proves_libraries) return;
    for (auto& library : package.libraries) {
        if (library.required && catalog.packages.has_wheels(name)) library.failure.reset();
        if (library.failure) library.required = false;
    }
}

/// The user's files that have the name of an installed or a standard module.
std::vector<Shadow> local_namesakes(const std::string& folder, const Interpreter& interpreter) {
    std::vector<Shadow> shadows;
    for (const fs::path name : folder.empty() ? Strings() : sys::list_folder(folder)) {
        if (name.has_extension() && name.extension() != ".py") continue;
        auto shadow = find_hiding_copy(name.stem(), folder, interpreter);
        if (!shadow || shadow->kind != Shadow::Kind::working_folder) continue;
        shadow->package = normalize_name(shadow->module);
        shadows.push_back(std::move(*shadow));
    }
    return shadows;
}

bool rests_on_torch(const Job& job, const Strings& torchs_users) {
    const auto& tried = job.tried;
    return job.follows_torch || tried.target.package == "torch" || has(torchs_users, tried.target.package) ||
           std::ranges::any_of(tried.modules, [](const std::string& module) { return module.ends_with('?'); });
}

}  // namespace

std::vector<TriedImport> run_imports(const std::vector<ImportTarget>& targets, const Machine& machine,
                                     Environment& environment, const Catalog& catalog,
                                     const std::string& users_folder) {
    std::vector<Job> jobs;
    Strings names;
    for (const auto& target : machine.interpreter ? targets : std::vector<ImportTarget>()) {
        auto job = job_for(target, machine, environment, catalog);
        if (job) jobs.push_back(std::move(*job)), add_once(names, target.package);
    }
    if (jobs.empty()) return {};
    sys::log_info("Importing " + text::shortened(text::join(names, ", "), 200));
    const auto namesakes = local_namesakes(users_folder, *machine.interpreter);
    Strings watched;
    for (const auto& shadow : namesakes) watched.push_back(shadow.module);
    const TrialRunner runner(environment, watched);
    const auto users = dependents_of({"torch"}, machine.needs);
    std::vector<Job*> waiting;
    std::ranges::transform(jobs, std::back_inserter(waiting), [](Job& job) { return &job; });
    runner.run_in_lanes(waiting, environment.torch && std::ranges::any_of(jobs, [&](const Job& job) {
                                     return rests_on_torch(job, users);
                                 }));
    // Two kernels at once could fail for want of memory, so those are confirmed one after another.
    const bool uses_gpu = std::ranges::any_of(jobs, [](const Job& job) {
        return !job.cards.empty() && job.messages.contains("imported") && !job.passed_in_lane();
    });
    sys::in_parallel(jobs.size(), uses_gpu ? 1 : jobs.size(), [&](size_t number) {
        if (!jobs[number].passed_in_lane()) runner.run_alone(jobs[number]);
    });

    std::optional<FailureReader> reader;
    std::vector<TriedImport> results;
    for (auto& job : jobs) {
        auto& [target, trial, modules] = job.tried;
        trial = trial_of(job, machine, catalog);
        if (trial.has_failed()) {
            if (!reader) reader.emplace(machine);
            const auto tracebacks = explain::tracebacks_in(trial.outcome == Outcome::failed ? job.outcome.err : "");
            trial.failure = reader->read(
                tracebacks.empty() ? explain::Traceback{.exception = "the process", .message = job.outcome.describe()}
                                   : tracebacks.front(),
                target.package, environment);
        }
        for (const auto& shadow : namesakes) {
            if (has(job.messages["loaded"], shadow.module) &&
                std::ranges::count(environment.shadows, shadow.path, &Shadow::path) == 0)
                environment.shadows.push_back(shadow);
        }
        if (job.examined != nullptr) {
            auto& package = environment.packages.at(target.package);
            package.trial = trial;
            believe_import(target.package, package, catalog);
        }
        std::erase_if(environment.imports, [&](const TriedImport& each) { return each.target == job.tried.target; });
        environment.imports.push_back(job.tried);
        results.push_back(std::move(job.tried));
    }
    return results;
}

}  // namespace fa_doctor::probe
