#pragma once

#include <functional>

#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

// What a requirements file or a pyproject.toml asks for. The readers throw an input error that names the line.
namespace fa_doctor {

struct ListedRequirement {
    Requirement requirement;  // nameless for a path or URL that does not show its name
    bool is_editable = false;
    Strings hashes;                       // SHA-256, any one of which will do
    std::string source;                   // "requirements.txt, line 3"; empty for an argument
    std::string index;                    // the one that a project's sources name for it
    Strings other_hashes;                 // "sha384:HEX" or "sha512:HEX"; each will do as well as one of `hashes`
    Strings config_settings;              // "KEY=VALUE", for its build backend
    std::string extra;                    // what its marker is to take for `extra`
    std::optional<LockedPackage> locked;  // it is taken as it is, since its dependencies are listed beside it
    bool is_project = false;              // it is the user's own code, which is never imported
};

/// What an environment.yml leaves to conda.
struct CondaPackages {
    std::string source;
    Strings channels;
    std::vector<std::pair<std::string, std::string>> specs;  // each package's name, and its line as it is written
};

struct RequirementList {
    /// A file that is to be read too.
    struct Include {
        std::string place;
        bool is_constraints = false;
        std::string source;
        std::string base;  // of its relative paths; as for pip, the working folder where this is empty
    };

    /// An option that is handed on to the installer.
    struct Option {
        std::string name;
        std::string value;
        std::string source;
    };

    std::vector<ListedRequirement> requirements;
    std::vector<ListedRequirement> constraints;
    std::vector<ListedRequirement> overrides;  // each takes the place of every requirement on its package
    std::vector<Include> includes;
    std::string index;  // in the place of the installer's own
    Strings extra_indexes;
    Strings find_links;
    bool no_index = false;
    bool takes_first_index = false;  // they are uv's indexes, so the first that has a name is the only one for it
    std::map<std::string, std::string> index_names;  // by URL
    bool require_hashes = false;
    std::vector<Option> options;
    std::optional<ListedRequirement> python;  // the range of a project's requires-python
    std::vector<Option> ignored_options;      // misplaced, as --index-url after a requirement is; pip ignores them too
    std::string exclude_newer;
    std::optional<Series> cuda;  // that torch should have, where it runs
    bool is_cpu_only = false;
    CondaPackages conda;
    Strings project_folders;
    Strings dependency_files;
    std::vector<ListedRequirement> build_requirements;  // of the projects
};

/// The value of an environment variable, if it is set.
using VariableLookup = std::function<std::optional<std::string>(const std::string&)>;

struct NumberedLine {
    size_t number = 0;
    std::string text;
};

/// The lines as pip sees them: without comments, with continued lines joined and ${NAME} filled in. None is empty.
/// A value that lands in a URL is given to `url::remember_variable`.
std::vector<NumberedLine> logical_lines(std::string_view bytes, const VariableLookup& variable);

/// "SOURCE: WHY", or only the second for an argument.
Error cannot_honour(const std::string& source, const std::string& why);

/// Throws for a line break, which would start an option in the file that we write for the installer.
void require_one_line(std::string_view written, const std::string& source);

/// A requirement, a path or a URL. A path stays as it is written.
ListedRequirement read_requirement(std::string_view written, const std::string& source);

RequirementList read_requirements_text(std::string_view bytes, const std::string& name, const VariableLookup& variable);

/// An environment.yml: its `pip:` list, its Python, its torch family and their CUDA.
RequirementList read_conda_file(std::string_view bytes, const std::string& name, const VariableLookup& variable);

/// Which of a project's dependencies are wanted.
struct ProjectParts {
    Strings extras;
    Strings groups;
    bool has_main = true;
};

/// A pylock.toml for any machines. Relative paths are taken from `folder`.
RequirementList read_lock_file(std::string_view bytes, const std::string& name, const std::string& folder,
                               const ProjectParts& parts);

/// Throws unless each of the `wanted` extras or groups is among those that `name` has.
void require_known(const char* kind, const Strings& wanted, const Strings& known, const std::string& name);

}  // namespace fa_doctor
