#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/diagnose/inspection.hpp"
#include "fa_doctor/model/history.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/plan/advice.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::commands {

// How a command ended, for the closing line.
struct InstalledCopiesFit {
    Strings packages;
};
struct NothingInTheWay {
    Strings packages;
};
struct NoKnownFailure {
    uint64_t lines = 0;
};
struct CacheSummary {
    CacheRequest::Action action = CacheRequest::Action::dir;
};
struct Recovery {
    std::string done;             // what was cleared up, in a sentence; empty if nothing was
    std::string waiting_journal;  // under --dry-run
};
/// Of `install`, `fix`, `undo`, `plan` and `download`.
struct PlanEnding {
    enum class Kind { nothing_to_do, planned, needs_other_torch, needs_consent, refused, declined, undone, done };

    Kind kind = Kind::refused;
    std::optional<Command> next;
    /// What became of the failure that `fix` was given.
    enum class Program { none, passes, fails, unproven };
    Program program = Program::none;
    bool may_search = false;  // the plan is only a first attempt
};

inline constexpr const char* note_on_search =
    "Where an import then fails, other versions are tried, and only what works is kept.";

using Ending = std::variant<std::monostate, InstalledCopiesFit, NothingInTheWay, NoKnownFailure, CacheSummary, Recovery,
                            PlanEnding>;

/// What `plan --format` prints. Addresses are through the first mirror.
struct PrintedPlan {
    std::vector<plan::RequestItem> pins;
    std::string torch_index;
    std::vector<RequirementList::Option> options;  // the user's own
    bool takes_first_index = false;
    Strings notes;
    Resolution resolution;
};

/// The search for a wheel of a package that the report is otherwise silent about. Only JSON shows it.
struct QuietSearch {
    match::MatchResult choice;
    std::vector<plan::Suggestion> suggestions;
};

/// All that a command found, for `report`.
struct Result {
    std::string command;
    Exit exit = Exit::ok;
    std::optional<Error> error;
    bool was_default_check = false;  // of this machine, with no package named and without --all
    std::vector<Environment> nodes;
    plan::Advice advice;
    bool shows_plan = false;
    Ending ending;
    bool as_annotations = false;  // for GitHub Actions, in place of the text

    std::optional<match::MatchResult> choice;
    std::optional<QuietSearch> quiet_search;
    bool lists_candidates = false;
    SnippetFormat snippet_format = SnippetFormat::none;
    std::string snippet_address;  // of the chosen wheel, through the first mirror

    std::string snippet_extras;
    std::optional<PrintedPlan> printed_plan;

    std::optional<diagnose::Judgement> judgement;
    std::vector<TriedImport> imports;
    std::optional<bool> changed;
    bool can_be_undone = false;
    std::optional<std::vector<HistoryEntry>> history;
    std::optional<Strings> installed;
    std::optional<std::vector<net::StoredFile>> files;
    std::optional<std::vector<index::SourceStatus>> sources;
    std::string cache_folder;
};

}  // namespace fa_doctor::commands
