#include "fa_doctor/model/wheel.hpp"

#include <random>

#include "catch.hpp"
#include "fa_doctor/util/text.hpp"

using namespace fa_doctor;

namespace {

std::string claims(const char* local) {
    const auto label = WheelName::parse("x-1+" + std::string(local) + "-cp312-cp312-linux_x86_64.whl").value().label;
    const auto* abi = !label.cxx11_abi ? "" : *label.cxx11_abi ? "new" : "old";
    return text::join({label.cuda_text(), label.torch ? label.torch->str() : label.ngc_release, abi}, "|");
}

}  // namespace

TEST_CASE("every publisher's label is read") {
    CHECK(claims("cu118torch2.1cxx11abiFALSE") == "11.8|2.1|old");
    CHECK(claims("cu12torch2.10cxx11abiTRUE") == "12|2.10|new");
    CHECK(claims("cu128torch2.10gite2743ab") == "12.8|2.10|");
    CHECK(claims("cu128torch2.8.0cxx11abiFALSE") == "12.8|2.8|old");
    CHECK(claims("cu.12.8.torch.2.9") == "12.8|2.9|");
    CHECK(claims("cu12.8torch2.10.0cxx11abiTRUE") == "12.8|2.10|new");
    CHECK(claims("20260318.cu130torch2100cxx11abitrue.8afc61") == "13.0|2.10|new");
    CHECK(claims("20250911.cu129torch280cxx11abitrue.438325") == "12.9|2.8|new");
    CHECK(claims("d20260328cu130torch2.11.0cxx11abiTRUE") == "13.0|2.11|new");
    CHECK(claims("cu128.torch210").starts_with("12.8|2.10|"));
    CHECK(claims("torch210cu121").starts_with("12.1|2.1|"));
    CHECK(claims("cu128.torch29").starts_with("12.8|2.9|"));
    CHECK(claims("cu128.torch271").starts_with("12.8|2.7|"));
    CHECK(claims("5043d15pt2.7.0cu128").starts_with("12.8|2.7|"));
    CHECK(claims("pt113cu117").starts_with("11.7|1.13|"));
    CHECK(claims("cuda11.7.torch2.0.1").starts_with("11.7|2.0|"));
    CHECK(claims("cu13torch25.09cxx11abiTRUE") == "13|25.09|new");
    CHECK(claims("cu12torch2.8.0+cu129cxx11abiTRUE") == "12|2.8|new");
    CHECK(claims("cu13torch2.10.0cx11abiTRUE") == "13|2.10|new");
    CHECK(claims("cu122") == "12.2||");
    CHECK(claims("mine") == "||");
}

TEST_CASE("a name may stop early only where that is allowed") {
    const std::string partial = "flash_attn-2.8.0%2Bcu124torch2.4cxx11abiFALSE-cp310";
    CHECK(WheelName::parse_partial(partial).value().python_tag == "cp310");
    CHECK_FALSE(WheelName::parse(partial + ".whl"));
    CHECK(WheelName::parse(partial + "-cp310-win_amd64.whl").value().version_text ==
          "2.8.0+cu124torch2.4cxx11abiFALSE");
    CHECK(WheelName::parse("a-1-7b-py3-none-any.whl").value().build_tag == "7b");
    CHECK_FALSE(WheelName::parse("..%2Fa-1-py3-none-any.whl"));
    CHECK_FALSE(WheelName::parse("a-1-py3-none-any (1).whl"));
}

TEST_CASE("whatever parses is written back unchanged") {
    std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    int parsed = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string name = "flash_attn-2.7.4.post1+cu12torch2.6cxx11abiFALSE-cp311-cp311-linux_x86_64.whl";
        name[chance() % name.size()] = "-.+_0a/ "[chance() % 8];
        if (const auto wheel = WheelName::parse(name)) parsed += wheel->filename() == name ? 1 : -5000;
    }
    CHECK(parsed > 1000);
}
