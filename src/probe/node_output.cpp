#include "fa_doctor/probe/node_output.hpp"

#include <fmt/core.h>

#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

constexpr std::string_view mpirun_out = "]<stdout>:";
constexpr std::string_view mpirun_err = "]<stderr>:";
constexpr size_t longest_line = 4096;
constexpr size_t longest_quote = 300;

std::string rank_label(std::string_view number) { return "rank " + std::string(number); }

NodeOutput& output_of(NodeOutputs& outputs, const std::string& label, const std::string& source) {
    auto& output = outputs[label];
    if (outputs.size() > most_nodes + 1) {
        throw input_error(fmt::format("{} is over the limit of {} nodes", source, most_nodes));
    }
    return output;
}

/// mpirun puts "[1,0]<stdout>:" before every piece that it forwards, which may be in the middle of a line.
NodeOutputs split_by_mpirun_tag(std::string_view text, const std::string& source) {
    NodeOutputs outputs;
    std::string* stream = &outputs[""].out;
    const auto add = [&](std::string_view piece) {
        // mpirun's own messages have no tag, and start with a rule.
        const size_t own = std::min(piece.find("\n--------"), piece.size());
        *stream += piece.substr(0, own);
        outputs[""].out += piece.substr(own);
    };
    for (size_t end = text.find("]<std"); end != text.npos; end = text.find("]<std")) {
        const size_t start = std::min(text.rfind('[', end), end);
        add(text.substr(0, start));
        auto& output = output_of(outputs, rank_label(text::after(text.substr(start, end - start), ",")), source);
        stream = text.substr(end).starts_with(mpirun_out) ? &output.out : &output.err;
        text.remove_prefix(std::min(text.size(), end + mpirun_out.size()));
        text::consume(text, " ");
    }
    add(text);
    return outputs;
}

/// Launchers, shells and ssh start their own messages as pdsh starts a node's lines.
bool is_program(std::string_view label) {
    return has(std::initializer_list<std::string_view>{"srun", "salloc", "sbatch", "slurmstepd", "clush", "mpirun",
                                                       "mpiexec", "ssh", "sh", "bash", "-bash", "zsh", "node",
                                                       "warning", "error", "note", "info", "notice"},
               text::lower(label));
}

/// "node1: " from pdsh, " 3: " from srun --label, or "[3] " from MPICH's mpiexec -l.
NodeOutputs split_by_line_label(std::string_view text, const std::string& source) {
    NodeOutputs outputs;
    while (!text.empty()) {
        const auto line = text::take_field(text, '\n');
        auto rest = text::trim(line);
        const bool bracketed = text::consume(rest, "[");
        const auto label = text::take_while(rest, [](char c) { return text::is_word(c) || c == '.' || c == '-'; });
        const bool labelled = !label.empty() && text::consume(rest, bracketed ? "] " : ": ");
        const auto name = !labelled ? "" : text::number(label) ? rank_label(label) : std::string(label);
        output_of(outputs, name, source).out.append(labelled ? rest : line).append("\n");
    }
    return outputs;
}

std::string quoted(std::string_view line) {
    return text::shortened(url::mask_secrets(text::trim(line).substr(0, longest_line)), longest_quote);
}

/// The ranks of "1-3,5".
Strings ranks_in(std::string_view list) {
    Strings ranks;
    for (const auto range : text::split(list, ',')) {
        const auto first = text::number<size_t>(text::before(range, "-"));
        const auto last = text::contains(range, "-") ? text::number<size_t>(text::after(range, "-")) : first;
        for (size_t rank = first.value_or(1); last && rank <= *last && ranks.size() < longest_line; ++rank) {
            ranks.push_back(rank_label(std::to_string(rank)));
        }
    }
    return ranks;
}

/// Collects each failed node once.
class Failures {
public:
    explicit Failures(std::set<std::string> reported) : mentioned_(std::move(reported)) {
        // Slurm knows "gpu1.example.org" as "gpu1".
        for (const auto& name : std::set(mentioned_)) {
            mentioned_.emplace(text::before(name, "."));
            by_rank_ = by_rank_ || name.starts_with("rank ");
        }
    }

    void add(const std::string& node, std::string_view message, std::string_view host = "") {
        if (list.size() == most_nodes || !mentioned_.insert(node).second) return;
        list.push_back(
            {.subject = host.empty() ? node : fmt::format("{} ({})", host, node), .detail = quoted(message)});
    }

    /// srun: "error: gpu2: task 1: Exited with exit code 2". `check` exits 1 with a report, too.
    void read_srun_line(std::string_view line) {
        if (!text::consume(line, "error: ")) return;
        const auto [host, rest] = text::cut(line, ": ");
        const auto [tasks, message] = text::cut(rest, ": ");
        if (!tasks.starts_with("task")) return;
        if (by_rank_) {
            for (const auto& rank : ranks_in(text::after(tasks, " "))) add(rank, message, host);
        } else if (!message.ends_with("exit code 1")) {
            add(std::string(host), message);
        }
    }

    /// pdsh and clush: "gpu2: ssh exited with exit code 127".
    void read_host_line(std::string_view line) {
        const auto [host, message] = text::cut(line, ": ");
        if (!message.empty() && !text::contains(host, " ") && !text::contains(host, "[")) {
            add(std::string(host), message);
        }
    }

    std::vector<ProbeProblem> list;

private:
    std::set<std::string> mentioned_;
    bool by_rank_ = false;
};

template <class Visit>
void for_each_line(const NodeOutputs& outputs, const char* label, Visit visit) {
    const auto found = outputs.find(label);
    for (std::string_view rest = found == outputs.end() ? "" : std::string_view(found->second.out); !rest.empty();) {
        visit(text::trim(text::take_field(rest, '\n')).substr(0, longest_line));
    }
}

}  // namespace

NodeOutputs split_by_node(std::string_view text, const std::string& source) {
    const bool is_tagged = text::contains(text, mpirun_out) || text::contains(text, mpirun_err);
    return is_tagged ? split_by_mpirun_tag(text, source) : split_by_line_label(text, source);
}

std::vector<ProbeProblem> nodes_without_report(const NodeOutputs& outputs, std::set<std::string> reported) {
    // Beside a report without a label, "word: text" is a banner's line and not a node's.
    const bool has_labels = !reported.contains("");
    Failures failures(std::move(reported));
    for (const auto& [label, output] : outputs) {
        const auto message = text::last_line(text::trim(output.err).empty() ? output.out : output.err);
        if (has_labels && !label.empty() && !is_program(label)) failures.add(label, message);
    }
    for_each_line(outputs, "srun", [&](std::string_view line) { failures.read_srun_line(line); });
    for_each_line(outputs, "clush", [&](std::string_view line) { failures.read_host_line(line); });
    for_each_line(outputs, "", [&](std::string_view line) {
        if (line.starts_with("pdsh@")) failures.read_host_line(text::after(line, ": "));
    });
    const auto mpirun_failed = [&](std::string_view node) {
        failures.add(std::string(text::trim(node)), "mpirun could not start the program there");
    };
    for_each_line(outputs, "Node", mpirun_failed);
    for_each_line(outputs, "", [&](std::string_view line) {
        if (text::consume(line, "Node: ")) mpirun_failed(line);
    });
    // A loop over ssh labels nothing.
    for (const char* program : {"ssh", "bash", "sh", "zsh", "slurmstepd"}) {
        for_each_line(outputs, program, [&](std::string_view line) {
            const bool failed = text::contains(line, "fa-doctor") || text::contains(line, " host");
            if (failed && failures.list.empty()) failures.add("a node", fmt::format("{}: {}", program, line));
        });
    }
    return std::move(failures.list);
}

}  // namespace fa_doctor::probe
