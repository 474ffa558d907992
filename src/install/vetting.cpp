#include "fa_doctor/install/vetting.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/inspection.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/probe/inspector.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

constexpr size_t most_attempts = 4;

/// Wheels of one publisher and version hold the same binary, or nearly, so only one of them is worth trying.
std::string build_of(const Wheel& wheel) {
    return wheel.release->publisher + " " + wheel.name.version_text + " " + wheel.release->folder;
}

probe::Inspector inspector_of(const Vetter& vetter) {
    return {.process = vetter.machine != nullptr ? vetter.machine->process() : nullptr,
            .site_packages = vetter.environment.python ? vetter.environment.python->site_packages : "",
            .scratch_folder = vetter.downloads.lasting_cache,
            .knowledge = vetter.knowledge};
}

/// A wheel that the user names may ask for another torch, but one that we choose may not. Where its name and its
/// symbols both say that it is for this torch, they outweigh a pin on torch itself.
bool would_replace_torch(const Wheel& wheel, Metadata metadata, const Vetter& vetter) {
    if (wheel.name.label.torch == vetter.environment.torch->version.series()) {
        std::erase_if(metadata.requirements, [](const std::string& line) {
            return Requirement::parse(line).value_or(Requirement()).name == "torch";
        });
    }
    return !match::clash_with_torch(metadata, vetter.environment, vetter.knowledge).empty();
}

/// Reads the symbol tables over the network, which can spare a download of hundreds of megabytes.
Vetted look_remotely(const Wheel& wheel, const Vetter& vetter) {
    auto hurried = vetter.downloads.network;
    hurried.retries = 0;
    try {
        auto judgement =
            diagnose::judge_contents(inspector_of(vetter).inspect_url(hurried, wheel.url(), probe::quick_look_limit),
                                     vetter.environment, vetter.knowledge);
        // What looks damaged may be one mirror's error page; the download finds out, and can try the next.
        if (!has_code(judgement.findings, Code::wheel_malformed)) {
            return {.findings = judgement.findings, .metadata = judgement.inspection.metadata};
        }
    } catch (const net::NetworkError& error) {
        if (vetter.extent == Vetter::Extent::no_download && error.status != 0) {
            throw;  // nothing else would find this out
        }
        sys::log_debug(std::string("no remote look: ") + error.what());
    }
    return {};
}

/// Says who published it before fetching, and notes a missing hash.
Vetted fetch(const Wheel& wheel, const net::Settings& network) {
    const auto& release = *wheel.release;
    if (release.is_third_partys()) {
        sys::log_info("This is a community build, published by " + release.publisher);
    }
    Vetted fetched{.file = net::download(network, wheel)};
    if (!wheel.sha256.empty()) return fetched;
    if (url::is_remote(wheel.url())) {
        fetched.findings = {diagnose::unverified_wheel(wheel, fetched.file->sha256)};
    } else if (auto warning = index::Checksums(text::parent_path(fetched.file->path)).warning()) {
        fetched.findings = {std::move(*warning)};
    }
    return fetched;
}

}  // namespace

Downloads::Downloads(const net::Settings& settings, const Environment& environment)
    : network(settings), lasting_cache(net::writable_cache_folder(settings)) {
    if (environment.python) network.python_prefix = environment.python->prefix;
    if (settings.no_cache || lasting_cache != settings.cache_folder) {
        network.cache_folder = scratch_.emplace(sys::temporary_folder()).path();
    }
}

Vetted Vetter::vet(const Wheel& wheel) const {
    const auto& network = downloads.network;
    const bool at_hand = net::is_cached(network, wheel);
    const bool is_large = wheel.size.value_or(probe::remote_look_limit) >= probe::remote_look_limit;
    const bool worth_a_look = extent == Extent::no_download || (extent == Extent::whole && is_large);
    auto vetted = !at_hand && worth_a_look && !forced && !network.offline ? look_remotely(wheel, *this) : Vetted();
    if (has_severity(vetted.findings, Severity::error) || (extent == Extent::no_download && !at_hand)) return vetted;

    vetted = fetch(wheel, network);
    const auto budget = extent == Extent::symbol_tables ? std::optional(probe::quick_look_limit) : std::nullopt;
    if (!budget) sys::log_info("Looking inside " + wheel.name.filename());
    auto judgement =
        diagnose::judge_contents(inspector_of(*this).inspect_file(vetted.file->path, budget), environment, knowledge);
    const bool is_overridden = forced && !has_code(judgement.findings, Code::wheel_malformed);
    append(vetted.findings, is_overridden ? errors_as_warnings(judgement.findings) : judgement.findings);
    vetted.metadata = judgement.inspection.metadata;
    return vetted;
}

Vetted Vetter::first_sound(match::Choice& choice) const {
    const auto& network = downloads.network;
    Strings tried;
    Findings refusals;
    std::optional<net::NetworkError> gone;
    bool all_gone = true;
    for (const auto& verdict : choice.ranking.fitting) {
        const auto& wheel = verdict.wheel;
        if (tried.size() == most_attempts || has(tried, build_of(wheel)) || wheel.url().empty() ||
            (network.offline && !net::is_cached(network, wheel))) {
            continue;
        }
        tried.push_back(build_of(wheel));
        choice.chosen = verdict;
        Vetted vetted;
        try {
            vetted = vet(wheel);
            all_gone = false;
        } catch (const net::NetworkError& error) {
            if (error.status != 404) throw;
            gone = error;
            vetted.findings = {diagnose::vanished_wheel(wheel, error.what())};
        }
        if (!forced && vetted.metadata && would_replace_torch(wheel, *vetted.metadata, *this)) {
            for (auto& finding : vetted.findings) {
                if (finding.code == Code::package_pin) finding.severity = Severity::error;
            }
        }
        const auto fault = std::ranges::find(vetted.findings, Severity::error, &Finding::severity);
        if (fault == vetted.findings.end()) {
            refusals = errors_as_warnings(std::move(refusals));
            vetted.findings.insert(vetted.findings.begin(), refusals.begin(), refusals.end());
            return vetted;
        }
        sys::log_info("Refused: " + fault->summary);
        for (auto& finding : vetted.findings) {
            finding.advice.clear();  // their remedy is another wheel, which this loop is looking for
            finding.remedies.clear();
        }
        append(refusals, vetted.findings);
    }
    if (tried.empty() && !network.offline) {
        throw Error(Exit::failed, "network",
                    fmt::format("the installer's package index did not answer, and only it knows where {} is",
                                choice.ranking.fitting.front().wheel.name.filename()));
    }
    if (tried.empty()) {
        throw Error(Exit::failed, "offline",
                    fmt::format("{} is not in the cache, and --offline forbids fetching it; bring it with `download` "
                                "and name its folder in --find-links",
                                choice.ranking.fitting.front().wheel.name.filename()));
    }
    if (all_gone) throw net::NetworkError(*gone);
    choice.chosen.reset();
    return {.findings = refusals};
}

}  // namespace fa_doctor::install
