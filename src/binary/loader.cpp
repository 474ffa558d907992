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

}  // namespace

Loader::Loader(ProcessSettings settings)
    : settings_(std::move(settings)),
      executable_(map_executable(settings_.executable)),
      search_(executable_->elf().cpu(), settings_.cache_file) {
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

bool Loader::search(std::string_view name, size_t dependent, const std::function<bool(const Candidate&)>& take) {
    const auto origin = [&](size_t object) { return text::parent_path(loaded_[object].path); };
    if (text::contains(name, "/")) return take({search_.expand(name, origin(dependent)), "its path"});
    const auto take_any = [&](const Strings& paths, const char* via) {
        return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) { return take({path, via}); });
    };
    const auto runpath = loaded_[dependent].file->elf().runpath();
    if (!runpath) {
        for (size_t object = dependent; object != nobody && object != 0; object = loaded_[object].asked_by) {
            if (take_any(search_.in_folders(loaded_[object].file->elf().rpath(), origin(object), name), "RPATH")) {
                return true;
            }
        }
        if (take_any(search_.in_folders(executable_->elf().rpath(), origin(0), name), "the interpreter's RPATH")) {
            return true;
        }
    }
    const auto take_own = [&](const std::string& path) {
        return text::file_name(path) == name && take({path, "the package's own code"});
    };
    return take_any(search_.in_folders(settings_.library_path, origin(0), name), "LD_LIBRARY_PATH") ||
           take_any(search_.in_folders(runpath.value_or(""), origin(dependent), name), "RUNPATH") ||
           take_any(search_.in_system(name), "the system's library folders") ||
           (preloadable_ != nullptr && std::any_of(preloadable_->begin(), preloadable_->end(), take_own));
}

size_t Loader::adopt(const SharedObjectPointer& file, const Candidate& place, size_t dependent) {
    for (size_t object = 0; object < loaded_.size(); ++object) {
        if (loaded_[object].file == file) return object;
    }
    loaded_.push_back({file, place.path, place.via, dependent});
    if (!file->elf().soname().empty()) by_name_.emplace(file->elf().soname(), loaded_.size() - 1);
    return loaded_.size() - 1;
}

size_t Loader::load(std::string_view name, size_t dependent) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    size_t object = nobody;
    search(name, dependent, [&](const Candidate& candidate) {
        const auto file = file_at(candidate.path);
        if (!file || file->elf().cpu() != executable_->elf().cpu()) return false;
        by_name_.emplace(name, object = adopt(file, candidate, dependent));
        return true;
    });
    return object;
}

std::optional<LoadFailure> Loader::load_needs(size_t first_new) {
    // Breadth first, as the loader goes: of two copies of a soname, the one asked for earlier wins.
    for (size_t object = first_new; object < loaded_.size(); ++object) {
        const auto file = loaded_[object].file;
        for (const auto name : file->elf().libraries()) {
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

std::optional<std::string> Loader::locate(std::string_view soname) {
    if (const auto known = by_name_.find(soname); known != by_name_.end()) return loaded_[known->second].path;
    std::optional<std::string> found;
    search(soname, 0, [&](const Candidate& candidate) {
        if (sys::is_file(candidate.path)) found = candidate.path;
        return found.has_value();
    });
    return found;
}

}  // namespace fa_doctor::binary
