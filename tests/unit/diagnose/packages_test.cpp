#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/diagnose/load_failure.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

using Kind = LoadFailure::Kind;

constexpr const char* dropped_symbol = "_ZN3c104cuda9SetDeviceEi";
constexpr const char* old_abi_symbol = "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs";

std::string cause(const LoadFailure& failure, const Environment& machine = healthy()) {
    return to_string(diagnose::classify({.package = flash_attn, .failure = failure}, machine, known()).code);
}

Findings library_findings(const std::vector<LibraryReport>& libraries, const Environment& machine = healthy()) {
    return diagnose::check_libraries({.package = flash_attn, .label = "it"}, libraries, machine, known());
}

}  // namespace

TEST_CASE("each symptom of the loader has its cause") {
    CHECK(cause({.kind = Kind::cpu, .name = "aarch64"}) == "wheel.platform");
    CHECK(cause({.kind = Kind::python}) == "wheel.platform");
    CHECK(cause({.kind = Kind::malformed}) == "wheel.malformed");
    CHECK(cause({.kind = Kind::cxx11_abi, .name = "old"}) == "abi.cxx11");
    CHECK(cause({.kind = Kind::driver}) == "lib.missing");
    CHECK(cause({.name = "libcudart.so.11.0"}) == "abi.cuda-major");
    CHECK(cause({.name = "libcudart.so.12"}) == "lib.missing");
    CHECK(cause({.name = "libtorch_cuda_cu.so"}) == "abi.torch-version");
    CHECK(cause({.name = "libc10_cuda.so"}, healthy("2.8.0+cpu")) == "torch.no-cuda");
    CHECK(cause({.name = "libc10.so"}, {}) == "torch.missing");
    CHECK(cause({.kind = Kind::symbol_version, .name = "GLIBC_2.38"}) == "abi.glibc");
    CHECK(cause({.kind = Kind::symbol_version, .name = "GLIBCXX_3.4.32"}) == "abi.libstdcxx");
    CHECK(cause({.kind = Kind::symbol, .name = dropped_symbol}) == "abi.torch-version");
    CHECK(cause({.kind = Kind::symbol, .name = dropped_symbol}, healthy("2.8.0+cpu")) == "torch.no-cuda");
    CHECK(cause({.kind = Kind::symbol, .name = dropped_symbol}, healthy("2.9.0.dev20250801+cu128")) ==
          "abi.torch-prerelease");
    CHECK(cause({.kind = Kind::symbol, .name = old_abi_symbol}) == "abi.cxx11");
    CHECK(cause({.kind = Kind::symbol, .name = "PyLong_AsInt"}) == "wheel.platform");
    CHECK(cause({.kind = Kind::symbol, .name = "something"}) == "lib.missing");
}

TEST_CASE("a library that loads in place of the right one is taken out of the way") {
    auto machine = healthy();
    machine.host->ld_library_path = "/keep:/old";
    const auto remedy = [&](const char* via) {
        const LoadFailure failure{.kind = Kind::symbol,
                                  .name = "ncclCommRegister",
                                  .provider = "/old/libnccl.so.2",
                                  .loaded_via = via,
                                  .better_copy = "/env/libnccl.so.2"};
        const auto found = library_findings({{.failure = failure}}, machine);
        CHECK(codes(found) == "error lib.shadowed");
        return commands(found.at(0), machine).at(0);
    };
    CHECK(remedy("LD_PRELOAD") == "unset LD_PRELOAD");
    CHECK(remedy("LD_LIBRARY_PATH") == "export LD_LIBRARY_PATH=/keep");
    CHECK(remedy("RPATH") == "export LD_PRELOAD=/env/libnccl.so.2${LD_PRELOAD:+:$LD_PRELOAD}");
}

TEST_CASE("an optional library's fault is a warning only if it was built for another torch") {
    const LoadFailure other_torch{.kind = Kind::symbol, .name = dropped_symbol};
    const LoadFailure absent{.name = "libmpi.so.40"};
    CHECK(codes(library_findings({{.failure = other_torch, .required = false}})) == "warning abi.torch-version");
    CHECK(codes(library_findings({{.failure = absent, .required = false}})) == "note lib.missing");
    CHECK(codes(library_findings(
              {{.failure = other_torch}, {.failure = other_torch}, {.failure = absent, .required = false}})) ==
          "error abi.torch-version");
}

TEST_CASE("a library that loads may still not suit the GPU or torch's CUDA") {
    LibraryReport library;
    library.needs.gpu_code = GpuCodes{{.capability = {9, 0}}};
    CHECK(codes(library_findings({library})) == "error gpu.no-kernel");
    CHECK(codes(library_findings({library}, with_gpu(healthy(), {7, 5}))).empty());
    library.first_container_only = true;
    CHECK(codes(library_findings({library})) == "warning gpu.no-kernel");

    library.needs.gpu_code = GpuCodes{{.ptx = true, .capability = {7, 5}}};
    auto machine = healthy();
    CHECK(codes(library_findings({library}, machine)).empty());
    machine.driver->cuda = Series{12, 2};
    CHECK(codes(library_findings({library}, machine)) == "warning driver.too-old");

    library.needs = {.cuda_major = 13};
    CHECK(codes(library_findings({library})) == "warning abi.cuda-major");
}

TEST_CASE("each outcome of a trial has its finding") {
    using Outcome = ImportTrial::Outcome;
    using Kernel = ImportTrial::Kernel;
    const auto said = [](const ImportTrial& trial) {
        return codes(diagnose::check_trial({.package = flash_attn, .label = "it"}, trial));
    };
    CHECK(said({.kernel = Kernel::passed}).empty());
    CHECK(said({.outcome = Outcome::failed}) == "error import.failed");
    CHECK(said({.outcome = Outcome::crashed}) == "error import.failed");
    CHECK(said({.outcome = Outcome::timed_out}) == "error import.failed");
    CHECK(said({.outcome = Outcome::needs_driver}) == "note kernel.not-run");
    CHECK(said({.kernel = Kernel::busy}) == "warning gpu.busy");
    CHECK(said({.kernel = Kernel::wrong_result}) == "error kernel.failed");
    CHECK(said({.kernel = Kernel::failed, .detail = "no kernel image is available"}) == "error gpu.no-kernel");
    CHECK(said({.foreign_file = "/checkout/flash_attn/__init__.py"}) == "error package.shadowed");
    CHECK(said({.kernel = Kernel::no_gpu, .gpu_fault = "error 802"}) == "error driver.unusable, note kernel.not-run");
}

TEST_CASE("an absent package is an error only where it is required") {
    CHECK(codes(findings(healthy(), {.named = {"xformers"}})) == "note package.not-installed");
    CHECK(codes(findings(healthy(), {.required = {"xformers"}})) == "error package.not-installed");
    const auto misspelt = findings(healthy(), {.named = {"xformrs"}});
    CHECK(codes(misspelt) == "warning package.not-installed");
    CHECK(misspelt.at(0).remedies.empty());
}

TEST_CASE("a package's missing needs are added") {
    auto machine = healthy();
    add_package(machine, flash_attn, "2.8.3").missing_needs = {"einops"};
    CHECK(commands(findings(machine).at(0), machine) == Strings{"python -m pip install einops torch==2.8.0"});
}

TEST_CASE("a package's failure does not repeat that torch has no CUDA") {
    auto machine = healthy("2.8.0+cpu");
    add_package(machine, flash_attn, "2.8.3", LoadFailure{.name = "libc10_cuda.so"});
    CHECK(codes(findings(machine)) == "error torch.no-cuda");
}

TEST_CASE("another package's limit has the code that the spec gives it") {
    auto machine = healthy();
    add_package(machine, flash_attn, "2.8.3");
    machine.dependencies = {{.package = flash_attn, .required_by = "transformer-engine", .range = Specifier("<=2.8.1")},
                            {.package = flash_attn, .required_by = "axolotl", .range = Specifier("==2.7.4")},
                            {.package = flash_attn, .required_by = "xformers", .range = Specifier(">=2.7.1")}};
    CHECK(codes(findings(machine)) == "warning te.flash-attn-range, warning package.conflict");
}

TEST_CASE("transformers is said to accept flash-attn only where it works") {
    auto machine = healthy();
    (*machine.installed)["transformers"] = "4.57.0";
    CHECK(findings(machine).at(0).summary.ends_with("flash-attn is not installed"));
    add_package(machine, flash_attn, "2.8.3");
    CHECK(findings(machine).at(0).summary.starts_with("transformers will accept"));
    add_package(machine, flash_attn, "2.8.3", LoadFailure{.kind = Kind::symbol, .name = dropped_symbol});
    CHECK(findings(machine).back().summary.ends_with("does not work"));
}

TEST_CASE("a copy in front of the installed one has the remedy that fits its way there") {
    auto machine = healthy();
    add_package(machine, flash_attn, "2.8.3");
    machine.host->python_path = "/src";
    auto& shadow = machine.shadows.emplace_back(Shadow{.package = flash_attn,
                                                       .module = "flash_attn",
                                                       .path = "/src/flash_attn/__init__.py",
                                                       .hidden = "/env/site/flash_attn",
                                                       .via = "PYTHONPATH"});
    CHECK(codes(findings(machine)) == "warning package.shadowed");
    CHECK(codes(findings(machine, {.required = {flash_attn}})) == "error package.shadowed");
    CHECK(commands(findings(machine).at(0), machine) == Strings{"unset PYTHONPATH"});

    shadow.via = "/env/site/easy-install.pth";
    CHECK(findings(machine).at(0).advice == "take /src out of /env/site/easy-install.pth");
    shadow.kind = Shadow::Kind::working_folder;
    CHECK(codes(findings(machine, {.required = {flash_attn}})) == "warning package.shadowed");
    shadow = {.kind = Shadow::Kind::other_install,
              .package = flash_attn,
              .path = "/home/u/.local/lib/site/flash_attn-2.7.0.dist-info",
              .hidden = "ours"};
    CHECK(commands(findings(machine).at(0), machine) == Strings{"export PYTHONNOUSERSITE=1"});
    shadow = {.kind = Shadow::Kind::stale_metadata,
              .package = flash_attn,
              .path = "/env/site/old.dist-info",
              .hidden = "ours"};
    CHECK(commands(findings(machine).at(0), machine) == Strings{"rm -r /env/site/old.dist-info"});
}
