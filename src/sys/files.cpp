#include "fa_doctor/sys/files.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::sys {
namespace {

void discard(const fs::path& path) {
    try {
        remove_tree(path);
    } catch (const Error& error) {
        log_debug(error.what());
    }
}

}  // namespace

Error file_error(std::string_view action, const fs::path& path, int number) {
    return {Exit::failed, "disk", fmt::format("cannot {} {}: {}", action, path.string(), error_text(number))};
}

Error read_error(const fs::path& path, int number) { return input_error(file_error("read", path, number).what()); }

bool is_file(const fs::path& path) { return sys::status(path).value_or(FileStatus()).regular; }
bool is_folder(const fs::path& path) { return sys::status(path).value_or(FileStatus()).folder; }

std::optional<std::string> read_file(const fs::path& path, size_t limit) {
    const auto file = File::try_open(path);
    if (!file) return std::nullopt;
    // Files under /proc report a size of 0, so read until the end.
    std::string contents(std::min<uint64_t>(limit, file->size() + 4096), '\0');
    size_t filled = 0;
    try {
        while ((filled += file->read_at(filled, contents.data() + filled, contents.size() - filled)) ==
                   contents.size() &&
               filled < limit) {
            contents.resize(std::min(limit, filled * 2));
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    contents.resize(filled);
    return contents;
}

Strings expand(const fs::path& pattern) {
    const std::string whole = pattern;
    const size_t star = whole.find('*');
    if (star == whole.npos) return sys::exists(pattern) ? Strings{whole} : Strings{};
    const auto folder = whole.substr(0, whole.rfind('/', star) + 1);
    const auto part = text::before(std::string_view(whole).substr(folder.size()), "/");
    Strings paths;
    for (const auto& name : list_folder(folder.empty() ? "." : folder)) {
        if (!text::contains(name, "*") && text::glob_matches(part, name))
            append(paths, expand(folder + name + whole.substr(folder.size() + part.size())));
    }
    return paths;
}

Strings files_below(const fs::path& folder) {
    Strings paths;
    for (const auto& name : list_folder(folder)) {
        const auto path = folder / name;
        append(paths, link_status(path).value_or(FileStatus()).folder ? files_below(path) : Strings{path});
    }
    return paths;
}

std::string nearest_existing(const fs::path& path) {
    fs::path existing = absolute_path(path);
    while (existing.has_relative_path() && !sys::exists(existing)) existing = existing.parent_path();
    return existing;
}

void require_space(const fs::path& path, uint64_t bytes) {
    const auto available = free_space(path);
    if (!available || *available >= bytes) return;
    throw Error(Exit::failed, "disk",
                fmt::format("not enough space in {}: {} needed, {} free", path.string(), text::byte_count(bytes),
                            text::byte_count(*available)));
}

std::string temporary_name(const fs::path& path) { return fmt::format("{}.{}.tmp", path.string(), process_id()); }

void write_file(const fs::path& path, std::string_view contents) { File::create(path).write_at(0, contents); }

void write_atomically(const fs::path& path, std::string_view contents) {
    const auto temporary = temporary_name(path);
    try {
        const auto file = File::create(temporary);
        file.write_at(0, contents);
        file.sync();
        move(temporary, path);
    } catch (const Error&) {
        discard(temporary);
        throw;
    }
}

ScratchFolder::~ScratchFolder() { discard(path_); }

}  // namespace fa_doctor::sys
