#include "catch.hpp"
#include "logs.hpp"

using namespace logs;

namespace {

std::string interpreter_of(const std::string& path) {
    const auto python =
        explained("  File \"" + path + "\", line 1, in <module>\nModuleNotFoundError: No module named 'einops'")
            .interpreter;
    return python ? python->executable : "none";
}

}  // namespace

TEST_CASE("commands are for the Python in the log's paths") {
    CHECK(interpreter_of(R"(D:\My Apps\python_embeded\Lib\site-packages\a.py)") ==
          R"(D:\My Apps\python_embeded\python.exe)");
    CHECK(interpreter_of(R"(D:\app\.venv\lib\site-packages\a.py)") == R"(D:\app\.venv\Scripts\python.exe)");
    CHECK(interpreter_of(R"(C:\miniconda3\envs\sd\Lib\site-packages\a.py)") == R"(C:\miniconda3\envs\sd\python.exe)");
    CHECK(interpreter_of("/data/my env/lib/python3.12/site-packages/a.py") == "/data/my env/bin/python");
    CHECK(interpreter_of(R"(E:\ComfyUI_windows_portable\ComfyUI\nodes.py)") ==
          R"(E:\ComfyUI_windows_portable\python_embeded\python.exe)");
    for (const char* path : {"/tmp/pip-build-env-1/overlay/lib/python3.12/site-packages/a.py",
                             "/home/me/.local/lib/python3.12/site-packages/a.py",
                             "/.../lib/python3.12/site-packages/a.py", "/x/$(id)/lib/python3.12/site-packages/a.py"}) {
        CHECK(interpreter_of(path) == "none");
    }
}

TEST_CASE("a drive letter does not cut a path") {
    CHECK(root(R"(OSError: Could not load this library: G:\My Apps\torchaudio\lib\libtorchaudio.pyd)")
              .summary.starts_with("torch could not load libtorchaudio.pyd"));
}

TEST_CASE("the cure is as exact as the log") {
    const std::string windows =
        "File \"C:\\v\\venv\\Lib\\site-packages\\torchvision\\a.py\"\nRuntimeError: operator torchvision::nms does not "
        "exist\n";
    CHECK(cure_of("pytorch version: 2.7.0+cu126\n" + windows).commands ==
          Strings{R"(fa-doctor install torchvision --python C:\v\venv\Scripts\python.exe)"});
    CHECK(cure_of("pytorch version: 2.8.0+cu128\nRuntimeError: operator torchvision::nms does not exist")
              .summary.ends_with("that is torchvision 0.23.0"));
    CHECK(cure_of("x/flash_attn_2_cuda.so: undefined symbol: _ZN3c1018FatalSignalHandlerD0Ev")
              .summary.ends_with("go back to torch 2.5.1"));
    CHECK(cure_of("pytorch version: 2.6.0+cpu\nAssertionError: Torch not compiled with CUDA enabled")
              .commands.at(0)
              .find("+cu1") != std::string::npos);
}

TEST_CASE("a missing name gets a direction only where one is known") {
    const auto unknown = root("ImportError: cannot import name 'unheard_of' from 'peft' (/v/a.py)");
    CHECK(unknown.code == Code::package_pin);
    CHECK(commands(unknown, {}) == Strings{"fa-doctor fix --log - --yes"});
    CHECK(commands(root("ImportError: cannot import name 'AdamW' from 'transformers'"), {}) ==
          Strings{"fa-doctor install 'transformers<4.50,>=4.49'"});
}

TEST_CASE("a GPU without a known driver gets the oldest CUDA in common use that covers it") {
    CHECK_THAT(cure_of("NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch "
                       "installation.")
                   .commands.at(0),
               Catch::Contains("torch==2.11.0+cu128"));
}

TEST_CASE("a Mac is offered no wheel") {
    CHECK(cure_of("creating build/lib.macosx-11.0-arm64-cpython-311\nERROR: Failed building wheel for xformers")
              .commands.empty());
}

TEST_CASE("only a conda environment is told to use conda") {
    const std::string mismatch =
        "The detected CUDA version (11.8) mismatches the version that was used to compile PyTorch (12.8).";
    CHECK(cure_of("/v/lib/python3.11/site-packages/torch/a.py\n" + mismatch).commands ==
          Strings{"sudo apt-get install -y cuda-toolkit-12-8", "export CUDA_HOME=/usr/local/cuda-12.8"});
    CHECK(cure_of("/miniconda3/envs/a/lib/python3.11/site-packages/torch/a.py\n" + mismatch)
              .commands.at(0)
              .starts_with("conda create"));
}

TEST_CASE("Transformer Engine without a toolkit is pointed at pip's NVRTC") {
    CHECK_THAT(cure_of("RuntimeError: cudart shared object not found.").commands.at(0),
               Catch::StartsWith("export NVRTC_HOME="));
}

TEST_CASE("a ROCm log hears nothing of NVIDIA's cards") {
    const auto finding = root("torch version: 2.7.0+rocm6.3\nRuntimeError: HIP error: invalid device function");
    CHECK_THAT(finding.advice, Catch::Contains("gfx") && !Catch::Contains("Blackwell"));
}

TEST_CASE("a fault that a later attempt got past does not come first") {
    const std::string isolated =
        "$ pip install flash-attn\n in get_requires_for_build_wheel\nModuleNotFoundError: No module named 'torch'\n";
    const std::string no_toolkit =
        "$ pip install flash-attn --no-build-isolation\nOSError: CUDA_HOME environment variable is not set.\n";
    const std::string symbol = "$ python train.py\nflash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi\n";
    CHECK(codes(explained(isolated + no_toolkit).findings) == "error build.no-toolkit, note build.isolation");
    CHECK(root_code(isolated + no_toolkit + symbol) == "abi.torch-version");
    CHECK(root_code(isolated + "Successfully installed einops-0.8.0 flash_attn-2.8.3\n") == "none");
    // These got no further, or met the same fault again.
    CHECK(root_code(symbol + no_toolkit) == "abi.torch-version");
    CHECK(root_code(isolated + no_toolkit + isolated) == "build.isolation");
    CHECK(root_code(isolated + "Successfully installed einops-0.8.0\n") == "build.isolation");
}
