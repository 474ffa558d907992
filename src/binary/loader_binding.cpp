#include "fa_doctor/binary/loader.hpp"
#include "fa_doctor/sys/memory.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/util/error.hpp"

// Whether the files that loader.cpp found have the versions and symbols asked of them.
namespace fa_doctor::binary {
namespace {

constexpr size_t libraries_worth_a_thread = 3;

bool is_driver_symbol(std::string_view name) {
    return (text::consume(name, "cu") || text::consume(name, "nvml")) && !name.empty() && name[0] >= 'A' &&
           name[0] <= 'Z';
}

}  // namespace

std::vector<size_t> Loader::closure_of(size_t root) const {
    std::vector<size_t> closure{root};
    std::vector<bool> seen(loaded_.size());
    seen[root] = true;
    for (size_t next = 0; next < closure.size(); ++next) {
        for (const size_t needed : loaded_[closure[next]].needs) {
            if (!seen[needed]) closure.push_back(needed);
            seen[needed] = true;
        }
    }
    return closure;
}

template <class Fits>
void Loader::find_better_copy(LoadFailure& failure, size_t provider, size_t dependent, Fits fits) {
    const auto& present = loaded_[provider];
    const auto soname =
        present.file->object().soname().empty() ? text::file_name(present.path) : present.file->object().soname();
    const auto take = [&](const Candidate& candidate) {
        try {
            const auto file = file_at(candidate.path);
            if (!file || file == present.file || file->object().cpu() != present.file->object().cpu() ||
                !fits(file->object())) {
                return false;
            }
        } catch (const Malformed&) {
            return false;
        }
        failure.provider = present.path;
        failure.loaded_via = present.found_via;
        failure.better_copy = candidate.path;
        return true;
    };
    for (const fs::path folder : settings_.other_folders) {
        if (take({folder / soname, ""})) return;
    }
    search(soname, dependent, take);
}

std::optional<LoadFailure> Loader::check_versions(const std::string& path, const Imports& imports) {
    for (const auto& need : imports.versions) {
        const size_t known = loaded_as(need.library);
        if (need.weak || known == nobody) continue;
        const auto& provider = loaded_[known];
        if (provider.file->object().satisfies_version(need.name)) continue;
        LoadFailure failure{LoadFailure::Kind::symbol_version, std::string(need.name), path, provider.path,
                            provider.found_via};
        const size_t dependent = provider.asked_by == nobody ? 0 : provider.asked_by;
        find_better_copy(failure, known, dependent,
                         [&](const ObjectFile& copy) { return copy.satisfies_version(need.name); });
        return failure;
    }
    return std::nullopt;
}

std::vector<SymbolNeed> Loader::unresolved(const std::vector<SymbolNeed>& symbols, std::vector<size_t> scope) const {
    std::vector<SymbolNeed> missing;
    for (const auto& symbol : symbols) {
        const SymbolQuery query(symbol.name, symbol.version);
        if (on_windows()) {  // each import names its DLL
            const size_t named = loaded_as(symbol.library);
            if (named != nobody && !loaded_[named].is_windows_own && !loaded_[named].file->object().defines(query))
                missing.push_back(symbol);
            continue;
        }
        const auto provider = std::find_if(
            scope.begin(), scope.end(), [&](size_t object) { return loaded_[object].file->object().defines(query); });
        if (provider == scope.end()) {
            missing.push_back(symbol);
        } else {
            // Only whether a symbol exists matters, not which copy wins, so the likeliest provider can go first.
            std::rotate(scope.begin(), provider, provider + 1);
        }
    }
    return missing;
}

std::optional<LoadFailure> Loader::bind(size_t object, std::vector<SymbolNeed> missing,
                                        const std::vector<size_t>& scope) {
    if (std::any_of(scope.begin(), scope.end(), [&](size_t each) { return loaded_[each].lacks_driver; })) {
        std::erase_if(missing, [](const SymbolNeed& symbol) { return is_driver_symbol(symbol.name); });
    }
    const auto* first = missing.empty() ? nullptr : loaded_[object].file->object().first_bound(missing);
    if (first == nullptr) return std::nullopt;

    LoadFailure failure{LoadFailure::Kind::symbol, std::string(first->name), loaded_[object].path};
    if (const size_t named = loaded_as(first->library); named != nobody) {
        failure.provider = loaded_[named].path;
        failure.loaded_via = loaded_[named].found_via;
    }
    const SymbolQuery query(first->name, first->version);
    for (const size_t needed : closure_of(object)) {
        if (needed == object || !failure.better_copy.empty()) continue;
        find_better_copy(failure, needed, object, [&](const ObjectFile& copy) { return copy.defines(query); });
    }
    return failure;
}

std::optional<LoadFailure> Loader::open_and_bind(const std::string& path, Scope scope) {
    const auto file = file_at(path);
    if (!file) return LoadFailure{LoadFailure::Kind::library, fs::path(path).filename(), path};
    if (const auto target = other_target(file->object().cpu(), file->object().is_for_windows()); !target.empty())
        return LoadFailure{LoadFailure::Kind::cpu, target, path};
    const size_t first_new = loaded_.size();
    const size_t root = adopt(file, {path, "its path"}, nobody);
    if (auto failure = load_needs(first_new)) return failure;

    const auto closure = closure_of(root);
    auto visible = global_scope_;
    for (const size_t object : closure) add_once(visible, object);
    const size_t count = loaded_.size() - first_new;
    std::vector<Imports> unmet(count);  // with only the symbols that nothing defines
    sys::in_parallel(count, count / libraries_worth_a_thread, [&](size_t each) {
        const auto& object = loaded_[first_new + each];
        if (object.is_windows_own) return;
        unmet[each] = object.file->object().imports();
        unmet[each].symbols = unresolved(unmet[each].symbols, visible);
    });
    for (size_t each = 0; each < count; ++each) {
        if (auto failure = check_versions(loaded_[first_new + each].path, unmet[each])) return failure;
    }
    // Dependencies are relocated before what needs them.
    for (size_t object = loaded_.size(); object-- > first_new;) {
        if (auto failure = bind(object, std::move(unmet[object - first_new].symbols), visible)) return failure;
    }
    // Most of these files are never looked at again, and torch brings over a hundred.
    for (size_t object = first_new; object < loaded_.size(); ++object)
        sys::release_pages(loaded_[object].file->bytes());
    if (scope == Scope::global) global_scope_ = visible;
    for (const size_t object : closure) {
        if (loaded_[object].lacks_driver) {
            return LoadFailure{LoadFailure::Kind::driver, on_windows() ? "nvcuda.dll" : "libcuda.so.1",
                               loaded_[object].path};
        }
    }
    return std::nullopt;
}

std::optional<LoadFailure> Loader::try_imports(const std::string& path, const Imports& imports) {
    if (const auto target = other_target(imports.cpu, imports.is_for_windows); !target.empty())
        return LoadFailure{LoadFailure::Kind::cpu, target, path};
    bool all_libraries_seen = true;
    for (const auto name : imports.libraries) {
        if (locate(name)) continue;
        if (is_torch_library(name) || cuda_major_of(name)) {
            if (auto failure = missing_library(name, path); failure.better_copy.empty()) return failure;
        }
        all_libraries_seen = all_libraries_seen && (on_windows() || is_driver_library(name));
    }
    if (auto failure = check_versions(path, imports)) return failure;
    auto from_torch = imports.symbols;
    std::erase_if(from_torch, [](const SymbolNeed& symbol) { return !is_torch_symbol(symbol.name); });
    std::vector<size_t> everything;
    for (size_t object = 0; object < loaded_.size(); ++object) everything.push_back(object);
    const auto missing = unresolved(from_torch, everything);
    if (missing.empty() || !all_libraries_seen) return std::nullopt;
    return LoadFailure{LoadFailure::Kind::symbol, std::string(missing.front().name), path};
}

}  // namespace fa_doctor::binary
