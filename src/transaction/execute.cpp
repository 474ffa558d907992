#include "fa_doctor/transaction/execute.hpp"

#include <fmt/core.h>

#include <future>

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/installer/build.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/repair.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/import_test.hpp"
#include "fa_doctor/transaction/patches.hpp"
#include "fa_doctor/transaction/projects.hpp"
#include "fa_doctor/transaction/staging.hpp"
#include "fa_doctor/transaction/transaction.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

using End = Execution::End;

constexpr uint64_t smallest_cuda_torch = 5'000'000'000;  // unpacked, with NVIDIA's libraries
constexpr uint64_t usual_inflation = 2;

uint64_t installed_size(const std::string& name, const probe::Machine& machine) {
    const auto* distribution = probe::find_distribution(machine.distributions, name);
    const auto record = distribution != nullptr ? distribution->record() : "";
    uint64_t bytes = 0;
    for (const auto line : text::split(record, '\n')) bytes += RecordRow::parse(line).size.value_or(0);
    return bytes;
}

class Executor {
public:
    Executor(Plan& plan, const resolve::Resolved& resolved, const Workspace& workspace)
        : plan_(plan),
          resolved_(resolved),
          selection_(resolved.selection),
          forced_(resolved.request.forced),
          space_(workspace),
          before_(workspace.environment),
          catalog_(workspace.catalog),
          stage_(workspace.machine, workspace.target, workspace.installer) {
        result_.request = resolved.request;
        for (const auto& package : resolved.changes->packages) {
            const auto is_it = [&](const plan::SelectedWheel& each) { return each.item.package() == package.name; };
            const bool is_selected = resolved.request.restores
                                         ? plan::item_of(selection_, package.name)->wheel.has_value()
                                         : std::ranges::any_of(selection_.wheels, is_it);
            (is_selected ? selected_ : fetched_).push_back(package);
        }
    }

    Execution run() {
        if (!forced_) require_room();
        Strings names;
        for (const auto& package : selected_) names.push_back(package.name);
        index::verify_bundles(space_.installer.sources().find_links, names, catalog_);
        noted_ = std::async(std::launch::async,
                            [this, steps = plan_.steps] { space_.recorder.note_present(space_.machine, steps); });
        try {
            if (resolved_.request.restores ? stage_recorded() : stage_and_check()) move_in_and_import();
        } catch (const Unsafe& reason) {
            result_.findings.push_back(diagnose::unsafe_wheel(reason.package, reason.package, reason.what()));
        }
        return std::move(result_);
    }

private:
    /// The old files stay until the commit, so the new ones need room beside them.
    void require_room() const {
        uint64_t bytes = 0;
        for (const auto& package : resolved_.changes->packages) {
            const auto size = package.best_file().size;
            bytes += size ? *size * usual_inflation : installed_size(package.name, space_.machine);
        }
        const auto* torch = resolved_.changes->find("torch");
        const bool is_first_cuda_torch = selection_.torch && selection_.torch->torch.cuda && !before_.has_cuda_torch();
        if (is_first_cuda_torch && torch != nullptr && !torch->best_file().size &&
            url::is_remote(torch->best_file().url))
            bytes += smallest_cuda_torch;
        sys::require_space(space_.target.site(), bytes);
    }

    bool plan_again() {
        result_.end = End::plan_again;
        result_.findings.clear();
        return false;
    }

    /// Returns false where a wheel is refused. The verifier remembers that, so the next plan takes another.
    bool verify_wheels(const Environment& environment, probe::Machine* machine) {
        wheel_findings_.clear();
        for (const auto& [item, choice] : selection_.wheels) {
            const auto& verified =
                space_.verifier.verify(choice.chosen->wheel, item.wheel.has_value(), environment, machine);
            if (!verified.passes()) return false;
            require_listed_hash(*verified.file, item.hashes);
            files_[item.package()] = *verified.file;
            append(wheel_findings_, verified.findings);
        }
        return true;
    }

    probe::Machine preview() {
        probe::Machine staged(space_.machine, space_.target.sites(), stage_.write_preview(), space_.depth, catalog_);
        staged.environment.gpus = before_.gpus;
        return staged;
    }

    void stage_removals() {
        for (const auto& item : selection_.removals)
            item.requirement.url.empty() ? stage_.add_removal(item.package())
                                         : stage_.add_leftover(item.requirement.url);
    }

    /// An earlier state is not vetted, since it may be one that did not work. It only has to be the same files.
    bool stage_recorded() {
        stage_removals();
        const auto cached = net::list_downloads(space_.downloads.network.cache_folder);
        for (const auto& package : selected_) {
            // The history has no query of a URL, without which a signed one is of no use.
            auto wheel = *plan::item_of(selection_, package.name)->wheel;
            const auto copy = std::ranges::find(cached, wheel.sha256, &net::StoredFile::sha256);
            if (!wheel.sha256.empty() && copy != cached.end() && text::contains(copy->url, "?"))
                wheel.listed_url = url::from_path(copy->path);
            files_[package.name] = net::download(space_.downloads.network, wheel);
        }
        stage_.add_packages(fetched_, resolved_.request, selection_);
        stage_.add_wheels(selected_, files_, selection_, catalog_);
        for (const auto& name : stage_.unlike_recorded()) {
            const auto& recorded = *plan::item_of(selection_, name)->recorded;
            result_.findings.push_back(
                resolved_.changes->find(name)->best_file().is_wheel() && !forced_
                    ? diagnose::cannot_be_restored(recorded,
                                                   "the wheel of that version holds other files; --force takes it")
                    : diagnose::built_again(recorded));
        }
        for (const auto& change : stage_.changes()) touched_.push_back(change.metadata.name);
        return !has_severity(result_.findings, Severity::error);
    }

    /// Returns whether the staged packages may be moved in.
    bool stage_and_check() {
        const bool verifies_first = can_verify_now(selection_, before_);
        if (verifies_first && !verify_wheels(before_, &space_.machine)) return plan_again();
        stage_removals();
        {
            // The wheels that we selected arrive while the installer fetches the rest.
            auto downloads = std::async(
                std::launch::async, [&] { return verifies_first || verify_wheels(selection_.nodes.front(), nullptr); });
            stage_.add_packages(fetched_, resolved_.request, selection_);
            if (!downloads.get()) return plan_again();
        }
        stage_.add_wheels(selected_, files_, selection_, catalog_);
        auto staged = preview();
        if (!verifies_first && !verify_wheels(staged.environment, &staged)) return plan_again();
        if (!selection_.builds.empty()) return build(staged.environment);
        if (request_undeclared_ranges(staged.environment)) return plan_again();
        const auto faults = space_.diagnose(staged.environment);
        if (request_repairs(faults, staged.environment)) return plan_again();
        if (selection_.torch) remove_overwritten_leftovers(staged);

        staged_needs_ = staged.needs;
        for (const auto& change : stage_.changes()) touched_.push_back(change.metadata.name);
        auto at_stake = touched_;
        append(at_stake, selection_.mended_by_torch);
        auto harm = diagnose::harm_of_change(before_, space_.faults, staged.environment, faults, at_stake);
        // A wheel that the user named wins over other packages' pins, and so does a project's override.
        std::erase_if(harm, [&](const Finding& each) {
            const auto* item = plan::item_of(selection_, each.package);
            return ((item != nullptr && item->wheel) || resolved_.request.is_overridden(each.package)) &&
                   (each.code == Code::package_pin || each.code == Code::package_conflict);
        });
        result_.findings = wheel_findings_;
        append(result_.findings, forced_ ? errors_as_warnings(harm) : harm);
        return !has_severity(result_.findings, Severity::error);
    }

    /// What a source package requires is known only once it is built, so the wheel goes into the next plan.
    bool build(const Environment& staged) {
        for (auto item : selection_.builds) {
            item.wheel = installer::build_and_keep(
                item, staged, space_.installer,
                {.cache_folder = space_.downloads.lasting_cache,
                 .view = fetched_.empty() && selected_.empty() ? "" : staged.python->site_packages},
                catalog_);
            std::erase_if(result_.request.packages,
                          [&](const plan::RequestItem& each) { return each.package() == item.package(); });
            if (item.source) item.source->built_for = plan::build_name(selection_.nodes.front());
            item.requirement = {.name = item.wheel->name.package(), .extras = item.requirement.extras};
            item.why = "it was compiled here";
            item.reinstall = plan::Reinstall::always;
            item.compile = plan::Compile::always;
            item.hashes.clear();
            result_.request.constraint_hashes.erase(item.package());
            result_.request.add(std::move(item));
        }
        if (selection_.torch && selection_.torch->build) {
            result_.request.preferred_torch = selection_.torch->torch.version;
            result_.request.preferred_cuda = selection_.torch->build->cuda;
        }
        return plan_again();
    }

    /// A module that was compiled for NumPy 1, or mmdet's cap on mmcv, shows only once it is here. Where the limited
    /// package is being added too, it can be chosen again, with all that rests on it. Returns whether there is one.
    bool request_undeclared_ranges(const Environment& staged) {
        auto& request = result_.request;
        for (const auto& need : staged.dependencies) {
            const auto* asked = request.find(need.package);
            const auto* rule = catalog_.packages.find_limit_rule(need.package, need.required_by);
            const bool stops_import = need.in_binary || (rule != nullptr && rule->stops_import);
            if (!stops_import || staged.is_met(need) || before_.installed_version(need.package) ||
                request.lists_every_hash || has(request.tried, need.package) ||
                (asked != nullptr && (asked->locked || !asked->requirement.specifier.overlaps(need.range))))
                continue;
            request.tried.push_back(need.package);
            request.add({.requirement = need.requirement(),
                         .why = staged.label_of(need.required_by) +
                                (need.in_binary ? " was compiled for " : " accepts only ") + need.requirement().str(),
                         .required_by = need.required_by});
            return true;
        }
        return false;
    }

    /// Mending one fault can bring another to light, as where torch did not load at all. Returns whether there is more
    /// to ask for.
    bool request_repairs(const Findings& faults, const Environment& staged) {
        auto& request = result_.request;
        const auto asked = request.packages.size();
        for (auto fault : faults) {
            const auto is_same = [&](const Finding& old) {
                return old.code == fault.code && old.package == fault.package;
            };
            const bool is_old = std::ranges::any_of(space_.faults, is_same) &&
                                !(selection_.torch && staged.is_torch_or_its_dependency(fault.package));
            fault.severity = std::min(fault.severity, Severity::warning);
            if (is_old || request.lists_every_hash || request.is_overridden(fault.package)) continue;
            const auto repairs = plan::request_for(fault, {}, staged, catalog_);
            for (const auto& item : repairs.packages) {
                const bool is_removed =
                    std::ranges::count(selection_.removals, item.package(), &plan::RequestItem::package) > 0;
                if (item.package() != "torch" && request.find(item.package()) == nullptr && !is_removed &&
                    !has(request.tried, item.package()))
                    request.add(item);
                add_once(request.tried, item.package());
            }
        }
        return request.packages.size() > asked;
    }

    /// An old torch's libraries that the new one's overwrite would stay behind half gone, so they go if nothing needs
    /// them.
    void remove_overwritten_leftovers(const probe::Machine& staged) {
        auto changes = stage_.changes();
        const auto needs =
            dependencies_among(probe::visible_metadata(staged.distributions), staged.environment.marker_values());
        for (const auto& [name, overwriter] : keep_other_distributions_files(changes, space_.machine)) {
            if (!name.starts_with("nvidia-") || !dependencies_on(name, needs).empty() ||
                resolved_.request.find(name) != nullptr)
                continue;
            stage_.add_removal(name);
            auto& step = plan_.steps.emplace_back(plan::package_step(name, before_));
            step.action = Step::Action::remove;
            step.why = "nothing needs it, and " + overwriter + " overwrites its files";
            step.is_dependency = true;
        }
    }

    ImportTest prepare_import_test() const {
        auto must_work = selection_.mended_by_torch;
        Strings requested;
        Strings own;
        for (const auto& finding : space_.faults) {
            if (finding.severity == Severity::error && has(touched_, finding.package) && finding.blocks.empty())
                add_once(must_work, finding.package);
        }
        for (const auto& name : touched_) {
            const bool is_extension =
                files_.contains(name) &&
                (!plan::item_of(selection_, name)->wheel || plan::item_of(selection_, name)->wheel->name.label.torch);
            if (is_extension || plan::is_served(name, catalog_)) add_once(must_work, name);
        }
        for (const auto* items : {&resolved_.request.packages, &selection_.ordinary}) {
            for (const auto& item : *items) {
                // A lock lists every dependency, and those are imported through their users.
                const bool is_only_locked =
                    item.locked &&
                    std::ranges::any_of(dependencies_on(item.package(), staged_needs_), [&](const Dependency& each) {
                        const auto* user = resolved_.request.find(each.required_by);
                        return user != nullptr && user->locked && user->locked->source != LockedPackage::Source::folder;
                    });
                if (item.is_project) add_once(own, item.package());
                if (item.is_direct && !is_only_locked)
                    add_once(plan::is_served(item.package(), catalog_) ? must_work : requested, item.package());
            }
        }
        return {must_work, requested, touched_, own, space_.machine, before_, space_.known_imports, catalog_};
    }

    /// Returns whether the change may stay.
    bool passes(const ImportTest& test) {
        auto depth = space_.depth;
        for (const auto& package : selected_) add_once(depth.packages, package.name);
        auto probed = std::make_unique<probe::Machine>(space_.machine.interpreter->python.executable, depth, catalog_);
        const auto& after = *probed;
        auto environment = after.environment;
        environment.unfinished_install.clear();
        environment.gpus = before_.gpus;
        environment.origin = before_.origin;
        if (environment.python) environment.python->chosen_because = before_.python->chosen_because;
        if (space_.prove && !space_.prove(after, environment)) return false;
        const auto& project = space_.project;
        auto outcome = test.run(after, environment, forced_,
                                project.imports ? project.imports(after) : std::vector<ImportTarget>());
        for (const auto& [item, choice] : selection_.wheels) {
            const auto* package = environment.package(item.package());
            if (!outcome.culprit.empty() || !choice.chosen->is_for_other_torch || package == nullptr || !package->trial)
                continue;
            append(outcome.findings,
                   diagnose::check_wheel_for_other_torch(choice.chosen->wheel, *package->trial, forced_));
            if (has_severity(outcome.findings, Severity::error)) outcome.culprit = item.package();
        }
        append(result_.findings, outcome.findings);
        culprit_ = outcome.culprit;
        result_.imports = environment.imports;
        result_.broken = std::move(outcome.broken);
        if ((project.may_stay && !project.may_stay(after, environment)) || !culprit_.empty()) return false;
        result_.after = std::move(environment);
        probed->forget_process();  // an interrupt may still undo the change
        after_ = std::move(probed);
        return true;
    }

    /// An address from the installer's own settings may have a token in its path, and will be found there again.
    bool is_from_named_place(const std::string& address) const {
        const auto& sources = space_.installer.sources();
        Strings places{sources.index};
        append(places, sources.extra_indexes);
        append(places, sources.find_links);
        for (const auto& [package, index] : sources.tied) places.push_back(index);
        const auto host = [](const std::string& each) { return url::origin(url::without_credentials(each)); };
        return !url::is_remote(address) || std::ranges::count(places, host(address), host) > 0;
    }

    void record() {
        RecordedPackages origins;
        for (const auto& package : resolved_.changes->packages) {
            const auto* item = plan::item_of(selection_, package.name);
            const auto file = files_.find(package.name);
            auto& origin = origins[package.name] = {
                .url = package.best_file().url,
                .sha256 = file != files_.end() ? file->second.sha256 : package.best_file().sha256};
            if (item != nullptr && item->recorded) origin.edits = item->recorded->edits;
            if (file == files_.end() && !is_from_named_place(origin.url)) origin.url.clear();
        }
        const auto has_failed = [](const TriedImport& each) { return each.trial.has_failed(); };
        const bool failed_before = space_.prove || std::ranges::any_of(space_.known_imports, has_failed);
        space_.recorder.record(*after_, result_.imports, origins, failed_before);
        append(result_.findings, space_.recorder.notes);
    }

    void move_in_and_import() {
        auto test = prepare_import_test();
        if (resolved_.request.restores) test.only_warn();
        noted_.get();
        auto changes = stage_.changes();
        const auto overwritten = keep_other_distributions_files(changes, space_.machine);
        Findings patches;
        const auto accept = [&] { return passes(test); };
        for (const auto& step : plan_.steps) {
            if (step.edited_files.empty()) continue;
            patches.push_back(diagnose::kept_patches(
                step.package, step.edited_files,
                keep_patches(step.edited_files, space_.target.site(), step.package + "-" + step.from)));
        }
        space_.machine.forget_process();
        if (!apply(changes, space_.target, accept)) {
            result_.end = End::undone;
            // Whether an installed copy works may show only once its dependencies are there.
            const auto kept = std::ranges::find(selection_.met, culprit_, &plan::RequestItem::package);
            if (kept == selection_.met.end() || !kept->is_direct || !plan::is_served(culprit_, catalog_)) return;
            result_.request.add({.requirement = {.name = culprit_}, .reinstall = plan::Reinstall::always});
            return void(plan_again());
        }
        result_.end = End::done;
        record();
        // The journal knows only files, and a leftover may be no more than empty folders.
        for (const auto& item : selection_.removals) {
            const auto& path = item.requirement.url;
            if (!path.empty() && sys::files_below(path).empty()) sys::remove_tree(path);
            std::erase_if(result_.after->leftovers, [&](const Leftover& each) { return each.path == path; });
        }
        result_.installed = plan::installed_by(plan_.steps, *result_.after);
        Strings asked_for;
        for (const auto& step : plan_.steps) {
            if (const auto* item = plan::item_of(selection_, step.package); item != nullptr && !item->is_project)
                asked_for.push_back(step.package);
        }
        append(result_.findings, patches);
        append(result_.findings, diagnose::check_overwritten(overwritten, catalog_));
        append(result_.findings, check_project(*resolved_.changes, plan_.steps, asked_for, *result_.after, catalog_));
    }

    Plan& plan_;
    const resolve::Resolved& resolved_;
    const plan::Selection& selection_;
    bool forced_;
    const Workspace& space_;
    const Environment& before_;
    const Catalog& catalog_;
    StagingArea stage_;
    std::vector<LockedPackage> selected_;  // we download and verify these ourselves
    std::vector<LockedPackage> fetched_;
    std::map<std::string, net::StoredFile> files_;
    Findings wheel_findings_;
    Strings touched_;
    std::vector<Dependency> staged_needs_;
    std::string culprit_;
    Execution result_;
    std::unique_ptr<probe::Machine> after_;
    std::future<void> noted_;
};

}  // namespace

Execution execute(Plan& plan, const resolve::Resolved& resolved, const Workspace& workspace) {
    return Executor(plan, resolved, workspace).run();
}

void note_edited_files(Plan& plan, const probe::Machine& machine) {
    for (auto& step : plan.steps) {
        const auto* installed = probe::find_distribution(machine.distributions, step.package);
        if (installed != nullptr && step.action != Step::Action::manual) step.edited_files = edited_files(*installed);
    }
}

Findings check_wheels_at_hand(const plan::Selection& selection, const Workspace& workspace) {
    const auto& network = workspace.downloads.network;
    try {
        for (const auto& [item, choice] : selection.wheels) {
            if (!net::is_cached(network, choice.chosen->wheel)) continue;
            const binary::OpenWheel wheel(net::download(network, choice.chosen->wheel).path);
            checked(change_of_wheel(wheel.archive, workspace.target), workspace.machine, workspace.target);
        }
    } catch (const Unsafe& reason) {
        return {diagnose::unsafe_wheel(reason.package, reason.package, reason.what())};
    }
    return {};
}

bool can_verify_now(const plan::Selection& selection, const Environment& environment) {
    return !selection.torch && selection.ordinary.empty() && environment.torch && !environment.torch->failure;
}

Findings check_copies_in_front(const plan::RequestItem& item, const probe::Machine& machine,
                               const Environment& environment, const Target& target, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(item.package());
    const auto* present = environment.package(item.package());
    if (!item.is_direct || (!item.wheel && !plan::is_served(item.package(), catalog))) return {};
    auto modules = present != nullptr ? present->modules : Strings();
    if (spec != nullptr && !spec->modules.empty()) add_once(modules, spec->top_module());
    auto copies = probe::find_earlier_copies(item.package(), modules, target.site(), *machine.interpreter);
    std::erase_if(copies, [&](const Shadow& copy) { return present != nullptr && copy.folder() == present->location; });
    return diagnose::check_copies_in_front(item.package(), copies, environment, catalog);
}

void require_listed_hash(const net::StoredFile& file, const Strings& hashes) {
    const auto is_its_hash = [&](const std::string& hash) {
        if (!text::contains(hash, ":")) return hash == file.sha256;
        return sys::hash_of_file(file.path, std::string(text::before(hash, ":"))) == text::after(hash, ":");
    };
    if (hashes.empty() || std::ranges::any_of(hashes, is_its_hash)) return;
    throw Error(Exit::failed, "hash",
                fmt::format("{} has the SHA-256 {}, which is not among the hashes that are listed for it",
                            text::file_name(file.path), file.sha256));
}

}  // namespace fa_doctor::transaction
