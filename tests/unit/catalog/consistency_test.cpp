// The tables are edited one at a time, and each names releases that another must know.
#include <map>
#include <set>

#include "catch.hpp"
#include "fa_doctor/index/source.hpp"
#include "support/machines.hpp"

using namespace machines;
using namespace fa_doctor::catalog;

namespace {

std::vector<Wheel> built_in_wheels() {
    std::vector<Wheel> wheels;
    for (const auto& publisher : known().publishers.all()) {
        index::read_table(index::built_in_table(publisher, known()), publisher.label, "", any_wheel, wheels, known());
    }
    return wheels;
}

}  // namespace

TEST_CASE("the torch table and the symbol table hold the same releases") {
    std::map<Series, std::string> newest_with_symbols;
    for (const auto& version : known().symbols.releases()) newest_with_symbols[version.series()] = version.str();
    std::map<Series, std::string> newest_listed;
    for (const auto& release : known().torch.releases()) newest_listed[release.newest.series()] = release.newest.str();
    CHECK(newest_listed == newest_with_symbols);
}

TEST_CASE("torch releases are in order, with none left out") {
    const auto& releases = known().torch.releases();
    for (size_t at = 1; at < releases.size(); ++at) {
        const auto& earlier = releases[at - 1];
        const auto& later = releases[at];
        INFO("torch " << later.newest.str());
        const auto series = earlier.newest.series();
        CHECK((later.newest.series() == Series{series.major, series.minor + 1} ||
               later.newest.series() == Series{series.major + 1, 0}));
        CHECK(later.oldest_python >= earlier.oldest_python);
        CHECK(later.newest_python >= earlier.newest_python);
        CHECK(Version(later.torchvision) >= Version(earlier.torchvision));
        CHECK(Version(later.torchaudio) >= Version(earlier.torchaudio));
        CHECK(known().torch.cxx_standard_for(later.newest.series()) >= known().torch.cxx_standard_for(series));
    }
}

TEST_CASE("each torch build has a known CUDA, which compiles its GPU code and takes its gcc") {
    for (const auto& release : known().torch.releases()) {
        const auto torch = release.newest.series();
        INFO("torch " << torch.str());
        CHECK(has(release.cudas, release.pypi_cuda.value()));
        CHECK(known().torch.torchaudio_for(release, *release.pypi_cuda) == release.torchaudio);
        for (const auto python : release.free_threaded_pythons) {
            CHECK((python >= release.oldest_python && python <= release.newest_python));
        }
        for (const auto cuda : release.cudas) {
            INFO("CUDA " << cuda.str());
            const auto* toolkit = known().nvidia.find_cuda_release(cuda);
            REQUIRE(toolkit != nullptr);
            CHECK(known().torch.oldest_gcc_for(torch) <= toolkit->newest_gcc.value());
            CHECK(known().torch.cxx11_abi(torch, cuda, "linux_x86_64").has_value());
            const auto codes = known().torch.gpu_code(torch, cuda, "linux_x86_64").value();
            CHECK_FALSE(codes.empty());
            for (const auto& code : codes) CHECK(toolkit->compiles_for(code.capability));
        }
    }
}

TEST_CASE("CUDA releases are in order, and each one's own driver runs it") {
    const CudaRelease* earlier = nullptr;
    for (const auto& release : known().nvidia.cuda_releases()) {
        INFO("CUDA " << release.version.str());
        CHECK(release.paired_driver >= release.driver_floor);
        CHECK(known().nvidia.cuda_of_driver(release.paired_driver) == release.version);
        if (earlier != nullptr) {
            CHECK(release.version > earlier->version);
            CHECK(release.newest_gcc >= earlier->newest_gcc);
            CHECK(release.newest_gpu >= earlier->newest_gpu);
        }
        earlier = &release;
    }
}

TEST_CASE("each built-in wheel is for a torch and a CUDA that the tables know") {
    std::set<Series> torches;
    std::set<Series> cudas;
    for (const auto& wheel : built_in_wheels()) {
        const auto& label = wheel.name.label;
        // The tables begin at torch 2.0, and a "torch" such as 25.04 is one of NVIDIA's containers.
        if (label.torch && label.torch->major >= 2 && label.torch->major < 20) torches.insert(*label.torch);
        if (label.cuda_minor) cudas.insert({*label.cuda_major, *label.cuda_minor});
    }
    CHECK(torches.contains({2, 14}));
    for (const auto torch : torches) {
        INFO("torch " << torch.str());
        CHECK(known().torch.find_release(torch) != nullptr);
    }
    for (const auto cuda : cudas) {
        INFO("CUDA " << cuda.str());
        CHECK(known().nvidia.find_cuda_release(cuda) != nullptr);
    }
}

TEST_CASE("each GPU name gives its own row, and some CUDA compiles for it") {
    for (const auto& row : known().files.table("gpus.tsv")) {
        const auto capability = Series::parse(row["capability"]).value();
        INFO("capability " << capability.str());
        CHECK(std::any_of(known().nvidia.cuda_releases().begin(), known().nvidia.cuda_releases().end(),
                          [&](const CudaRelease& release) { return release.compiles_for(capability); }));
        for (const auto name : text::split(row["names"], ',')) {
            INFO(name);
            CHECK(known().nvidia.capability_of(name) == capability);
        }
    }
}
