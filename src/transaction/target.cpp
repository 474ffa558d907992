#include "fa_doctor/transaction/target.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::transaction {
namespace {

/// Like `sys::real_path`, but also for a folder that does not exist before the first install.
std::string without_links(const fs::path& folder) {
    const fs::path path = sys::absolute_path(folder);
    const auto existing = sys::nearest_existing(path);
    return sys::absolute_path(sys::real_path(existing) / path.lexically_relative(existing));
}

}  // namespace

Target find_target(const probe::Machine& machine) {
    const auto& interpreter = *machine.interpreter;
    const auto& torch = machine.environment.torch;
    const bool in_venv = interpreter.python.prefix != interpreter.base_prefix;
    Target target{.user = !in_venv && torch && text::is_inside(torch->location, interpreter.user_site)};
    const auto outcome = sys::run(probe::python_script(interpreter.python.executable, "install_paths.py",
                                                       target.user ? Strings{"user"} : Strings{}));
    for (const auto field : probe::answer_fields(outcome.out)) {
        if (field == "end") break;
        const auto [scheme, folder] = text::cut(field, "=");
        target.folders[std::string(scheme)] = without_links(folder);
    }
    if (!outcome.ok() || target.folders.size() != 5) {
        throw Error(Exit::failed, "installer", "cannot learn where Python installs: it " + outcome.describe());
    }
    return target;
}

void require_changeable(const Target& target, const Python& python, bool break_system_packages) {
    const auto* way_out = "or install into a virtual environment that shares its torch";
    const auto make_venv = make_command(Command::Tool::python, {"-m", "venv", "--system-site-packages", ".venv"});
    if (python.externally_managed && !break_system_packages) {
        throw Error(Exit::failed, "externally-managed",
                    fmt::format("{} is managed by the system (PEP 668): pass --break-system-packages, {}",
                                python.executable, way_out))
            .with(make_venv);
    }
    if (!sys::is_writable(sys::nearest_existing(target.site()))) {
        throw Error(Exit::failed, "read-only",
                    fmt::format("{} is read-only for this user: run as its owner, {}", target.site(), way_out))
            .with(make_venv);
    }
}

sys::File lock_environment(const fs::path& site) {
    return sys::File::lock(sys::nearest_existing(site), "Waiting for another install into this environment");
}

}  // namespace fa_doctor::transaction
