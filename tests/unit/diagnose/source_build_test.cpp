#include "fa_doctor/diagnose/source_build.hpp"

#include "catch.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

Environment builder(const char* torch = "2.8.0+cu128") {
    return {.python = Python{.version = Version("3.12.1")},
            .torch = known().torch.derive(Version(torch), {}, "linux_x86_64"),
            .nvcc = Toolkit{.version = {12, 4}},
            .gpus = {{{"", Series{8, 6}}, {"", Series{8, 9}}}},
            .host = Host{.package_manager = "dnf", .cores = 64, .memory = 40'000'000'000},
            .toolchain = Toolchain{.compiler = Compiler{"c++", {12, 2}}, .ninja = "ninja"}};
}

Findings faults_of(const Environment& machine) {
    return diagnose::check_source_build(machine, flash_attn, Severity::error, known());
}

Strings route(const Environment& machine) {
    return commands(plan::source_build_fix({.name = flash_attn}, machine, known()).steps, machine);
}

}  // namespace

TEST_CASE("a source build is sized to the machine") {
    auto machine = builder();
    CHECK(route(machine).back() ==
          "FLASH_ATTENTION_FORCE_BUILD=TRUE MAX_JOBS=4 FLASH_ATTN_CUDA_ARCHS=80 TORCH_CUDA_ARCH_LIST='8.6;8.9' "
          "python -m pip install --no-build-isolation --no-cache-dir --no-deps flash-attn");
    machine.host->cores = 2;
    CHECK(plan::plan_source_build(flash_attn, machine, known()).jobs == 2);
    machine.host->memory = 4'000'000'000;
    CHECK(plan::plan_source_build(flash_attn, machine, known()).jobs == 1);
    CHECK(has_code(faults_of(machine), Code::build_oom));
}

TEST_CASE("nvcc may differ from torch in its minor, but must know the GPU") {
    auto machine = builder();
    CHECK(faults_of(machine).empty());
    machine.gpus = {{"", Series{12, 0}}};
    CHECK(faults_of(machine).at(0).summary == "nvcc 12.4 cannot compile for a GPU of capability 12.0");
}

TEST_CASE("fixes name the distribution's package manager") {
    auto machine = builder();
    machine.toolchain->has_python_headers = false;
    CHECK(commands(faults_of(machine).at(0), machine) == Strings{"sudo dnf install -y python3.12-devel"});
    machine.host = Host{.package_manager = "apt-get", .root = true};
    CHECK(commands(faults_of(machine).at(0), machine) == Strings{"apt-get install -y python3.12-dev"});
}

TEST_CASE("the printed route first installs what the build lacks, and only that") {
    auto machine = builder();
    CHECK(route(machine).at(0) == "python -m pip install setuptools wheel packaging psutil einops");
    machine.installed = {{"setuptools", "80"}, {"wheel", "1"}, {"packaging", "25"}, {"psutil", "7"}, {"einops", "1"}};
    CHECK(route(machine).size() == 1);

    machine.python->executable = "/my env/bin/python";
    machine.python->prefix = "/my env";
    machine.toolchain->ninja = "";
    CHECK(route(machine).at(0) == "'/my env/bin/python' -m pip install ninja");
    CHECK(text::contains(route(machine).at(1), R"( PATH="$PATH":'/my env/bin' )"));
    CHECK(faults_of(machine).empty());
}

TEST_CASE("the printed route replaces an installed copy") {
    auto machine = builder();
    machine.installed = {{{flash_attn, "2.8.3"}}};
    CHECK(route(machine).back().ends_with("--no-deps --force-reinstall flash-attn"));
}

TEST_CASE("where torch needs C++20, the route is our own build") {
    auto machine = builder("2.14.1+cu126");
    CHECK(plan::plan_source_build(flash_attn, machine, known()).cxx_standard == 20);
    CHECK(route(machine) == Strings{"fa-doctor install --from-source flash-attn"});
    CHECK(faults_of(machine).at(0).code == Code::build_cxx_standard);
    CHECK_FALSE(has_severity(faults_of(machine), Severity::warning));

    SECTION("with no GPU, it names those that torch and nvcc can serve") {
        machine.gpus.reset();
        CHECK(route(machine) == Strings{"fa-doctor install --from-source flash-attn --gpu 8.0 --gpu 9.0"});
    }
    SECTION("a saved report that lacks the standard goes by the version") {
        machine.torch->cxx_standard.reset();
        CHECK(plan::plan_source_build(flash_attn, machine, known()).cxx_standard == 20);
    }
    SECTION("the headers outrank the version") {
        machine.torch->cxx_standard = 17;
        CHECK_FALSE(plan::plan_source_build(flash_attn, machine, known()).cxx_standard);
        CHECK(faults_of(machine).empty());
    }
}

TEST_CASE("a compiler without C++20 stops the build") {
    const auto is_stopped = [](int major, bool clang) {
        auto machine = builder("2.14.1+cu126");
        machine.toolchain->compiler = Compiler{.path = "c++", .version = {major, 1}, .clang = clang};
        return std::ranges::any_of(faults_of(machine), [](const Finding& finding) {
            return finding.code == Code::build_cxx_standard && finding.severity == Severity::error;
        });
    };
    CHECK(is_stopped(10, false));
    CHECK_FALSE(is_stopped(11, false));
    CHECK(is_stopped(9, true));
    CHECK_FALSE(is_stopped(10, true));
}

TEST_CASE("a build that cannot succeed is known beforehand") {
    std::vector<Wheel> wheels;
    for (const std::string version : {"1.0.9", "2.7.2.post1", "2.8.3"}) {
        wheels.push_back({.name = WheelName::parse("flash_attn-" + version + "-cp312-cp312-linux_x86_64.whl").value()});
    }
    const auto obstacle = [&](const char* torch, const std::vector<Series>& gpus, const char* wanted = "flash-attn") {
        auto machine = builder(torch);
        machine.gpus->clear();
        for (const auto gpu : gpus) machine.gpus->push_back({.name = "the card", .capability = gpu});
        return diagnose::source_build_obstacle(machine, Requirement::parse(wanted).value(), wheels, known())
            .value_or("");
    };
    CHECK(obstacle("2.16.0", {}).empty());
    CHECK(obstacle("2.16.0", {{8, 9}, {10, 7}, {12, 0}}).empty());
    CHECK(obstacle("2.16.0", {{12, 0}}, "flash-attn==2.8.3.post2").empty());
    CHECK(obstacle("2.0.1+cu118", {{7, 5}}, "flash-attn<2").empty());
    CHECK(obstacle("2.16.0", {{7, 0}}).starts_with("this torch has no code for the card"));
    CHECK(obstacle("2.14.1+cu126", {{12, 0}}).starts_with("this torch has no code for the card"));
    CHECK(obstacle("2.16.0", {{7, 5}}).starts_with("flash-attn has no code for the card"));
    CHECK(obstacle("2.8.0", {{12, 0}}, "flash-attn<2.7.3")
              .starts_with("flash-attn<2.7.3 cannot be compiled for the card"));
    CHECK(obstacle("2.16.0+cpu", {}) == "it needs a torch that was built with CUDA");
    CHECK(obstacle("2.16.0", {}, "flash-attn-3") == "flash-attn-3 has no source package on PyPI");
    // A torch that was built from source may have code for any GPU.
    CHECK(obstacle("2.9.0a0+cu130git1", {{11, 0}}).empty());
    CHECK(obstacle("2.9.0a0+cu130git1", {{9, 0}, {11, 0}}).starts_with("one build cannot serve both"));
    CHECK(obstacle("2.5.0a0+cu118git1", {{12, 0}}).starts_with("no CUDA 11 toolkit"));
}

TEST_CASE("flashinfer takes its GPUs with blanks between them") {
    const auto variables = plan::plan_source_build("flashinfer-python", builder(), known()).variables;
    CHECK(has(variables, Assignment{.name = "FLASHINFER_CUDA_ARCH_LIST", .value = "8.6 8.9"}));
}

TEST_CASE("an nvcc does not compile for every card within its range") {
    const std::vector<Series> b300{{10, 3}};
    CHECK(known().nvidia.gpu_beyond({12, 8}, b300) == b300.front());
    CHECK_FALSE(known().nvidia.gpu_beyond({12, 9}, b300));
}
