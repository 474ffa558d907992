#include "catch.hpp"
#include "support/machines.hpp"

using namespace machines;

TEST_CASE("cards are told apart by whole words") {
    const auto capability = [](const char* name) {
        return known().nvidia.capability_of(name).value_or(Series()).str();
    };
    CHECK(capability("NVIDIA A100-SXM4-80GB") == "8.0");
    CHECK(capability("a10") == "8.6");
    CHECK(capability("Quadro RTX 5000") == "7.5");
    CHECK(capability("RTX A6000") == "8.6");
    CHECK(capability("RTX 6000 Ada Generation") == "8.9");
    CHECK(capability("RTX PRO 6000 Blackwell") == "12.0");
    CHECK(capability("rtx5090") == "12.0");
    CHECK(capability("3080Ti") == "8.6");
    CHECK(capability("sm_90a") == "9.0");
    CHECK(capability("120") == "12.0");
    CHECK(capability("RTX 6000") == "0.0");
    CHECK(capability("8.10") == "0.0");
}

TEST_CASE("an official torch's ABI follows from its version") {
    const auto abi = [](const char* version, const char* platform = "linux_x86_64") {
        return known().torch.derive(Version(version), {}, platform).cxx11_abi;
    };
    CHECK(abi("2.5.1+cu124") == false);
    CHECK(abi("2.6.0") == false);
    CHECK(abi("2.6.0+cu126") == true);
    CHECK(abi("2.7.0+cu118") == true);
    CHECK(abi("2.5.1.post303") == true);
    CHECK(abi("2.5.0a0+e000cf0ad9.nv24.10") == true);
    CHECK_FALSE(abi("2.5.1+cu124", "linux_aarch64").has_value());
}

TEST_CASE("past the end of a table the answer is unknown") {
    CHECK(known().torch.derive(Version("2.99.0"), {}, "linux_x86_64").cuda.is_unknown());
    CHECK_FALSE(known().nvidia.cuda_of_driver(Version("999.1")));
    CHECK(known().nvidia.driver_runs({Version("535.54")}, {99, 0}));
}

TEST_CASE("a driver runs every CUDA of its major") {
    CHECK(known().nvidia.driver_runs({Version("525.60.13"), Series{12, 0}}, {12, 9}));
    CHECK_FALSE(known().nvidia.driver_runs({Version("575.51"), Series{12, 9}}, {13, 0}));
    CHECK(known().nvidia.driver_runs({Version("535.54"), Series{13, 0}}, {13, 0}));  // cuda-compat
}

TEST_CASE("the symbol table knows which releases export a name") {
    CHECK(known().symbols.describe_exporters("_ZN3c104cuda9SetDeviceEi") ==
          "torch 2.1 to 2.2 export this; the extension was built for one of those");
    CHECK(known().symbols.releases_exporting("_ZN3c104cuda9SetDeviceEx").empty());
}

TEST_CASE("PyPI's torch 2.16 is described as the real wheel is") {
    const auto torch = known().torch.derive(Version("2.16.0"), {}, "linux_x86_64");
    CHECK(torch.cuda->str() == "13.2");
    CHECK(torch.cxx_standard == 20);
    CHECK(any_runs_on(*torch.gpu_code, {7, 5}));
    CHECK(any_runs_on(*torch.gpu_code, known().nvidia.capability_of("Rubin").value()));
    CHECK_FALSE(any_runs_on(*torch.gpu_code, {7, 0}));
    CHECK(known().torch.derive(Version("2.13.0"), {}, "linux_x86_64").cxx_standard == 17);
}

TEST_CASE("torchaudio follows the CUDA as well as the torch") {
    CHECK(known().torch.torchaudio_for(*known().torch.find_release({2, 0}), {11, 8}) == "2.0.2");
    CHECK(known().torch.torchaudio_for(*known().torch.find_release({2, 14}), {12, 6}) == "2.11.0");
    CHECK(known().torch.torchaudio_for(*known().torch.find_release({2, 14}), {13, 2}) == "2.11.1");
    CHECK(known().torch.torchaudio_for(*known().torch.find_release({2, 16}), {13, 2}) == "2.11.1");
}
