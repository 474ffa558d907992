#include "fa_doctor/explain/explain.hpp"

#include "fa_doctor/explain/attempts.hpp"
#include "fa_doctor/explain/interpreter.hpp"
#include "fa_doctor/explain/remedies.hpp"
#include "fa_doctor/explain/unwrapper.hpp"
#include "fa_doctor/explain/wording.hpp"
#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t largest_piece = 64 * 1024;  // bounds the decoder's copy
constexpr size_t most_findings = 6;

/// Programs warn that an extension did not load, go on, and fail less clearly where they need it.
void promote_warnings(std::vector<Reading>& readings) {
    for (auto& warning : readings) {
        if (warning.role != Role::warning || warning.signature->role > Role::likely || warning.package.empty()) {
            continue;
        }
        const auto same_package_failed = [&](const Reading& failure) {
            return failure.role >= Role::vague && failure.role <= Role::echo && failure.package == warning.package;
        };
        if (std::any_of(readings.begin(), readings.end(), same_package_failed)) warning.role = Role::likely;
    }
}

Facts facts_at(uint64_t line, const Hits& hits, const Environment& known, const Catalog& catalog) {
    return with_known(revealed_facts(hits, line, catalog), known, catalog);
}

/// A log may tell the driver's CUDA without its version, and a plan needs only the first.
Environment machine_of(Facts facts) {
    auto& driver = facts.environment.driver;
    if (facts.driver_cuda) driver = Driver{.version = driver ? driver->version : Version(), .cuda = facts.driver_cuda};
    return std::move(facts.environment);
}

/// Best explanation first: by role, then by place in the log.
std::vector<Reading> ranked_readings(const Hits& hits, const Environment& known, const LogCatalog& tables) {
    std::vector<Reading> readings;
    for (const auto& hit : hits) {
        if (hit.signature->role == Role::clue) continue;
        auto reading = read_hit(hit, hits, facts_at(hit.line, hits, known, tables.catalog), tables);
        if (reading.role < Role::clue) readings.push_back(std::move(reading));
    }
    mark_overcome(readings, hits);
    promote_warnings(readings);
    std::stable_sort(readings.begin(), readings.end(), [](const Reading& left, const Reading& right) {
        return std::pair(left.role, left.signature->role) < std::pair(right.role, right.signature->role);
    });
    return readings;
}

/// Nothing where a message only repeats, less well, what the root cause says.
std::optional<Severity> severity_beside(const Reading& reading, const Reading& root) {
    switch (reading.role) {
        case Role::cause:
            return Severity::error;
        case Role::likely:
            return root.role == Role::cause ? Severity::warning : Severity::error;
        case Role::vague:
            if (&reading == &root) return Severity::error;
            return root.role == Role::likely ? std::optional(Severity::warning) : std::nullopt;
        case Role::guess:
        case Role::echo:
            return &reading == &root ? std::optional(Severity::error) : std::nullopt;
        case Role::warning:
            return Severity::warning;
        case Role::suspicion:
            return root.role >= Role::warning ? std::optional(Severity::warning) : std::nullopt;
        default:
            return Severity::note;
    }
}

bool repeats(const Reading& reading, const Finding& finding) {
    const bool same_owner = reading.package == finding.package || reading.package.empty() || finding.package.empty();
    return reading.signature->code() == finding.code && same_owner;
}

/// Ranks print one message with their own paths or numbers in it, which makes several hits of it.
uint64_t repeat_count(const Reading& reading, const std::vector<Reading>& readings) {
    uint64_t count = 0;
    for (const auto& other : readings) {
        if (other.signature == reading.signature && other.hit->signature == reading.hit->signature &&
            other.name == reading.name && other.role == reading.role) {
            count += other.hit->count;
        }
    }
    return count;
}

}  // namespace

struct LogReader::State {
    explicit State(const LogCatalog& known) : tables(known) {}

    const LogCatalog& tables;
    TextDecoder decoder;
    Scanner scanner{tables};
    Unwrapper unwrapper{
        [this](std::string_view text, uint64_t line_breaks) { scanner.feed(text, line_breaks, unwrapper.line()); }};
};

LogReader::LogReader(const LogCatalog& tables) : state_(std::make_unique<State>(tables)) {}
LogReader::~LogReader() = default;

void LogReader::feed(std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += largest_piece) {
        state_->unwrapper.feed(state_->decoder.decode(bytes.substr(at, largest_piece)));
    }
}

Explanation LogReader::finish(const Environment& known) {
    const auto& tables = state_->tables;
    state_->unwrapper.finish();
    const auto hits = state_->scanner.finish();
    const auto readings = ranked_readings(hits, known, tables);
    Explanation explanation{.lines = state_->unwrapper.line() - 1};
    const auto root_line = readings.empty() ? state_->scanner.lines() : readings.front().hit->line;
    if (!known.python)
        explanation.interpreter = revealed_interpreter(hits, readings.empty() ? nullptr : readings.front().hit);
    explanation.machine = machine_of(facts_at(root_line, hits, known, tables.catalog));

    auto& findings = explanation.findings;
    std::vector<uint64_t> explained_lines;
    for (const auto& reading : readings) {
        const auto severity = severity_beside(reading, readings.front());
        const auto is_repeat = [&](const Finding& finding) { return repeats(reading, finding); };
        if (!severity || has(explained_lines, reading.hit->line) || std::ranges::any_of(findings, is_repeat)) continue;
        explained_lines.push_back(reading.hit->line);
        auto facts = facts_at(reading.hit->line, hits, known, tables.catalog);
        if (explanation.interpreter && facts.environment.python)
            facts.environment.python->executable = explanation.interpreter->executable;
        auto finding =
            with_known_failure(word_finding(reading, facts, tables), reading.hit->whole_line(), known, tables.catalog);
        if (known.python && !reading.is_overcome)
            finding = with_diagnosed_remedies(std::move(finding), reading.hit->whole_line(), known, tables.catalog);
        finding.severity = *severity;
        finding.sighting = Sighting{.line = reading.hit->file_line, .count = repeat_count(reading, readings)};
        findings.push_back(std::move(finding));
        if (findings.size() == most_findings) break;
    }
    return explanation;
}

}  // namespace fa_doctor::explain
