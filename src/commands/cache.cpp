#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/installer/kept_builds.hpp"
#include "fa_doctor/installer/uv_binary.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::commands {

void run(const CacheRequest& request, const Catalog& /*catalog*/, Result& result) {
    const auto& folder = result.cache_folder = request.folder;
    if (request.action != CacheRequest::Action::dir) {
        const bool clean = request.action == CacheRequest::Action::clean;
        auto& files = result.files.emplace(clean ? net::remove_downloads(folder) : net::list_downloads(folder));
        auto others = index::stored_files(folder);
        append(others, installer::kept_build_files(folder));
        // The uv that we fetched, with the cache that it keeps, counts as one entry.
        if (const auto uv = installer::own_uv_folder(folder); sys::exists(uv)) {
            auto& entry = files.emplace_back(net::StoredFile{.path = uv});
            for (const auto& path : sys::files_below(uv))
                entry.size += sys::link_status(path).value_or(sys::FileStatus()).size;
            if (clean) sys::remove_tree(uv);
        }
        for (const auto& path : others) {
            files.push_back({.path = path, .size = sys::status(path).value_or(sys::FileStatus()).size});
            if (!clean) continue;
            sys::remove_tree(path);
            sys::remove_if_empty(text::parent_path(path));
        }
    }
    result.ending = CacheSummary{.action = request.action};
}

}  // namespace fa_doctor::commands
