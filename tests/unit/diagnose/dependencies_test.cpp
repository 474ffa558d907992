#include "fa_doctor/diagnose/dependencies.hpp"

#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/root_causes.hpp"
#include "fa_doctor/model/needs.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

Dependency need(const char* dependent, const char* package, const char* range = "") {
    return {.package = package, .required_by = dependent, .range = Specifier(range), .is_required = true};
}

}  // namespace

TEST_CASE("an extra counts only where another package asks for it") {
    const Metadata torch{.name = "torch", .requirements = {"cuda-toolkit[cublas]==13.2", "pytest; extra == 'dev'"}};
    const Metadata toolkit{.name = "cuda-toolkit",
                           .requirements = {"nvidia-cublas==13.4; extra == 'cublas'", "nvidia-npp; extra == 'npp'"}};
    CHECK(dependencies_below("torch", dependencies_among({&torch, &toolkit}, {})) ==
          Strings{"cuda-toolkit", "nvidia-cublas"});
}

TEST_CASE("a library or a symbol is traced to the package with the longest fitting name") {
    const Strings needs{"nvidia-cusparse", "nvidia-cusparselt-cu13", "nvidia-cuda-runtime", "nvidia-nvjitlink",
                        "sympy"};
    CHECK(diagnose::provider_of("libcusparseLt.so.0", needs) == "nvidia-cusparselt-cu13");
    CHECK(diagnose::provider_of("/x/libcudart.so.13", needs) == "nvidia-cuda-runtime");
    CHECK(diagnose::provider_of("__nvJitLinkAddData_12_4", needs) == "nvidia-nvjitlink");
    CHECK(diagnose::provider_of("libstdc++.so.6", needs).empty());
}

TEST_CASE("an unmet pin is mended within every other package's range") {
    auto machine = healthy();
    (*machine.installed)["numpy"] = "1.20";
    machine.dependencies = {need("trainer", "numpy", ">=1.24"), need("plots", "numpy", "<2")};
    const auto findings = diagnose::check_pins(machine, {}, known());
    REQUIRE(codes(findings) == "warning package.pin");
    CHECK(commands(findings[0], machine) == Strings{"python -m pip install 'numpy>=1.24,<2'"});
}

TEST_CASE("the needs of a version that must go are no faults") {
    auto machine = healthy();
    machine.installed->insert({{"hub", "0.2"}, {"tqdm", "5"}});
    machine.dependencies = {need("trainer", "hub", ">=1"), need("hub", "requests"), need("hub", "tqdm", "<5")};
    const auto findings = diagnose::check_pins(machine, {}, known());
    REQUIRE(findings.size() == 1);
    CHECK(findings[0].package == "hub");
}

TEST_CASE("conda's package is left to conda") {
    auto machine = healthy();
    machine.python->kind = Python::Kind::conda;
    (*machine.installed)["sympy"] = "1.9";
    machine.conda_owned = {"sympy"};
    machine.dependencies = {need("torch", "sympy", ">=1.13")};
    const auto finding = diagnose::check_pins(machine, {}, known()).at(0);
    CHECK_THAT(commands(finding, machine).at(0), Catch::StartsWith("conda install") && Catch::Contains("sympy>=1.13"));
    CHECK(plan::request_for(finding, {}, machine, known()).empty());
}

TEST_CASE("an overwriter is removed only where nothing needs it") {
    auto machine = healthy();
    machine.installed->insert({{"nvidia-cudnn-cu12", "9.10"}, {"nvidia-cudnn-cu13", "9.28"}});
    machine.damage = {{.package = "nvidia-cudnn-cu13",
                       .kind = Damage::Kind::overwritten,
                       .files = {"libcudnn.so.9"},
                       .count = 1,
                       .overwritten_by = "nvidia-cudnn-cu12"}};
    const std::string restore =
        "python -m pip install --force-reinstall --no-deps --no-cache-dir nvidia-cudnn-cu13==9.28";
    CHECK(commands(diagnose::check_damage(machine, {}).at(0), machine) ==
          Strings{"python -m pip uninstall -y nvidia-cudnn-cu12", restore});
    machine.damage[0].overwriter_is_needed = true;
    CHECK(commands(diagnose::check_damage(machine, {}).at(0), machine) == Strings{restore});
}

TEST_CASE("a failed import is traced to overwritten files only if it names them") {
    auto machine = healthy();
    machine.installed->insert({{"triton", "3.4.0"}, {"pytorch-triton", "3.5.0"}});
    machine.damage = {{.package = "triton",
                       .kind = Damage::Kind::overwritten,
                       .files = {"triton/compiler/compiler.py"},
                       .count = 1,
                       .overwritten_by = "pytorch-triton"}};
    const auto is_traced = [&](const char* traceback) {
        const ImportTrial trial{.outcome = ImportTrial::Outcome::failed, .detail = traceback};
        return diagnose::trace_import("mamba-ssm", trial, machine, known()).has_value();
    };
    CHECK(is_traced("ImportError: cannot import name 'make' from 'triton.compiler.compiler'"));
    CHECK(!is_traced("ValueError: the configuration is empty"));
}

TEST_CASE("two items for one package keep its tie to torch's CUDA") {
    plan::Request request;
    request.add(plan::RequestItem{.requirement = {.name = "transformer-engine-cu12"}});
    request.add(plan::RequestItem{.requirement = {.name = "transformer-engine-cu12"}, .cuda_major = 12});
    CHECK(request.packages.at(0).cuda_major == 12);
}

TEST_CASE("a deleted folder of several packages is one finding") {
    auto machine = healthy();
    machine.torch_needs = {"nvidia-cublas", "nvidia-cufile"};
    machine.damage = {
        {.package = "nvidia-cublas", .kind = Damage::Kind::missing, .files = {"libcublas.so.12"}, .count = 1},
        {.package = "nvidia-cufile", .kind = Damage::Kind::missing, .files = {"libcufile.so.0"}, .count = 1}};
    machine.torch->failure = LoadFailure{.name = "libcufile.so.0", .needed_by = "libtorch_cuda.so"};
    const auto findings = diagnose::check_environment(machine, {}, known());
    REQUIRE(codes(findings) == "error package.overwritten");
    CHECK(findings[0].remedies.size() == 2);
}

TEST_CASE("a system library that only another package's dependency lacks is a note") {
    auto machine = healthy();
    add_package(machine, "torchcodec", "1.0.0", LoadFailure{.name = "libavutil.so.61"});
    CHECK(codes(diagnose::check_packages(machine, {.is_all_installed = true}, known())) == "warning lib.missing");
    machine.dependencies = {need("vllm", "torchcodec")};
    CHECK(codes(diagnose::check_packages(machine, {.is_all_installed = true}, known())) == "note lib.missing");
    CHECK(codes(diagnose::check_packages(machine, {.named = {"torchcodec"}}, known())) == "warning lib.missing");
}
