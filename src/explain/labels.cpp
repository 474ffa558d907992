#include "fa_doctor/explain/labels.hpp"

#include "fa_doctor/util/text.hpp"

// Each `take_` function removes one kind of label from the front of `line`, or leaves the line alone and says false.
namespace fa_doctor::explain {
namespace {

constexpr size_t longest_label = 256;
constexpr int most_labels = 12;

// Lambdas, which are inlined into the loops that call them.
constexpr auto is_blank = [](char c) { return c == ' '; };
constexpr auto is_host_part = [](char c) { return text::is_word(c) || c == '.' || c == '-'; };

/// In `shape`, 9 is a digit, A a letter, and _ a digit or a blank.
inline bool take_shape(std::string_view& line, std::string_view shape) {
    if (line.size() < shape.size()) return false;
    for (size_t at = 0; at < shape.size(); ++at) {
        const char c = line[at];
        const bool fits = shape[at] == '9'   ? text::is_digit(c)
                          : shape[at] == 'A' ? text::is_alpha(c)
                          : shape[at] == '_' ? text::is_digit(c) || c == ' '
                                             : c == shape[at];
        if (!fits) return false;
    }
    line.remove_prefix(shape.size());
    return true;
}

/// Compose and kubectl's plugins colour their labels.
void skip_colours(std::string_view& line) {
    for (auto rest = line; text::consume(rest, "\x1B["); line = rest) {
        text::take_while(rest, [](char c) { return text::is_digit(c) || c == ';'; });
        if (!text::consume(rest, "m")) return;
    }
}

/// A label ends in one blank, which the label of an empty line may have lost.
bool end_label(std::string_view& line, std::string_view rest) {
    skip_colours(rest);
    if (!text::consume(rest, " ") && !rest.empty() && rest.front() != '\n' && rest.front() != '\r') return false;
    line = rest;
    return true;
}

void skip_fraction_and_zone(std::string_view& rest) {
    text::take_while(rest, [](char c) { return text::is_digit(c) || has(std::string_view(".,:+-Z"), c); });
}

/// "2025-01-01T00:00:00.1Z ". GitHub starts the log of each step with a byte-order mark.
bool take_timestamp(std::string_view& line) {
    auto rest = line;
    text::consume(rest, "\xEF\xBB\xBF");
    if (!take_shape(rest, "9999-99-99T99:99:99")) return false;
    skip_fraction_and_zone(rest);
    return end_label(line, rest);
}

/// "gpu1 pip[123]: ". Without the process number it must not be taken from "fatal error: ".
bool take_host_and_program(std::string_view& line) {
    auto rest = line;
    const auto host = text::take_while(rest, is_host_part);
    if (host.empty() || !text::consume(rest, " ")) return false;
    const auto program =
        text::take_while(rest, [](char c) { return is_host_part(c) || has(std::string_view("/@()"), c); });
    if (text::consume(rest, "[")) {
        if (text::take_while(rest, text::is_digit).empty() || !text::consume(rest, "]")) return false;
    } else if (program != "kernel" && host != "localhost" &&
               !(text::is_alpha(host[0]) && text::is_digit(host.back()))) {
        return false;
    }
    return !program.empty() && text::consume(rest, ":") && end_label(line, rest);
}

/// "Jan 01 00:00:00 gpu1 pip[123]: ", or journalctl's "Wed 2025-01-01 00:00:00 UTC gpu1 pip[123]: ".
bool take_syslog_label(std::string_view& line) {
    auto rest = line;
    if (take_shape(rest, "AAA 9999-99-99 99:99:99 ")) {
        text::take_field(rest, ' ');
    } else if (take_shape(rest, "AAA _9 99:99:99") || take_shape(rest, "AAA 9 99:99:99") ||
               take_shape(rest, "9999999999.")) {
        skip_fraction_and_zone(rest);
    } else if (text::consume(rest, "[")) {  // seconds since boot
        text::take_while(rest, [](char c) { return text::is_digit(c) || c == ' '; });
        if (!take_shape(rest, ".999999]")) return false;
    } else {
        return false;
    }
    text::consume(rest, " ");
    if (!take_host_and_program(rest)) return false;
    line = rest;
    return true;
}

/// "vllm-1  | ". A container with a name of its own has no number, but always two blanks.
bool take_compose_label(std::string_view& line) {
    auto rest = line;
    const auto name = text::take_while(rest, is_host_part);
    const auto padding = text::take_while(rest, is_blank);
    if (padding.empty() || !text::consume(rest, "|") || name.empty() || !text::is_alpha(name.front())) return false;
    const bool is_numbered = text::is_digit(name.back());
    if (!is_numbered && (padding.size() < 2 || name.front() < 'a')) return false;  // or it is "WARNING  | "
    const auto value = text::trim(rest);
    const bool is_table_row = !value.empty() && text::is_digit(value.front()) && !text::contains(value, " ");
    return (is_numbered || !is_table_row) && end_label(line, rest);
}

/// "#12 34.56 " from `docker build`.
bool take_build_step(std::string_view& line) {
    auto rest = line;
    return text::consume(rest, "#") && !text::take_while(rest, text::is_digit).empty() && text::consume(rest, " ") &&
           !text::take_while(rest, text::is_digit).empty() && text::consume(rest, ".") &&
           !text::take_while(rest, text::is_digit).empty() && end_label(line, rest);
}

/// "[pod/name/container] " from `kubectl logs --prefix`.
bool take_pod(std::string_view& line) {
    auto rest = line;
    if (!text::consume(rest, "[pod/")) return false;
    text::take_while(rest, [](char c) { return is_host_part(c) || c == '/'; });
    return text::consume(rest, "]") && end_label(line, rest);
}

/// "JOB<tab>STEP<tab>" and a timestamp, from `gh run view --log`.
bool take_job_and_step(std::string_view& line) {
    const auto start = line.substr(0, longest_label);
    const size_t first = start.find('\t');
    const size_t second = first == start.npos ? first : start.find('\t', first + 1);
    if (second == start.npos) return false;
    auto rest = line.substr(second + 1);
    if (!take_timestamp(rest)) return false;
    line = rest;
    return true;
}

/// "node1: ", " 3: ", "[rank0]: " or "(Worker pid=1) ". Messages start so too, as in "collect2: error".
bool take_launcher_label(std::string_view& line) {
    auto rest = line.substr(0, longest_label);
    const size_t size = rest.size();
    if (rest.starts_with('[') || rest.starts_with('(')) {
        const auto inside = text::take_field(rest, rest.front() == '[' ? ']' : ')');
        if (text::contains(inside, "WARN") || text::contains(inside, "Warning")) return false;
        if (!text::consume(rest, "<stdout>")) text::consume(rest, "<stderr>");
        text::consume(rest, ":");
    } else {
        text::take_while(rest, is_blank);
        const auto name = text::take_while(rest, is_host_part);
        if (name.empty() || !text::is_digit(name.back()) || !text::consume(rest, ":")) return false;
    }
    text::consume(rest, " ");
    line.remove_prefix(size - rest.size());
    return true;
}

}  // namespace

UnlabelledLine without_collector_labels(std::string_view line) {
    UnlabelledLine result{.text = line};
    for (int count = 0; count < most_labels && !line.empty(); ++count) {
        // Only srun indents a label, which is a number.
        if (auto rest = line; !text::take_while(rest, is_blank).empty() && (rest.empty() || !text::is_digit(rest[0]))) {
            break;
        }
        skip_colours(line);
        if (take_timestamp(line)) {
            if (auto rest = line; text::consume(rest, "stdout ") || text::consume(rest, "stderr ")) {
                const bool partial = text::consume(rest, "P");
                if ((partial || text::consume(rest, "F")) && end_label(line, rest)) result.continues = partial;
            } else if (take_host_and_program(line)) {
                result.from_syslog = true;
            }
        } else if (take_syslog_label(line)) {
            result.from_syslog = true;
        } else if (!take_compose_label(line) && !take_build_step(line) && !take_pod(line) && !take_job_and_step(line)) {
            // A launcher's label goes only with a label or a JSON record that follows it.
            if (!take_launcher_label(line)) break;
            if (!line.starts_with("{\"")) continue;
        }
        result.text = line;
    }
    return result;
}

}  // namespace fa_doctor::explain
