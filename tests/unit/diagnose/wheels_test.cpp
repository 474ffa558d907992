#include "catch.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/inspection.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/diagnose/weighing.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

match::MatchResult choice_of(const std::vector<Environment>& nodes) {
    const auto wheels = supply({wheel("2.8.3", "cu12torch2.8"), wheel("2.8.1", "cu12torch2.8")});
    return match::choose(wheels, nodes, {.requirement = {.name = flash_attn}}, known());
}

std::string search(const std::vector<Environment>& nodes) {
    return codes(diagnose::check_choice(choice_of(nodes), nodes, known()));
}

Inspection inspection_of(const Wheel& named, const BinaryNeeds& needs) {
    return {.kind = Inspection::Kind::wheel,
            .package = flash_attn,
            .name = named.name,
            .libraries = {{.path = "ext.so", .needs = needs}}};
}

}  // namespace

TEST_CASE("a search says why it found nothing, or why it doubts what it found") {
    CHECK(search({healthy()}).empty());
    CHECK(search({healthy("2.7.1+cu128")}) == "error wheel.not-found");
    CHECK(search({healthy("2.9.0+cu128")}) == "warning torch.newer-than-index");
    CHECK(search({with_gpu(healthy(), {7, 5})}).empty());  // gpu.unsupported has said it
    CHECK(search({healthy("2.8.0.dev20250601+cu128")}) == "warning abi.torch-prerelease");
    CHECK(search({healthy(), with_gpu(healthy(), {9, 0})}) == "note nodes.differ");
    CHECK(search({healthy(), healthy("2.7.1+cu128")}) == "error nodes.differ, error wheel.not-found");
}

TEST_CASE("a limit keeps a newer wheel back, or is said to be broken") {
    auto machine = healthy();
    machine.dependencies = {
        {.package = flash_attn, .required_by = "transformer-engine", .range = Specifier("<=2.8.1")}};
    CHECK(search({machine}) == "note package.conflict");
    machine.dependencies[0].range = Specifier("<=2.7.4");
    CHECK(search({machine}) == "warning te.flash-attn-range");
}

TEST_CASE("the toolchain is checked only where no wheel fits and a build could work") {
    const auto said = [](Environment machine) {
        machine.nvcc = Fact<Toolkit>::absent();
        return codes(diagnose::with_need_of_wheel({}, choice_of({machine}), {machine}, known()));
    };
    CHECK(said(healthy()).empty());
    CHECK(said(healthy("2.7.1+cu128")) == "error wheel.not-found, note build.no-toolkit");
    CHECK(said(with_gpu(healthy("2.7.1+cu128"), {7, 5})).empty());
}

TEST_CASE("a finding that nodes share is given once, with their names") {
    std::vector nodes{healthy(), healthy(), healthy()};
    nodes[1].node = "b";
    nodes[2].node = "c";
    const auto found = diagnose::on_each_node(
        nodes, [](const Environment& node) { return node.node.empty() ? Findings() : Findings(1); });
    REQUIRE(found.size() == 1);
    CHECK(found[0].node == 1);
    CHECK(found[0].evidence == Strings{"on b, c"});
    CHECK(codes({diagnose::failed_nodes({{.subject = "d", .detail = "ssh: timed out"}})}) == "warning probe.failed");
}

TEST_CASE("the user's strictness and the order of findings") {
    const Finding warning{.code = Code::gpu_none, .severity = Severity::warning};
    const Findings all{{.code = Code::system_shm, .severity = Severity::note},
                       warning,
                       warning,
                       {.code = Code::abi_glibc},
                       {.code = Code::torch_missing}};
    CHECK(codes(diagnose::in_order(all)) == "error torch.missing, error abi.glibc, warning gpu.none, note system.shm");
    CHECK(codes(diagnose::apply_strictness(
              {.ignored = {Code::abi_glibc, Code::torch_missing, Code::gpu_none}, .failing = {Code::system_shm}},
              all)) == "error system.shm");
    CHECK(codes(diagnose::apply_strictness({.warnings_fail = true}, {all[0], warning})) ==
          "note system.shm, error gpu.none");
}

TEST_CASE("a package that was not looked into is never passed as healthy") {
    using diagnose::Provenance;
    auto machine = healthy();
    CHECK(codes(diagnose::check_coverage(machine, Provenance::described, {.named = {flash_attn}}, known())).empty());
    CHECK(codes(diagnose::check_coverage(machine, Provenance::described, {.required = {flash_attn}}, known())) ==
          "error probe.skipped");
    CHECK(codes(diagnose::check_coverage(machine, Provenance::described, {.named = {flash_attn, "deepspeed"}},
                                         known())) == "warning probe.skipped");
    (*machine.installed)[flash_attn] = "2.8.3";
    CHECK(codes(diagnose::check_coverage(machine, Provenance::probed, {.named = {"deepspeed"}}, known())).empty());
    CHECK(has_code(diagnose::check_coverage(machine, Provenance::saved, {}, known()), Code::probe_skipped));
    CHECK_FALSE(diagnose::is_all_clear({}, {machine}, flash_attn, known()));
    add_package(machine, flash_attn, "2.8.3");
    CHECK(diagnose::is_all_clear({}, {machine}, flash_attn, known()));
    CHECK_FALSE(
        diagnose::is_all_clear({{.code = Code::package_shadowed, .severity = Severity::warning, .package = flash_attn}},
                               {machine}, flash_attn, known()));
}

TEST_CASE("a wheel's binaries outrank its name") {
    const auto named = wheel("2.8.3", "cu12torch2.8");
    const auto judged = [](const Inspection& seen) {
        return codes(diagnose::judge_contents(seen, healthy(), known()).findings);
    };
    CHECK(judged(inspection_of(named, {.cxx11_abi = true, .cuda_major = 12})).empty());
    CHECK(judged(inspection_of(named, {.cxx11_abi = false})) == "error abi.cxx11, warning wheel.mislabelled");
    CHECK(judged(inspection_of(named, {.cuda_major = 11})) == "error abi.cuda-major, warning wheel.mislabelled");
    CHECK(judged(inspection_of(named, {.cpu = "aarch64"})) == "error wheel.platform, warning wheel.mislabelled");
    CHECK(judged(inspection_of(named, {.glibc = Version("2.38")})) == "error abi.glibc");
    CHECK(judged(inspection_of(wheel("2.8.3", "cu12torch2.8", "cp311"), {})) == "error wheel.platform");
    auto renamed = inspection_of(named, {});
    renamed.metadata = Metadata{.name = flash_attn, .version = "2.7.4"};
    CHECK(judged(renamed) == "error wheel.malformed");
}

TEST_CASE("a name alone can rule a wheel out, but never in") {
    const auto judged = [](const char* build) {
        return diagnose::judge_name({}, wheel("2.8.3", build), healthy(), known());
    };
    CHECK_FALSE(judged("cu12torch2.8").loads.has_value());
    CHECK(judged("cu13torch2.7").loads == false);
    CHECK(codes(judged("cu13torch2.7").findings) == "error abi.torch-version, error abi.cuda-major");
}

TEST_CASE("what stops an install") {
    const auto may_install = [](const Environment& machine, bool forced) {
        return diagnose::check_readiness(machine, {flash_attn}, forced, known()).may_install;
    };
    auto old_driver = healthy();
    old_driver.driver = Driver{.version = Version("470.57"), .cuda = Series{11, 4}};
    CHECK(may_install(old_driver, false));
    CHECK_FALSE(may_install(with_gpu(healthy(), {7, 5}), false));
    CHECK(may_install(with_gpu(healthy(), {7, 5}), true));
    CHECK_FALSE(may_install(healthy("2.8.0+cpu"), true));
}

TEST_CASE("what undoes an install") {
    const Findings all{
        {.code = Code::driver_unusable}, {.code = Code::kernel_failed}, {.code = Code::package_shadowed}};
    CHECK(codes(diagnose::weigh_trial(all, {}, false)) ==
          "warning driver.unusable, error kernel.failed, error package.shadowed");
    CHECK(codes(diagnose::weigh_trial(all, {}, true)) ==
          "warning driver.unusable, warning kernel.failed, error package.shadowed");
    CHECK(codes(diagnose::weigh_trial({{.code = Code::import_failed}}, {.outcome = ImportTrial::Outcome::failed},
                                      true)) == "error import.failed");
}

TEST_CASE("what an install warns of afterwards") {
    auto machine = healthy();

    (*machine.installed)["einops"] = "0.7.0";

    CHECK(commands(diagnose::check_overwritten({{"einops", flash_attn}}, known()).at(0), machine) ==
          Strings{"python -m pip install --force-reinstall --no-deps --no-cache-dir einops==0.7.0"});
}
