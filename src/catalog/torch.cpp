#include "fa_doctor/catalog/torch.hpp"

#include "fa_doctor/model/wheel.hpp"

namespace fa_doctor::catalog {
namespace {

TorchRelease release_in(const Row& row) {
    const auto [oldest, newest] = text::cut(row["pythons"], "-");
    const auto tritons = text::words(row["triton"]);
    return {.newest = Version(row["newest"]),
            .oldest_python = Series::parse(oldest).value(),
            .newest_python = Series::parse(newest).value(),
            .free_threaded_pythons = series_list(row["free_threaded"]),
            .cudas = series_list(row["cudas"]),
            .pypi_cuda = Series::parse(row["pypi"]),
            .tritons = {tritons.begin(), tritons.end()},
            .torchvision = std::string(row["torchvision"]),
            .torchaudio = std::string(row["torchaudio"])};
}

}  // namespace

bool TorchRelease::supports(const tags::PythonAbi& python) const {
    if (python.free_threaded) return has(free_threaded_pythons, python.version);
    return python.cpython && python.version >= oldest_python && python.version <= newest_python;
}

std::string TorchRelease::row() const {
    const auto cell = [](const std::vector<Series>& list) {
        Strings words;
        for (const auto each : list) words.push_back(each.str());
        return text::join(words, " ");
    };
    Strings cells{newest.str(),
                  oldest_python.str() + "-" + newest_python.str(),
                  cell(free_threaded_pythons),
                  cell(cudas),
                  pypi_cuda ? pypi_cuda->str() : "",
                  torchvision,
                  torchaudio,
                  text::join(tritons, " ")};
    std::ranges::replace(cells, std::string(), std::string("-"));
    return text::join(cells, "\t");
}

TorchTable::TorchTable(const DataFiles& files) {
    for (const auto& row : files.table("torch_builds.tsv")) {
        builds_.push_back({.torch = Specifier(row["torch"]),
                           .cuda = Specifier(row["cuda"]),
                           .platform = row["platform"],
                           .abi = row["abi"],
                           .gcc = row["gcc"],
                           .cxx = row["cxx"],
                           .torchaudio = row["torchaudio"],
                           .architectures = row["architectures"]});
    }
    for (const auto& row : files.table("torch_releases.tsv")) releases_.push_back(release_in(row));
    for (const auto& row :
         files.texts.contains(learnt_torch_file) ? files.table(learnt_torch_file) : std::vector<Row>()) {
        auto learnt = release_in(row);
        const auto known =
            std::ranges::find(releases_, learnt.newest.series(), [](const auto& each) { return each.newest.series(); });
        learnt.is_learnt = known == releases_.end();
        if (learnt.is_learnt) {
            releases_.push_back(std::move(learnt));
        } else if (learnt.newest > known->newest) {
            *known = std::move(learnt);
        } else if (learnt.newest == known->newest) {
            for (const auto cuda : learnt.cudas) add_once(known->cudas, cuda);
        }
    }
    std::ranges::sort(releases_, {}, &TorchRelease::newest);
}

std::optional<Version> TorchTable::triton_for(const Version& torch) const {
    const auto* release = find_release(torch.series());
    if (release == nullptr || torch.part(2) >= release->tritons.size()) return std::nullopt;
    return Version::parse(release->tritons[torch.part(2)]);
}

std::string_view TorchTable::build_fact(std::string_view BuildRule::* column, Series torch, std::optional<Series> cuda,
                                        const std::string& platform) const {
    const Version torch_version(torch);
    const auto cuda_version = cuda ? std::optional(Version(*cuda)) : std::nullopt;
    for (const auto& rule : builds_) {
        const bool applies = !(rule.*column).empty() && rule.torch.contains(torch_version) &&
                             (rule.cuda.empty() || (cuda_version && rule.cuda.contains(*cuda_version))) &&
                             (rule.platform.empty() || text::glob_matches(rule.platform, platform));
        if (applies) return rule.*column;
    }
    return {};
}

const TorchRelease* TorchTable::find_release(Series torch) const {
    for (const auto& release : releases_) {
        if (release.newest.series() == torch) return &release;
    }
    return nullptr;
}

std::optional<bool> TorchTable::cxx11_abi(Series torch, std::optional<Series> cuda, const std::string& platform) const {
    const auto abi = build_fact(&BuildRule::abi, torch, cuda, platform);
    return abi.empty() ? std::nullopt : std::optional(abi == "new");
}

std::optional<GpuCodes> TorchTable::gpu_code(Series torch, Series cuda, const std::string& platform) const {
    const auto* release = find_release(torch);
    if (release == nullptr || release->is_learnt) return std::nullopt;
    const auto architectures = build_fact(&BuildRule::architectures, torch, cuda, platform);
    return architectures == "none" ? std::nullopt : std::optional(parse_gpu_codes(architectures));
}

bool TorchTable::is_built_for(Series torch, Series cuda, const std::string& platform) const {
    return build_fact(&BuildRule::architectures, torch, cuda, platform) != "none";
}

int TorchTable::oldest_gcc_for(Series torch) const {
    return text::number(build_fact(&BuildRule::gcc, torch, std::nullopt, "")).value();
}

std::optional<int> TorchTable::known_cxx_standard(Series torch) const {
    const auto* release = find_release(torch);
    return release != nullptr && !release->is_learnt ? std::optional(cxx_standard_for(torch)) : std::nullopt;
}

int TorchTable::cxx_standard_for(Series torch) const {
    return text::number(build_fact(&BuildRule::cxx, torch, std::nullopt, "")).value();
}

std::string TorchTable::torchaudio_for(const TorchRelease& release, Series cuda) const {
    const auto exception = build_fact(&BuildRule::torchaudio, release.newest.series(), cuda, "");
    return exception.empty() ? release.torchaudio : std::string(exception);
}

Torch TorchTable::derive(const Version& version, std::optional<Series> stated_cuda, const std::string& platform) const {
    Torch torch{.version = version, .build = torch_build_of(version)};
    const auto local = version.local();
    const auto label = BuildLabel::parse(local);
    const auto* release = find_release(version.series());
    const bool from_pypi = local.empty() && !version.is_postrelease() && torch.build == Torch::Build::release;
    torch.from_conda = local.empty() && version.is_postrelease();
    torch.cxx_standard = known_cxx_standard(version.series());
    if (stated_cuda) {
        torch.cuda = *stated_cuda;
    } else if (label.cuda_minor) {
        torch.cuda = *label.cuda();
    } else if (local.starts_with("cpu") || local.starts_with("rocm") || local.starts_with("xpu")) {
        torch.cuda = Fact<Series>::absent();
        if (local.starts_with("rocm")) torch.rocm = local.substr(4);
    } else if (from_pypi && release != nullptr && release->pypi_cuda &&
               (platform == "linux_x86_64" || (platform == "linux_aarch64" && version.series() >= Series{2, 11}))) {
        torch.cuda = *release->pypi_cuda;
    }

    const auto cuda = torch.cuda ? std::optional(*torch.cuda) : std::nullopt;
    const bool official =
        !torch.from_conda && (torch.build == Torch::Build::release || torch.build == Torch::Build::nightly);
    if (official) torch.cxx11_abi = cxx11_abi(version.series(), cuda, platform);
    if (platform.starts_with("linux") && (!official || text::contains(local, "cxx11"))) torch.cxx11_abi = true;
    if (official && cuda && platform == "linux_x86_64") {
        torch.gpu_code = gpu_code(version.series(), *cuda, platform);
    }
    return torch;
}

}  // namespace fa_doctor::catalog
