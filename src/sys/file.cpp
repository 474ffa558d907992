#include "fa_doctor/sys/file.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::sys {

File File::open(const fs::path& path) {
    auto file = try_open(path);
    if (file) return std::move(*file);
    const int number = last_error();
    if (sys::exists(path) && !is_file(path)) throw input_error(path.string() + " is not a regular file");
    throw read_error(path, number);
}

File File::create(const fs::path& path) { return open_for_writing(path, true); }

File File::open_or_create(const fs::path& path) { return open_for_writing(path, false); }

File File::lock(const fs::path& path, std::string_view waiting_message) {
    for (bool first = true;; first = false) {
        if (auto file = try_lock(path)) return std::move(*file);
        if (first) log_info(waiting_message);
        sleep_for(0.05);
    }
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
}

}  // namespace fa_doctor::sys
