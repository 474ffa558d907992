#include "fa_doctor/probe/head_start.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::probe {
namespace {

fs::path prefix_of(const fs::path& program) { return program.parent_path().parent_path(); }

/// What a plain virtual or conda environment would say of itself. Nothing unless it has one torch.
std::optional<Interpreter> guess_answer(const InterpreterChoice& choice) {
    const auto prefix = prefix_of(choice.path);
    auto found = sys::expand(prefix / "lib/python3.*/site-packages/torch");
    // conda links lib/python3.1 to lib/python3.12, so the same torch is found twice.
    std::erase_if(found, [](const std::string& torch) {
        return !sys::link_status(prefix_of(torch)).value_or(sys::FileStatus()).folder;
    });
    if (found.size() != 1) return std::nullopt;
    const auto version =
        text::replace_all(text::after(prefix_of(found.front()).filename().string(), "python"), ".", "");
    const auto binary = sys::real_path(choice.path);
    return Interpreter{
        .python = {.prefix = prefix},
        .binary = binary,
        .base_prefix = prefix_of(binary),
        .library_path = sys::variable_text("LD_LIBRARY_PATH"),
        .preload = sys::variable_text("LD_PRELOAD"),
        .path = {fs::path(found.front()).parent_path()},
        .extension_suffixes = {fmt::format(".cpython-{}-{}-linux-gnu.so", version, sys::cpu_architecture()), ".abi3.so",
                               ".so"}};
}

}  // namespace

HeadStart::HeadStart(const InterpreterChoice& choice, bool models_loading, const Catalog& catalog) {
    const auto guess = guess_answer(choice);
    if (!guess) return;
    base_prefix_ = guess->base_prefix;
    torch_ = read_torch(fs::path(guess->path.front()) / "torch", *guess, catalog);
    try {
        if (torch_ && models_loading) process_ = std::make_unique<TorchProcess>(TorchStart(*guess, *torch_));
    } catch (const Malformed&) {
        return;  // the interpreter is a script, say; its answer names the real one
    }
}

std::optional<Torch> HeadStart::torch_in(const std::string& folder, const Interpreter& interpreter,
                                         const Catalog& catalog) const {
    const bool is_read = torch_ && torch_->location == folder && base_prefix_ == interpreter.base_prefix;
    return is_read ? torch_ : read_torch(folder, interpreter, catalog);
}

std::unique_ptr<TorchProcess> HeadStart::take_process(TorchStart start) {
    if (process_ && process_->start() == start) return std::move(process_);
    process_.reset();
    return std::make_unique<TorchProcess>(std::move(start));
}

}  // namespace fa_doctor::probe
