#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "fa_doctor/binary/library_search.hpp"
#include "fa_doctor/binary/shared_object.hpp"
#include "fa_doctor/model/library.hpp"

namespace fa_doctor::binary {

struct ProcessSettings {
    std::string executable;  // its real path
    std::string library_path;
    std::string preload;
    std::string cache_file = "/etc/ld.so.cache";
    Strings dll_folders;        // those that Python and torch add on Windows
    std::string system_folder;  // Windows' System32
    Strings other_folders;      // not searched by the loader, but worth a look for a copy that would do

    bool operator==(const ProcessSettings&) const = default;
};

/// Files that are not installed yet, by the paths that they would have.
using Overlay = std::map<std::string, SharedObjectPointer>;

/// A model of one process under glibc's dynamic loader or Windows', whichever its executable is for. It reads files and
/// runs none of them.
class Loader {
public:
    enum class Scope { local, global };

    /// Starts the process. Throws Malformed where the executable cannot be read.
    explicit Loader(ProcessSettings settings);

    /// dlopen with RTLD_NOW. What lacks only the NVIDIA driver stays loaded, so that other faults behind it show.
    /// `preloadable` are files that the caller's own code could load first.
    std::optional<LoadFailure> open(const std::string& path, Scope scope, const Strings& preloadable = {});

    /// The same, but the process is left as it was. `opened_first` are opened before it, with RTLD_GLOBAL.
    std::optional<LoadFailure> try_open(const std::string& path, const Strings& preloadable = {},
                                        const Overlay& overlay = {}, const Strings& opened_first = {});

    /// Judges the start of a file, and reports only what no unseen search path could mend.
    std::optional<LoadFailure> try_imports(const std::string& path, const Imports& imports);

    bool has_loaded(std::string_view soname_start) const;

    /// The path of the loaded library of that name, if it lacks the version; else empty.
    std::string loaded_without(std::string_view name, std::string_view version) const;

    /// The file that dlopen(soname) would load.
    std::optional<std::string> locate(std::string_view soname);

private:
    static constexpr size_t nobody = static_cast<size_t>(-1);

    struct Loaded {
        SharedObjectPointer file;
        std::string path;
        std::string found_via;
        size_t asked_by = nobody;
        std::vector<size_t> needs;
        bool lacks_driver = false;
        bool is_windows_own = false;  // it is taken to load, and to have what is asked of it
    };
    struct Candidate {
        std::string path;
        const char* via;
    };

    SharedObjectPointer file_at(const std::string& path);
    /// Offers each place in the loader's order, until `take` says yes.
    bool search(std::string_view name, size_t dependent, const std::function<bool(const Candidate&)>& take);
    bool search_dlls(std::string_view name, size_t dependent, const std::function<bool(const Candidate&)>& take);
    bool on_windows() const { return executable_->object().is_for_windows(); }
    std::string key_of(std::string_view name) const { return on_windows() ? text::lower(name) : std::string(name); }
    size_t loaded_as(std::string_view name) const;

    /// "Windows", "Linux" or a CPU, for a file that this process cannot use; else empty.
    std::string other_target(const std::string& cpu, bool is_for_windows) const;
    size_t load(std::string_view name, size_t dependent);
    size_t adopt(const SharedObjectPointer& file, const Candidate& place, size_t dependent);
    std::optional<LoadFailure> load_needs(size_t first_new);
    std::optional<LoadFailure> open_and_bind(const std::string& path, Scope scope);
    void unload_from(size_t first);
    std::vector<size_t> closure_of(size_t root) const;
    std::optional<LoadFailure> check_versions(const std::string& path, const Imports& imports);
    std::vector<SymbolNeed> unresolved(const std::vector<SymbolNeed>& symbols, std::vector<size_t> scope) const;
    std::optional<LoadFailure> bind(size_t object, std::vector<SymbolNeed> missing, const std::vector<size_t>& scope);
    LoadFailure missing_library(std::string_view name, const std::string& needed_by);
    template <class Fits>
    void find_better_copy(LoadFailure& failure, size_t provider, size_t dependent, Fits fits);

    ProcessSettings settings_;
    SharedObjectPointer executable_;
    LibrarySearch search_;
    std::vector<Loaded> loaded_;
    std::map<std::string, size_t, std::less<>> by_name_;
    std::vector<size_t> global_scope_;
    std::map<std::pair<uint64_t, uint64_t>, SharedObjectPointer> files_;
    std::unordered_set<std::string> absent_;  // each library's search passes the same empty places
    const Strings* preloadable_ = nullptr;
    Overlay overlay_;
};

}  // namespace fa_doctor::binary
