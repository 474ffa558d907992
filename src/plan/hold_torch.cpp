#include "fa_doctor/plan/hold_torch.hpp"

namespace fa_doctor::plan {
namespace {

bool could_move_torch(const Command& command, const Environment& environment, const Catalog& catalog) {
    if (command.tool != Command::Tool::installer_add || has(command.words, Word("--no-deps"))) return false;
    const auto patterns = catalog.files.table("torch_free.tsv");
    bool could = false;
    bool is_option_value = false;
    for (const auto& word : command.words) {
        const bool is_value =
            std::exchange(is_option_value, word.text.ends_with("-url") || word.text == "--find-links");
        if (is_value || word.text.starts_with('-')) continue;
        const auto name = Requirement::parse(word.text).value_or(Requirement()).name;
        if (name == "torch") return false;
        could = could || (!environment.is_torch_or_its_dependency(name) &&
                          std::ranges::none_of(patterns, [&](const catalog::Row& row) {
                              return text::glob_matches(row["package"], name);
                          }));
    }
    return could;
}

}  // namespace

void hold_torch(Fix& fix, const Environment& environment, const Catalog& catalog) {
    bool must_say = false;
    for (auto& step : fix.steps) {
        if (!step.command || environment.torch.is_absent() || !could_move_torch(*step.command, environment, catalog))
            continue;
        auto& words = step.command->words;
        const auto is_pips_own = [](const Word& word) {
            return (word.text.starts_with('-') && word.text != "--upgrade") || text::contains(word.text, "/");
        };
        if (environment.torch) {
            words.emplace_back(environment.torch->pin());
        } else if (std::ranges::none_of(words, is_pips_own) && step.command->variables.empty()) {
            step.command->tool = Command::Tool::doctor;
            words.insert(words.begin(), "install");
        } else if (environment.is_windows()) {
            must_say = true;  // cmd cannot put a program's output into a command
        } else {
            const auto& python = environment.python;
            words.push_back(Word::printed_by({python && !python->executable.empty() ? python->executable : "python",
                                              "-c", R"(import torch; print("torch==" + torch.__version__))"}));
        }
    }
    if (must_say) fix.summary += "; pip may replace torch for it, unless you add torch== and your version";
}

}  // namespace fa_doctor::plan
