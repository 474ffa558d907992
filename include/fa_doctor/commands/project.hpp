#pragma once

#include <list>

#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/probe/import_targets.hpp"

namespace fa_doctor::commands {

/// What the folders and files of a request tell beyond their requirements: their imports, their date and conda's part.
class Project {
public:
    Project(Pipeline& pipeline, const Catalog& catalog);

    /// On which a file of its dependencies was last committed; empty if that is unknown or recent.
    const std::string& day();

    /// Prefers that day at once where today's sources plainly lack a name that the code imports.
    plan::Request first_request(plan::Request request, const Selector& selector);
    plan::Request dated(plan::Request request, const std::string& why);

    /// The import statements that concern installed packages, and the dependencies of the project's own package.
    std::vector<ImportTarget> imports(const probe::Machine& machine, const plan::Request& request);

    /// Adds what is left for the user, and the note on a date.
    void annotate(Progress& progress);

private:
    std::vector<std::pair<std::string, std::string>> statements();
    std::string name_lost_since(const Resolution& today);

    Pipeline& pipeline_;
    const Catalog& catalog_;
    std::list<probe::ImportListing> listings_;
    std::optional<std::string> day_;
    std::string why_dated_;
    Strings absent_modules_;  // when `imports` was last asked
};

}  // namespace fa_doctor::commands
