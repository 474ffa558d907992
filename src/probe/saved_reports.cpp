#include "fa_doctor/probe/saved_reports.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/model/environment_json.hpp"
#include "fa_doctor/probe/node_output.hpp"
#include "fa_doctor/sys/text_input.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

constexpr size_t largest_input = size_t{256} << 20;
constexpr size_t largest_report = size_t{16} << 20;
constexpr size_t most_values = 10'000'000;  // a parsed value takes many times the room of its text
constexpr int deepest_nesting = 64;

/// The next `{...}` that starts a line or follows another; login banners and the like around it are skipped.
/// `values` counts the JSON values of the whole input.
std::optional<std::string_view> take_document(std::string_view& text, const std::string& where, size_t& values) {
    const auto is_filler = [](char c) { return text::is_space(c) || c == '[' || c == ','; };
    for (text::take_while(text, is_filler); !text.empty() && !text.starts_with('{');
         text::take_while(text, is_filler)) {
        text::take_field(text, '\n');
    }
    if (text.empty()) return std::nullopt;
    int depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        if (at >= largest_report) throw input_error(where + " is over the limit of 16 MB for one report");
        const char c = text[at];
        if (c == '"') in_string = !in_string;
        if (in_string && c == '\\') ++at;
        if (in_string) continue;
        if ((c == ',' || c == '{' || c == '[') && ++values > most_values) {
            throw input_error(where + " is over the limit of 10 million JSON values");
        }
        if ((c == '{' || c == '[') && ++depth > deepest_nesting) {
            throw input_error(where + " is nested too deeply to be a report");
        }
        if ((c == '}' || c == ']') && --depth == 0) return std::exchange(text, text.substr(at + 1)).substr(0, at + 1);
    }
    throw input_error(where + " ends in the middle of a report");
}

Json parse_report(std::string_view document, const std::string& where) {
    Json report;
    try {
        report = Json::parse(document);
    } catch (const Json::exception& error) {
        throw input_error(
            fmt::format("{} is not valid JSON ({}); if several nodes wrote it, label their lines with srun --label or "
                        "mpirun --tag-output",
                        where, text::shortened(text::before(text::after(error.what(), "] "), "; last read"), 160)));
    }
    if (report.contains("schema_version") && report["schema_version"] != 1) {
        throw input_error(
            fmt::format("{} has the schema_version {}, not 1; if a newer fa-doctor wrote it, upgrade this one", where,
                        text::shortened(report["schema_version"].dump(), 20)));
    }
    return report;
}

/// The message of a run that failed before it had looked at its machine.
std::optional<std::string> failure_in(const Json& report) {
    if (report.contains("environment") || !report.contains("error") || !report["error"].contains("message")) {
        return std::nullopt;
    }
    const auto& message = report["error"]["message"];
    return text::shortened(url::mask_secrets(message.is_string() ? message.get<std::string>() : message.dump()), 300);
}

Environment environment_in(const Json& report, const std::string& where) {
    if (!report.contains("environment")) {
        throw input_error(where + " has no \"environment\": it should be the output of `fa-doctor check --json`");
    }
    try {
        return environment_from_json(report["environment"]);
    } catch (const Error& error) {
        throw input_error(where + ": " + error.what());
    }
}

}  // namespace

SavedReports read_reports(std::string_view text, const std::string& source) {
    SavedReports saved;
    std::set<std::string> reported;
    size_t values = 0;
    const auto outputs = split_by_node(text, source);
    for (const auto& [label, output] : outputs) {
        const auto where = label.empty() ? source : fmt::format("{} ({})", source, label);
        std::string_view rest = output.out;
        while (const auto document = take_document(rest, where, values)) {
            if (saved.nodes.size() + saved.failed.size() == most_nodes) {
                throw input_error(fmt::format("{} is over the limit of {} reports", source, most_nodes));
            }
            const auto report = parse_report(*document, where);
            reported.insert(label);
            if (const auto failure = failure_in(report)) {
                saved.failed.push_back({.subject = label.empty() ? "a node" : label, .detail = *failure});
                continue;
            }
            auto& node = saved.nodes.emplace_back(environment_in(report, where)).node;
            if (!node.empty()) reported.insert(node);
            if (!label.empty()) {
                node = node.empty() || !label.starts_with("rank ") ? label : fmt::format("{} ({})", node, label);
            }
        }
    }
    if (saved.nodes.empty() && !saved.failed.empty()) {
        throw input_error(
            fmt::format("{} is the report of a run that failed: {}", source, saved.failed.front().detail));
    }
    append(saved.failed, nodes_without_report(outputs, std::move(reported)));
    if (saved.nodes.empty()) {
        const auto said = saved.failed.empty()
                              ? ""
                              : fmt::format(" ({}: {})", saved.failed.front().subject, saved.failed.front().detail);
        throw input_error(fmt::format("{} holds no report{}: save one with `fa-doctor check --json`", source, said));
    }
    return saved;
}

SavedReports read_report_file(const std::string& path) {
    sys::TextInput input(path);
    TextDecoder decoder;
    std::string text;
    size_t size = 0;
    while (const auto block = input.read()) {
        size += block->size();
        if (size > largest_input) throw input_error(input.name() + " is over the limit of 256 MB");
        text += decoder.decode(*block);
    }
    input.require_whole_text();
    if (!text::contains(text, "\n")) std::replace(text.begin(), text.end(), '\r', '\n');
    return read_reports(text, input.name());
}

}  // namespace fa_doctor::probe
