#include "catch.hpp"
#include "fa_doctor/probe/gpus.hpp"
#include "fa_doctor/probe/host.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/saved_reports.hpp"
#include "fa_doctor/probe/toolchain.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

using namespace fa_doctor;
using namespace fa_doctor::probe;

namespace {

void write(const std::string& path, std::string_view contents) {
    sys::make_folders(text::parent_path(path));
    sys::write_atomically(path, contents);
}

std::string nodes_in(std::string_view stream) {
    Strings nodes;
    for (const auto& node : read_reports(stream, "input").nodes) nodes.push_back(node.node + "=" + node.platform);
    return text::join(nodes, " ");
}

}  // namespace

TEST_CASE("a number stands for any recent card, unless the order is the bus's") {
    const std::vector<Device> station{
        {{"GB300", Series{10, 3}}, "GPU-1"}, {{"display", Series{12, 0}}, "GPU-2"}, {{"T4", Series{7, 5}}, "GPU-3"}};
    CHECK(visible_gpus(station, "0", false).size() == 2);
    CHECK(visible_gpus(station, "0", true).size() == 1);
    CHECK(visible_gpus(station, "2", false).size() == 1);
}

TEST_CASE("CUDA_VISIBLE_DEVICES is read as torch reads it") {
    const auto visible = [](const char* selection, bool in_bus_order = true) {
        std::string names;
        for (const auto& gpu : visible_gpus({{{"a", Series{7, 5}}, "GPU-11"}, {{"b", Series{9, 0}}, "GPU-12"}},
                                            selection, in_bus_order)) {
            names += gpu.name;
        }
        return names;
    };
    CHECK(visible("1, 0") == "ba");
    CHECK(visible("1gpu2") == "b");
    CHECK(visible("0,-1,1") == "a");
    CHECK(visible("0,7,1") == "a");
    CHECK(visible("0,0").empty());
    CHECK(visible("all").empty());
    CHECK(visible("GPU-12") == "b");
    CHECK(visible("GPU-1").empty());
    CHECK(visible("0", false) == "b");
}

TEST_CASE("the kernel's files name the driver and the cards") {
    const sys::ScratchFolder root(sys::temporary_folder());
    write(root.path() + "/proc/driver/nvidia/version",
          "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.144.03  Release Build\nGCC version: 12.2.0\n");
    write(root.path() + "/proc/driver/nvidia/gpus/0000:01:00.0/information",
          "Model: \t\t NVIDIA L40S\nGPU UUID: \t GPU-1\nGPU Excluded:\t No\n");
    const auto answer = read_kernel_files(root.path());
    CHECK(answer.driver.value().version.str() == "550.144.03");
    CHECK(answer.devices.at(0).gpu.name == "NVIDIA L40S");
}

TEST_CASE("a limit on any enclosing cgroup counts") {
    const sys::ScratchFolder root(sys::temporary_folder());
    write(root.path() + "/proc/meminfo", "MemTotal:  1000000 kB\n");
    write(root.path() + "/sys/fs/cgroup/job/step/memory.max", "max\n");
    write(root.path() + "/sys/fs/cgroup/job/memory.max", "5000\n");
    write(root.path() + "/sys/fs/cgroup/job/cpu.max", "150000 100000\n");
    write(root.path() + "/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
    CHECK(probe_host(root.path()).memory == 1024000000);
    write(root.path() + "/proc/self/cgroup", "0::/job/step\n");
    CHECK(probe_host(root.path()).memory == 5000);
    CHECK(probe_host(root.path()).cores == 1);
    write(root.path() + "/proc/self/cgroup", "4:memory:/job\n3:pids:/\n");
    CHECK(probe_host(root.path()).memory == 7000);
}

TEST_CASE("compilers are known by their banners") {
    CHECK(read_compiler_banner("", "g++ (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0\n").value().version == Series{11, 4});
    CHECK(read_compiler_banner("", "Debian clang version 14.0.6\n").value().clang);
    CHECK_FALSE(read_compiler_banner("", "rubbish"));
}

TEST_CASE("version.py is read with or without annotations") {
    const auto* code = "__all__ = ['cuda']\ncuda: Optional[str] = '12.9'  # built with\nhip = None\n";
    CHECK(assigned_value(code, "cuda") == "12.9");
    CHECK(assigned_value(code, "hip").empty());
}

TEST_CASE("interleaved reports are sorted out by their labels") {
    CHECK(nodes_in(" 0: {\n 1: {\n 1: \"environment\": {\"platform\": \"b\"}}\nsrun: error: n: exit 1\n 0: "
                   "\"environment\": {\"platform\": \"a\"}}\n") == "rank 0=a rank 1=b");
    CHECK(nodes_in("[1,0]<stdout>:{\"environ[1,1]<stdout>:{\"environment\": {\"platform\": "
                   "\"b\"}}\n[1,0]<stderr>:{oops\n[1,0]<stdout>:ment\": {\"platform\": \"a\"}}\n") ==
          "rank 0=a rank 1=b");
    CHECK(nodes_in("Welcome!\n{\"environment\": {\"platform\": \"a}\"}}{\"environment\": {\"platform\": \"b\"}}") ==
          "=a} =b");
}
