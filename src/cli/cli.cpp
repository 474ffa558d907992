#include "fa_doctor/cli/cli.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "fa_doctor/cli/addresses.hpp"
#include "fa_doctor/cli/manual.hpp"
#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/index/built_in.hpp"
#include "fa_doctor/index/torch_learning.hpp"
#include "fa_doctor/probe/gpus.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/report/report.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::cli {
namespace {

/// Does what a request asks. Those about the program itself return a text, and the others fill in the result.
struct Dispatcher {
    const Catalog& catalog;
    commands::Result& result;

    std::string operator()(const HelpRequest& request) const { return help_text(request.command, describe_commands()); }

    std::string operator()(const VersionRequest& /*request*/) const {
        return fmt::format("fa-doctor {} (built-in index of {})\n", FA_DOCTOR_VERSION, index::built_in_date(catalog));
    }

    std::string operator()(const GenerateRequest& request) const {
        const auto& what = request.what;
        if (what == "man") return manual_page(describe_commands(), index::built_in_date(catalog));
        if (what == "bash" || what == "zsh" || what == "fish") {
            return completion_script(what, describe_commands(), catalog);
        }
        auto network = request.network;
        const auto indexes =
            request.listing.empty() ? commands::local_index_finder("", {}, network, catalog)().urls : Strings();
        return index::export_table({.name = what, .listing_file = request.listing, .date = request.date}, network,
                                   indexes, catalog);
    }

    std::string operator()(const auto& request) const {
        commands::run(request, catalog, result);
        return "";
    }
};

report::Style style_for(const OutputOptions& output) {
    const bool terminal = sys::is_terminal(sys::Stream::out);
    const bool wanted = terminal && sys::variable_text("NO_COLOR").empty() && sys::variable_text("TERM") != "dumb";
    return {.color = output.color == "always" || (output.color == "auto" && wanted),
            .width = terminal ? std::min<size_t>(sys::terminal_width(), 110) : 0,
            .quiet = output.quiet,
            .verbose = output.verbose};
}

/// For commands that a person pastes into this very shell. Those in JSON may be run anywhere, and stay whole.
report::Launch shortened(const CommandLine& line, const commands::Result& result) {
    auto launch = line.launch;
    if (const auto found = sys::which("fa-doctor"); found && sys::real_path(*found) == sys::own_executable())
        launch.program = "fa-doctor";
    launch.python_on_path = sys::which("python").value_or("");
    if (const auto active = probe::choose_interpreter("")) launch.active_pythons.push_back(active->path);
    launch.typed_python = line.machine.python;
    // A shim of pyenv's starts an interpreter of another path.
    if (line.machine.python.empty() && line.machine.env_files.empty() && !result.nodes.empty() &&
        result.nodes.front().python)
        launch.active_pythons.push_back(result.nodes.front().python->executable);
    return launch;
}

/// Shows the plan and asks. It all goes to standard error, which leaves standard output to the report.
bool ask_on_terminal(const Plan& plan, const std::string& more, const report::Launch& launch) {
    const report::Style style{.width = std::min<size_t>(sys::terminal_width(), 110)};
    std::fputs((report::plan_as_text(plan, more, launch, style) + "\nCarry this out? [y/N] ").c_str(), stderr);
    std::array<char, 64> line{};
    const bool has_answer = std::fgets(line.data(), line.size(), stdin) != nullptr;
    sys::throw_if_interrupted();
    return has_answer && has(Strings{"y", "yes"}, text::lower(text::trim(line.data())));
}

/// A reader that has left, as `head` does, is no failure; a full disk under `> env.json` is.
bool print(const std::string& out) {
    return (std::fwrite(out.data(), 1, out.size(), stdout) == out.size() && std::fflush(stdout) == 0) || errno == EPIPE;
}

}  // namespace

int run(std::vector<std::string> words) {
    sys::catch_signals();
    CommandLine line;
    if (!words.empty()) {
        line.launch.program = words.front();
        if (sys::on_windows) line.launch.shell = report::Shell::cmd;
        words.erase(words.begin());
    }
    if (words == Strings{probe::nvml_argument}) return print(probe::ask_nvml()) ? 0 : 1;
    const bool json = has(std::ranges::subrange(words.begin(), std::ranges::find(words, "--")),
                          "--json");  // also where the rest cannot be parsed
    commands::Result result;
    std::string reply;
    try {
        parse(std::move(words), line);
        sys::set_verbosity(line.output.quiet     ? sys::Verbosity::quiet
                           : line.output.verbose ? sys::Verbosity::verbose
                                                 : sys::Verbosity::normal);
        auto* fix = std::get_if<commands::FixRequest>(&line.request);
        if (fix == nullptr) fix = std::get_if<commands::UndoRequest>(&line.request);
        if (fix != nullptr && sys::is_terminal(sys::Stream::in) && sys::is_terminal(sys::Stream::err)) {
            fix->confirm = [&line](const Plan& plan, const std::string& more) {
                return ask_on_terminal(plan, more, line.launch);
            };
        }
        const auto learnt_torch = index::load_torch_table(cache_folder()).text;
        auto files = catalog::built_in_files();
        files.texts[catalog::learnt_torch_file] = learnt_torch;
        const Catalog catalog(std::move(files));
        reply = std::visit(Dispatcher{.catalog = catalog, .result = result}, line.request);
    } catch (const Error& error) {
        result.error = error;
    } catch (const Interrupted& signal) {
        // An install whose undoing fails throws an Error instead.
        result.error = Error(signal.exit, "interrupted",
                             result.changed == false ? "interrupted; the environment is as it was" : "interrupted");
    } catch (const std::exception& error) {
        result.error =
            Error(Exit::failed, "internal", std::string("unexpected failure, please report it: ") + error.what());
    }
    result.command = line.command;
    if (result.error) result.exit = result.error->exit;

    const auto shown = !reply.empty() ? report::Text{.out = reply}
                       : json         ? report::Text{.out = report::as_json(result, line.launch)}
                                      : report::as_text(result, shortened(line, result), style_for(line.output));
    if (!print(shown.out)) {
        std::perror("error: cannot write the output");
        return static_cast<int>(Exit::failed);
    }
    std::fputs(shown.err.c_str(), stderr);
    return static_cast<int>(result.exit);
}

}  // namespace fa_doctor::cli
