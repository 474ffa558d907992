#include <array>
#include <nlohmann/json.hpp>

#include "fa_doctor/model/environment_json.hpp"
#include "fa_doctor/report/report.hpp"
#include "fa_doctor/report/snippets.hpp"
#include "fa_doctor/report/wording.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::report {
namespace {

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

template <class Value>
Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

template <class Items, class Convert>
Json list_of(const Items& items, Convert convert) {
    auto list = Json::array();
    for (const auto& item : items) list.push_back(convert(item));
    return list;
}

Json fix_json(const WordedFix& fix) {
    Json json{{"summary", fix.summary}, {"commands", fix.commands}, {"automatic", fix.is_automatic}};
    if (!fix.powershell.empty()) json["powershell"] = fix.powershell;
    return json;
}

Json finding_json(const Finding& finding, const WordedFix& fix) {
    Json json{{"code", to_string(finding.code)},     {"severity", to_string(finding.severity)},
              {"package", or_null(finding.package)}, {"summary", finding.summary},
              {"evidence", finding.evidence},        {"fix", fix.summary.empty() ? Json() : fix_json(fix)}};
    if (!finding.blocks.empty()) json["blocks"] = finding.blocks;
    if (finding.sighting) json.update({{"line", finding.sighting->line}, {"count", finding.sighting->count}});
    return json;
}

Json wheel_json(const Wheel& wheel) {
    return {{"filename", wheel.name.filename()},
            {"url", or_null(wheel.url())},
            {"version", wheel.name.version.public_version().str()},
            {"publisher", wheel.release->publisher},
            {"official", wheel.release->official},
            {"release", or_null(wheel.release->tag)},
            {"sha256", or_null(wheel.sha256)},
            {"size", or_null(wheel.size)}};
}

Json verdict_json(const match::Candidate& candidate) {
    auto json = wheel_json(candidate.wheel);
    const auto& known = candidate.profile.needs;
    auto& needs = json["needs"] = Json::object();
    if (known.torch_range) needs["torch"] = known.torch_range->value.str();
    if (known.cxx11_abi) needs["cxx11_abi"] = known.cxx11_abi->value;
    if (known.glibc) needs["glibc"] = known.glibc->value.str();
    if (known.glibc_at_most) needs["glibc_at_most"] = known.glibc_at_most->value.str();
    if (known.gpu_code) {
        needs["architectures"] = list_of(known.gpu_code->value, [](const GpuCode& code) { return code.str(); });
    }
    json["doubts"] = candidate.doubts;
    return json;
}

Json candidate_json(const match::Candidate& candidate) {
    auto json = verdict_json(candidate);
    json.update({{"verdict", to_string(candidate.rejection)}, {"reason", or_null(candidate.reason)}});
    return json;
}

Json suggestion_json(const plan::Suggestion& suggestion, const WordedFix& fix) {
    constexpr std::array kinds{"requirement", "torch", "python", "source", "without", "ask", "alternative"};
    Json json{{"kind", kinds.at(static_cast<size_t>(suggestion.kind))}};
    json.update(fix_json(fix));
    json.erase("automatic");
    json["wheel"] = suggestion.wheel ? wheel_json(*suggestion.wheel) : Json();
    return json;
}

Json match_json(const match::MatchResult& choice, const std::vector<plan::Suggestion>& suggestions,
                const commands::Result& result, const Launch& launch) {
    const auto worded = [&](const plan::Suggestion& each) {
        return suggestion_json(each, word_fix(each.fix, machine_of(result), launch));
    };
    Json json{{"wheel", choice.chosen ? verdict_json(*choice.chosen) : Json()},
              {"alternatives", list_of(choice.alternatives(), verdict_json)},
              {"suggestions", list_of(suggestions, worded)}};
    if (const auto& newer = choice.ranking.newer_community_build) json["newer_community_build"] = verdict_json(*newer);
    if (result.lists_candidates) {
        auto& candidates = json["candidates"] = list_of(choice.ranking.fitting, candidate_json);
        for (const auto& candidate : choice.ranking.rejected) candidates.push_back(candidate_json(candidate));
    }
    if (const auto snippet = snippet_of(result); !snippet.empty()) json["snippet"] = snippet;
    return json;
}

Json step_json(const Step& step) {
    Json json{{"action", to_string(step.action)}};
    for (const auto& [key, value] : {std::pair{"package", &step.package},
                                     {"from", &step.from},
                                     {"to", &step.to},
                                     {"range", &step.range},
                                     {"url", &step.url},
                                     {"sha256", &step.sha256},
                                     {"why", &step.why}}) {
        if (!value->empty()) json[key] = *value;
    }
    if (!step.edited_files.empty()) json["edited_files"] = step.edited_files;
    return json;
}

Json plan_json(const Plan& plan, const Environment& machine, const Launch& launch) {
    Json json{{"complete", plan.complete}, {"resolved", plan.is_resolved}, {"torch", nullptr}};
    if (const auto& torch = plan.after.torch) {
        json["torch"] = {{"version", torch->version.public_version().str()},
                         {"cuda", torch->cuda ? Json(torch->cuda->str()) : Json()},
                         {"changes", plan.changes_torch}};
    }
    json["steps"] = list_of(plan.steps, step_json);
    const auto commands = commands_of(plan);
    json["commands"] = shell_lines(commands, machine, launch, usual_shell(machine));
    if (const auto lines = powershell_lines(commands, machine, launch); !lines.empty()) json["powershell"] = lines;
    return json;
}

Json field_json(const match::FieldComparison& field) {
    Json json{{"field", to_string(field.field)}};
    if (!field.wheel.empty()) json["wheel"] = field.wheel;
    if (!field.here.empty()) json["here"] = field.here;
    if (field.fits) json["fits"] = *field.fits;
    return json;
}

Json inspection_json(const diagnose::Judgement& judgement) {
    const auto& inspection = judgement.inspection;
    Json json{{"target", inspection.target}, {"kind", to_string(inspection.kind)}};
    if (inspection.name) {
        json.update({{"package", inspection.name->package()}, {"version", inspection.name->version_text}});
    }
    if (judgement.loads) json["loads"] = *judgement.loads;
    json["fields"] = list_of(judgement.fields, field_json);
    json["libraries"] = list_of(inspection.libraries, [](const LibraryReport& library) { return to_json(library); });
    if (inspection.bytes_read) json["bytes_read"] = *inspection.bytes_read;
    if (!inspection.limitation.empty()) json["limitation"] = inspection.limitation;
    return json;
}

Json import_json(const TriedImport& tried) {
    constexpr std::array outcomes{"passed", "failed", "crashed", "timed-out", "needs-driver"};
    const auto& failure = tried.trial.failure;
    return {{"package", tried.target.package},
            {"modules", tried.modules},
            {"outcome", outcomes.at(static_cast<size_t>(tried.trial.outcome))},
            {"error", failure ? Json(failure->message) : Json()}};
}

Json history_json(const std::vector<HistoryEntry>& entries) {
    const auto change_json = [](const RecordedChange& change) {
        return Json{{"package", change.package()},
                    {"from", change.from ? Json(change.from->version) : Json()},
                    {"to", change.to ? Json(change.to->version) : Json()}};
    };
    size_t number = 0;
    return list_of(entries, [&](const HistoryEntry& entry) {
        return Json{{"number", ++number},
                    {"time", sys::format_iso_time(entry.time)},
                    {"command", or_null(entry.command)},
                    {"imports_passed", or_null(entry.imports_passed)},
                    {"changes", list_of(entry.changes, change_json)}};
    });
}

Json file_json(const net::StoredFile& file) {
    return {{"path", file.path}, {"url", or_null(file.url)}, {"size", file.size}, {"sha256", or_null(file.sha256)}};
}

Json source_json(const index::SourceStatus& source) {
    return {{"kind", source.kind},          {"name", source.name},     {"state", source.state},
            {"date", or_null(source.date)}, {"wheels", source.wheels}, {"error", or_null(source.error)}};
}

void mask_secrets(Json& json) {
    if (json.is_string()) json = url::mask_secrets(json.get_ref<const std::string&>());
    if (!json.is_structured()) return;
    for (auto& item : json) mask_secrets(item);
}

const char* status_of(const commands::Result& result) {
    const auto worst = result.error ? Severity::error : worst_severity(result);
    return worst == Severity::note ? "ok" : to_string(worst);
}

}  // namespace

std::string as_json(const commands::Result& result, const Launch& launch) {
    Json json{{"schema_version", 1},
              {"command", or_null(result.command)},
              {"status", status_of(result)},
              {"exit_code", static_cast<int>(result.exit)}};
    if (result.error) json["error"] = {{"code", result.error->code}, {"message", error_message(result, launch)}};
    if (!result.nodes.empty()) json["environment"] = to_json(result.nodes.front());
    if (result.nodes.size() > 1) {
        json["nodes"] = list_of(result.nodes, [](const Environment& node) { return to_json(node); });
    }
    json["findings"] = list_of(result.advice.findings, [&](const plan::AdvisedFinding& each) {
        return finding_json(each.finding, word_fix(each.fix, machine_of(result, each.finding.node), launch));
    });
    if (const auto* next = next_step_of(result)) {
        json["next"] = fix_json(word_fix(next->fix, machine_of(result, next->node), launch));
        json["next"].erase("automatic");
    }
    const auto* ending = std::get_if<commands::PlanEnding>(&result.ending);
    if (ending != nullptr && ending->next && ending->kind == commands::PlanEnding::Kind::planned &&
        result.command == "download" && !result.error) {
        const auto& machine = machine_of(result);
        json["next"] = {{"summary", "on the machine that it is for, install from that folder"},
                        {"commands", Strings{shell_text(*ending->next, machine, launch,
                                                        shell_for(*ending->next, machine, launch))}}};
    }
    if (result.choice) json["match"] = match_json(*result.choice, result.advice.suggestions, result, launch);
    if (const auto& search = result.quiet_search)
        json["match"] = match_json(search->choice, search->suggestions, result, launch);
    if (result.shows_plan) json["plan"] = plan_json(result.advice.plan, machine_of(result), launch);
    if (result.printed_plan) json["plan"]["snippet"] = snippet_of(result);
    if (result.judgement) json["inspection"] = inspection_json(*result.judgement);
    if (!result.imports.empty()) json["imports"] = list_of(result.imports, import_json);
    if (result.history) json["history"] = history_json(*result.history);
    if (result.changed) json["changed"] = *result.changed;
    if (result.installed) json["installed"] = *result.installed;
    if (result.files) json["files"] = list_of(*result.files, file_json);
    if (result.sources) json["sources"] = list_of(*result.sources, source_json);
    if (!result.cache_folder.empty()) json["cache_dir"] = result.cache_folder;
    mask_secrets(json);
    // ASCII only, so that no shell's code page can damage a saved report.
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace fa_doctor::report
