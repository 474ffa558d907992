#pragma once

#include <variant>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

namespace fa_doctor::resolve {

// One question to a resolver, and its answer. A stand-in is a wheel that holds only metadata: it lets the resolver
// reckon with a package that is installed, or that we chose, without fetching it.

struct ResolverInput {
    std::vector<ListedRequirement> requirements;
    std::vector<Requirement> constraints;
    std::vector<Requirement> overrides;
    std::vector<Metadata> pinned;     // stand-ins that are the only version of their package
    std::vector<Metadata> installed;  // stand-ins of what is installed
    std::vector<Metadata> offered;    // stand-ins without dependencies, for versions that no index has as a wheel
    std::map<std::string, std::string> preferred;  // the installed versions
    std::map<std::string, std::string> earlier;  // the versions of the last answer, which spare the resolver its search
    std::map<std::string, std::string> dated;    // those of a day, which give way to any need
    Strings reinstalled;                         // their installed copies do not count
    bool upgrade = false;
    bool no_deps = false;
    Strings never_built;  // we choose their wheels, and building one to read its metadata would fail
    Strings source_only;  // of those, the ones that the index has only as source
    Strings pages;        // of PyTorch's index
};

/// The resolver's reason why no versions go together.
struct Conflict {
    std::string message;
    std::vector<Dependency> dependencies;  // those that it names, each set by "name version" or by a bare name
};

/// A package that was resolved to a stand-in has no file. One that stays as it is installed may be left out.
using Answer = std::variant<Resolution, Conflict>;

class Resolver {
public:
    virtual ~Resolver() = default;
    /// Throws where the resolver could not do its work, as when an index is out of reach.
    virtual Answer resolve(const ResolverInput& input) = 0;
};

}  // namespace fa_doctor::resolve
