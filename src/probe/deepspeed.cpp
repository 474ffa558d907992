#include <fmt/core.h>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/training_stack.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

constexpr int64_t quiet_seconds_before_stale = 60;

std::optional<std::vector<Series>> read_interchangeable_cudas(const fs::path& folder) {
    const auto code = sys::read_file(folder / "ops/op_builder/builder.py").value_or("");
    const auto table = text::before(text::after(code, "\ncuda_minor_mismatch_ok = {"), "}");
    if (table.empty()) return std::nullopt;
    std::vector<Series> listed;
    for (const auto line : text::split(table, '\n')) {
        for (const auto entry : quoted_texts(text::before(line, "#"))) {
            if (const auto cuda = Series::parse(entry)) listed.push_back(*cuda);
        }
    }
    return listed;
}

void read_build_record(DeepSpeed& deepspeed, const fs::path& folder) {
    const auto record = sys::read_file(folder / "git_version_info_installed.py").value_or("");
    for (const auto entry : text::split(text::trim(assigned_value(record, "installed_ops"), "{}"), ',')) {
        const auto [op, built] = text::cut(entry, ":");
        if (text::trim(built) != "False" && text::trim(built) != "0") {
            deepspeed.prebuilt_ops.emplace_back(text::trim(op, " '\""));
        }
    }
    const auto torch_info = [&](std::string_view key) {
        const auto version =
            Series::parse(text::first_dotted_number(text::after(assigned_value(record, "torch_info"), key)));
        return version == Series() ? std::nullopt : version;
    };
    deepspeed.built_for_torch = torch_info("'version':");
    deepspeed.built_for_cuda = torch_info("'cuda_version':");
}

bool is_found(const std::string& file, Strings folders, const char* path_variable, const char* flags_variable,
              std::string_view flag) {
    const auto listed = sys::variable_text(path_variable);
    for (const auto folder : text::split(listed, ':')) folders.emplace_back(folder);
    const auto flags = sys::variable_text(flags_variable);
    for (auto word : text::words(flags)) {
        if (text::consume(word, flag)) folders.emplace_back(word);
    }
    return std::any_of(folders.begin(), folders.end(),
                       [&](const fs::path& folder) { return sys::exists(folder / file); });
}

bool has_libaio() {
    const Strings library_folders{"/usr/lib/" + sys::cpu_architecture() + "-linux-gnu", "/usr/lib64", "/usr/lib",
                                  "/usr/local/lib"};
    return is_found("libaio.h", {"/usr/include", "/usr/local/include"}, "CPATH", "CFLAGS", "-I") &&
           is_found("libaio.so", library_folders, "LIBRARY_PATH", "LDFLAGS", "-L");
}

bool some_process_works_in(const fs::path& folder) {
    const auto identity = sys::status(folder).value_or(sys::FileStatus()).identity;
    for (const auto& name : sys::list_folder("/proc")) {
        const auto place = text::number(name) ? sys::status(fs::path("/proc") / name / "cwd") : std::nullopt;
        if (place && place->identity == identity) return true;
    }
    return false;
}

Strings find_stale_locks(const Environment& environment) {
    // From torch 2.14 the file is only a handle for an OS lock, so a leftover one does no harm.
    if (!environment.torch || environment.torch->version.series() >= Series{2, 14}) return {};
    fs::path folder = sys::variable_text("TORCH_EXTENSIONS_DIR");
    if (folder.empty()) {
        const auto& cuda = environment.torch->cuda;
        folder = fs::path(sys::cache_folder_of("torch_extensions")) /
                 fmt::format("py{}_{}", environment.python->abi().tag().substr(2), cuda ? cuda_label(*cuda) : "cpu");
    }
    auto locks = sys::expand(folder / "*/lock");
    std::erase_if(locks, [](const fs::path& lock) {
        const auto age = sys::unix_time() - sys::status(lock).value_or(sys::FileStatus()).modified;
        return age < quiet_seconds_before_stale || some_process_works_in(lock.parent_path());
    });
    return locks;
}

}  // namespace

DeepSpeed probe_deepspeed(const Interpreter& interpreter, const Environment& environment) {
    DeepSpeed deepspeed{.skips_cuda_check = sys::variable_text("DS_SKIP_CUDA_CHECK") == "1",
                        .has_libaio = has_libaio(),
                        .stale_locks = find_stale_locks(environment)};
    if (const auto folder = interpreter.package_folder("deepspeed"); !folder.empty()) {
        deepspeed.interchangeable_cudas = read_interchangeable_cudas(folder);
        read_build_record(deepspeed, folder);
    }
    return deepspeed;
}

}  // namespace fa_doctor::probe
