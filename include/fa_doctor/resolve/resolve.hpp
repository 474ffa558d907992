#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/resolve/input.hpp"

namespace fa_doctor::resolve {

// From a request to every package that must change. We select torch and its wheels, and the resolver finds the rest
// under those pins. Where it finds more for us to select, or a conflict with what we selected, we select again.

/// What looking into a selected wheel showed. Where every fitting wheel is refused, its choice is left without one.
struct WheelReading {
    Findings findings;
    std::optional<Metadata> metadata;
};

struct Context {
    const Environment& environment;  // what every node has
    const InstalledPackages& installed;
    const Catalog& catalog;
    Resolver& resolver;
    std::function<plan::Selection(const plan::Request&)> select;
    std::function<WheelReading(plan::SelectedWheel&, const plan::Selection&)> read_wheel;
    /// The versions of served packages that their publishers have, and the installer's index may lack.
    std::function<std::vector<Metadata>()> published;
    /// The torches that could be selected; none where torch must stay.
    std::function<std::vector<Version>(const plan::Request&)> other_torches;
    /// Of those of the packages that were out on that day, the releases to prefer.
    std::function<std::map<std::string, std::string>(const Strings&, const std::string& day)> versions_on;
    /// The first release in the range that has a compiled wheel for this machine. May be empty.
    std::function<std::optional<Version>(const Requirement&)> first_compiled_wheel;
    bool allows_part = false;  // what cannot be met of the request is left out, as `fix` does
};

struct Resolved {
    plan::Request request;  // with the served packages that its dependencies turned out to need
    plan::Selection selection;
    std::optional<Resolution> changes;  // the packages that are not installed yet; none where it cannot be done
    Findings findings;                  // without `changes` and without an error, the selection is incomplete
    bool lacks_package = false;         // the resolver found no version of something, as opposed to two at odds
};

Resolved resolve_request(plan::Request request, const Context& context);

}  // namespace fa_doctor::resolve
