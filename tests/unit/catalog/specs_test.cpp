#include "catch.hpp"
#include "fa_doctor/index/source.hpp"
#include "support/machines.hpp"

using namespace machines;

TEST_CASE("each spec names publishers, kernels and packages that exist") {
    for (const auto* each : known().packages.all()) {
        const auto& spec = *each;
        INFO(spec.name);
        for (const auto& name : spec.publishers) CHECK(known().publishers.find_by_name(name) != nullptr);
        if (!spec.kernel.empty()) CHECK(known().files.texts.contains("python/kernels/" + spec.kernel));
        if (!spec.same_version_as.empty()) CHECK(known().packages.find(spec.same_version_as) != nullptr);
        for (const auto& need : spec.undeclared_needs)
            CHECK(Requirement::parse(text::replace_all(need, "{version}", "1")));
        for (const auto& alternative : spec.alternatives) {
            CHECK((alternative.package.empty() || known().packages.has_wheels(alternative.package)));
        }
        CHECK_FALSE((spec.modules.empty() && spec.lazy_names.empty() && spec.feature.empty() && spec.part_of.empty()));
        if (!spec.modules.empty()) CHECK(has(known().packages.top_modules(), spec.top_module()));
    }
}

TEST_CASE("each build profile is of known publishers and packages") {
    for (const auto& row : known().files.table("build_profiles.tsv")) {
        for (const auto name : text::words(row["publisher"]))
            CHECK((name == "other" || known().publishers.find_by_name(name) != nullptr));
        for (const auto name : text::words(row["package"])) CHECK(known().packages.has_wheels(text::before(name, "*")));
    }
}

TEST_CASE("every name in a built-in list parses, and says what it is for or has been looked into") {
    for (const auto& publisher : known().publishers.all()) {
        const auto table = index::built_in_table(publisher, known());
        std::vector<Wheel> wheels;
        index::read_table(table, publisher.label, "", any_wheel, wheels, known());
        INFO(publisher.name);
        CHECK(wheels.size() == index::count_in_table(table, ""));
        Strings silent;
        for (const auto& wheel : wheels) {
            const auto& label = wheel.name.label;
            const bool says_enough = (label.torch || !label.ngc_release.empty()) && label.cuda_major;
            if (!says_enough && !wheel.facts && !has(Strings{"flash-attn", "nunchaku"}, wheel.name.package()))
                silent.push_back(wheel.name.filename());
        }
        INFO(text::join(silent, " "));
        CHECK(silent.empty());
    }
}

TEST_CASE("each publisher's way of writing a build is understood") {
    const auto read = [](const char* local) {
        const auto label = BuildLabel::parse(local);
        return label.cuda_text() + label.other_device + " " + (label.torch ? label.torch->str() : "") +
               (label.or_later_torch ? "+" : "") + (label.nightly_torch ? " nightly" : "");
    };
    CHECK(read("cu.13.0.torch.2.13") == "13.0 2.13");
    CHECK(read("pt214cu130") == "13.0 2.14");
    CHECK(read("pt28cpu") == "cpu 2.8");
    CHECK(read("torch2130cu132") == "13.2 2.13");
    CHECK(read("cu128torch271") == "12.8 2.7");
    CHECK(read("cu130torch2.10.0andhigher.post6") == "13.0 2.10+");
    CHECK(read("rocm10.0torch2.11.0andhigher.post7") == "rocm 2.11+");
    CHECK(read("d20260509.cu130torch2.13.0.dev20260525cxx11abi1") == "13.0 2.13 nightly");
    CHECK(read("20260318.cu128torch2100cxx11abitrue.8afc61") == "12.8 2.10");
    CHECK(read("cu12torch2.8.0+cu129cxx11abiTRUE") == "12 2.8");
    CHECK(read("5d4b92a5.d20251029") == " ");
    CHECK(read("cu92") == "9.2 ");
    CHECK(read("cu130.torch210.gb300") == "13.0 2.10");
    CHECK(read("cu128.torch27") == "12.8 2.7");
    CHECK(read("5043d15pt2.7.0cu128") == "12.8 2.7");
    CHECK(read("d9839a9pt2.10.0cpu") == "cpu 2.10");
    CHECK(read("cuda12.8.torch2.8.0") == "12.8 2.8");
    CHECK(read("cu13.0torch2.11") == "13.0 2.11");
    CHECK(read("arch75+torch221+cuda121") == "12.1 2.2");
    CHECK(BuildLabel::parse("cu128torch2.9.1.post6").revision == 6);
    CHECK(BuildLabel::parse("cu128torch2.9.1.post6").torch_patch == 1);
}

TEST_CASE("a package is added with data alone") {
    auto files = catalog::built_in_files();
    files.texts["packages/new-kernels.toml"] = R"(
        publishers = ["astral"]
        modules = ["new_kernels"]
        oldest_gpu = { capability = "9.0", name = "Hopper" })";
    const Catalog catalog(files);
    const Wheel wheel{
        .name = *WheelName::parse("new_kernels-1.0+cu.12.8.torch.2.8-cp312-cp312-manylinux_2_28_x86_64.whl"),
        .release = catalog.publishers.make_release("wheels.astral.sh")};
    CHECK(catalog.packages.has_wheels("new-kernels"));
    CHECK(match::judge(wheel, healthy(), {}, catalog).rejection == match::Rejection::gpu);
    CHECK(match::judge(wheel, with_gpu(healthy(), {9, 0}), {}, catalog).fits());
    files.texts["packages/new-kernels.toml"] = "module = 'new_kernels'";
    const Catalog faulty(files);
    CHECK(faulty.packages.has_wheels("flash-attn"));  // no other spec is read for it
    CHECK_THROWS_WITH(faulty.packages.find("new-kernels"),
                      Catch::Contains("unknown field in the spec of new-kernels: module"));
}

TEST_CASE("vLLM's module follows its version") {
    const auto modules = [](const char* version) { return known().packages.find("vllm", Version(version))->modules; };
    CHECK(modules("0.11.0") == Strings{"vllm._C"});
    CHECK(modules("0.20.1") == Strings{"vllm._C", "vllm._C_stable_libtorch"});
    CHECK(modules("0.35.0") == Strings{"vllm._C_stable_libtorch"});
}

TEST_CASE("each release of torchcodec needs one of its builds for FFmpeg") {
    for (const char* library : {"libtorchcodec7.so", "libtorchcodec_decoder6.so", "libtorchcodec_core9.so"}) {
        CHECK(known().packages.find("torchcodec")->needs_library(std::string("torchcodec/") + library));
    }
}
