#pragma once

#include <functional>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

// What an environment should come to hold, whether a person asked for it or a finding did.
namespace fa_doctor::plan {

/// Whether an installed copy that is within the range is replaced all the same.
enum class Reinstall { never, unless_torch_changes, always };

struct RequestItem {
    Requirement requirement;
    std::string why;
    std::string required_by;  // a package, or a line of a file; empty for the command line
    Reinstall reinstall = Reinstall::never;
    bool is_direct = false;    // by the user, and not derived from a finding or a need
    bool is_optional = false;  // the rest is still done if it cannot be met
    bool may_compile = false;
    bool is_editable = false;
    bool avoids_cache = false;      // the installer's cache may hold the very build that is at fault
    std::optional<int> cuda_major;  // of the torches beside which it makes sense
    std::optional<Wheel> wheel;     // the one that will do
    Strings hashes;
    std::string torch_backend;  // of PyTorch's index, where it is not to come from the installer's own

    const std::string& package() const { return requirement.name; }
    Limit limit() const;
};

struct Request {
    std::vector<RequestItem> packages;
    std::vector<RequestItem> removals;
    std::optional<RequestItem> other_torch;  // the present one is absent, or cannot run here
    std::vector<Limit> constraints;          // they hold for whatever is installed, and ask for nothing
    bool upgrade = false;
    bool official_only = false;
    bool require_hashes = false;
    bool lists_every_hash = false;  // so that nothing may be fetched that is not wished for with one
    std::string torch_folder;       // the CUDA of a PyTorch index that the user named
    std::vector<RequirementList::Option> index_options;   // where the user said that packages are, as pip spells it
    std::optional<std::vector<Version>> torches_at_hand;  // where no other can be fetched

    /// Whether a folder of PyTorch's index can be reached. It is asked only about a torch that would be chosen.
    std::function<bool(const std::string&)> reaches_folder;

    /// Two wishes for one package become one that asks for both.
    void add(RequestItem item);
    void add(const Request& more);
    const RequestItem* find(const std::string& package) const;
    bool empty() const { return packages.empty() && removals.empty() && !other_torch; }
};

}  // namespace fa_doctor::plan
