#include "fa_doctor/transaction/preview.hpp"

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::transaction {
namespace {

/// A library's RPATH climbs with "..", which would lead out of a linked folder. So a folder is a real one if it holds a
/// library, or both old and new files. Any other is a single link, which spares one for each of torch's 9,000 headers.
class ViewMaker {
public:
    ViewMaker(const Strings& sites, const Changes& changes) : sites_(sites) {
        for (const auto& change : changes) {
            for (const auto& path : change.removed) {
                if (auto relative = inside_sites(path); !relative.empty()) entries_.try_emplace(std::move(relative));
            }
            for (const auto& [path, staged] : change.staged) {
                if (auto relative = inside_sites(path); !relative.empty() && !path.ends_with(".pyc"))
                    entries_[relative] = staged;
            }
        }
        for (const auto& [path, source] : entries_) {
            add_folders_of(path, folders_);
            if (!source.empty() && is_library_name(path)) add_folders_of(path, library_folders_);
        }
    }

    void add_libraries_of(const probe::Distribution& distribution) {
        if (!has(sites_, sys::real_path(distribution.root))) return;
        for (const auto& path : distribution.libraries()) {
            if (!entries_.contains(path) && !path.starts_with("../") && !path.starts_with('/'))
                add_folders_of(path, library_folders_);
        }
    }

    void write(const fs::path& view) {
        folders_.insert(library_folders_.begin(), library_folders_.end());
        for (auto folder = folders_.begin(); folder != folders_.end();) {
            folder = link_whole_folder(*folder) ? folders_.erase(folder) : std::next(folder);
        }
        for (const fs::path folder : folders_) {
            for (const auto& site : sites_) {
                for (const auto& name : sys::list_folder(site / folder)) {
                    if (name != probe::journal_folder_name) entries_.try_emplace(folder / name, site / folder / name);
                }
            }
        }
        fs::path made;
        for (const auto& [path, source] : entries_) {
            if (source.empty() || folders_.contains(path)) continue;
            const auto link = view / path;
            if (link.parent_path() != made) sys::make_folders(made = link.parent_path());
            sys::make_link(source, link);
        }
    }

private:
    std::string inside_sites(const std::string& path) const {
        const auto site =
            std::ranges::find_if(sites_, [&](const std::string& each) { return text::is_inside(path, each); });
        return site == sites_.end() || path == *site ? "" : path.substr(site->size() + 1);
    }

    static void add_folders_of(std::string_view path, std::set<std::string>& folders) {
        for (size_t end = path.rfind('/'); end != path.npos && end > 0; end = path.rfind('/', end - 1)) {
            if (!folders.emplace(path.substr(0, end)).second) return;
        }
    }

    /// Puts one entry in the place of all those below `folder`, if they come from one staged folder and no old file
    /// stays.
    bool link_whole_folder(const std::string& folder) {
        if (library_folders_.contains(folder)) return false;
        const auto from = folder + '/';
        const auto to = folder + char{'/' + 1};  // sorts just after every path that starts with `from`
        const auto first = entries_.lower_bound(from);
        const auto last = entries_.lower_bound(to);
        std::string staged_folder;
        for (auto each = first; each != last; ++each) {
            const auto& [path, source] = *each;
            if (source.empty()) continue;
            const auto below = path.substr(folder.size());
            if (staged_folder.empty() && source.ends_with(below))
                staged_folder = source.substr(0, source.size() - below.size());
            if (source != staged_folder + below) return false;
        }
        for (const fs::path site : sites_) {
            for (const auto& path : sys::files_below(site / folder)) {
                if (!entries_.contains(inside_sites(path))) return false;
            }
        }
        entries_.erase(first, last);
        folders_.erase(folders_.lower_bound(from), folders_.lower_bound(to));
        auto& source = entries_[folder];  // a new file may have the old folder's name
        if (!staged_folder.empty()) source = staged_folder;
        return true;
    }

    const Strings& sites_;
    std::map<std::string, std::string> entries_;  // each with what it links to; empty for a file that goes
    std::set<std::string> folders_{""};           // the real ones
    std::set<std::string> library_folders_{""};
};

}  // namespace

void write_view(const fs::path& view, const Changes& changes, const probe::Machine& machine, const Target& target) {
    const auto sites = target.sites();
    ViewMaker maker(sites, changes);
    for (const auto& distribution : machine.distributions) maker.add_libraries_of(distribution);
    maker.write(view);
}

}  // namespace fa_doctor::transaction
