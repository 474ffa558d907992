#pragma once

#include <memory>

#include "fa_doctor/commands/search.hpp"
#include "fa_doctor/diagnose/scope.hpp"

namespace fa_doctor::commands {

/// What `fix` is to make work: packages and the imports of paths, a command, or what a log shows.
class Subject {
public:
    virtual ~Subject() = default;

    /// What fails now. It is asked again after each change that is kept, whose imports are then in `environment`.
    virtual std::vector<Trouble> observe(const probe::Machine& machine, Environment& environment) = 0;

    /// Whether every fault of the packages in scope is to be mended, and not only those that explain a trouble.
    virtual bool covers_environment() const { return false; }
    virtual PlanEnding::Program ending() const { return PlanEnding::Program::none; }

    /// Told of a trouble whose cure was kept.
    virtual void note_mended(const Trouble& /*trouble*/) {}

    Findings findings;  // that no import shows
};

std::unique_ptr<Subject> imports_subject(const diagnose::Scope& scope, Strings paths, const Catalog& catalog);
std::unique_ptr<Subject> command_subject(Strings command, const Catalog& catalog);
std::unique_ptr<Subject> log_subject(const std::string& path, const Catalog& catalog);

}  // namespace fa_doctor::commands
