#include "logs.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "fa_doctor/index/sources.hpp"

namespace logs {

const explain::LogCatalog& tables() {
    static const explain::LogCatalog built_in(known());
    return built_in;
}

std::string read(const std::string& name) {
    const std::ifstream file(std::string(TESTS_DIR) + "/data/logs/" + name, std::ios::binary);
    if (!file) throw std::runtime_error("cannot open " + name);
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

std::vector<Case> cases(const std::string& name) {
    std::vector<Case> all;
    const auto content = read(name);
    for (const auto line : text::split(text::trim(content), '\n')) {
        const auto json = nlohmann::json::parse(line);
        Case sample{.id = json.at("id"),
                    .log = json.at("log"),
                    .accepted = json.value("also", Strings()),
                    .package = json.value("package", ""),
                    .cure = json.value("cure", "")};
        sample.accepted.push_back(json.at("cause"));
        all.push_back(std::move(sample));
    }
    return all;
}

explain::Explanation explained(std::string_view log, const Environment& known, size_t piece) {
    explain::LogReader reader(tables());
    for (size_t at = 0; at < log.size(); at += piece) reader.feed(log.substr(at, piece));
    return reader.finish(known);
}

std::string root_code(std::string_view log, const Environment& known) {
    const auto findings = explained(log, known).findings;
    return has_severity(findings, Severity::warning) ? to_string(findings.front().code) : "none";
}

Finding root(std::string_view log, const Environment& known) { return explained(log, known).findings.at(0); }

Strings root_commands(std::string_view log, const Environment& machine) {
    const auto explanation = explained(log, machine);
    return commands(explanation.findings.at(0), explanation.machine);
}

Cure cure_of(std::string_view log) {
    const auto explanation = explained(log);
    const std::vector nodes{explanation.machine};
    const net::Settings offline{.cache_folder = "/nonexistent"};
    index::Sources sources({}, offline, known(), nodes);
    const auto advice =
        plan::advise(explanation.findings, {.nodes = nodes, .catalog = known(), .wheels = sources.supply()});
    auto worded_for = explanation.machine;
    if (explanation.interpreter) worded_for.python = *explanation.interpreter;
    const auto& fix = advice.findings.at(0).fix;
    return {.summary = fix.summary, .commands = commands(fix.steps, worded_for)};
}

bool accepts(const Case& sample, const Findings& findings) {
    if (has(sample.accepted, "none") && !has_severity(findings, Severity::error)) return true;
    return has_severity(findings, Severity::warning) && has(sample.accepted, to_string(findings.front().code));
}

std::string described(const Findings& findings) {
    std::string all;
    for (const auto& each : findings) {
        all += fmt::format("{} {} [{}] line {} x{}\n{}\n{}\n{}\n{}\n", to_string(each.severity), to_string(each.code),
                           each.package, each.sighting->line, each.sighting->count, each.summary,
                           text::join(each.evidence, "\n"), each.advice, text::join(commands(each, {}), "\n"));
    }
    return all;
}

Environment with_torch(const char* version) {
    Environment environment;
    environment.torch = torch_of(version);
    return environment;
}

}  // namespace logs
