#include "declarations.hpp"

#include <fmt/core.h>

#include <cmath>

#include "fa_doctor/cli/addresses.hpp"
#include "fa_doctor/sys/files.hpp"
#include "option_group.hpp"
#include "repeated_options.hpp"

namespace fa_doctor::cli {
namespace {

Group own_options(CLI::App& app) { return {app, "Options"}; }

void add_python(CLI::App& app, commands::MachineOptions& machine) {
    Group(app, "Which environment")
        .value("--python", "PATH", machine.python, "An interpreter, its environment, or a name on PATH");
}

void add_saved(CLI::App& app, commands::MachineOptions& machine) {
    Group(app, "Which environment").list("--env", "FILE", machine.env_files, "Saved `check --json` output; repeatable");
}

void add_gpu(CLI::App& app, commands::MachineOptions& machine) {
    Group(app, "Stating facts", true)
        .list("--gpu", "GPU", machine.stated.gpus, "8.0, sm_80 or A100; repeatable", {}, false);
}

void add_machine(CLI::App& app, commands::MachineOptions& machine) {
    add_python(app, machine);
    add_saved(app, machine);
    add_gpu(app, machine);
    const Group group(app, "Stating facts");
    auto& facts = machine.stated;
    group.value("--python-version", "X.Y", facts.python_version, "3.12 or 3.13t; with --torch, nothing is probed");
    group.value("--torch", "VERSION", facts.torch, "Such as 2.6.0+cu124");
    group.value("--torch-cuda", "X.Y", facts.torch_cuda, "The CUDA that torch was built with");
    group.value("--cxx11-abi", "BOOL", facts.cxx11_abi, "torch's C++11 ABI flag: true or false");
    group.value("--driver", "VERSION", facts.driver, "Such as 550.54");
    group.value("--nvcc", "X.Y", facts.nvcc, "The CUDA toolkit");
    group.value("--glibc", "X.Y", facts.glibc, "Such as 2.28");
    group.value("--platform", "TAG", facts.platform, "linux_x86_64, linux_aarch64 or win_amd64");
}

void add_sources(CLI::App& app, index::SourceOptions& sources) {
    const Group group(app, "Which wheels", true);
    group.list("-f,--find-links", "DIR|URL", sources.find_links, "Add a folder or a page of links; repeatable",
               require_folder_or_page);
    group.value("-i,--index-url", "URL", sources.index, "In place of the installer's default index")
        ->each([](const std::string& index) { require_url("--index-url", index); });
    group.list("--extra-index-url", "URL", sources.extra_indexes, "Add a package index; repeatable",
               [](const std::string& index) { require_url("--extra-index-url", index); });
    group.list("--github", "OWNER/REPO", sources.github, "Add a repository's releases; repeatable", require_repository);
    group.flag("--no-publishers", sources.no_publishers, "Leave out the built-in publishers");
    group.flag("--no-index", sources.no_index, "Ask no index or publisher but those named here");
}

void add_network(CLI::App& app, net::Settings& network) {
    const Group group(app, "Network", true);
    group.flag("--offline", network.offline, "Use no network; binds pip and uv too");
    group.list("--mirror", "URL", network.mirrors, "For https://github.com, or FROM=TO; repeatable", require_mirror);
    group.value("--proxy", "URL", network.proxy, "In place of https_proxy and http_proxy")->transform(proxy_url);
    group.value("--cert", "FILE", network.cert, "A private CA to trust as well")->each([](const std::string& file) {
        if (!file.empty() && !sys::is_file(file)) throw input_error(fmt::format("--cert {}: no such file", file));
    });
    group.value("--timeout", "SECONDS", network.timeout, "Without a connection or a byte; default 30")
        ->each([&network](const std::string& given) {
            network.timeout_was_given = true;
            const double seconds = std::strtod(given.c_str(), nullptr);
            if (std::isnan(seconds) || seconds <= 0 || seconds > 86400) {
                throw usage_error("--timeout is a number of seconds above 0, and a day at most");
            }
        });
    group.value("--retries", "N", network.retries, "Failures in a row to put up with; default 4")
        ->each([&network](const std::string& given) {
            network.retries_were_given = true;
            if (given.starts_with('-')) throw usage_error("--retries cannot be negative");
        });
    group.flag("--no-cache", network.no_cache, "Neither read nor keep downloads");
}

void add_wheels(CLI::App& app, commands::WheelOptions& wheels, net::Settings& network) {
    add_sources(app, wheels.sources);
    const Group group(app, "Which wheels", true);
    group.flag("--official-only", wheels.official_only, "Use only the package's own makers' wheels");
    group.flag("--require-hashes", wheels.require_hashes, "Every package needs a hash; with -r, in the files");
    add_network(app, network);
}

/// Adds the output options, and what is done once a request about a machine is filled. `argument` may hold a login.
template <class Request>
void finish(CLI::App& app, CommandLine& line, Request& request, std::string* argument = nullptr) {
    const Group group(app, "Output");
    group.flag("--json", line.output.json, "Print one JSON document");
    group.flag("-v,--verbose", line.output.verbose, "Say more, and log each step");
    group.flag("-q,--quiet", line.output.quiet, "Print only errors and the answer");
    group.choice("--color", "WHEN", line.output.color, "auto, always or never",
                 {{"auto", "auto"}, {"always", "always"}, {"never", "never"}});
    if constexpr (requires { request.network; }) {
        app.final_callback([&line, &request, argument] {
            index::SourceOptions none;
            auto* sources = &none;
            if constexpr (requires { request.wheels; }) sources = &request.wheels.sources;
            if constexpr (requires { request.sources; }) sources = &request.sources;
            if constexpr (requires { request.as_json; }) request.as_json = line.output.json;
            complete(request.network, *sources);
            if (argument != nullptr) *argument = move_login_to_settings(*argument, request.network);
            if constexpr (requires { request.requirements; }) {
                for (auto& each : request.requirements.arguments) each = move_login_to_settings(each, request.network);
            }
            if constexpr (requires { request.machine; }) {
                repeat_options(request.machine, *sources, request.network, line.launch);
                line.machine = request.machine;
            }
            if constexpr (requires { request.wheels; }) repeat_options(request.wheels, line.launch);
            if constexpr (requires { request.policy; }) repeat_options(request.policy, request.network, line.launch);
        });
    }
}

void add_requirement(CLI::App& app, std::string& requirement) {
    own_options(app).value("REQUIREMENT", "", requirement, "As for pip; default flash-attn");
}

void add_requirements(CLI::App& app, commands::Requirements& given, const std::string& help) {
    own_options(app).value("REQUIREMENT", "", given.arguments, help);
    own_options(app).list("-r,--requirement", "FILE", given.files,
                          "Requirements, a project's file or lock; repeatable");
    own_options(app).list("-c,--constraint", "FILE", given.constraint_files, "A constraints file; repeatable");
    own_options(app).list("-e,--editable", "FOLDER", given.editables, "A project to install as editable; repeatable");
    own_options(app).list("--extra", "NAME", given.extras, "An extra of the project; repeatable");
    own_options(app).list("--group", "NAME", given.groups, "A dependency group; repeatable");
    own_options(app).value("--exclude-newer", "DATE", given.exclude_newer, "Take nothing that was uploaded later");
}

void add_change_torch(CLI::App& app, bool& target) {
    own_options(app).flag("--change-torch", target, "Allow another torch, where the plan needs one");
}

void add_policy(CLI::App& app, commands::Policy& policy) {
    const auto own = own_options(app);
    own.flag("--dry-run", policy.dry_run, "Say what would happen");
    own.choice("--installer", "NAME", policy.installer, "pip or uv; default uv, where it can be had",
               {{"pip", "pip"}, {"uv", "uv"}});
    own.flag("--break-system-packages", policy.break_system_packages, "Install into a system-managed Python");
    own.flag("--force", policy.force, "Override vetting, never a hash");
}

void declare_check(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::CheckRequest>();
    const auto own = own_options(app);
    own.value("PACKAGE", "", request.packages, "Check these fully; with --run, also paths");
    own.list("--require", "PACKAGE", request.required, "Its absence is an error; repeatable");
    own.flag("--all", request.all_extensions, "Check every installed torch extension");
    own.flag("--run", request.run, "Also import for real and launch a kernel");
    own.flag("--strict", request.strictness.warnings_fail, "Warnings count as errors");
    own.codes("--ignore", request.strictness.ignored, "Leave out a finding; repeatable");
    own.codes("--fail-on", request.strictness.failing, "Make a finding an error; repeatable");
    own.choice("--format", "FORM", request.as_annotations, "github: findings as annotations of a workflow",
               {{"github", true}});
    add_machine(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request);
}

void declare_match(CLI::App& app, CommandLine& line) {
    using Format = commands::SnippetFormat;
    auto& request = line.request.emplace<commands::MatchRequest>();
    add_requirement(app, request.requirement);
    const auto own = own_options(app);
    own.flag("--all", request.list_all, "List every candidate with its verdict");
    own.choice("--format", "FORM", request.format, "Print only a url, requirements or uv snippet",
               {{"url", Format::url}, {"requirements", Format::requirements}, {"uv", Format::uv}});
    add_machine(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request, &request.requirement);
}

void declare_plan(CLI::App& app, CommandLine& line) {
    using Format = commands::SnippetFormat;
    auto& request = line.request.emplace<commands::PlanRequest>();
    add_requirements(app, request.requirements, "As for pip; default flash-attn");
    own_options(app).choice("--format", "FORM", request.format, "Print only the pins: requirements, uv or pylock",
                            {{"requirements", Format::requirements}, {"uv", Format::uv}, {"pylock", Format::pylock}});
    add_machine(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request);
}

void declare_download(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::DownloadRequest>();
    add_requirements(app, request.requirements, "As for pip; default flash-attn");
    own_options(app).value("-d,--dest", "DIR", request.folder, "Where to put the files")->required();
    add_change_torch(app, request.requirements.change_torch);
    add_machine(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request);
}

void add_fix_options(CLI::App& app, CommandLine& line, commands::FixRequest& request) {
    own_options(app).flag("-y,--yes", request.yes, "Do not ask");
    add_change_torch(app, request.change_torch);
    add_policy(app, request.policy);
    add_python(app, request.machine);
    add_gpu(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request);
}

void declare_fix(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::FixRequest>();
    const auto own = own_options(app);
    own.value("PACKAGE", "", request.packages, "Only these, or what a path's code imports");
    own.value("--log", "FILE", request.log, "Mend what this log shows; - is stdin");
    add_fix_options(app, line, request);
}

void declare_undo(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::UndoRequest>();
    own_options(app).value("ENTRY", "", request.entry, "Its number in `history`; default the last change");
    add_fix_options(app, line, request);
}

void declare_history(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::HistoryRequest>();
    add_python(app, request.machine);
    finish(app, line, request);
}

void declare_install(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::InstallRequest>();
    auto& policy = request.policy;
    const auto own = own_options(app);
    add_requirements(app, request.requirements, "As for pip: a name, a folder, a wheel or a URL");
    add_change_torch(app, request.requirements.change_torch);
    own.flag("-U,--upgrade", policy.upgrade, "Replace a working install with a newer one");
    own.flag("--reinstall", policy.reinstall, "Replace a working install in any case");
    own.flag("-y,--yes", request.yes, "Changes nothing, since `install` never asks");
    own.flag("--recover", request.recover, "Only clear up an install that was killed");
    own.flag("--from-source", request.from_source, "Compile it; it may be a source folder");
    add_policy(app, policy);
    add_python(app, request.machine);
    add_gpu(app, request.machine);
    add_wheels(app, request.wheels, request.network);
    finish(app, line, request);
}

void declare_inspect(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::InspectRequest>();
    own_options(app).value("TARGET", "", request.target, "A wheel, a library, a URL or a wheel's name")->required();
    add_machine(app, request.machine);
    add_network(app, request.network);
    finish(app, line, request, &request.target);
}

void declare_explain(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<commands::ExplainRequest>();
    own_options(app).value("LOG", "", request.log, "A file, or - for standard input (the default)");
    add_python(app, request.machine);
    add_saved(app, request.machine);
    finish(app, line, request, &request.log);
}

void declare_index(CLI::App& app, CommandLine& line) {
    using Action = commands::IndexRequest::Action;
    auto& request = line.request.emplace<commands::IndexRequest>();
    own_options(app)
        .choice("ACTION", "", request.action, "update or list", {{"update", Action::update}, {"list", Action::list}})
        ->required();
    add_sources(app, request.sources);
    add_network(app, request.network);
    finish(app, line, request);
}

void declare_cache(CLI::App& app, CommandLine& line) {
    using Action = commands::CacheRequest::Action;
    auto& request = line.request.emplace<commands::CacheRequest>();
    request.folder = cache_folder();
    own_options(app)
        .choice("ACTION", "", request.action, "dir, list or clean",
                {{"dir", Action::dir}, {"list", Action::list}, {"clean", Action::clean}})
        ->required();
    finish(app, line, request);
}

void declare_generate(CLI::App& app, CommandLine& line) {
    auto& request = line.request.emplace<GenerateRequest>();
    const auto own = own_options(app);
    own.value("WHAT", "", request.what, "bash, zsh, fish, man, torch, or a publisher's name for its table")->required();
    own.value("--listing", "FILE", request.listing, "Read the publisher's wheels from a file");
    own.value("--date", "DATE", request.date, "The date of that listing");
    add_network(app, request.network);
    finish(app, line, request);
}

}  // namespace

std::vector<Subcommand> subcommands() {
    return {
        {.name = "check",
         .summary = "Diagnose the environment and name the best wheel",
         .examples = {"check", "check deepspeed transformer-engine", "check --all --gpu H100 --json"},
         .declare = declare_check},
        {.name = "fix",
         .summary = "Mend what fails to import, or what a command fails on",
         .examples = {"fix", "fix --yes --change-torch", "fix deepspeed --dry-run", "fix -- python train.py --help"},
         .declare = declare_fix},
        {.name = "plan",
         .summary = "Choose a torch and wheels that work together",
         .examples = {"plan flash-attn mamba-ssm --python-version 3.12 --gpu H100",
                      "plan -r requirements.txt --format requirements"},
         .declare = declare_plan},
        {.name = "match",
         .summary = "Choose a wheel, for this machine or a described one",
         .examples = {"match --python-version 3.11 --torch 2.6.0+cu124", "match 'flash-attn<2.8' --format requirements",
                      "match mamba-ssm --gpu H100"},
         .declare = declare_match},
        {.name = "download",
         .summary = "Fetch what `install --offline` needs",
         .examples = {"download --env env.json -d wheels",
                      "download -r requirements.txt --python-version 3.12 -d wheels"},
         .declare = declare_download},
        {.name = "install",
         .summary = "Match, download, vet, install and verify",
         .examples = {"install", "install flash-attn==2.7.4.post1 --python .venv", "install torch flash-attn mamba-ssm",
                      "install -r requirements.txt", "install -e '.[train]'", "install --offline --find-links wheels"},
         .declare = declare_install},
        {.name = "history",
         .summary = "Show what changed in the environment, and when",
         .examples = {"history", "history --python .venv --json"},
         .declare = declare_history},
        {.name = "undo",
         .summary = "Go back to the state before a change",
         .examples = {"undo", "undo 3 --dry-run"},
         .declare = declare_undo},
        {.name = "inspect",
         .summary = "Show what a binary needs, and whether it would load",
         .examples = {"inspect ./flash_attn_2_cuda.so", "inspect flash_attn-2.8.3+cu12torch2.8cxx11abiTRUE-cp312"},
         .declare = declare_inspect},
        {.name = "explain",
         .summary = "Give the cause and the fix of an error or a build log",
         .examples = {"explain build.log", "explain --env env.json - < error.txt"},
         .declare = declare_explain},
        {.name = "index",
         .summary = "Refresh or show the list of wheels",
         .examples = {"index update", "index list"},
         .declare = declare_index},
        {.name = "cache",
         .summary = "Show or remove what was downloaded",
         .examples = {"cache list", "cache clean"},
         .declare = declare_cache},
        {.name = "generate", .examples = {"generate bash > fa-doctor.bash"}, .declare = declare_generate},
    };
}

}  // namespace fa_doctor::cli
