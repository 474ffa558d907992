#pragma once

#include <functional>
#include <map>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/history.hpp"
#include "fa_doctor/model/source_tree.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

namespace fa_doctor::plan {

// What an environment should come to hold, whether a person asked for it or a finding did.

/// Whether an installed copy that is within the range is replaced all the same.
enum class Reinstall { never, unless_torch_changes, always };

/// Whether an extension is compiled. One that builds in a moment is compiled even under `never`.
enum class Compile { never, if_no_wheel_fits, always };

struct RequestItem {
    Requirement requirement;
    std::string why;
    std::string required_by;  // a package, or a line of a file; empty for the command line
    Reinstall reinstall = Reinstall::never;
    Compile compile = Compile::never;
    bool is_direct = false;    // the user named it; the others come from findings and dependencies
    bool is_optional = false;  // the rest is still done if it cannot be met
    bool is_editable = false;
    bool avoids_cache = false;                // the installer's cache may hold the very build that is at fault
    std::optional<int> cuda_major;            // it makes sense only beside a torch of this CUDA
    std::optional<Wheel> wheel;               // named by path or URL, or just built; no other will do
    Strings hashes;                           // SHA-256 in hex, or "sha512:HEX" and the like; any one will do
    Strings config_settings;                  // for its build backend
    std::string index;                        // the only one that it may come from
    std::string torch_backend;                // the folder of PyTorch's index that it comes from, such as "cu126"
    std::optional<LockedPackage> locked;      // it is taken as it is, since its dependencies are in the request
    std::optional<SourceTree> source;         // that we compile, if no `wheel` has been made of it yet
    std::optional<RecordedPackage> recorded;  // these very files are to be put back
    bool is_project = false;                  // it is the user's own code, which is never imported

    const std::string& package() const { return requirement.name; }
    /// Whether the installer must be given its file, since its version alone could lead elsewhere.
    bool names_its_place() const { return !index.empty() || !torch_backend.empty() || locked; }
    Dependency as_dependency() const;
};

struct Request {
    std::vector<RequestItem> packages;
    std::vector<RequestItem> removals;  // one with a path as its URL is a folder that an interrupted installer left
    std::optional<RequestItem> other_torch;  // the present one is absent, or cannot run here
    // Constraints hold for whatever is installed, and ask for nothing.
    std::vector<Dependency> constraints;
    std::map<std::string, Strings> constraint_hashes;
    std::map<std::string, Wheel> constraint_wheels;
    std::vector<Requirement> overrides;  // a project's: other packages' ranges for these do not count
    Strings tried;          // repairs that were added after a preview, each of which is asked for only once
    bool restores = false;  // it asks for an earlier state as it was, with no regard to pins or imports
    bool upgrade = false;
    bool moves_dependents = false;  // an installed package whose pin is in the way may get another version
    bool official_only = false;
    bool require_hashes = false;    // each package's hash must be known, from wherever
    bool lists_every_hash = false;  // each package's hash must be in the user's files
    bool forced = false;
    bool verifies_named_wheels = false;                // so their contents decide whether they fit, and not their names
    std::string torch_backend;                         // the CUDA of a PyTorch index that the user named
    std::map<std::string, std::string> torch_indexes;  // the address that the user gave for each such folder
    std::vector<RequirementList::Option> index_options;   // where the user said that packages are, as pip spells it
    std::optional<std::vector<Version>> torches_at_hand;  // where no other can be fetched
    /// The index's releases of torch from before our table. It is asked only where the table has none in range.
    std::function<std::vector<Version>()> older_torches;
    /// The installer's newest release in a range; with `true`, only one with a wheel that holds compiled code.
    std::function<std::optional<Version>(const Requirement&, bool)> newest_on_index;
    // These give way where the machine or another package needs something else.
    std::optional<Series> preferred_cuda;
    std::optional<Version> preferred_torch;
    std::string preferred_day;  // whose releases are taken
    /// Whether a folder of PyTorch's index can be reached. It is asked only about a torch that would be chosen.
    std::function<bool(const std::string&)> reaches_torch_index;

    /// Two items for one package become one that asks for both.
    void add(RequestItem item);
    void add(const Request& more);
    const RequestItem* find(const std::string& package) const;
    bool is_overridden(const std::string& package) const {
        return std::ranges::count(overrides, package, &Requirement::name) > 0;
    }
    bool empty() const { return packages.empty() && removals.empty() && !other_torch; }
    /// Those of the package's own line, else those of a constraint.
    Strings hashes_of(const std::string& package) const;
    /// The page of PyTorch's index that has the item's wheels.
    std::string page_of(const RequestItem& item) const;
};

}  // namespace fa_doctor::plan
