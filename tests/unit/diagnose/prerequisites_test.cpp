#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/model/environment_json.hpp"
#include "support/machines.hpp"

using namespace machines;

TEST_CASE("a healthy machine has no finding") { CHECK(codes(findings(healthy())).empty()); }

TEST_CASE("Python and torch are checked first") {
    auto machine = healthy();
    SECTION("no Python") {
        machine.python = Fact<Python>::absent();
        machine.torch = Fact<Torch>();
        CHECK(codes(findings(machine)) == "error python.missing");
    }
    SECTION("a slow Python is given longer, and a broken one is not") {
        machine.problems = {{.subject = broken_python, .detail = "timed out", .timed_out = true}};
        CHECK(commands(findings(machine).at(0), machine) == Strings{"export FA_DOCTOR_PROBE_TIMEOUT=300"});
        machine.problems[0].timed_out = false;
        CHECK(findings(machine).at(0).summary == "Python does not run");
    }
    SECTION("another probe's failure is a warning") {
        machine.problems = {{.subject = "nvcc", .detail = "crashed"}};
        CHECK(codes(findings(machine)) == "warning probe.failed");
    }
    SECTION("no torch") {
        machine.torch = Fact<Torch>::absent();
        CHECK(codes(findings(machine)) == "error torch.missing");
    }
    SECTION("half a torch") {
        machine.torch = Fact<Torch>();
        machine.problems = {{.subject = broken_torch, .detail = "no version.py"}};
        CHECK(codes(findings(machine)) == "error torch.missing");
        machine.shadows = {
            {.package = "torch", .module = "torch", .path = "/checkout/torch.py", .hidden = "/env/site/torch"}};
        CHECK(codes(findings(machine)) == "error package.shadowed");
    }
    SECTION("a CPU torch matters only to packages that need CUDA") {
        machine.torch = torch_of("2.8.0+cpu");
        add_package(machine, "torchvision", "0.23.0");
        CHECK(codes(findings(machine)) == "error torch.no-cuda");
        CHECK(codes(findings(machine, {.named = {"torchvision"}})).empty());
    }
    SECTION("a ROCm torch is never replaced") {
        machine.torch = torch_of("2.8.0+rocm6.4");
        CHECK(findings(machine).at(0).remedies.empty());
    }
    SECTION("an XPU torch is not called a CPU one") {
        machine.torch = torch_of("2.8.0+xpu");
        CHECK_THAT(findings(machine).at(0).summary, Catch::Contains("an XPU build"));
    }
    SECTION("a journal") {
        machine.unfinished_install = "/env/site/.fa-doctor-journal";
        CHECK(commands(findings(machine).at(0), machine) == Strings{"fa-doctor install --recover"});
    }
    SECTION("torch's own libraries") {
        machine.torch->failure = {.name = "libcudnn.so.9", .needed_by = "/env/site/torch/lib/libtorch_cuda.so"};
        CHECK(codes(findings(machine)) == "error lib.missing");
        CHECK(commands(findings(machine).at(0), machine) ==
              Strings{"python -m pip install torch==2.8.0 --force-reinstall"});
    }
}

TEST_CASE("the driver must run torch's CUDA") {
    auto machine = healthy("2.9.0+cu130");
    machine.driver = Driver{.version = Version("550.54"), .cuda = Series{12, 4}};
    CHECK(codes(findings(machine)) == "error driver.too-old");
    machine.torch = torch_of("2.9.0+cu128");
    CHECK(codes(findings(machine)).empty());
    machine.problems = {{.subject = driver_mismatch, .detail = "NVML says so"}};
    CHECK(codes(findings(machine)) == "error driver.mismatch");
}

TEST_CASE("cuda-compat is a fault where it is older than the driver, or the card is a GeForce") {
    auto machine = healthy();
    machine.driver->forward_version = Version("590.44");
    CHECK(codes(findings(machine)).empty());
    machine.gpus->front().name = "NVIDIA GeForce RTX 3090";
    CHECK(codes(findings(machine)) == "error driver.mismatch");
    machine.gpus->front().name = "A100";
    machine.driver->forward_version = Version("550.54");
    CHECK(codes(findings(machine)) == "error driver.mismatch");
}

TEST_CASE("a card that CUDA cannot use weighs less where others work") {
    using Kind = GpuFault::Kind;
    const auto weight = [](Kind kind, bool others_work) {
        auto machine = healthy();
        if (!others_work) machine.gpus->clear();
        machine.gpu_faults = {{.kind = kind, .detail = "card 0"}, {.kind = kind, .detail = "card 1"}};
        return codes(findings(machine));
    };
    CHECK(weight(Kind::no_libcuda, true) == "error driver.unusable");
    CHECK(weight(Kind::lost, true) == "error driver.unusable");
    CHECK(weight(Kind::no_permission, true) == "note driver.unusable");
    CHECK(weight(Kind::no_permission, false) == "error driver.unusable");
    CHECK(weight(Kind::other, true) == "warning driver.unusable");
    CHECK(weight(Kind::no_nvml, false) == "warning driver.unusable");
}

TEST_CASE("the GPU must suit both the package and torch") {
    CHECK(codes(findings(with_gpu(healthy(), {7, 5}))) == "error gpu.unsupported");
    CHECK(codes(findings(with_gpu(healthy("2.16.0"), {7, 0}))) == "error gpu.unsupported, error gpu.no-kernel");
    CHECK(codes(findings(with_gpu(healthy("2.6.0+cu124"), {12, 0}))) == "error gpu.no-kernel");
}

TEST_CASE("hidden GPUs are shown again") {
    auto machine = healthy();
    machine.gpus->clear();
    CHECK(codes(findings(machine)) == "warning gpu.none");
    CHECK(findings(machine).at(0).remedies.empty());
    machine.host->hidden_gpus = 8;
    CHECK(commands(findings(machine).at(0), machine) == Strings{"unset CUDA_VISIBLE_DEVICES"});
}

TEST_CASE("low limits of the host are notes") {
    auto machine = healthy();
    machine.host->open_files = 1024;
    machine.host->open_files_ceiling = 8192;
    machine.host->shared_memory = 64 << 20;
    CHECK(codes(findings(machine)) == "note system.open-files, note system.shm");
    CHECK(commands(findings(machine).at(0), machine) == Strings{"ulimit -n 8192"});
    machine.host->open_files_ceiling = 1024;
    CHECK(findings(machine).at(0).remedies.empty());
}

TEST_CASE("a spec alone teaches the diagnosis a package") {
    auto files = catalog::built_in_files();
    files.texts["packages/hopper-only.toml"] = R"(
        modules = ["hopper_only"]
        oldest_gpu = { capability = "9.0", name = "Hopper" }
        without = "use the plain one")";
    const Catalog catalog(files);
    const auto found = diagnose::check_gpus(healthy(), {.named = {"hopper-only"}}, catalog);
    CHECK(codes(found) == "error gpu.unsupported");
    CHECK(found.at(0).advice == "go without hopper-only: use the plain one");
}

TEST_CASE("the oldest GPU is that of the installed version") {
    auto machine = with_gpu(healthy(), {7, 5});
    add_package(machine, flash_attn, "1.0.9");
    CHECK(diagnose::check_gpus(machine, {}, known()).empty());
    add_package(machine, flash_attn, "2.7.4");
    CHECK(codes(diagnose::check_gpus(machine, {}, known())) == "error gpu.unsupported");
}

TEST_CASE("a saved report keeps conda's torch a release") {
    auto machine = healthy("2.5.1a0+git1234567");
    machine.torch->from_conda = true;
    CHECK(environment_from_json(Json::parse(to_json(machine).dump())).torch->pinned_as() == Version("2.5.1"));
}
