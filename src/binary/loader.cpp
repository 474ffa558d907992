#include "fa_doctor/binary/loader.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/error.hpp"

// Which file a name stands for. loader_binding.cpp has the versions and symbols.
namespace fa_doctor::binary {
namespace {

/// Carries the name of the file at fault out of a search.
struct BadLibrary : Malformed {
    BadLibrary(std::string path, const Malformed& cause) : Malformed(cause), path(std::move(path)) {}
    std::string path;
};

SharedObjectPointer map_executable(const std::string& path) {
    const auto file = sys::File::try_open(path);
    if (!file) throw Malformed("it cannot be read");
    return std::make_shared<SharedObject>(*file);
}

/// A name that Windows maps to one of its own DLLs.
bool is_api_set(std::string_view name) { return name.starts_with("api-ms-") || name.starts_with("ext-ms-"); }

}  // namespace

Loader::Loader(ProcessSettings settings)
    : settings_(std::move(settings)),
      executable_(map_executable(settings_.executable)),
      search_(executable_->object().cpu(), settings_.cache_file) {
    adopt(executable_, {settings_.executable, "the interpreter"}, nobody);
    std::replace(settings_.library_path.begin(), settings_.library_path.end(), ';', ':');
    const auto preloads = text::replace_all(settings_.preload, ":", " ");
    for (const auto name : text::words(preloads)) {
        try {
            if (const size_t object = load(name, 0); object != nobody) loaded_[object].found_via = "LD_PRELOAD";
        } catch (const Malformed&) {
            continue;  // the loader, too, goes on without a preload that it cannot use
        }
    }
    load_needs(0);
    for (size_t object = 0; object < loaded_.size(); ++object) global_scope_.push_back(object);
}

SharedObjectPointer Loader::file_at(const std::string& path) {
    if (!overlay_.empty()) {
        if (const auto planned = overlay_.find(sys::absolute_path(path)); planned != overlay_.end()) {
            return planned->second;
        }
    }
    if (absent_.contains(path)) return nullptr;
    const auto status = sys::status(path);
    if (!status || !status->regular) {
        absent_.insert(path);
        return nullptr;
    }
    auto& known = files_[status->identity];
    try {
        if (const auto file = known ? std::nullopt : sys::File::try_open(path)) {
            known = std::make_shared<SharedObject>(*file);
        }
    } catch (const Malformed& cause) {
        throw BadLibrary(path, cause);
    }
    return known;
}

size_t Loader::loaded_as(std::string_view name) const {
    const auto known = on_windows() ? by_name_.find(key_of(name)) : by_name_.find(name);
    return known == by_name_.end() ? nobody : known->second;
}

std::string Loader::other_target(const std::string& cpu, bool is_for_windows) const {
    if (is_for_windows != on_windows()) return is_for_windows ? "Windows" : "Linux";
    return cpu == executable_->object().cpu() ? "" : cpu;
}

/// Python and torch load with LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR and _DEFAULT_DIRS, which leave out PATH.
bool Loader::search_dlls(std::string_view name, size_t dependent, const std::function<bool(const Candidate&)>& take) {
    while (loaded_[dependent].asked_by != nobody) dependent = loaded_[dependent].asked_by;
    const auto take_in = [&](const fs::path& folder, const char* via) { return take({folder / name, via}); };
    return take_in(text::parent_path(loaded_[dependent].path), "the folder of the module") ||
           take_in(text::parent_path(settings_.executable), "the interpreter's folder") ||
           std::ranges::any_of(settings_.dll_folders,
                               [&](const std::string& folder) { return take_in(folder, "os.add_dll_directory"); }) ||
           take_in(settings_.system_folder, "the system's folder");
}

bool Loader::search(std::string_view name, size_t dependent, const std::function<bool(const Candidate&)>& take) {
    const auto take_own = [&] {
        return preloadable_ != nullptr && std::ranges::any_of(*preloadable_, [&](const std::string& path) {
                   return key_of(text::file_name(path)) == key_of(name) && take({path, "the package's own code"});
               });
    };
    if (on_windows()) return search_dlls(name, dependent, take) || take_own();
    const auto origin = [&](size_t object) { return text::parent_path(loaded_[object].path); };
    if (text::contains(name, "/")) return take({search_.expand(name, origin(dependent)), "its path"});
    const auto take_any = [&](const Strings& paths, const char* via) {
        return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) { return take({path, via}); });
    };
    const auto runpath = loaded_[dependent].file->object().runpath();
    if (!runpath) {
        for (size_t object = dependent; object != nobody && object != 0; object = loaded_[object].asked_by) {
            if (take_any(search_.in_folders(loaded_[object].file->object().rpath(), origin(object), name), "RPATH")) {
                return true;
            }
        }
        if (take_any(search_.in_folders(executable_->object().rpath(), origin(0), name), "the interpreter's RPATH")) {
            return true;
        }
    }
    return take_any(search_.in_folders(settings_.library_path, origin(0), name), "LD_LIBRARY_PATH") ||
           take_any(search_.in_folders(runpath.value_or(""), origin(dependent), name), "RUNPATH") ||
           take_any(search_.in_system(name), "the system's library folders") || take_own();
}

size_t Loader::adopt(const SharedObjectPointer& file, const Candidate& place, size_t dependent) {
    for (size_t object = 0; object < loaded_.size(); ++object) {
        if (loaded_[object].file == file) return object;
    }
    loaded_.push_back({file, place.path, place.via, dependent});
    const auto name = on_windows() ? text::file_name(place.path) : file->object().soname();
    if (!name.empty()) by_name_.emplace(key_of(name), loaded_.size() - 1);
    loaded_.back().is_windows_own =
        text::is_inside(place.path, settings_.system_folder) && !is_visual_cxx_library(name);
    return loaded_.size() - 1;
}

size_t Loader::load(std::string_view name, size_t dependent) {
    size_t object = loaded_as(name);
    if (object != nobody) return object;
    search(name, dependent, [&](const Candidate& candidate) {
        const auto file = file_at(candidate.path);
        if (!file || file->object().cpu() != executable_->object().cpu()) return false;
        by_name_.emplace(key_of(name), object = adopt(file, candidate, dependent));
        return true;
    });
    return object;
}

std::optional<LoadFailure> Loader::load_needs(size_t first_new) {
    // Breadth first, as the loader goes: of two copies of a soname, the one asked for earlier wins.
    for (size_t object = first_new; object < loaded_.size(); ++object) {
        const auto file = loaded_[object].file;
        for (const auto name : file->object().libraries()) {
            if (on_windows() && (loaded_[object].is_windows_own || is_api_set(key_of(name)))) continue;
            const size_t needed = load(name, object);
            if (needed != nobody) {
                loaded_[object].needs.push_back(needed);
            } else if (is_driver_library(name)) {
                loaded_[object].lacks_driver = true;
            } else {
                return missing_library(name, loaded_[object].path);
            }
        }
    }
    return std::nullopt;
}

LoadFailure Loader::missing_library(std::string_view name, const std::string& needed_by) {
    LoadFailure failure{LoadFailure::Kind::library, std::string(name), needed_by};
    for (const fs::path folder : settings_.other_folders) {
        if (failure.better_copy.empty() && sys::is_file(folder / name)) failure.better_copy = folder / name;
    }
    return failure;
}

void Loader::unload_from(size_t first) {
    loaded_.resize(first);
    std::erase_if(by_name_, [&](const auto& entry) { return entry.second >= first; });
}

std::optional<LoadFailure> Loader::open(const std::string& path, Scope scope, const Strings& preloadable) {
    preloadable_ = &preloadable;
    const size_t first_new = loaded_.size();
    std::optional<LoadFailure> failure;
    try {
        failure = open_and_bind(path, scope);
    } catch (const BadLibrary& bad) {
        failure = {LoadFailure::Kind::malformed, bad.what(), bad.path};
    } catch (const Malformed& cause) {
        failure = {LoadFailure::Kind::malformed, cause.what(), path};
    }
    preloadable_ = nullptr;
    if (failure && failure->kind != LoadFailure::Kind::driver) unload_from(first_new);
    return failure;
}

std::optional<LoadFailure> Loader::try_open(const std::string& path, const Strings& preloadable, const Overlay& overlay,
                                            const Strings& opened_first) {
    const size_t first_new = loaded_.size();
    overlay_ = overlay;
    for (const auto& other : opened_first) open(other, Scope::global, preloadable);
    auto failure = open(path, Scope::local, preloadable);
    unload_from(first_new);
    overlay_.clear();
    return failure;
}

bool Loader::has_loaded(std::string_view soname_start) const {
    const auto next = by_name_.lower_bound(soname_start);
    return next != by_name_.end() && next->first.starts_with(soname_start);
}

std::string Loader::loaded_without(std::string_view name, std::string_view version) const {
    const size_t known = loaded_as(name);
    return known == nobody || loaded_[known].file->object().satisfies_version(version) ? "" : loaded_[known].path;
}

std::optional<std::string> Loader::locate(std::string_view soname) {
    if (const size_t known = loaded_as(soname); known != nobody) return loaded_[known].path;
    std::optional<std::string> found;
    search(soname, 0, [&](const Candidate& candidate) {
        if (sys::is_file(candidate.path)) found = candidate.path;
        return found.has_value();
    });
    return found;
}

}  // namespace fa_doctor::binary
