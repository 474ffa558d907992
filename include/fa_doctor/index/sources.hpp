#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "fa_doctor/index/fact_store.hpp"
#include "fa_doctor/index/source.hpp"
#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/net/settings.hpp"

namespace fa_doctor::index {

struct SourceOptions {
    std::string index;  // in the place of the installer's default one
    Strings find_links;
    Strings extra_indexes;
    Strings github;
    bool no_publishers = false;
    bool no_index = false;  // leaves out the installer's own indexes

    std::string exclude_newer;
    bool takes_first_index = false;           // a project's indexes follow uv's rule, whichever tool is configured
    std::map<std::string, std::string> tied;  // the only index that each of these packages may come from

    bool adds_any() const { return !find_links.empty() || !extra_indexes.empty() || !github.empty() || !tied.empty(); }
};

/// The installer's package indexes.
struct InstallerIndexes {
    Strings urls;              // the default one last
    bool takes_first = false;  // uv's rule: the first index that has a name is the only one for it
};

/// "cu126" or "nightly/cu128" where the address is a folder of PyTorch's index, or of a copy of it; else empty.
std::string torch_backend_of(std::string_view address);

/// The extra indexes that may supply any package. PyTorch's folders also hold old copies of ordinary packages, so
/// they count only where there is no other index.
Strings general_extra_indexes(const SourceOptions& sources, const InstallerIndexes& installers);

enum class Refresh {
    none,        // no network at all
    added_only,  // the sources that the user named
    unasked,     // the lists never fetched before, of a package's makers or behind a --mirror FROM=TO
    when_stale,  // all, but GitHub only once a day
    everything,
};

/// Gives the indexes that the installer is set to use. It may start a program, so it is called once at most.
using IndexFinder = std::function<InstallerIndexes()>;

/// Every source of wheels that is in force. Only those of the packages asked about are read or fetched.
class Sources {
public:
    /// With no `nodes`, it is about every platform and the recent builds of torch.
    Sources(SourceOptions options, const net::Settings& settings, const Catalog& catalog,
            const std::vector<Environment>& nodes = {}, IndexFinder find_indexes = {});

    /// Fetches the packages' sources that are due, side by side, each once in a run. Throws where one that the user
    /// named can be had neither from the network nor from the cache. Returns whether any was due.
    bool refresh(const Strings& packages, Refresh refresh);

    /// Asks for the wheels of another build of torch too. It counts only before the first package is asked about.
    void add_target(TorchTarget target) { targets_.push_back(std::move(target)); }

    /// How a package's sources are refreshed when it is first asked about. At first they are not.
    void refresh_on_demand(Refresh refresh) { on_demand_ = refresh; }

    /// Reads the metadata of the builds on the installer's index that are not known yet.
    void look_inside_new_builds();

    /// It must not outlive this object.
    match::CandidateProvider supply();
    const Strings& installer_indexes();

    /// One for each publisher or added source that has been asked about.
    std::vector<SourceStatus> statuses() const;

    /// Refreshes that failed, and folders whose SHA256SUMS leaves wheels out.
    Findings findings() const;

private:
    std::vector<Source*> sources_of(const std::string& package);
    Source* open(Source source);
    bool is_due(const Source& source, const std::string& package, Refresh refresh) const;
    std::vector<Wheel> wheels(const std::string& package, const WheelFilter& keep);
    bool is_only_source(const Source& source) const;
    bool may_read_remotely(const Wheel& wheel) const;
    std::vector<match::UnaskedList> unasked(const Requirement& requirement);

    SourceOptions options_;
    const net::Settings& settings_;
    const Catalog& catalog_;
    Strings platforms_;
    std::vector<TorchTarget> targets_;
    IndexFinder find_indexes_;
    std::optional<InstallerIndexes> installer_indexes_;
    Refresh on_demand_ = Refresh::none;
    std::deque<Source> sources_;
    FactStore facts_;
};

/// Adds every source that an earlier run was given and left in the cache. Returns the projects of their indexes.
Strings add_stored_sources(SourceOptions& options, const std::string& cache_folder, const Catalog& catalog);

}  // namespace fa_doctor::index
