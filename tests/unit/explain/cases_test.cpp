#include <functional>
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "logs.hpp"

using namespace logs;

namespace {

using Form = std::function<std::string(const std::string&)>;

std::vector<Case> every_case() {
    auto all = cases("cases.jsonl");
    append(all, cases("reports.jsonl"));
    append(all, cases("cures.jsonl"));
    return all;
}

Form around_lines(const std::string& prefix, const std::string& suffix = "") {
    return [=](const std::string& log) {
        return prefix + text::replace_all(log, "\n", suffix + "\n" + prefix) + suffix + "\n";
    };
}

Form replacing(const std::string& from, const std::string& to) {
    return [=](const std::string& log) { return text::replace_all(log, from, to); };
}

Form utf16(bool big_endian, bool bom) {
    return [=](const std::string& log) {
        std::string bytes;
        const auto add = [&](unsigned unit) {
            bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
            bytes += static_cast<char>(big_endian ? unit : unit >> 8);
        };
        if (bom) add(0xFEFF);
        for (size_t at = 0; at < log.size();) {
            unsigned point = static_cast<unsigned char>(log[at++]);
            const int continuations = point >= 0xE0 ? 2 : point >= 0xC0 ? 1 : 0;
            if (continuations > 0) point &= 0x3FU >> continuations;
            for (int left = continuations; left > 0; --left) point = point << 6 | (log[at++] & 0x3F);
            if (point == '\n') add('\r');
            add(point);
        }
        return bytes;
    };
}

Form word_wrapped(size_t width) {
    return [=](std::string log) {
        size_t column = 0;
        for (char& c : log) {
            if (c == ' ' && column >= width) c = '\n';
            column = c == '\n' ? 0 : column + 1;
        }
        return log;
    };
}

std::vector<std::pair<const char*, Form>> pasted_forms() {
    return {
        {"colours", around_lines("\x1B[1;31m", "\x1B[0m")},
        {"colours inside messages", replacing(": ", ":\x1B[m\x1B[K \x1B[01;35m\x1B[K")},
        {"colours without their escape byte", around_lines("[91m", "[0m")},
        {"colours spelt out", around_lines("^[[31m", "^[[0m")},
        {"progress bars", around_lines(" 10%|\xE2\x96\x88   | 1/10 [00:01<00:09]\r 20%|\xE2\x96\x88  | 2/10\r")},
        {"CRLF", around_lines("", "\r")},
        {"BOM", [](const std::string& log) { return "\xEF\xBB\xBF" + log; }},
        {"UTF-16LE", utf16(false, true)},
        {"UTF-16BE", utf16(true, true)},
        {"UTF-16LE without a BOM", utf16(false, false)},
        {"invalid UTF-8", around_lines("\xC3\x28\x29\xA0 ", " \xFF\xFE")},
        {"CI timestamps", around_lines("2026-01-05T10:00:00.1234567Z ")},
        {"ranks", around_lines("[rank12]: ")},
        {"launcher labels", around_lines("node-3: [2026-01-05 10:00:00,123] [ERROR] ")},
        {"Docker steps", around_lines("#12 34.56 ")},
        {"Markdown fence", [](const std::string& log) { return "I get this:\n```text\n" + log + "\n```\nAny idea?"; }},
        {"Markdown quote", around_lines("> > ")},
        {"box", around_lines("\xE2\x94\x82 ", "   \xE2\x94\x82")},
        {"curly quotes", replacing("'", "\xE2\x80\x99")},
        {"no-break spaces", replacing(" ", "\xC2\xA0")},
        {"line breaks lost", replacing("\n", " ")},
        {"wrapped at words", word_wrapped(72)},
        {"wrapped, then labelled",
         [](const std::string& log) { return around_lines("[rank3]: ")(word_wrapped(72)(log)); }},
    };
}

}  // namespace

TEST_CASE("each sample log gives its cause first") {
    REQUIRE(cases("cases.jsonl").size() == 55);
    for (const auto& sample : every_case()) {
        const auto findings = explained(sample.log).findings;
        INFO(sample.id << "\n" << described(findings));
        CHECK(accepts(sample, findings));
    }
}

TEST_CASE("each sample log gives its package, and a cure that suits its machine") {
    for (const auto& sample : every_case()) {
        const auto explanation = explained(sample.log);
        if (has(sample.accepted, "none")) continue;
        const auto fix = cure_of(sample.log);
        const auto said = fix.summary + "\n" + text::join(fix.commands, "\n");
        INFO(sample.id << "\n" << said);
        const auto& package = explanation.findings.at(0).package;
        if (!sample.package.empty()) CHECK((package == sample.package || package == sample.package + "-windows"));
        CHECK_FALSE(fix.summary.empty());
        CHECK_THAT(said, Catch::Contains(sample.cure));
        const auto& machine = explanation.machine;
        if (machine.is_windows()) CHECK_THAT(said, !Catch::Contains("--from-source") && !Catch::Contains("sudo"));
        if (!machine.python || machine.python->kind != Python::Kind::conda)
            CHECK_THAT(said, !Catch::Contains("conda create"));
        if (!package.empty() && !package.starts_with("flash-attn") && !text::contains(text::lower(sample.log), "flash"))
            CHECK_THAT(text::join(fix.commands, "\n"),
                       !Catch::Contains("flash-attn") && !Catch::EndsWith("fa-doctor install"));
    }
}

TEST_CASE("each sample log gives its cause in every pasted form") {
    for (const auto& sample : cases("cases.jsonl")) {
        for (const auto& [name, form] : pasted_forms()) {
            const auto findings = explained(form(sample.log)).findings;
            INFO(sample.id << ", " << name << "\n" << described(findings));
            CHECK(accepts(sample, findings));
        }
    }
}

TEST_CASE("each sample log is found, at its line, in ten thousand lines of a healthy build") {
    const auto build = read("healthy-build.log");
    std::string half;
    while (std::count(half.begin(), half.end(), '\n') < 5000) half += build;
    const auto lines_before = static_cast<uint64_t>(std::count(half.begin(), half.end(), '\n'));
    REQUIRE(explained(half + half).findings.empty());

    for (const auto& sample : cases("cases.jsonl")) {
        const auto findings = explained(half + sample.log + "\n" + half).findings;
        INFO(sample.id << "\n" << described(findings));
        CHECK(accepts(sample, findings));
        if (!has(sample.accepted, "none")) {
            CHECK(findings.at(0).sighting->line == lines_before + root(sample.log).sighting->line);
        }
    }
}

TEST_CASE("where the input is cut makes no difference") {
    for (const auto& sample : cases("cases.jsonl")) {
        const auto record = "web-1  | " + nlohmann::json{{"message", sample.log}}.dump(-1, ' ', true);
        for (const auto& log :
             {around_lines("\x1B[31m", "\x1B[0m")(sample.log), utf16(false, true)(sample.log), record}) {
            const auto whole = described(explained(log).findings);
            for (const size_t piece : {1, 3, 509}) {
                INFO(sample.id << " in pieces of " << piece);
                CHECK(described(explained(log, {}, piece).findings) == whole);
            }
        }
    }
}

TEST_CASE("a message is found wherever the edge of a block falls in it") {
    const std::string message = "\x1B[01;31m\x1B[Kfatal error: \x1B[m\x1B[Kcudnn.h: No such file or directory\n";
    // A block is 64 KiB, and its last 4 KiB wait for the next one.
    for (const size_t edge : {60 * 1024, 64 * 1024}) {
        for (size_t lines = edge - 200; lines < edge + 10; ++lines) {
            const auto finding = root(std::string(lines, '\n') + message + std::string(70000, 'x'));
            CHECK(finding.sighting->line == lines + 1);
            CHECK(finding.evidence.at(0) == "fatal error: cudnn.h: No such file or directory");
        }
    }
}
