#pragma once

#include "fa_doctor/index/releases.hpp"
#include "fa_doctor/model/failure.hpp"

namespace fa_doctor::cure {

using Releases = std::vector<index::ProjectRelease>;

/// What the indexes have of any project, and what its wheels hold. Nothing is fetched twice, and no wheel whole.
class ReleaseReader {
public:
    using Lister = std::function<const Releases&(const std::string& project)>;

    ReleaseReader(Lister list, const net::Settings& settings) : list_(std::move(list)), settings_(settings) {}

    const Releases& releases_of(const std::string& project) const { return list_(project); }

    /// By the text of its source, so it may be wrong; the real import has the last word. These answer with nothing
    /// for a release that has no wheel, or whose wheel cannot be read in ranges.
    std::optional<bool> has_name(const index::ProjectRelease& release, const MissingName& missing);
    std::optional<bool> file_uses(const index::ProjectRelease& release, const std::string& path,
                                  const MissingName& missing);
    std::optional<bool> module_quotes(const index::ProjectRelease& release, const std::string& module,
                                      const std::string& value);
    /// Those of the names that the release cannot have, whatever its code does as it is imported.
    std::vector<MissingName> surely_lacks(const index::ProjectRelease& release, const std::vector<MissingName>& names);
    std::optional<Metadata> metadata_of(const index::ProjectRelease& release) const;

private:
    class Sources;
    std::optional<bool> ask(const index::ProjectRelease& release, const std::string& question,
                            const std::function<bool(Sources&)>& answer);

    Lister list_;
    const net::Settings& settings_;
    std::map<std::string, std::optional<bool>> answers_;
};

/// The first number below `count` that `holds`, in few questions. It takes those that hold to lie together, and asks
/// first about the one at `likely`.
std::optional<size_t> find_first(size_t count, std::optional<size_t> likely, const std::function<bool(size_t)>& holds);

}  // namespace fa_doctor::cure
