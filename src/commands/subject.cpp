#include "fa_doctor/commands/subject.hpp"

#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/probe/failure.hpp"
#include "fa_doctor/probe/import_trial.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/sys/text_input.hpp"
#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor::commands {
namespace {

using Program = PlanEnding::Program;

ImportTrial failed_program(const explain::Traceback& traceback, const probe::Machine& machine, Environment& environment,
                           const Strings& command = {}) {
    return {
        .outcome = ImportTrial::Outcome::failed,
        .detail = traceback.text,
        .failure = probe::FailureReader(machine, command).read(traceback, "", environment, sys::absolute_path("."))};
}

/// The first of the imports that fails here. It leaves no trace in `environment` but the faults that it shows.
std::optional<TriedImport> reproduce(const Failure& failure, const Strings& reproducers, const probe::Machine& machine,
                                     Environment& environment, const Catalog& catalog) {
    for (const auto& module : reproducers) {
        const auto known = environment.imports;
        const auto package =
            failure.callers.empty() || failure.calling_file.empty() ? failure.owner : failure.callers.back();
        const ImportTarget target{.package = package.empty() ? std::string(text::before(module, ":")) : package,
                                  .modules = {module}};
        const auto tried = probe::run_imports({target}, machine, environment, catalog);
        environment.imports = known;
        if (tried.front().trial.has_failed()) return tried.front();
    }
    return std::nullopt;
}

class Imports : public Subject {
public:
    Imports(diagnose::Scope scope, Strings paths, const Catalog& catalog)
        : scope_(std::move(scope)), paths_(std::move(paths)), catalog_(catalog) {}

    std::vector<Trouble> observe(const probe::Machine& machine, Environment& environment) override {
        // After a change, only what it has made worth trying is new, as when it brought torch back.
        findings = import_for_real(scope_, paths_, machine, environment, catalog_);
        std::vector<Trouble> troubles;
        for (const auto& tried : environment.imports) {
            const bool is_in_scope = !tried.target.modules.empty() ||
                                     (scope_.named.empty() ? paths_.empty() : has(scope_.named, tried.target.package));
            if (tried.trial.has_failed() && is_in_scope)
                troubles.push_back({.tried = tried, .proof = import_proof(tried.target, catalog_)});
        }
        return troubles;
    }

    bool covers_environment() const override { return paths_.empty(); }

private:
    diagnose::Scope scope_;
    Strings paths_;
    const Catalog& catalog_;
};

class UsersCommand : public Subject {
public:
    UsersCommand(Strings command, const Catalog& catalog) : command_(std::move(command)), catalog_(catalog) {
        if (!sys::which(command_.front())) throw usage_error("there is no program '" + command_.front() + "' to run");
    }

    std::vector<Trouble> observe(const probe::Machine& machine, Environment& environment) override {
        // The run that proved the last change need not be repeated.
        if (!std::exchange(is_current_, false)) {
            if (reruns_left_ == 0) return ending_ = Program::unproven, std::vector<Trouble>();
            run();
        }
        const auto failed = read_outcome(machine, environment);
        ending_ = failed ? Program::fails : Program::passes;
        findings.clear();
        if (!failed) return {};
        const auto& failure = *failed->failure;
        if (!failure.other_site.empty())
            return findings = {diagnose::not_the_environments(*failed)}, std::vector<Trouble>();
        Trouble trouble{.tried = {.trial = *failed}};
        // An import that fails in the same way is the quicker proof, and lets the repair be kept before a long run.
        const auto repeated = explain::is_curable(*failed, environment, catalog_)
                                  ? reproduce(failure, failure.reproducers, machine, environment, catalog_)
                                  : std::nullopt;
        if (repeated && repeated->trial.failure->cause() == failure.cause()) {
            trouble.proof = import_proof(repeated->target, catalog_);
        } else {
            trouble.proof = std::bind_front(&UsersCommand::run_again, this, failure);
            trouble.can_prove = [this] { return reruns_left_ > 0; };
        }
        return {trouble};
    }

    Program ending() const override { return ending_; }
    void note_mended(const Trouble& /*trouble*/) override { is_current_ = std::exchange(has_got_further_, false); }

private:
    void run() {
        sys::log_info("Running " + text::shortened(text::shell_join(command_), 200));
        --reruns_left_;
        // Hydra, Typer and pretty_errors would shorten the traceback, or draw it in a form of their own.
        outcome_ = sys::run({.arguments = command_,
                             .variables = {{"HYDRA_FULL_ERROR", "1"},
                                           {"TYPER_STANDARD_TRACEBACK", "1"},
                                           {"_TYPER_STANDARD_TRACEBACK", "1"},
                                           {"PYTHON_PRETTY_ERRORS", "0"}},
                             .on_line = sys::log_info});
    }

    std::optional<ImportTrial> read_outcome(const probe::Machine& machine, Environment& environment) const {
        if (outcome_.ok()) return std::nullopt;
        for (const auto* output : {&outcome_.err, &outcome_.out}) {
            for (const auto& traceback : explain::tracebacks_in(*output)) {
                if (!traceback.is_of_launcher()) return failed_program(traceback, machine, environment, command_);
            }
        }
        const auto end = outcome_.err.substr(outcome_.err.size() - std::min<size_t>(outcome_.err.size(), 4000));
        return ImportTrial{.outcome = ImportTrial::Outcome::failed,
                           .detail = end,
                           .failure = Failure{.message = "it " + outcome_.describe()}};
    }

    /// A change is proven where the command gets past `before`, and does not now fail over what was moved.
    std::optional<ImportTrial> run_again(const Failure& before, const probe::Machine& machine, Environment& environment,
                                         const Strings& moved) {
        run();
        auto failed = read_outcome(machine, environment);
        const auto is_involved = [&](const std::string& package) { return failed->failure->involves(package); };
        has_got_further_ =
            !failed || (failed->failure->cause() != before.cause() && !failed->failure->comes_before(before) &&
                        (std::ranges::none_of(moved, is_involved) || before.comes_before(*failed->failure)));
        return has_got_further_ ? std::nullopt : failed;
    }

    Strings command_;
    const Catalog& catalog_;
    int reruns_left_ = 9;  // the first run, and eight more
    sys::Outcome outcome_;
    bool has_got_further_ = false;
    bool is_current_ = false;
    Program ending_ = Program::fails;
};

class Log : public Subject {
public:
    Log(const std::string& path, const Catalog& catalog) : catalog_(catalog) {
        sys::TextInput log(path);
        TextDecoder decoder;
        explain::TracebackReader reader;
        while (const auto block = log.read()) reader.feed(decoder.decode(*block));
        tracebacks_ = reader.finish();
        std::erase_if(tracebacks_, std::mem_fn(&explain::Traceback::is_of_launcher));
        if (!tracebacks_.empty()) return;
        log.require_whole_text();
        throw input_error(log.name() + " holds no Python traceback; `explain` reads the logs of builds and installers");
    }

    std::vector<Trouble> observe(const probe::Machine& machine, Environment& environment) override {
        std::vector<Trouble> troubles;
        findings.clear();
        for (const auto& traceback : tracebacks_) {
            auto failed = failed_program(traceback, machine, environment);
            auto& failure = *failed.failure;
            failure.other_site.clear();  // a log may come from a container, or from another node
            if (has(mended_, traceback.text)) continue;
            auto reproducers = failure.reproducers;
            // A name that a function asks for as it runs can only be looked up in its owner.
            const bool is_late = reproducers.empty();
            if (is_late && failure.missing) reproducers = failure.missing->reproducers();
            const bool is_hidden = std::ranges::count(environment.shadows, failure.culprit, &Shadow::package) > 0;
            const auto repeated =
                is_hidden ? std::nullopt : reproduce(failure, reproducers, machine, environment, catalog_);
            if (repeated) {
                troubles.push_back({.tried = is_late ? TriedImport{.trial = failed} : *repeated,
                                    .proof = import_proof(repeated->target, catalog_),
                                    .needs_evidence = is_late});
            } else if (!reproducers.empty() && !is_hidden) {
                if (!has_changed_) findings.push_back(diagnose::not_reproduced(failure));
            } else if (&traceback == &tracebacks_.front() || explain::is_curable(failed, environment, catalog_)) {
                const auto unprovable = [](const auto&... /*anything*/) { return std::optional<ImportTrial>(); };
                troubles.push_back({.tried = {.trial = failed}, .proof = unprovable, .needs_evidence = true});
            }
        }
        return troubles;
    }

    Program ending() const override { return has_changed_ ? Program::unproven : Program::none; }

    void note_mended(const Trouble& trouble) override {
        has_changed_ = true;
        mended_.push_back(trouble.tried.trial.detail);
    }

private:
    const Catalog& catalog_;
    std::vector<explain::Traceback> tracebacks_;
    Strings mended_;
    bool has_changed_ = false;
};

}  // namespace

std::unique_ptr<Subject> imports_subject(const diagnose::Scope& scope, Strings paths, const Catalog& catalog) {
    return std::make_unique<Imports>(scope, std::move(paths), catalog);
}

std::unique_ptr<Subject> command_subject(Strings command, const Catalog& catalog) {
    return std::make_unique<UsersCommand>(std::move(command), catalog);
}

std::unique_ptr<Subject> log_subject(const std::string& path, const Catalog& catalog) {
    return std::make_unique<Log>(path, catalog);
}

}  // namespace fa_doctor::commands
