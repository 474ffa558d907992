#include "fa_doctor/explain/facts.hpp"

#include "fa_doctor/explain/pasted.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/wheel_name.hpp"

namespace fa_doctor::explain {
namespace {

class Clues {
public:
    Clues(const Hits& hits, uint64_t line) : hits_(hits), line_(line) {}

    /// The nearest at or before the line of interest, else the first after it.
    const Hit* find(std::string_view id) const {
        const Hit* best = nullptr;
        const auto nearness = [&](const Hit& hit) { return hit.last_line <= line_ ? hit.last_line : hit.line; };
        for (const auto& hit : hits_of(hits_, id)) {
            if (best == nullptr || (hit.line <= line_ && nearness(hit) >= nearness(*best))) best = &hit;
        }
        return best;
    }

    std::string value(std::string_view id, Capture capture) const {
        const auto* hit = find(id);
        return hit == nullptr ? "" : (*hit)[capture];
    }

    std::optional<Series> series(std::string_view id) const { return Series::parse(value(id, Capture::found)); }

private:
    const Hits& hits_;
    uint64_t line_;
};

/// The wheel that a setup script asked for describes the machine; one that a user picked may not.
std::optional<WheelName> guessed_wheel(const Clues& clues) {
    return WheelName::parse(text::file_name(clues.value("guessed-wheel", Capture::name)));
}

std::optional<Python> revealed_python(const Clues& clues) {
    if (const auto version = Version::parse(clues.value("python", Capture::found)); version && version->part(0) == 3) {
        return Python{.version = *version};
    }
    if (const auto wheel = guessed_wheel(clues)) {
        if (const auto sole = tags::sole_python(wheel->python_tag, wheel->abi_tag)) {
            return Python{.version = Version(sole->version.str()), .free_threaded = sole->free_threaded};
        }
    }
    if (const auto tag = clues.value("python-tag", Capture::found); text::number(tag) && tag.size() <= 2)
        return Python{.version = Version("3." + tag)};
    for (const char* id : {"python-suffix", "python-folder", "extension-folder"}) {
        auto minor = clues.value(id, Capture::version);
        const bool free_threaded = minor.ends_with('t');
        if (free_threaded) minor.pop_back();
        if (minor.size() <= 2 && text::number(minor)) {
            return Python{.version = Version("3." + minor), .free_threaded = free_threaded};
        }
    }
    return std::nullopt;
}

bool has_drive_letter(const Hit& hit) {
    const auto line = hit.whole_line();
    const size_t colon = line.find(":\\");
    return colon != line.npos && colon > 0 && text::is_alpha(line[colon - 1]) &&
           (colon == 1 || !text::is_word(line[colon - 2]));
}

std::string revealed_platform(const Clues& clues, const Hits& hits) {
    if (const auto wheel = guessed_wheel(clues)) return wheel->platform_tag;
    if (clues.find("windows") != nullptr || std::ranges::any_of(hits, has_drive_letter)) return "win_amd64";
    if (clues.find("aarch64") != nullptr) return "linux_aarch64";
    return clues.find("x86_64") != nullptr ? "linux_x86_64" : "";
}

std::optional<Torch> revealed_torch(const Clues& clues, std::optional<Series> cuda, const std::string& platform,
                                    const Catalog& catalog) {
    const auto wheel = guessed_wheel(clues);
    auto version = Version::parse(clues.value("torch", Capture::version));
    if (!version) version = Version::parse(clues.value("torch-listed", Capture::version));
    if (const auto fetched = WheelName::parse("torch-" + clues.value("torch-wheel", Capture::name));
        !version && fetched)
        version = fetched->version;
    std::optional<Torch> torch;
    if (version && version->release().size() >= 2) {
        const auto label = BuildLabel::parse(version->local());
        const bool labelled = label.cuda_major || !label.other_device.empty();
        torch = catalog.torch.derive(*version, labelled ? std::nullopt : cuda, platform);
    } else if (wheel && wheel->label.torch) {
        // The script rounds the CUDA version, and has asked for cu12 on CUDA 13, so that part is left unknown.
        torch = Torch{.version = Version(wheel->label.torch->str())};
        if (cuda) torch->cuda = *cuda;
    } else {
        return std::nullopt;
    }
    if (clues.find("torch-cpu") != nullptr) torch->cuda = Fact<Series>::absent();
    if (wheel && wheel->label.cxx11_abi && wheel->label.torch == torch->version.series()) {
        torch->cxx11_abi = wheel->label.cxx11_abi;
    }
    return torch;
}

/// The name in a row of nvidia-smi or collect_env, without the columns that follow it.
std::string card_name(std::string_view row) {
    for (const char* end : {"  ", "|", " (", ",", " with ", " which ", " On ", " Off ", "..."}) {
        row = text::before(row, end);
    }
    return std::string(text::trim(row));
}

std::vector<Gpu> revealed_gpus(const Hits& hits, const Catalog& catalog) {
    std::vector<Gpu> gpus;
    for (const char* id : {"gpu-name", "gpu-row", "gpu-capability"}) {
        for (const auto& hit : hits_of(hits, id)) {
            Gpu gpu{card_name(hit.signature->id == "gpu-row" ? without_prefix(hit.onward) : hit[Capture::text])};
            gpu.capability = catalog.nvidia.capability_of(gpu.name.empty() ? hit[Capture::found] : gpu.name);
            const auto same = [&](const Gpu& other) { return other.capability == gpu.capability; };
            if (gpu.capability && std::none_of(gpus.begin(), gpus.end(), same)) gpus.push_back(gpu);
        }
    }
    return gpus;
}

void reveal_driver(Facts& facts, const Clues& clues, const Catalog& catalog) {
    facts.driver_cuda = clues.series("driver-cuda");
    if (const auto packed = text::number(clues.value("driver-cuda-packed", Capture::found))) {
        facts.driver_cuda = Series{*packed / 1000, *packed % 1000 / 10};
    }
    constexpr uint64_t oldest_driver = 300;  // smaller numbers are other drivers' versions
    const auto version = Version::parse(clues.value("driver", Capture::found));
    if (!version || version->part(0) < oldest_driver) return;
    if (!facts.driver_cuda) facts.driver_cuda = catalog.nvidia.cuda_of_driver(*version);
    facts.environment.driver = Driver{*version, facts.driver_cuda};
}

}  // namespace

Facts revealed_facts(const Hits& hits, uint64_t line, const Catalog& catalog) {
    const Clues clues(hits, line);
    Facts facts;
    auto& environment = facts.environment;
    const auto platform = revealed_platform(clues, hits);
    if (!platform.empty()) environment.platform = platform;
    if (const auto python = revealed_python(clues)) environment.python = *python;
    if (environment.python && clues.find("conda") != nullptr) environment.python->kind = Python::Kind::conda;
    facts.shows_rocm = clues.find("rocm") != nullptr;
    facts.shows_macos = clues.find("macos") != nullptr;

    facts.torch_cuda = clues.series("torch-cuda");
    if (!facts.torch_cuda)
        facts.torch_cuda =
            BuildLabel::parse("cu" + std::string(clues.value("extension-folder", Capture::found))).cuda();
    if (const auto torch = revealed_torch(clues, facts.torch_cuda, environment.platform, catalog)) {
        environment.torch = *torch;
        if (torch->cuda) facts.torch_cuda = *torch->cuda;
    }
    if (const auto glibc = clues.series("glibc"); glibc && glibc->major == 2) environment.glibc = *glibc;
    if (const auto nvcc = clues.series("nvcc")) environment.nvcc = Toolkit{.version = *nvcc};
    if (auto gpus = revealed_gpus(hits, catalog); !gpus.empty()) environment.gpus = std::move(gpus);
    reveal_driver(facts, clues, catalog);

    for (const auto& [name, present] : {std::pair{"platform", !platform.empty()},
                                        {"python", bool(environment.python)},
                                        {"torch", bool(environment.torch)},
                                        {"glibc", bool(environment.glibc)},
                                        {"nvcc", bool(environment.nvcc)},
                                        {"gpus", environment.has_gpu()},
                                        {"driver", bool(environment.driver)}}) {
        if (present) environment.origin[name] = "derived";
    }
    return facts;
}

Facts with_known(const Facts& revealed, const Environment& known, const Catalog& catalog) {
    Facts facts{
        known, revealed.torch_cuda, revealed.driver_cuda, bool(known.torch), revealed.shows_rocm, revealed.shows_macos};
    auto& merged = facts.environment;
    const auto& shown = revealed.environment;
    if (known.python.is_unknown()) {
        merged.python = shown.python;
        if (shown.origin.contains("platform")) merged.platform = shown.platform;
    }
    if (known.torch.is_unknown()) merged.torch = shown.torch;
    if (known.glibc.is_unknown()) merged.glibc = shown.glibc;
    if (known.nvcc.is_unknown()) merged.nvcc = shown.nvcc;
    // A login node has neither GPU nor driver, while the job that wrote the log had both.
    if (!known.has_gpu() && shown.has_gpu()) merged.gpus = shown.gpus;
    if (!known.driver) merged.driver = shown.driver;
    for (const auto& [fact, origin] : shown.origin) merged.origin.emplace(fact, origin);
    if (known.has_cuda_torch()) facts.torch_cuda = *known.torch->cuda;
    if (known.driver && !facts.driver_cuda) {
        facts.driver_cuda =
            known.driver->cuda ? known.driver->cuda : catalog.nvidia.cuda_of_driver(known.driver->version);
    }
    return facts;
}

}  // namespace fa_doctor::explain
