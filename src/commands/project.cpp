#include "fa_doctor/commands/project.hpp"

#include "fa_doctor/cure/release_reader.hpp"
#include "fa_doctor/diagnose/project.hpp"
#include "fa_doctor/probe/checkout.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::commands {
namespace {

std::string days_ago(int days) { return sys::format_date(sys::unix_time() - days * sys::seconds_per_day); }

/// torch, or the served package of that module, unless some package with the module is there.
std::string served_package_of(const std::string& module, const Environment& environment, const Catalog& catalog) {
    if (module == "torch") return environment.torch ? "" : module;
    std::string package;
    for (const auto* spec : catalog.packages.mentioning('"' + module)) {
        if (spec->modules.empty() || spec->top_module() != module) continue;
        if (environment.installed_version(spec->name)) return "";
        const bool has_its_name = spec->name == normalize_name(module);
        if (plan::is_served(spec->name, catalog) ? has_its_name || package.empty()
                                                 : has_its_name && spec->installer_fallback)
            package = spec->name;
    }
    return package;
}

}  // namespace

Project::Project(Pipeline& pipeline, const Catalog& catalog) : pipeline_(pipeline), catalog_(catalog) {
    const auto& python = pipeline.local_python().executable;
    for (const auto& folder : python.empty() ? Strings() : pipeline.list().project_folders)
        listings_.emplace_back(folder, python);
}

const std::string& Project::day() {
    if (!day_) day_ = probe::day_of_last_commit(pipeline_.list().dependency_files);
    if (*day_ > days_ago(7)) day_->clear();
    return *day_;
}

std::vector<std::pair<std::string, std::string>> Project::statements() {
    std::vector<std::pair<std::string, std::string>> all;
    for (auto& listing : listings_) {
        try {
            append(all, listing.answers());
        } catch (const Error& error) {
            sys::log_info(error.what());  // its dependencies can be installed all the same
        }
    }
    return all;
}

/// In words; empty where there is none.
std::string Project::name_lost_since(const Resolution& today) {
    std::map<std::string, std::vector<MissingName>> by_package;
    for (const auto& [kind, value] : statements()) {
        const auto [module, name] = text::cut(value, ":");
        const auto package = normalize_name(text::before(module, "."));
        if (kind == "import" && package != "torch" && today.find(package) != nullptr &&
            !pipeline_.environment().installed_version(package))
            by_package[package].push_back({.kind = name.empty() ? MissingName::Kind::module : MissingName::Kind::name,
                                           .module = std::string(module),
                                           .name = std::string(name)});
    }
    auto& dates = pipeline_.dates();
    cure::ReleaseReader reader(std::bind_front(&ReleaseDates::releases_of, &dates), pipeline_.network());
    for (const auto& [package, names] : by_package) {
        const auto& releases = dates.releases_of(package);
        const auto now =
            std::ranges::find(releases, Version::parse(today.find(package)->version), &index::ProjectRelease::version);
        const auto* then = index::release_of_day(releases, day());
        if (now == releases.end() || then == nullptr || then->version >= now->version) continue;
        for (const auto& lost : reader.surely_lacks(*now, names)) {
            if (reader.has_name(*then, lost) == true)
                return "its code imports " + lost.dotted() + ", which " + package + " " + now->version.str() +
                       " does not have";
        }
    }
    return "";
}

plan::Request Project::first_request(plan::Request request, const Selector& selector) {
    // A younger project rarely fails so, and the import test then finds it out.
    if (listings_.empty() || pipeline_.network().offline || day().empty() || day() > days_ago(180)) return request;
    const auto today = pipeline_.plan(request, selector).resolved.changes;
    const auto lost = today ? name_lost_since(*today) : "";
    return lost.empty() ? request : dated(std::move(request), lost);
}

plan::Request Project::dated(plan::Request request, const std::string& why) {
    if (why_dated_.empty()) why_dated_ = why;
    request.preferred_day = day();
    return request;
}

std::vector<ImportTarget> Project::imports(const probe::Machine& machine, const plan::Request& request) {
    const auto is_own = [&](const std::string& package) {
        return request.find(package) != nullptr && request.find(package)->is_project;
    };
    std::vector<ImportTarget> targets;
    for (const auto& need : machine.needs) {
        if (need.is_required && is_own(need.required_by)) add_once(targets, {.package = need.package});
    }
    statements();
    absent_modules_.clear();
    for (auto& listing : listings_) {
        const auto found = probe::read_import_statements(listing, machine);
        append(targets, found.targets);
        append(absent_modules_, found.absent);
    }
    std::erase_if(targets, [&](const ImportTarget& each) { return is_own(each.package); });
    return targets;
}

void Project::annotate(Progress& progress) {
    using Kind = PlanEnding::Kind;
    if (!has(std::array{Kind::planned, Kind::nothing_to_do, Kind::done}, progress.kind)) return;
    const auto& after = progress.after ? *progress.after : progress.plan.after;
    const auto is_planned = [&](const std::string& package) {
        return std::ranges::count(progress.plan.steps, package, &Step::package) > 0;
    };
    const auto& day = progress.resolved.request.preferred_day;
    if (!day.empty()) progress.findings.push_back(diagnose::dated_releases(day, why_dated_));

    std::map<std::string, bool> is_guarded;
    for (const auto& [kind, value] : statements()) {
        const std::string module(text::before(text::before(value, ":"), "."));
        const auto package = kind == "import" || kind == "guarded" ? served_package_of(module, after, catalog_) : "";
        if (package.empty() || is_planned(package)) continue;
        is_guarded.try_emplace(package, true).first->second &= kind == "guarded";
        std::erase(absent_modules_, module);
    }
    for (const auto& [package, guarded] : is_guarded)
        progress.findings.push_back(diagnose::unlisted_package(package, guarded));
    if (!absent_modules_.empty()) progress.findings.push_back(diagnose::unlisted_modules(absent_modules_));

    auto missing = pipeline_.list().conda;
    const auto condas = missing.specs.empty() ? Strings() : probe::conda_packages(after.python->prefix);
    std::erase_if(missing.specs, [&](const auto& spec) {
        return has(condas, spec.first) || after.installed_version(normalize_name(spec.first)) ||
               is_planned(normalize_name(spec.first));
    });
    if (missing.specs.empty()) return;
    const auto& finding = progress.findings.emplace_back(diagnose::left_to_conda(missing, after));
    progress.plan.steps.push_back(
        {.why = finding.advice, .command = std::get<remedy::Manual>(finding.remedies.front()).command});
}

}  // namespace fa_doctor::commands
