#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

Environment with_deepspeed() {
    auto machine = healthy();
    add_deepspeed(machine).interchangeable_cudas = std::vector<Series>{{12, 6}, {12, 8}};
    return machine;
}

Findings of_deepspeed(const Environment& machine) {
    return diagnose::check_deepspeed(machine, {.named = {"deepspeed"}}, known());
}

Environment with_engine() {
    auto machine = healthy();
    add_engine(machine).core->needs.cuda_major = 12;
    return machine;
}

Findings of_engine(const Environment& machine) { return diagnose::check_transformer_engine(machine, {}, known()); }

}  // namespace

TEST_CASE("DeepSpeed's ops need a whole toolchain") {
    auto machine = with_deepspeed();
    CHECK(codes(of_deepspeed(machine)).empty());
    SECTION("an nvcc from its own list") {
        machine.nvcc->version = {12, 6};
        CHECK(codes(of_deepspeed(machine)).empty());
        machine.nvcc->version = {12, 9};
        CHECK(codes(of_deepspeed(machine)) == "error build.nvcc-mismatch");
        CHECK(of_deepspeed(machine).at(0).blocks == Strings{"cpu_adam", "async_io"});
        CHECK(codes(diagnose::check_deepspeed(machine, {}, known())) == "warning build.nvcc-mismatch");
        machine.deepspeed->skips_cuda_check = true;
        CHECK(codes(of_deepspeed(machine)) == "warning build.nvcc-mismatch");
    }
    SECTION("a toolkit with headers and curand") {
        machine.nvcc->has_headers = false;
        machine.nvcc->has_curand = false;
        CHECK(codes(of_deepspeed(machine)) == "error build.missing-dev, error build.missing-dev");
        machine.nvcc = Fact<Toolkit>::absent();
        CHECK(codes(of_deepspeed(machine)) == "error build.no-toolkit");
    }
    SECTION("a gcc that both torch and nvcc take") {
        machine.toolchain->compiler->version = {8, 5};
        CHECK(of_deepspeed(machine).at(0).summary.starts_with("gcc 8.5 is too old"));
        machine.toolchain->compiler->version = {15, 1};
        CHECK(of_deepspeed(machine).at(0).blocks == Strings{"fused_adam"});
        machine.toolchain->compiler.reset();
        CHECK(codes(of_deepspeed(machine)) == "error build.gcc");
    }
    SECTION("ninja on PATH") {
        machine.toolchain->ninja = "";
        CHECK(commands(of_deepspeed(machine).at(0), machine) ==
              Strings{"python -m pip install ninja", R"(export PATH=/env/bin:"$PATH")"});
        machine.toolchain->ninja_off_path = "/tools/ninja";
        CHECK(commands(of_deepspeed(machine).at(0), machine) == Strings{R"(export PATH=/tools:"$PATH")"});
    }
    SECTION("libaio, and no lock left behind") {
        machine.deepspeed->has_libaio = false;
        machine.deepspeed->stale_locks = {"/cache/cpu_adam/lock"};
        CHECK(codes(of_deepspeed(machine)) == "note ds.libaio, warning ds.stale-lock");
    }
    SECTION("prebuilt ops need none, but must be for this torch") {
        machine.nvcc = Fact<Toolkit>::absent();
        machine.deepspeed->prebuilt_ops = {"cpu_adam", "async_io", "fused_adam"};
        CHECK(codes(of_deepspeed(machine)).empty());
        machine.deepspeed->built_for_torch = Series{2, 7};
        CHECK(codes(of_deepspeed(machine)) == "error ds.prebuilt-mismatch");
    }
}

TEST_CASE("Transformer Engine's parts must go together") {
    auto machine = with_engine();
    auto& engine = *machine.transformer_engine;
    CHECK(codes(of_engine(machine)).empty());
    SECTION("a core for another CUDA") {
        engine.core->needs.cuda_major = 13;
        CHECK(codes(of_engine(machine)) == "warning te.cuda-variant");
        engine.core->failure = {.name = "libcublas.so.13"};
        CHECK(codes(of_engine(machine)) == "error te.cuda-variant");
        CHECK(commands(of_engine(machine).at(0), machine) == Strings{"fa-doctor fix transformer-engine --yes"});
    }
    SECTION("two cores") {
        (*machine.installed)["transformer-engine-cu13"] = "2.9.0";
        CHECK(codes(of_engine(machine)) == "warning te.cuda-variant");
    }
    SECTION("two versions") {
        (*machine.installed)["transformer-engine-torch"] = "2.8.0";
        CHECK(codes(of_engine(machine)) == "error te.version-skew");
    }
    SECTION("a source build among PyPI's parts") {
        engine.from_pypi = false;
        CHECK(codes(of_engine(machine)) == "error te.version-skew");
    }
    SECTION("no core") {
        engine.core.reset();
        CHECK(codes(of_engine(machine)) == "error te.incomplete");
    }
    SECTION("no extension, and no headers to build it with") {
        engine.torch_extension.reset();
        engine.has_cudnn_headers = false;
        CHECK(codes(of_engine(machine)) == "error te.incomplete, warning build.missing-dev");
    }
    SECTION("no cuDNN") {
        engine.cudnn = "";
        CHECK(commands(of_engine(machine).at(0), machine) == Strings{"python -m pip install nvidia-cudnn-cu12"});
    }
    SECTION("a cudart that it will not find") {
        engine.core->failure = {.name = "cudart", .better_copy = "/env/site/nvidia/cuda_nvrtc"};
        CHECK(commands(of_engine(machine).at(0), machine) == Strings{"export NVRTC_HOME=/env/site/nvidia/cuda_nvrtc"});
    }
    SECTION("an extension for another torch") {
        engine.torch_extension->failure = {.kind = LoadFailure::Kind::symbol, .name = "_ZN3c104cuda9SetDeviceEi"};
        CHECK(codes(of_engine(machine)) == "error abi.torch-version");
    }
}
