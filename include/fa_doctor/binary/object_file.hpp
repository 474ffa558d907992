#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "fa_doctor/binary/imports.hpp"

namespace fa_doctor::binary {

struct Extent {
    uint64_t offset = 0;
    uint64_t size = 0;
};

/// A name with its ELF hash, worked out once for the many files that it is looked up in.
struct SymbolQuery {
    explicit SymbolQuery(std::string_view name, std::string_view version = {});

    std::string_view name;
    std::string_view version;
    uint32_t hash = 5381;
};

enum class Section { constants, gpu_code };

/// A library or a program as a loader sees it: ELF on Linux, PE on Windows. Any member may throw Malformed.
class ObjectFile {
public:
    virtual ~ObjectFile() = default;

    bool is_for_windows() const { return is_for_windows_; }
    const std::string& cpu() const { return cpu_; }
    const std::vector<std::string_view>& libraries() const { return libraries_; }

    /// Only ELF has these three. The RPATH is empty where there is a RUNPATH, as the loader has it.
    std::string_view soname() const { return soname_; }
    std::string_view rpath() const { return runpath_ ? std::string_view() : rpath_; }
    std::optional<std::string_view> runpath() const { return runpath_; }

    virtual Imports imports() const = 0;
    virtual bool defines(const SymbolQuery& query) const = 0;

    /// A file without any versions satisfies every need.
    virtual bool satisfies_version(std::string_view name) const = 0;

    /// Which of these symbols the loader would bind first; nothing where it binds none of them.
    virtual const SymbolNeed* first_bound(const std::vector<SymbolNeed>& symbols) const = 0;
    virtual std::optional<Extent> section(Section wanted) const = 0;

protected:
    bool is_for_windows_ = false;
    std::string cpu_;
    std::vector<std::string_view> libraries_;
    std::string_view soname_, rpath_;
    std::optional<std::string_view> runpath_;
};

/// By its first bytes.
bool is_object_file(std::string_view bytes);
std::unique_ptr<const ObjectFile> read_object_file(std::string_view bytes);

/// These two need only the start of a file. There are no imports where their tables lie beyond it.
std::string cpu_from_start(std::string_view start);
std::optional<Imports> imports_from_start(std::string_view start);

}  // namespace fa_doctor::binary
