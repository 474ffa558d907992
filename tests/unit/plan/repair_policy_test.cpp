#include "catch.hpp"
#include "fa_doctor/plan/repair.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

using plan::TorchPolicy;

/// Installs a package that loads only if it was built for the machine's torch.
void add_extension(Environment& machine, const std::string& name, Series built_for) {
    auto& library = add_package(machine, name, "2.8.3").libraries.front();
    library.needs = {.links_torch = true, .cxx11_abi = true, .cuda_major = 12};
    library.torch_releases = {built_for};
    if (built_for != machine.torch->version.series())
        library.failure = LoadFailure{.kind = LoadFailure::Kind::symbol, .name = "gone"};
}

Finding needs_reinstall(const std::string& package, Severity severity) {
    return {.code = Code::abi_torch_version,
            .severity = severity,
            .package = package,
            .remedies = {remedy::Reinstall{.package = package}}};
}

plan::Selection repaired(const Environment& machine, const Findings& findings, TorchPolicy policy,
                         std::vector<Wheel> wheels = {}) {
    return plan::plan_repair(findings, {}, {}, policy, {machine}, supply(std::move(wheels)), known()).selection;
}

}  // namespace

TEST_CASE("a repair does all of a finding's remedies or none") {
    auto machine = healthy();
    add_extension(machine, flash_attn, {1, 0});
    auto fault = needs_reinstall(flash_attn, Severity::error);
    fault.remedies.emplace_back(remedy::AddPackages{.requirements = {"einops"}});

    const auto whole = repaired(machine, {fault}, TorchPolicy::keep, {wheel("2.8.3", "cu12torch2.8")});
    CHECK(whole.wheels.size() == 1);
    CHECK(whole.ordinary.size() == 1);
    CHECK_FALSE(repaired(machine, {fault}, TorchPolicy::keep).changes_anything());
}

TEST_CASE("a repair that mends every error keeps torch, although another would mend a warning too") {
    auto machine = healthy();
    add_extension(machine, flash_attn, {1, 0});
    add_extension(machine, "causal-conv1d", {2, 7});
    const Findings faults{needs_reinstall(flash_attn, Severity::error),
                          needs_reinstall("causal-conv1d", Severity::warning)};
    const std::vector wheels{wheel("2.8.3", "cu12torch2.7"), wheel("2.8.3", "cu12torch2.8")};

    const auto kept = repaired(machine, faults, TorchPolicy::keep, wheels);
    CHECK_FALSE(kept.torch);
    CHECK(kept.wheels.size() == 1);
    CHECK(repaired(machine, faults, TorchPolicy::may_change, wheels).torch.value().torch.version.series() ==
          Series{2, 7});
}

TEST_CASE("a repair does not break a package that works, whether or not it has a warning") {
    auto machine = healthy();
    add_extension(machine, flash_attn, {2, 7});
    Findings faults{needs_reinstall(flash_attn, Severity::error)};
    const auto policy = GENERATE(TorchPolicy::keep, TorchPolicy::may_change);
    REQUIRE(repaired(machine, faults, policy).torch);

    add_extension(machine, "causal-conv1d", {2, 8});
    CHECK_FALSE(repaired(machine, faults, policy).torch);
    faults.push_back({.code = Code::package_pin,
                      .severity = Severity::warning,
                      .package = "causal-conv1d",
                      .remedies = {remedy::Pin{.package = "causal-conv1d", .range = Specifier(">=3")}}});
    CHECK_FALSE(repaired(machine, faults, policy).torch);
}

TEST_CASE("a repair asks for another torch only where that leaves less broken") {
    auto machine = healthy();
    add_extension(machine, flash_attn, {2, 7});
    add_extension(machine, "causal-conv1d", {1, 0});
    const Wheel for_this_torch{
        .name = WheelName::parse("causal_conv1d-2.8.3+cu12torch2.8cxx11abiTRUE-cp312-cp312-linux_x86_64.whl").value(),
        .release = known().publishers.make_release("folder", "", "causal-conv1d")};
    const auto changes_torch = [&](Severity of_other) {
        const Findings faults{needs_reinstall(flash_attn, Severity::error), needs_reinstall("causal-conv1d", of_other)};
        return repaired(machine, faults, TorchPolicy::keep, {for_this_torch}).torch.has_value();
    };
    CHECK_FALSE(changes_torch(Severity::error));
    CHECK(changes_torch(Severity::warning));
}

TEST_CASE("a repair does not ask for another torch only to avoid a doubtful wheel") {
    auto machine = healthy("2.11.0+cu128");
    add_extension(machine, flash_attn, {1, 0});
    add_extension(machine, "causal-conv1d", {1, 0});
    const Findings faults{needs_reinstall(flash_attn, Severity::error),
                          needs_reinstall("causal-conv1d", Severity::error)};
    const std::vector wheels{wheel("2.8.3", "cu12torch2.10")};
    REQUIRE(repaired(machine, faults, TorchPolicy::may_change, wheels).torch);

    const auto kept = repaired(machine, faults, TorchPolicy::keep, wheels);
    CHECK_FALSE(kept.torch);
    CHECK(kept.wheels.size() == 1);
}
