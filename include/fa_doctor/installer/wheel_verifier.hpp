#pragma once

#include <map>

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::installer {

// Fetching wheels and looking inside them, before anything is installed.

/// The network settings of a command that downloads. Under --no-cache, or where the cache cannot be written, they name
/// a cache that ends with the object.
class Downloads {
public:
    Downloads(const net::Settings& settings, const Environment& environment);

    net::Settings network;
    std::string lasting_cache;  // for source builds, which are kept even under --no-cache

private:
    std::optional<sys::ScratchFolder> scratch_;
};

struct Verification {
    Findings findings;                    // an error means that the wheel is refused
    std::optional<net::StoredFile> file;  // none until it is downloaded
    std::optional<Metadata> metadata;
    bool is_final = false;  // the whole file's libraries and symbols were checked

    bool passes() const { return !has_severity(findings, Severity::error); }
};

/// Remembers each answer, so a wheel that was refused after its download is passed over when the plan is made again.
class WheelVerifier {
public:
    /// Under `forced`, only damage refuses a wheel. With `will_download`, a publisher's wheel is fetched at the first
    /// look.
    WheelVerifier(const Downloads& downloads, bool forced, bool will_download, const Catalog& catalog)
        : downloads_(downloads), forced_(forced), will_download_(will_download), catalog_(catalog) {}

    /// Looks at the fitting wheels, best first and a few at most, by ranged reads where the server allows.
    /// The first that passes becomes `choice.chosen`, and the refusals before it become warnings. If none passes, none
    /// is chosen. `machine` is null where the loader cannot be modelled yet.
    Verification choose(match::MatchResult& choice, bool is_named, const Environment& environment,
                        probe::Machine* machine);

    /// Downloads the wheel and looks at all of it; without a machine, only at its symbol tables.
    const Verification& verify(const Wheel& wheel, bool is_named, const Environment& environment,
                               probe::Machine* machine);

private:
    Verification look_remotely(const Wheel& wheel, const Environment& environment, probe::Machine* machine) const;
    Verification look_at_file(const Wheel& wheel, const Environment& environment, probe::Machine* machine) const;
    const Verification& examine(const Wheel& wheel, bool is_named, bool downloads, const Environment& environment,
                                probe::Machine* machine);

    const Downloads& downloads_;
    bool forced_;
    bool will_download_;
    const Catalog& catalog_;
    std::map<std::pair<std::string, std::string>, Verification> known_;  // by URL and torch
};

}  // namespace fa_doctor::installer
