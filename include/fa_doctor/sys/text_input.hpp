#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace fa_doctor::sys {

/// A text file that a user gave us, plain or gzipped, read in order. "-" is standard input.
class TextInput {
public:
    explicit TextInput(const fs::path& path);

    /// The next block, valid until the next call; nothing at the end. Throws an input error on a damaged gzip file,
    /// and on a known format that is not text, such as zip or xz.
    std::optional<std::string_view> read();

    /// Throws an input error if what was read was cut short, or began with binary data.
    void require_whole_text() const;

    /// Whether it is a gzip file that ended too soon.
    bool is_cut_short() const { return cut_short_; }
    const std::string& name() const { return name_; }

private:
    void examine_start(std::string_view block);

    std::string name_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
    std::string block_;
    bool started_ = false;
    bool cut_short_ = false;
    bool binary_ = false;
};

}  // namespace fa_doctor::sys
