#include "fa_doctor/transaction/develop_installs.hpp"

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::transaction {
namespace {

/// A line of either file may be relative to the folder that the file is in.
std::string folder_named_by(const fs::path& file, std::string_view line) {
    return sys::real_path(file.parent_path() / text::trim(line));
}

}  // namespace

Strings egg_links_of(const std::string& package, const Strings& sites) {
    Strings links;
    for (const fs::path site : sites) {
        for (const auto& name : sys::list_folder(site)) {
            if (name.ends_with(".egg-link") && normalize_name(fs::path(name).stem().string()) == package)
                links.push_back(site / name);
        }
    }
    return links;
}

std::string checkout_of(const fs::path& egg_link, std::string_view contents) {
    return folder_named_by(egg_link, text::before(contents, "\n"));
}

std::string without_checkout(const fs::path& path_file, std::string_view contents, const std::string& checkout) {
    std::string kept;
    while (!contents.empty()) {
        const auto line = contents.substr(0, std::min(contents.find('\n'), contents.size() - 1) + 1);
        if (folder_named_by(path_file, line) != checkout) kept += line;
        contents.remove_prefix(line.size());
    }
    return kept;
}

}  // namespace fa_doctor::transaction
