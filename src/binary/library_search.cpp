#include "fa_doctor/binary/library_search.hpp"

#include <fmt/core.h>

#include "fa_doctor/binary/bytes.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::binary {
namespace {

struct CacheEntry {
    int32_t flags;
    uint32_t soname;
    uint32_t path;
    uint32_t unused;
    uint64_t hardware;
};

Strings usable_hardware_levels() {
    Strings levels;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl")) levels.emplace_back("x86-64-v4");
    if (__builtin_cpu_supports("avx2")) levels.emplace_back("x86-64-v3");
    if (__builtin_cpu_supports("sse4.2")) levels.emplace_back("x86-64-v2");
#endif
    return levels;
}

}  // namespace

Strings cached_library_paths(std::string_view cache, std::string_view soname) {
    // Before glibc 2.32 a table in an older format comes first.
    const size_t start = cache.find("glibc-ld.so.cache1.1");
    if (start == cache.npos) return {};
    cache.remove_prefix(start);
    Strings paths;
    try {
        const auto entries = slice(cache, 48, uint64_t{value_at<uint32_t>(cache, 20)} * sizeof(CacheEntry));
        for (size_t at = 0; at < entries.size(); at += sizeof(CacheEntry)) {
            const auto entry = value_at<CacheEntry>(entries, at);
            const bool may_be_it = cache.substr(std::min<size_t>(entry.soname, cache.size())).starts_with(soname);
            if (may_be_it && entry.hardware == 0 && string_at(cache, entry.soname) == soname) {
                paths.emplace_back(string_at(cache, entry.path));
            }
        }
    } catch (const Malformed&) {
        return {};
    }
    return paths;
}

LibrarySearch::LibrarySearch(std::string cpu, const fs::path& cache_file)
    : cpu_(std::move(cpu)),
      cache_(sys::read_file(cache_file).value_or("")),
      multiarch_(sys::is_folder("/usr/lib/" + cpu_ + "-linux-gnu")) {}

std::string LibrarySearch::expand(std::string_view path, const std::string& origin) const {
    std::string result(path);
    if (!text::contains(path, "$")) return result;
    const std::pair<std::string, std::string> tokens[] = {
        {"LIB", multiarch_ ? "lib/" + cpu_ + "-linux-gnu" : "lib64"}, {"PLATFORM", cpu_}, {"ORIGIN", origin}};
    for (const auto& [name, value] : tokens) {
        result = text::replace_all(text::replace_all(result, "${" + name + "}", value), "$" + name, value);
    }
    return result;
}

const Strings& LibrarySearch::variants_of(const std::string& folder) {
    const auto [place, is_new] = variants_.try_emplace(folder);
    if (is_new) {
        if (const auto variants = fs::path(folder) / "glibc-hwcaps"; sys::is_folder(variants)) {
            for (const auto& level : usable_hardware_levels()) {
                place->second.push_back(variants / level);
            }
        }
        place->second.push_back(folder);
    }
    return place->second;
}

Strings LibrarySearch::in_folders(std::string_view folders, const std::string& origin, std::string_view soname) {
    Strings candidates;
    for (const auto folder : text::split(folders, ':')) {
        for (const auto& variant : variants_of(folder.empty() ? "." : expand(folder, origin))) {
            candidates.push_back(fmt::format("{}{}{}", variant, variant.ends_with('/') ? "" : "/", soname));
        }
    }
    return candidates;
}

Strings LibrarySearch::in_system(std::string_view soname) {
    auto candidates = cached_library_paths(cache_, soname);
    append(candidates, in_folders(multiarch_ ? "/$LIB:/usr/$LIB:/lib:/usr/lib" : "/lib64:/usr/lib64", "", soname));
    return candidates;
}

}  // namespace fa_doctor::binary
