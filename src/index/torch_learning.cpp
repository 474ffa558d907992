#include "fa_doctor/index/torch_learning.hpp"

#include <future>
#include <map>

#include "fa_doctor/index/html.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/index/wheel_contents.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::index {
namespace {

using catalog::TorchRelease;

constexpr const char* platform = "linux_x86_64";
constexpr const char* stored_torch_kind = "torch";
constexpr const char* pytorch_publisher = "pytorch";

/// The final releases' wheels for Linux x86_64, by series and then by public version.
using TorchWheels = std::map<Series, std::map<Version, std::vector<Wheel>>>;

bool is_from_pypi(const Wheel& wheel) { return wheel.name.version.local().empty() && wheel.release->folder.empty(); }

void add_wheels(TorchWheels& found, std::string_view table, const Catalog& catalog) {
    const auto is_wanted = [&](const WheelOutline& name) {
        return tags::platform_fits(name.platform_tag, platform, std::nullopt) &&
               tags::sole_python(name.python_tag, name.abi_tag);
    };
    std::vector<Wheel> wheels;
    read_table(table, "", "torch", is_wanted, wheels, catalog);
    for (const auto& wheel : wheels) {
        const auto& version = wheel.name.version;
        if (!wheel.is_yanked && !version.is_prerelease() &&
            version.series() >= catalog.torch.releases().front().newest.series())
            found[version.series()][version.public_version()].push_back(wheel);
    }
}

/// PyPI may lag behind, and its newest release is the one that everybody can install.
const std::pair<const Version, std::vector<Wheel>>& newest_of(const TorchWheels::mapped_type& versions) {
    const auto on_pypi = std::find_if(versions.rbegin(), versions.rend(),
                                      [](const auto& each) { return std::ranges::any_of(each.second, is_from_pypi); });
    return on_pypi != versions.rend() ? *on_pypi : *versions.rbegin();
}

bool is_news(const TorchWheels::mapped_type& versions, const Catalog& catalog) {
    const auto& newest = newest_of(versions).first;
    const auto* known = catalog.torch.find_release(newest.series());
    // Its companions, or its CUDAs, may have come a few days after it.
    return known == nullptr || newest > known->newest ||
           (known->is_learnt && known == &catalog.torch.releases().back());
}

/// The folders that PyTorch's front page links, and those of the CUDAs that we know, from the oldest still in use.
Strings folders_to_ask(const net::Settings& settings, const catalog::Publisher& pytorch,
                       const std::vector<Series>& seen_on_pypi, const Catalog& catalog) {
    const auto& releases = catalog.torch.releases();
    auto cudas = seen_on_pypi;
    for (const auto& release : catalog.nvidia.cuda_releases()) cudas.push_back(release.version);
    const net::Request request{.url = settings.sources_for_list(address_for(pytorch, {})).front(), .compressed = true};
    const auto front_page = net::with_retries(settings, [&] { return net::Client(settings).get(request); });
    for (const auto& link : links_in(front_page.body).links) {
        const auto name = text::file_name(text::trim(link.target, "/"));
        const auto label = BuildLabel::parse(name);
        if (name.size() == 5 && label.cuda_minor) cudas.push_back(*label.cuda());
    }
    constexpr size_t releases_still_patched = 3;
    const auto& recent = releases.at(releases.size() - releases_still_patched).cudas;
    Strings folders;
    for (const auto cuda : cudas) {
        if (has(recent, cuda) || recent.empty() || cuda > std::ranges::max(recent)) add_once(folders, cuda_label(cuda));
    }
    return folders;
}

/// torch pins its CUDA runtime: nvidia-cuda-runtime-cu12==12.8.90, or cuda-toolkit[cudart]==13.2.1.
std::optional<Series> cuda_in(const Metadata& metadata, const MarkerValues& markers) {
    for (const auto& need : metadata.needs(markers)) {
        if (need.name != "cuda-toolkit" && !need.name.starts_with("nvidia-cuda-runtime")) continue;
        if (const auto cuda = need.specifier.pinned_series()) return cuda;
    }
    return std::nullopt;
}

Environment machine_for(const TorchRelease& release) {
    return {.platform = platform,
            .python = Python{
                .version = Version(std::min(release.newest_python, Series{3, release.oldest_python.minor + 1}).str())}};
}

/// All but the companions, and the CUDAs of PyTorch's own index.
TorchRelease release_of(const TorchWheels::mapped_type& versions, const net::Settings& settings) {
    const auto& [newest, wheels] = newest_of(versions);
    TorchRelease release{.newest = newest, .oldest_python = {99, 0}};
    for (const auto& wheel : wheels) {
        const auto python = *tags::sole_python(wheel.name.python_tag, wheel.name.abi_tag);
        if (python.free_threaded) add_once(release.free_threaded_pythons, python.version);
        release.oldest_python = std::min(release.oldest_python, python.version);
        release.newest_python = std::max(release.newest_python, python.version);
    }
    std::ranges::sort(release.free_threaded_pythons);
    const auto markers = machine_for(release).marker_values();
    constexpr uint64_t most_patches = 20;
    release.tritons.resize(std::min(newest.part(2), most_patches) + 1, "?");
    for (const auto& [version, files] : versions) {
        if (version.part(2) >= release.tritons.size()) continue;
        const auto on_pypi = std::ranges::find_if(files, is_from_pypi);
        const auto metadata = read_metadata(on_pypi != files.end() ? *on_pypi : files.front(), settings);
        const auto triton = metadata.range_of("triton", markers);
        if (triton.pinned_series()) release.tritons[version.part(2)] = text::first_dotted_number(triton.str());
        if (version == newest && on_pypi != files.end()) release.pypi_cuda = cuda_in(metadata, markers);
    }
    if (release.pypi_cuda) release.cudas = {*release.pypi_cuda};
    return release;
}

void add_cudas(TorchRelease& release, const TorchWheels& found) {
    const auto versions = found.find(release.newest.series());
    if (versions == found.end() || !versions->second.contains(release.newest)) return;
    for (const auto& wheel : versions->second.at(release.newest)) {
        const auto& label = wheel.name.label;
        if (label.cuda_minor) add_once(release.cudas, *label.cuda());
    }
    std::ranges::sort(release.cudas);
}

/// An index may list only some of a release's files, so what it does not show stays as it was known.
void keep_known(TorchRelease& release, const TorchRelease& known) {
    for (const auto cuda : known.cudas) add_once(release.cudas, cuda);
    std::ranges::sort(release.cudas);
    if (!release.pypi_cuda) release.pypi_cuda = known.pypi_cuda;
    release.oldest_python = std::min(release.oldest_python, known.oldest_python);
    release.newest_python = std::max(release.newest_python, known.newest_python);
    for (const auto python : known.free_threaded_pythons) add_once(release.free_threaded_pythons, python);
    std::ranges::sort(release.free_threaded_pythons);
    for (size_t patch = 0; patch < std::min(release.tritons.size(), known.tritons.size()); ++patch) {
        if (release.tritons[patch] == "?") release.tritons[patch] = known.tritons[patch];
    }
    if (release.newest != known.newest) return;
    release.torchvision = known.torchvision;
    release.torchaudio = known.torchaudio;
}

/// The newest version that is sure to fit PyPI's build, and if there is one, that has its very CUDA.
std::string companion_of(const TorchRelease& release, const std::string& package,
                         const match::CandidateProvider& wheels, const Catalog& catalog) {
    if (!release.pypi_cuda) return "";
    auto machine = machine_for(release);
    machine.torch = catalog.torch.derive(release.newest, release.pypi_cuda, platform);
    auto fitting = match::choose(wheels, {machine}, {.requirement = {.name = package}}, catalog).ranking.fitting;
    std::erase_if(fitting, [](const match::Candidate& candidate) { return !candidate.doubts.empty(); });
    std::ranges::stable_partition(
        fitting, [&](const match::Candidate& candidate) { return candidate.profile.cuda == release.pypi_cuda; });
    return fitting.empty() ? "" : fitting.front().wheel.name.version.public_version().str();
}

class Learner {
public:
    Learner(const net::Settings& settings, const Strings& indexes, Relearn relearn, const Catalog& catalog)
        : settings_(settings), indexes_(indexes), relearn_(relearn), catalog_(catalog) {
        for (const auto& release : catalog.torch.releases()) releases_[release.newest.series()] = release;
    }

    LearntTorch run() {
        attempt([&] { ask_installers_indexes(); });
        attempt([&] { learn_from_wheels(); });
        if (relearn_ != Relearn::if_pypi_has_more || !learnt_.empty()) attempt([&] { ask_pytorch(); });
        attempt([&] { learn_from_wheels(); });  // again, for a release that only PyTorch's index has yet
        attempt([&] { add_companions(); });
        LearntTorch result{.failures = failures_};
        for (auto& [series, release] : releases_) {
            add_cudas(release, found_);
            if (!release.cudas.empty()) result.releases.push_back(release);
        }
        return result;
    }

private:
    /// What one index could tell is kept, though another fails.
    void attempt(const std::function<void()>& step) {
        try {
            step();
        } catch (const Error& error) {
            add_once(failures_, error.what());
        } catch (const Malformed& cause) {
            add_once(failures_, std::string("cannot read a wheel of torch: ") + cause.what());
        }
    }

    void ask_installers_indexes() {
        Strings pages;
        for (const auto& index : indexes_) pages.push_back(project_page(index, "torch"));
        add_wheels(found_, fetch_link_pages(settings_, pages, "", Absence::is_empty, catalog_), catalog_);
    }

    void ask_pytorch() {
        const auto& pytorch = *catalog_.publishers.find_by_name(pytorch_publisher);
        std::vector<Series> seen_on_pypi;
        for (const auto series : learnt_) append(seen_on_pypi, releases_[series].cudas);
        std::vector<std::future<std::string>> replies;
        for (const auto& folder : folders_to_ask(settings_, pytorch, seen_on_pypi, catalog_)) {
            replies.push_back(std::async(
                std::launch::async, [this, page = project_page(address_for(pytorch, {.folder = folder}), "torch")] {
                    return fetch_link_pages(settings_, {page}, "", Absence::is_empty, catalog_);
                }));
        }
        for (auto& reply : replies) add_wheels(found_, reply.get(), catalog_);
    }

    void learn_from_wheels() {
        for (const auto& [series, versions] : found_) {
            if (has(learnt_, series) || (relearn_ != Relearn::everything && !is_news(versions, catalog_))) continue;
            auto release = release_of(versions, settings_);
            if (const auto known = releases_.find(series); known != releases_.end()) {
                if (known->second.newest > release.newest) continue;  // this index lags
                keep_known(release, known->second);
            }
            releases_[series] = std::move(release);
            learnt_.push_back(series);
        }
    }

    void add_companions() {
        Sources sources({.no_publishers = true}, settings_, catalog_, {},
                        [&] { return InstallerIndexes{.urls = indexes_}; });
        sources.refresh_on_demand(Refresh::when_stale);
        const auto wheels = sources.supply();
        for (const auto series : learnt_) {
            auto& release = releases_[series];
            for (const auto& [package, version] :
                 {std::pair{"torchvision", &release.torchvision}, {"torchaudio", &release.torchaudio}}) {
                if (auto found = companion_of(release, package, wheels, catalog_); !found.empty())
                    *version = std::move(found);
            }
        }
    }

    const net::Settings& settings_;
    const Strings& indexes_;
    Relearn relearn_;
    const Catalog& catalog_;
    TorchWheels found_;
    std::map<Series, TorchRelease> releases_;
    std::vector<Series> learnt_;
    Strings failures_;
};

}  // namespace

LearntTorch learn_torch_releases(const net::Settings& settings, const Strings& indexes, Relearn relearn,
                                 const Catalog& catalog) {
    return Learner(settings, indexes, relearn, catalog).run();
}

std::string torch_table_text(const std::vector<TorchRelease>& releases) {
    std::string table = "newest\tpythons\tfree_threaded\tcudas\tpypi\ttorchvision\ttorchaudio\ttriton\n";
    for (const auto& release : releases) table += release.row() + "\n";
    return table;
}

void store_torch_table(const std::string& cache_folder, const std::vector<TorchRelease>& releases) {
    store_listing(listing_path(cache_folder, stored_torch_kind, "releases"),
                  {.contents = "\n" + torch_table_text(releases),
                   .kind = stored_torch_kind,
                   .source = "releases",
                   .fetched = sys::unix_time()});
}

StoredTorchTable load_torch_table(const std::string& cache_folder) {
    const auto stored = load_listing(listing_path(cache_folder, stored_torch_kind, "releases"));
    if (!stored) return {};
    return {.text = std::string(text::after(stored->contents, "\n\n")), .is_due = stored->is_a_day_old()};
}

}  // namespace fa_doctor::index
