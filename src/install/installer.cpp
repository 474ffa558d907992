#include "fa_doctor/install/installer.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/install/uv_settings.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

std::string find_uv(const Python& python) {
    for (const auto& place : Strings{"uv", python.prefix + "/bin/uv", sys::variable_text("HOME") + "/.local/bin/uv"}) {
        if (auto path = sys::which(place)) return *path;
    }
    if (python.has_pip) throw Error(Exit::failed, "installer", "uv is not on PATH");
    throw Error(Exit::failed, "installer", "this environment has no pip, and uv is not on PATH; add pip with")
        .with(make_command(Command::Tool::python, {"-m", "ensurepip"}));
}

Strings joined(Strings first, const Strings& second) {
    append(first, second);
    return first;
}

void add_to_list(sys::Invocation& command, const char* variable, Strings values, std::string_view separator) {
    if (const auto theirs = sys::variable_text(variable); !theirs.empty()) values.insert(values.begin(), theirs);
    if (!values.empty()) command.variables[variable] = text::join(values, separator);
}

std::string with_login(std::string address, const net::Settings& network) {
    const auto login = network.credentials.find(url::origin(address));
    return login == network.credentials.end() ? address : address.insert(address.find("://") + 3, login->second + "@");
}

Strings texts_of(const std::vector<plan::RequestItem>& wishes) {
    Strings texts;
    for (const auto& wish : wishes) texts.push_back(plan::requirement_text(wish));
    return texts;
}

/// Both installers write "Downloading NAME (SIZE)".
void show_large_download(std::string_view line) {
    line = text::trim(line);
    const bool is_large = std::ranges::any_of(Strings{"MB)", "MiB)", "GB)", "GiB)"},
                                              [&](const std::string& unit) { return line.ends_with(unit); });
    (line.starts_with("Downloading ") && is_large ? sys::log_info : sys::log_debug)(line);
}

Strings words_of(const std::vector<RequirementList::Option>& options, bool for_uv) {
    Strings words;
    for (const auto& option : options) {
        // uv has no such option, and takes a wheel wherever the chosen version has one.
        if (for_uv && option.name == "--prefer-binary") continue;
        words.push_back(option.value.empty() ? option.name : option.name + "=" + option.value);
    }
    return words;
}

/// The words that run_pip.py answers a question about pip's settings with.
Strings ask_pip(const Python& python, const std::string& question) {
    auto command = probe::python_script(python.executable, "run_pip.py", {question});
    command.time_limit = 0;
    const auto outcome = sys::run(command);
    if (!outcome.ok()) throw InstallerError("cannot read pip's settings: Python " + outcome.describe(), outcome.err);
    Strings words;
    for (const auto word : probe::answer_fields(outcome.out)) {
        if (word.empty()) break;
        words.emplace_back(word);
    }
    return words;
}

}  // namespace

bool found_no_version(const InstallerError& error) {
    const auto says = [&](const char* words) { return text::contains(error.output, words); };
    // pip also finds no version on an index that it cannot reach.
    return (says("ResolutionImpossible") || says("are unsatisfiable") || says("No matching distribution")) &&
           !says("Retrying (") && !says("Could not fetch URL");
}

IndexSettings pip_indexes(const Python& python) {
    const auto words = ask_pip(python, "indexes");
    if (words.empty()) return {.none = true};
    return {.main = words.front() == "-" ? "" : words.front(), .extra = {words.begin() + 1, words.end()}};
}

sys::Outcome run_installer(sys::Invocation command, const std::string& failure) {
    if (!command.on_line) command.on_line = sys::log_debug;
    auto outcome = sys::run(std::move(command));
    if (outcome.ok()) return outcome;
    if (text::contains(outcome.err, "No space left on device")) {
        throw InstallerError(failure + ": No space left on device, here or in TMPDIR", "");
    }
    auto shown = outcome;
    // After text that it cannot parse, uv's last line only points at the place.
    if (text::trim(text::last_line(outcome.err), " ^").empty()) {
        shown.err = text::before(text::after(outcome.err, "error: "), "\n");
    }
    throw InstallerError(fmt::format("{}: the installer {}", failure, shown.describe()), outcome.out + outcome.err);
}

Installer::Installer(Python python, InstallerSettings settings)
    : python_(std::move(python)), settings_(std::move(settings)) {
    if (settings_.choice == "pip" && !python_.has_pip) {
        throw Error(Exit::failed, "installer", "this environment has no pip; use --installer uv");
    }
}

void Installer::require_usable(bool user_site) const {
    if (!is_uv()) return;
    find_uv(python_);
    if (user_site) {
        throw Error(Exit::failed, "installer",
                    "torch is in the user's site-packages, which uv cannot install into; use --installer pip");
    }
}

const UserConstraints& Installer::constraints(const Environment& environment) const {
    if (!constraints_) constraints_ = read_all_constraints(environment.marker_values());
    return *constraints_;
}

UserConstraints Installer::read_all_constraints(const MarkerValues& markers) const {
    UserConstraints constraints;
    Strings files;
    if (is_uv()) {
        for (const auto& [line, source] : read_uv_settings(false).constraints) {
            add_constraint(constraints, line, source);
        }
        const auto named = sys::variable_text("UV_CONSTRAINT");
        for (const auto file : text::words(named)) files.emplace_back(file);
    } else {
        files = ask_pip(python_, "constraints");
    }
    for (const auto& file : files) {
        if (file != "/dev/null") append(constraints, read_constraints(file, settings_.network));
    }
    std::erase_if(constraints,
                  [&](const UserConstraint& each) { return !marker_holds(each.requirement.marker, markers); });
    return constraints;
}

const std::string& Installer::own_scratch() const {
    if (!scratch_) scratch_ = std::make_unique<sys::ScratchFolder>(sys::temporary_folder());
    return scratch_->path();
}

/// Each as a URL with its login, and with no blank or comma, since those separate the items of a variable.
Strings Installer::addresses(const Strings& places) const {
    const auto& network = settings_.network;
    Strings urls;
    for (auto place : places) {
        if (!url::is_remote(place)) {
            urls.push_back(url::from_path(index::local_path(place)));
            continue;
        }
        if (network.offline) continue;
        place = with_login(place, network);
        urls.push_back(text::replace_all(text::replace_all(place, " ", "%20"), ",", "%2C"));
    }
    return urls;
}

/// A cache keeps the addresses of its pages, and a query may hold a token.
bool Installer::must_not_cache() const {
    return settings_.network.no_cache ||
           std::ranges::any_of(
               joined(settings_.sources.find_links, settings_.sources.extra_indexes),
               [](const std::string& place) { return url::is_remote(place) && text::contains(place, "?"); });
}

// Whatever may hold a secret goes by variable, since any user can read a command line.
void Installer::add_network_variables(sys::Invocation& command) const {
    const auto& network = settings_.network;
    if (!network.cert.empty()) {
        const auto bundle = net::write_trust_bundle(network, own_scratch());
        for (const char* name : {"FA_DOCTOR_PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
            command.variables[name] = bundle;
        }
    }
    if (network.proxy.empty()) return;
    for (const char* name : {"FA_DOCTOR_PIP_PROXY", "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
        command.variables[name] = network.proxy;
    }
}

sys::Invocation Installer::pip(Reach reach, const Strings& arguments) const {
    const bool fetching = reach == Reach::indexes;
    auto words = joined(arguments, {"--no-deps", "--disable-pip-version-check", "--no-input"});
    const auto& from_files = settings_.from_files;
    if (!fetching || settings_.network.offline || from_files.no_index) words.emplace_back("--no-index");
    if (fetching) append(words, words_of(from_files.options, false));
    if (!fetching || must_not_cache()) words.emplace_back("--no-cache-dir");
    sys::log_debug("preparing pip " + text::shell_join(words));

    auto command =
        probe::python_script(python_.executable, "run_pip.py", joined({fetching ? "fetch" : "local"}, words));
    command.time_limit = 0;
    command.inherited_descriptor = settings_.lock_descriptor;
    command.variables["NO_COLOR"] = "1";
    if (!fetching) return command;
    command.variables["TMPDIR"] = own_scratch();  // an interrupted pip leaves its downloads behind
    add_network_variables(command);
    if (!from_files.index.empty())
        command.variables["FA_DOCTOR_PIP_INDEX_URL"] = text::join(addresses({from_files.index}), "");
    command.variables["FA_DOCTOR_PIP_FIND_LINKS"] = text::join(addresses(settings_.sources.find_links), " ");
    command.variables["FA_DOCTOR_PIP_EXTRA_INDEX_URL"] = text::join(addresses(settings_.sources.extra_indexes), " ");
    return command;
}

sys::Invocation Installer::uv(Reach reach, const Strings& arguments) const {
    const bool fetching = reach == Reach::indexes;
    sys::Invocation command{
        .arguments =
            joined({find_uv(python_), "pip", "install", "--no-deps", "--python", python_.executable}, arguments),
        .variables = {{"NO_COLOR", "1"}, {"PYTHONINSPECT", std::nullopt}},
        .inherited_descriptor = settings_.lock_descriptor};
    for (const auto& name : unwanted_uv_variables(fetching)) command.variables[name] = std::nullopt;
    if (settings_.break_system_packages) command.variables["UV_BREAK_SYSTEM_PACKAGES"] = "1";
    if (must_not_cache()) append(command.arguments, {"--cache-dir", own_scratch() + "/cache"});
    if (!fetching || settings_.network.offline) command.arguments.emplace_back("--offline");
    if (!fetching) return command;
    add_network_variables(command);
    const auto& from_files = settings_.from_files;
    append(command.arguments, words_of(from_files.options, true));
    if (from_files.no_index) command.arguments.emplace_back("--no-index");
    for (const auto& index : addresses(from_files.index.empty() ? Strings() : Strings{from_files.index})) {
        command.variables["UV_DEFAULT_INDEX"] = index;
        command.variables["UV_INDEX_URL"] = std::nullopt;
    }
    add_to_list(command, "UV_FIND_LINKS", addresses(settings_.sources.find_links), ",");
    add_to_list(command, "UV_EXTRA_INDEX_URL", addresses(settings_.sources.extra_indexes), " ");
    return command;
}

sys::Outcome Installer::run_fetching_uv(sys::Invocation command, const std::string& failure) const {
    const sys::MemoryFile settings(read_uv_settings(!settings_.network.proxy.empty()).toml);
    append(command.arguments, {"--config-file", settings.path()});
    return run_installer(std::move(command), failure);
}

std::string Installer::failure_to_get(const Strings& requirements) const {
    return "cannot get " + text::join(requirements, ", ") +
           (settings_.network.offline ? " (under --offline, its wheel must be in a --find-links folder)" : "");
}

/// As a file, since that is the only way to give hashes, and a URL may hold a login.
std::string Installer::requirements_text(const std::vector<plan::RequestItem>& wishes) const {
    std::string lines;
    for (auto wish : wishes) {
        if (auto& address = wish.requirement.url; url::is_remote(address))
            address = with_login(address, settings_.network);
        if (!wish.torch_backend.empty()) {
            // Only this project's page, so that nothing else is taken from there.
            const auto page = fmt::format("{}/{}/", plan::torch_index(wish.torch_backend), wish.package());
            for (const auto& place : addresses({settings_.network.sources_for_list(page).front()}))
                lines += "--find-links " + place + "\n";
        }
        lines += (wish.is_editable ? "-e " : "") + plan::requirement_text(wish);
        for (const auto& hash : wish.hashes) lines += " --hash=sha256:" + hash;
        lines += "\n";
    }
    return lines;
}

void Installer::fetch_into(const std::string& prefix, const std::vector<plan::RequestItem>& wishes,
                           bool avoids_cache) const {
    const sys::MemoryFile listed(requirements_text(wishes));
    Strings arguments{"--prefix", prefix, "--requirement", listed.path()};
    const auto failure = failure_to_get(texts_of(wishes));
    if (is_uv()) {
        auto command = uv(Reach::indexes, arguments);
        if (avoids_cache) command.variables["UV_NO_CACHE"] = "1";
        command.on_line = show_large_download;
        run_fetching_uv(std::move(command), failure);
        return;
    }
    // Without --ignore-installed, pip would uninstall the environment's own copy.
    auto words = joined({"install", "--ignore-installed", "--no-warn-script-location", "--no-user"}, arguments);
    if (avoids_cache) words.emplace_back("--no-cache-dir");
    auto command = pip(Reach::indexes, words);
    command.on_line = show_large_download;
    run_installer(std::move(command), failure);
}

void Installer::download(const std::string& folder, const std::vector<plan::RequestItem>& wishes,
                         const Strings& platform, const std::string& scratch) const {
    const sys::MemoryFile listed(requirements_text(wishes));
    auto command =
        pip_command(joined({"download", "--dest", folder, "--requirement", listed.path()}, platform), scratch);
    command.on_line = show_large_download;
    run_installer(std::move(command), "cannot download " + text::join(texts_of(wishes), ", "));
}

void Installer::install_local(const Strings& arguments, const Strings& pip_options) const {
    if (is_uv()) {
        const sys::MemoryFile settings(read_uv_settings(false).cache_toml);
        run_installer(uv(Reach::local_files, joined({"--no-index", "--config-file", settings.path()}, arguments)),
                      "the install failed");
        return;
    }
    // pip has nothing to remove: the journal moves the old copy aside.
    const auto options = joined({"install", "--ignore-installed", "--no-warn-script-location"}, pip_options);
    run_installer(pip(Reach::local_files, joined(options, arguments)), "the install failed");
}

void Installer::unpack_into(const std::string& prefix, const Strings& wheels) const {
    install_local(joined({"--prefix", prefix}, wheels), {"--no-user"});
}

void Installer::install_files(const Strings& wheels, bool user_site) const {
    Strings options{user_site ? "--user" : "--no-user"};
    if (settings_.break_system_packages && python_.externally_managed) options.emplace_back("--break-system-packages");
    install_local(wheels, options);
}

void Installer::lend(const Strings& requirements, const std::string& folder) const {
    const auto arguments = joined({"--target", folder}, requirements);
    if (is_uv()) {
        run_fetching_uv(uv(Reach::indexes, arguments), failure_to_get(requirements));
        return;
    }
    run_installer(pip(Reach::indexes, joined({"install", "--no-compile", "--no-user"}, arguments)),
                  failure_to_get(requirements));
}

std::string Installer::dry_run_with_uv(const Strings& arguments) const {
    auto command = uv(Reach::indexes, joined({"--dry-run"}, arguments));
    std::erase(command.arguments, "--no-deps");
    // Even a dry run leaves uv's empty lock file in the environment.
    const auto lock = python_.prefix + "/.lock";
    const auto remove = [](const std::string* path) {
        std::error_code ignored;
        std::filesystem::remove(*path, ignored);
    };
    const std::unique_ptr<const std::string, decltype(remove)> new_lock(sys::exists(lock) ? nullptr : &lock);
    return run_fetching_uv(std::move(command), "no versions of the dependencies go together with what is installed")
        .err;
}

sys::Invocation Installer::pip_command(const Strings& arguments, const std::string& scratch) const {
    auto command = pip(Reach::indexes, arguments);
    if (!python_.has_pip && !sys::exists(scratch + "/pip")) lend({"pip"}, scratch);
    add_to_list(command, "PYTHONPATH", {scratch}, ":");
    return command;
}

}  // namespace fa_doctor::install
