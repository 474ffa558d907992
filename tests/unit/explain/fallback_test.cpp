#include "catch.hpp"
#include "fa_doctor/explain/stated_need.hpp"
#include "logs.hpp"

using namespace logs;

namespace {

std::string traceback(const std::string& file, const std::string& function, const std::string& statement,
                      const std::string& exception) {
    return "Traceback (most recent call last):\n  File \"/v/site-packages/" + file + "\", line 9, in " + function +
           "\n    " + statement + "\n" + exception + "\n";
}

}  // namespace

TEST_CASE("an exception that no signature knows is read by its subject and complaint") {
    const std::vector<std::pair<std::string, std::string>> messages{
        {"gpu.unsupported", "ValueError: this layer needs a card of compute capability 8.9 at least"},
        {"gpu.none", "RuntimeError: this script requires a GPU"},
        {"build.no-toolkit", "Exception: a CUDA toolkit is required for the custom ops"},
        {"build.gcc", "RuntimeError: gcc 5 or later is needed"},
        {"driver.too-old", "RuntimeError: your NVIDIA driver is outdated"},
        {"lib.missing", "OSError: failed to load the NCCL library"},
        {"package.pin", "AssertionError: please upgrade to flash-attn version 2.5 or newer"},
        {"package.conflict", "AssertionError: this version of xformers is incompatible; please upgrade"},
        {"package.not-installed", "ImportError:\n  Please install xformers to use this model"},
    };
    for (const auto& [code, message] : messages) {
        INFO(message);
        CHECK(root_code(message) == code);
    }
}

TEST_CASE("a requirement is read from the message's own words") {
    const std::vector<std::pair<std::string, std::string>> messages{
        {"peft>=0.6.0", "LoRA needs `peft` version 0.6.0 or later"},
        {"deepspeed>=0.14.0", "DeepSpeed version must be >= 0.14.0. Please update it."},
        {"torch>=2.5", "PyTorch at least v2.5 is required."},
        {"mmcv>=2.0.0rc4,<2.1.0", "MMCV==1.7.1 is used. Please install mmcv>=2.0.0rc4, <2.1.0."},
        {"torchcodec", "To decode audio, please install 'torchcodec'."},
        {"natten", "natten is required for this layer"},
        {"", "In torchao <= 0.9.0, the type must be a string"},
        {"", "Please install unheard-of>=1.0"},
    };
    for (const auto& [need, message] : messages) CHECK(explain::stated_need(message, tables()) == need);
}

TEST_CASE("a guess gives way to a known message, wherever that comes") {
    CHECK(root_code("RuntimeError: this script requires a GPU\nFailed to infer device type\n"
                    "Failed to initialize NVML: Driver/library version mismatch") == "driver.mismatch");
}

TEST_CASE("any exception during the import of a known package is reported as that") {
    const auto finding = root(traceback("deepspeed/config.py", "<module>", "class Config(Base):", "KeyError: 'a'"));
    CHECK(finding.code == Code::import_failed);
    CHECK(finding.package == "deepspeed");
    CHECK(commands(finding, {}) == Strings{"fa-doctor fix --log - --yes"});
}

TEST_CASE("a program's own mistakes give no cause, even inside a known package") {
    for (const auto& log : Strings{
             traceback("deepspeed/runtime/engine.py", "forward", "x = batch[key]", "KeyError: 'labels'"),
             traceback("torch/distributed/run.py", "<module>", "main()", "RuntimeError: Address already in use"),
             traceback("pandas/__init__.py", "<module>", "from . import a", "TypeError: not a class"),
             traceback("vllm/engine.py", "start", "check()", "ValueError: No available memory for the cache blocks"),
             "AttributeError: module 'torch' has no attribute 'tesnor'",
             "RuntimeError: CUDA error: an illegal memory access was encountered",
             "RuntimeError: CUDA error: operation not supported when stream is capturing",
             "RuntimeError: Expected all tensors to be on the same device, but found cuda:0 and cpu",
             "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
             "ValueError: DeepSpeed Zero-3 is not compatible with `low_cpu_mem_usage=True`",
             "ImportError: Please install matplotlib",
             "TypeError: forward() got an unexpected keyword argument 'labels'",
             "Windows long path support is Enabled",
             "make: [Makefile:9: clean] Error 1 (ignored)",
             "  Link requires a different Python (3.10.4 not in: '>=3.11'): numpy-2.3.0.tar.gz",
             "A matching Triton is not available\nModuleNotFoundError: No module named 'triton'",
             "Disabling the fused kernel, which requires compute capability 8.0 or higher",
         }) {
        INFO(log);
        CHECK(root_code(log) == "none");
    }
}

TEST_CASE("a warning becomes the cause once its package fails for want of it") {
    const std::string warning =
        "WARNING Failed to import from vllm._C with ImportError('libcudart.so.12: cannot open shared object file')\n";
    CHECK(root(warning).severity == Severity::warning);
    const auto finding = root(warning + traceback("vllm/_custom_ops.py", "rms_norm", "torch.ops._C.rms_norm(x)",
                                                  "AttributeError: '_OpNamespace' '_C' object has no attribute 'a'"));
    CHECK(finding.code == Code::abi_cuda_major);
    CHECK(finding.severity == Severity::error);
}

TEST_CASE("a reinstall pins torch only where its version is known") {
    const std::string log = "/v/site-packages/deepspeed/_C.so: undefined symbol: _ZN2at1fEv";
    CHECK(root_commands(log) == Strings{"fa-doctor fix deepspeed"});
    CHECK(root_commands("PyTorch version: 2.6.0+cu124\n" + log).back().ends_with("deepspeed torch==2.6.0"));
}
