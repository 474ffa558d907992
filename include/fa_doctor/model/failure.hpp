#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

/// What a caller asked for, and the installed release of its owner does not have.
struct MissingName {
    enum class Kind { module, name, attribute, argument };

    Kind kind = Kind::module;
    std::string module;  // for an attribute or an argument, the one that defines `holder`, if that was found
    std::string holder;  // the class with the attribute, or the function with the argument: "Accelerator.__init__"
    std::string name;
    bool is_still_mentioned = false;  // by the installed release, as in its docs or a table of removed names

    /// "huggingface_hub.cached_download", "DynamicCache.seen_tokens" or "Accelerator(dispatch_batches=)".
    std::string dotted() const;
    /// An import that asks for it, as "module:name"; none for an attribute or an argument.
    Strings reproducers() const;
};

/// A package's own error over a call, which its other releases may accept.
struct Refusal {
    Strings modules;  // where the package may list the values that it takes
    Strings values;   // the words of the message that came with the call
    bool tells_of_removal = false;
};

/// A traceback, in terms of the installed packages.
struct Failure {
    std::string message;            // the root exception, with its type
    std::string builtin_exception;  // that its type is, or derives from
    std::optional<MissingName> missing;
    std::optional<Refusal> refusal;
    std::string owner;             // the package that lacks the name; with no name missing, the one that raised
    Strings callers;               // the other packages in the traceback, the innermost first
    std::string calling_file;      // relative to site-packages; empty where the user's own code asked for the name
    Strings mentioned;             // the packages that the message or the failing line speaks of
    std::string culprit;           // a package that is hidden, damaged or outside a pin, and so explains the failure
    bool is_in_import = false;     // of an installed package
    bool ends_in_package = false;  // and not in the user's code, which a package may have called
    bool is_unforeseen = false;    // by that package: no `raise` of its own ends the traceback
    std::string variable;          // of the environment: the failing code reads it, and the message quotes its value
    std::string other_site;        // a site-packages in the traceback that is not this environment's
    Strings reproducers;           // imports that may fail in the same way, in the form of `ImportTarget::modules`
    std::vector<Requirement> optional_needs;  // of the packages' extras: unmet, and asked for by the message
    std::vector<std::pair<std::string, int>> users_lines;  // the user's own frames, the outermost first

    /// Equal for two failures of one cause.
    std::string cause() const { return missing ? missing->dotted() : message; }

    /// Whether one package failed in a way that is usual where another has changed under it. Only dates tell more.
    bool hints_at_skew() const;

    /// The package that asked for the missing name; empty for the user's code.
    std::string caller() const { return calling_file.empty() || callers.empty() ? "" : callers.front(); }
    bool involves(const std::string& package) const {
        return package == owner || package == culprit || has(callers, package) || has(mentioned, package);
    }

    /// Whether the user's program stopped at an earlier line than it did in `other`.
    bool comes_before(const Failure& other) const;
};

}  // namespace fa_doctor
