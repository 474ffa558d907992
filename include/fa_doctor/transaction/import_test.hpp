#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::transaction {

// The real import, which has the last word on every change.

/// Imports an examined package, and runs its kernel where there is a GPU for it; or imports an ordinary package's
/// modules. An error among the findings means that it does not work. A trial is kept in `environment`.
Findings test_import(const std::string& name, const probe::Machine& machine, Environment& environment, bool forced,
                     const Catalog& catalog);

/// What is imported after a change.
class ImportTest {
public:
    /// `must_work` were broken, or are served packages. `requested` are the user's other ones, whose failure is only
    /// a warning. The packages that the `touched` ones could affect are imported now, since only one that works
    /// beforehand can be harmed.
    ImportTest(Strings must_work, Strings requested, const Strings& touched, const probe::Machine& before,
               const Environment& environment, const Catalog& catalog);

    struct Outcome {
        Findings findings;
        std::string culprit;  // the package for which the change must be undone
        Strings imported;
    };
    Outcome run(const probe::Machine& after, Environment& environment, bool forced) const;

private:
    const Catalog& catalog_;
    Strings must_work_;
    Strings may_fail_;
};

}  // namespace fa_doctor::transaction
