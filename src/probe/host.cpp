#include "fa_doctor/probe/host.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

std::string contents_of(const fs::path& path) { return sys::read_file(path, 4096).value_or(""); }

std::string find_package_manager(const fs::path& root) {
    for (const char* manager : {"apt-get", "dnf", "yum", "zypper", "pacman"}) {
        if (sys::exists(root / "usr/bin" / manager)) return manager;
    }
    return "";
}

void apply_cgroup(Host& host, const fs::path& folder) {
    const auto number_in = [&](const char* name) {
        return text::number<uint64_t>(text::trim(contents_of(folder / name)));
    };
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
        host.memory = std::min(host.memory, number_in(name).value_or(host.memory));
    }
    const auto allowance = contents_of(folder / "cpu.max");
    auto quota = text::number<uint64_t>(text::before(allowance, " "));
    auto period = text::number<uint64_t>(text::trim(text::after(allowance, " ")));
    if (allowance.empty()) {
        std::tie(quota, period) = std::pair(number_in("cpu.cfs_quota_us"), number_in("cpu.cfs_period_us"));
    }
    if (quota && period > 0U) host.cores = std::clamp<uint64_t>(*quota / *period, 1, host.cores);
}

/// A limit on any ancestor binds too. Lines are "0::/path" in version 2 and "4:memory:/path" in version 1.
void apply_cgroups(Host& host, const fs::path& root) {
    const auto membership = contents_of(root / "proc/self/cgroup");
    for (const auto line : text::split(text::trim(membership), '\n')) {
        const auto [controllers, path] = text::cut(text::after(line, ":"), ":");
        const auto names = text::split(controllers, ',');
        if (!path.starts_with('/') || (!controllers.empty() && !has(names, "memory") && !has(names, "cpu"))) continue;
        for (auto group = fs::path(path).relative_path();; group = group.parent_path()) {
            apply_cgroup(host, root / "sys/fs/cgroup" / controllers / group);
            if (group.empty()) break;
        }
    }
}

}  // namespace

std::string_view field_of(std::string_view listing, std::string_view key) {
    return text::trim(text::before(text::after(listing, key), "\n"), " \t:");
}

Host probe_host(const fs::path& root) {
    if (const auto system = sys::windows_system())
        return {.cpu = system->cpu, .cores = sys::usable_cores(), .memory = system->memory};
    Host host{.package_manager = find_package_manager(root), .cores = sys::usable_cores()};
    host.cpu = field_of(sys::read_file(root / "proc/cpuinfo", 1024).value_or(""), "model name");
    host.memory =
        text::number<uint64_t>(text::first_dotted_number(field_of(contents_of(root / "proc/meminfo"), "MemTotal")))
            .value_or(0) *
        1024;
    apply_cgroups(host, root);
    std::tie(host.open_files, host.open_files_ceiling) = sys::open_file_limits();
    if (sys::is_folder(root / "dev/shm")) host.shared_memory = sys::total_space(root / "dev/shm");
    host.root = sys::is_root();
    host.wsl = sys::exists(root / "dev/dxg") || text::contains(text::lower(sys::kernel_release()), "microsoft");
    host.ld_library_path = sys::variable_text("LD_LIBRARY_PATH");
    return host;
}

void probe_c_library(Environment& environment) {
    if (sys::on_windows) return void(environment.glibc = Fact<Series>::absent());
    const auto own = Series::parse(sys::glibc_version());
    const auto musl_loaders = own && !environment.python ? Strings() : sys::expand("/lib/ld-musl-*.so.1");
    if (musl_loaders.empty()) {
        if (own) environment.glibc = *own;
        return;
    }
    const auto banner = sys::run({{musl_loaders.front()}, sys::probe_time_limit()}).err;
    environment.musl = Series::parse(text::first_dotted_number(text::after(banner, "Version")));
    environment.glibc = Fact<Series>::absent();
}

}  // namespace fa_doctor::probe
