#include "fa_doctor/commands/consent.hpp"

namespace fa_doctor::commands {

bool has_consent(const FixRequest& options, const std::string& more, const Command& with_yes, Result& result) {
    using Kind = PlanEnding::Kind;
    if (options.yes || (options.confirm && options.confirm(result.advice.plan, more))) return true;
    result.exit = Exit::no;
    result.ending = PlanEnding{.kind = options.confirm ? Kind::declined : Kind::needs_consent};
    if (options.confirm) return false;
    throw usage_error("nothing was changed, since there is no terminal to ask on. " + (more.empty() ? "" : more + " ") +
                      "To carry out the plan, run")
        .with(with_yes);
}

bool recover_with_consent(const LockedEnvironment& locked, const FixRequest& options, const Command& with_yes,
                          Result& result) {
    if (!locked.has_unfinished_install()) return true;
    result.advice.plan.steps = {
        {.action = Step::Action::replace, .why = "an install was cut short: put back what it replaced"}};
    result.shows_plan = true;
    if (!has_consent(options, "", with_yes, result)) return false;
    locked.recover(result);
    return true;
}

}  // namespace fa_doctor::commands
