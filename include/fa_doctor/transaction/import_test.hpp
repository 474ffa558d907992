#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::transaction {

// The real import, which has the last word on every change.

/// An error among them means that the package does not work.
Findings weigh_import(const TriedImport& tried, const Environment& environment, bool forced, const Catalog& catalog);

/// The same for a package whose failure undoes nothing.
Findings warn_of_import(const TriedImport& tried, const Environment& environment, const Catalog& catalog);

/// What is imported after a change.
class ImportTest {
public:
    /// `must_work` were broken, or are served packages. `requested` are the user's other ones, whose failure is only
    /// a warning. The packages that the `touched` ones could affect are imported now, unless they are `known`, since
    /// only one that works beforehand can be harmed. All that is known is imported again afterwards. The user's `own`
    /// packages are never imported.
    ImportTest(Strings must_work, const Strings& requested, const Strings& touched, const Strings& own,
               const probe::Machine& before, const Environment& environment, std::vector<TriedImport>& known,
               const Catalog& catalog);

    struct Outcome {
        Findings findings;
        std::string culprit;  // the package for which the change must be undone
        std::optional<ImportTrial> broken;
    };
    Outcome run(const probe::Machine& after, Environment& environment, bool forced,
                const std::vector<ImportTarget>& more) const;

    /// No failure then undoes the change.
    void only_warn() { may_fail_.insert(may_fail_.begin(), must_work_.begin(), must_work_.end()), must_work_.clear(); }

private:
    const Catalog& catalog_;
    std::vector<ImportTarget> must_work_;
    std::vector<ImportTarget> may_fail_;
    std::vector<ImportTarget> kernels_that_ran_;
};

}  // namespace fa_doctor::transaction
