#include "fa_doctor/installer/wheel_verifier.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/inspection.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/index/wheel_contents.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/probe/inspector.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {
namespace {

constexpr size_t most_attempts = 4;

/// Wheels of one publisher and version hold the same binary, or nearly, so only one of them is worth trying.
std::string build_of(const Wheel& wheel) {
    return wheel.release->publisher + " " + wheel.name.version_text + " " + wheel.release->folder;
}

probe::Inspector inspector_for(const Environment& environment, probe::Machine* machine, const Downloads& downloads,
                               const Catalog& catalog) {
    return {.process = machine != nullptr ? machine->process() : nullptr,
            .site_packages = environment.python ? environment.python->site_packages : "",
            .scratch_folder = downloads.lasting_cache,
            .catalog = catalog};
}

/// Where a wheel's name and its symbols both say that it is for this torch, they outweigh its pin on torch.
bool would_replace_torch(const Wheel& wheel, const Metadata& metadata, const Environment& environment,
                         const Catalog& catalog) {
    const bool names_this_torch = environment.torch && wheel.name.label.torch == environment.torch->version.series();
    return !match::conflict_with_torch(names_this_torch ? metadata.without("torch") : metadata, environment, catalog)
                .empty();
}

Error nothing_to_try(const Wheel& best, bool offline) {
    const auto name = best.name.filename();
    if (!offline)
        return net::NetworkError(
            "the installer's package index did not answer, and only it knows where " + name + " is", false);
    return {Exit::failed, "offline",
            name +
                " is not in the cache, and --offline forbids fetching it; bring it with `download` and name its folder "
                "in --find-links"};
}

}  // namespace

Downloads::Downloads(const net::Settings& settings, const Environment& environment)
    : network(settings), lasting_cache(net::writable_cache_folder(settings)) {
    if (environment.python) network.python_prefix = environment.python->prefix;
    if (settings.no_cache || lasting_cache != settings.cache_folder)
        network.cache_folder = scratch_.emplace(sys::temporary_folder()).path();
}

/// The symbol tables can be read over the network, which may spare a download of hundreds of megabytes.
Verification WheelVerifier::look_remotely(const Wheel& wheel, const Environment& environment,
                                          probe::Machine* machine) const {
    auto hurried = downloads_.network;
    hurried.retries = 0;
    try {
        // The index's own wheels were chosen by their contents already.
        const bool is_known = wheel.facts && wheel.release->is_installers_index;
        if (is_known || forced_) return {.metadata = index::read_metadata(wheel, hurried)};
        auto judgement = diagnose::judge_contents(inspector_for(environment, machine, downloads_, catalog_)
                                                      .inspect_url(hurried, wheel.url(), probe::quick_look_limit),
                                                  environment, catalog_);
        // What looks damaged may be one mirror's error page; the download finds out, and can try the next.
        if (has_code(judgement.findings, Code::wheel_malformed)) return {};
        const auto& metadata = judgement.inspection.metadata;
        return {.findings = judgement.findings,
                .metadata = metadata ? *metadata : index::read_metadata(wheel, hurried)};
    } catch (const Error& error) {
        sys::log_debug(std::string("no remote look: ") + error.what());
    } catch (const Malformed& cause) {
        sys::log_debug(std::string("no remote look: ") + cause.what());
    }
    return {};
}

Verification WheelVerifier::look_at_file(const Wheel& wheel, const Environment& environment,
                                         probe::Machine* machine) const {
    if (wheel.release->is_third_partys())
        sys::log_info("This is a community build, published by " + wheel.release->publisher);
    Verification result{.file = net::download(downloads_.network, wheel), .is_final = machine != nullptr};
    if (wheel.sha256.empty() && url::is_remote(wheel.url())) {
        result.findings = {diagnose::unverified_wheel(wheel, result.file->sha256)};
    } else if (wheel.sha256.empty()) {
        if (auto warning = index::Checksums(text::parent_path(result.file->path)).warning())
            result.findings = {std::move(*warning)};
    }
    if (result.is_final) sys::log_info("Looking inside " + wheel.name.filename());
    const auto budget = result.is_final ? std::nullopt : std::optional(probe::quick_look_limit);
    auto judgement = diagnose::judge_contents(
        inspector_for(environment, machine, downloads_, catalog_).inspect_file(result.file->path, budget), environment,
        catalog_);
    const bool is_overridden = forced_ && !has_code(judgement.findings, Code::wheel_malformed);
    append(result.findings, is_overridden ? errors_as_warnings(judgement.findings) : judgement.findings);
    result.metadata = judgement.inspection.metadata;
    return result;
}

const Verification& WheelVerifier::examine(const Wheel& wheel, bool is_named, bool downloads,
                                           const Environment& environment, probe::Machine* machine) {
    auto& result = known_[{wheel.url(), plan::build_name(environment)}];
    const bool is_enough =
        downloads ? result.is_final || (result.file && machine == nullptr) : result.metadata.has_value();
    if (is_enough || !result.passes()) return result;
    const bool is_on_index = wheel.release->is_installers_index;
    if (!downloads && (!will_download_ || is_on_index) && !net::is_cached(downloads_.network, wheel))
        result = look_remotely(wheel, environment, machine);
    if (result.passes() && (downloads || !result.metadata)) result = look_at_file(wheel, environment, machine);
    // A wheel that the user names may ask for another torch, but one that we choose may not.
    if (!is_named && !forced_ && result.metadata &&
        would_replace_torch(wheel, *result.metadata, environment, catalog_)) {
        for (auto& finding : result.findings) {
            if (finding.code == Code::package_pin) finding.severity = Severity::error;
        }
    }
    const auto fault = std::ranges::find(result.findings, Severity::error, &Finding::severity);
    if (fault != result.findings.end()) sys::log_info("Refused: " + fault->summary);
    return result;
}

const Verification& WheelVerifier::verify(const Wheel& wheel, bool is_named, const Environment& environment,
                                          probe::Machine* machine) {
    return examine(wheel, is_named, true, environment, machine);
}

Verification WheelVerifier::choose(match::MatchResult& choice, bool is_named, const Environment& environment,
                                   probe::Machine* machine) {
    if (is_named) {
        auto result = examine(choice.chosen->wheel, true, false, environment, machine);
        if (!result.passes()) choice.chosen.reset();
        return result;
    }
    const auto& network = downloads_.network;
    Strings tried;
    Findings refusals;
    std::optional<net::NetworkError> gone;
    bool all_gone = true;
    for (const auto& candidate : choice.ranking.fitting) {
        const auto& wheel = candidate.wheel;
        if (tried.size() == most_attempts || has(tried, build_of(wheel)) || wheel.url().empty() ||
            (network.offline && !net::is_cached(network, wheel)))
            continue;
        tried.push_back(build_of(wheel));
        choice.chosen = candidate;
        Verification result;
        try {
            result = examine(wheel, false, false, environment, machine);
            all_gone = false;
        } catch (const net::NetworkError& error) {
            if (error.status != 404) throw;
            if (!gone) gone = error;
            result.findings = {diagnose::vanished_wheel(wheel, error.what())};
        }
        if (result.passes()) {
            refusals = errors_as_warnings(std::move(refusals));
            result.findings.insert(result.findings.begin(), refusals.begin(), refusals.end());
            return result;
        }
        for (auto& finding : result.findings) {
            finding.advice.clear();  // the remedy is another wheel, which this loop is looking for
            finding.remedies.clear();
        }
        append(refusals, result.findings);
    }
    if (tried.empty()) throw nothing_to_try(choice.ranking.fitting.front().wheel, network.offline);
    if (all_gone) {
        throw net::NetworkError(
            fmt::format("{}{}. Nothing was installed; --mirror or --find-links names another place to get it from",
                        gone->what(),
                        tried.size() > 1 ? fmt::format(", and so did {} other builds", tried.size() - 1) : ""),
            false, gone->status);
    }
    choice.chosen.reset();
    return {.findings = refusals};
}

}  // namespace fa_doctor::installer
