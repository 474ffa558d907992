#include <fmt/core.h>

#include <random>

#include "catch.hpp"
#include "logs.hpp"

using namespace logs;

namespace {

constexpr const char* ampere_only = "RuntimeError: FlashAttention only supports Ampere GPUs or newer.\n";

std::string sample_log(std::string_view id) {
    for (const auto& sample : cases("cases.jsonl")) {
        if (sample.id == id) return sample.log;
    }
    throw std::logic_error("no such sample");
}

}  // namespace

TEST_CASE("the repeats of 64 ranks fold into one finding at the first") {
    std::string log = "starting\n";
    for (int rank = 0; rank < 64; ++rank) {
        log += fmt::format(
            "[rank{0}]:     raise RuntimeError(\"Ninja is required to load C++ extensions\")\n"
            "[rank{0}]: RuntimeError: Ninja is required to load C++ extensions\n"
            "[rank{0}]: AttributeError: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'\n",
            rank);
    }
    const auto explanation = explained(log);
    REQUIRE(explanation.findings.size() == 1);
    CHECK(explanation.findings[0].code == Code::build_ninja);
    CHECK(explanation.findings[0].sighting->line == 3);
    CHECK(explanation.findings[0].sighting->count == 64);
    CHECK(explanation.lines == 193);
}

TEST_CASE("a killed compile names the missing wheel as well") {
    const auto findings = explained(sample_log("oom-hidden-behind-404")).findings;
    REQUIRE(findings.size() == 2);
    CHECK(findings[0].code == Code::build_oom);
    CHECK(findings[1].code == Code::wheel_not_found);
    CHECK(findings[1].severity == Severity::warning);
}

TEST_CASE("the package that owns the fault is named") {
    CHECK(root(sample_log("rtx5090-says-ampere-only")).package == "xformers");
    CHECK(root(sample_log("win-dll-xformers-chinese")).package == "xformers");
    CHECK(root(sample_log("comfy-torch-lacks-sm120")).package == "torch");
    CHECK(root(sample_log("cudart12-on-cu118")).package == "flash-attn");
    CHECK(root("/home/u/flash-attn/site-packages/vllm/_C.so: undefined symbol: _ZN2at1fEv").package == "vllm");
}

TEST_CASE("healthy logs full of alarming words give no cause") {
    for (const char* log : {
             "",
             "W dso_loader.cc:64] Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot "
             "open shared object file: No such file or directory",
             "NCCL INFO NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file",
             "UserWarning: Failed to initialize NumPy: No module named 'numpy'",
             "Precompiled wheel not found. Building from source...\nSuccessfully built flash-attn",
             "Building wheel for flash-attn (setup.py) ... done",
             "WARNING: Retrying after connection broken by 'ReadTimeoutError(Read timed out.)': /simple/a/\n"
             "Successfully installed a-1.0",
             "Installed CUDA version 12.2 does not match the version torch was compiled with 12.1 but since the APIs "
             "are compatible, accepting this combination",
             "ld: cannot find -laio\ncollect2: error: ld returned 1 exit status\nTime to load fused_adam op: 0.1 "
             "seconds",
             "    292         raise AssertionError(\"Torch not compiled with CUDA enabled\")",
             "`flash-attention` package not found, consider installing for better performance: No module named "
             "'flash_attn'.",
             "A matching Triton is not available.\nError caught was: No module named 'triton'",
             "epoch 3 loss 0.5\nKilled",
             "train.py:12: error: Incompatible return value type",
         }) {
        INFO(log);
        CHECK(root_code(log) == "none");
    }
}

TEST_CASE("a failure that was printed as a warning stays one") {
    const auto finding = root(
        "UserWarning: Failed to load image Python extension: '/v/site-packages/torchvision/"
        "image.so: undefined symbol: _ZN3c104cuda9SetDeviceEi'");
    CHECK(finding.severity == Severity::warning);
    CHECK(finding.package == "torchvision");
}

TEST_CASE("a pasted collect_env reveals the machine") {
    const auto machine = explained(
                             "PyTorch version: 2.6.0+cu124\nCUDA used to build PyTorch: 12.4\n"
                             "Libc version: glibc-2.31\nPython version: 3.11.9 (main) [GCC 11.2.0]\n"
                             "Python platform: Linux-5.4.0-x86_64-with-glibc2.31\nCUDA runtime version: 12.1.105\n"
                             "GPU 0: NVIDIA A100-SXM4-80GB\nNvidia driver version: 535.104.05\n")
                             .machine;
    CHECK(machine.python->version.str() == "3.11.9");
    CHECK(machine.torch->version.str() == "2.6.0+cu124");
    CHECK(machine.torch->cxx11_abi == false);
    CHECK(machine.glibc->str() == "2.31");
    CHECK(machine.nvcc->version.str() == "12.1");
    CHECK(machine.gpu_name({8, 0}) == "NVIDIA A100-SXM4-80GB (capability 8.0)");
    CHECK(machine.driver->cuda->str() == "12.2");
}

TEST_CASE("paths and guessed wheels reveal Python, torch and the platform") {
    const auto guessed = explained(sample_log("wheel-404-torch29")).machine;
    CHECK(guessed.python->abi().tag() == "cp313");
    CHECK(guessed.torch->version.str() == "2.9");
    CHECK(guessed.torch->cuda.is_unknown());
    CHECK(explained("a.cpython-313t-aarch64-linux-gnu.so").machine.python->free_threaded);
    CHECK(explained("a.cpython-312-aarch64-linux-gnu.so").machine.platform == "linux_aarch64");
    CHECK(explained(sample_log("comfy-torch-lacks-sm120")).machine.platform == "win_amd64");
    CHECK(explained("torch      2.5.1\ntorchvision 0.20.1\n").machine.torch->version.str() == "2.5.1");
    CHECK(explained("requires a torch version >= 1.5\nopen-clip-torch 2.24.0\n").machine.torch.is_unknown());
}

TEST_CASE("the GPU decides what an Ampere-only message means") {
    const std::string quadro = "|   0  Quadro RTX 5000     Off  | 00000000:00:1E.0 Off |\n";
    CHECK(root_code(quadro + ampere_only) == "gpu.unsupported");
    CHECK(explained(quadro).machine.capabilities() == std::vector<Series>{{7, 5}});
    CHECK(root_code(std::string(ampere_only) + "|   0  NVIDIA GeForce RTX 5090   On  |\n") == "gpu.no-kernel");
    Environment machine;
    machine.gpus = std::vector<Gpu>{{"B200", Series{10, 0}}};
    CHECK(root_code(quadro + ampere_only, machine) == "gpu.no-kernel");
}

TEST_CASE("the known torch decides what a missing CUDA library or toolkit means") {
    CHECK(root_code(sample_log("cudart12-on-cu118"), with_torch("2.1.0+cu118")) == "abi.cuda-major");
    CHECK(root_code(sample_log("cudart12-on-cu118"), with_torch("2.1.0+cu121")) == "lib.missing");
    CHECK(root_code(sample_log("ds-cuda-home"), with_torch("2.5.1+cpu")) == "torch.no-cuda");
}

TEST_CASE("commands name the known interpreter and a torch that the driver runs") {
    auto machine = with_torch("2.11.0");
    machine.python = Python{.executable = "/my env/python", .version = Version("3.12.1")};
    CHECK(root_commands(sample_log("driver-570-torch211"), machine)
              .at(0)
              .starts_with("'/my env/python' -m pip install torch==2.11.0+cu12"));
}

TEST_CASE("a name from the log is never handed to the installer unless it is a known package") {
    CHECK(root_commands("ModuleNotFoundError: No module named 'utils'").empty());
    CHECK(root_commands("/v/site-packages/other/_C.so: undefined symbol: _ZN2at1fEv") ==
          Strings{"fa-doctor fix --yes"});
}

TEST_CASE("shortening a quoted line does not expose a credential") {
    for (size_t padding = 100; padding < 200; ++padding) {
        const auto log = "Requested https://user:hunter2secret@host.example/" + std::string(padding, 'a') +
                         ".whl has inconsistent version";
        CHECK_FALSE(text::contains(described({root(log)}), "secret"));
    }
}

TEST_CASE("one huge line is read like any other") {
    const std::string filler(4 << 20, 'x');
    const auto finding = root(filler + " OSError: [Errno 24] Too many open files " + filler);
    CHECK(finding.code == Code::system_open_files);
    CHECK(finding.evidence.at(0).size() < 500);
}

TEST_CASE("a cause is still found after thousands of different lesser messages") {
    std::string log;
    for (int module = 0; module < 5000; ++module) log += fmt::format("No module named 'plugin{}'\n", module);
    CHECK(root(log + "No module named 'flash_attn'\n").package == "flash-attn");
}

TEST_CASE("spliced and damaged logs give well-formed findings") {
    std::string pool;
    for (const auto& sample : cases("cases.jsonl")) pool += sample.log + "\n";
    for (const auto& sample : cases("reports.jsonl")) pool += sample.log + "\n";
    std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    for (int round = 0; round < 1000; ++round) {
        std::string log;
        for (size_t piece = random() % 30; piece > 0; --piece) {
            log += pool.substr(random() % pool.size(), random() % 300);
            log.append(random() % 3, static_cast<char>(random()));
        }
        const auto explanation = explained(log, {}, 1 + random() % 2000);
        for (const auto& finding : explanation.findings) {
            INFO(log << "\n" << described({finding}));
            REQUIRE((finding.sighting->line >= 1 && finding.sighting->line <= explanation.lines));
            REQUIRE_FALSE((finding.summary.empty() || finding.advice.empty()));
        }
    }
}

TEST_CASE("a name that was broken across lines is rejoined") {
    for (const auto& [name, before, after] : {
             std::tuple<std::string, std::string, std::string>{"libcudnn.so.9",
                                                               "OSError: ", ": cannot open shared object file"},
             {"cusparse.h", "fatal error: ", ": No such file or directory"},
             {"deepspeed", "ModuleNotFoundError: No module named '", "'"},
         }) {
        for (size_t cut = 1; cut < name.size(); ++cut) {
            const auto log = before + name.substr(0, cut) + "\n[rank0]: " + name.substr(cut) + after;
            INFO(log);
            CHECK(text::contains(" " + root(log).summary, " " + name));
        }
    }
    CHECK(text::contains(root("loaded libm.so.6\nlibz.so.1: cannot open shared object file").summary, " libz.so.1,"));
}

TEST_CASE("the label of torch's version outweighs a CUDA version elsewhere in the log") {
    const auto has_cuda = [](const std::string& label) {
        return explained("pytorch version: 2.8.0" + label + "\ntorch cuda version 12.8\n").machine.has_cuda_torch();
    };
    CHECK(has_cuda(""));
    for (const char* label : {"+cpu", "+rocm6.3", "+xpu"}) CHECK_FALSE(has_cuda(label));
}
