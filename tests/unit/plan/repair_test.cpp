#include "fa_doctor/plan/repair.hpp"

#include <fmt/core.h>

#include <random>

#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

constexpr const char* nccl = "nvidia-nccl-cu12";
constexpr std::array torches{"2.7.1+cu126", "2.8.0+cu128", "2.9.1+cu128", "2.10.0+cu128", "2.10.0+cu130"};
constexpr std::array extensions{"flash-attn", "mamba-ssm", "causal-conv1d"};
constexpr std::array versions{"2.2.0", "2.2.5", "2.3.1"};

/// What is really installed. The planner sees only the environment that is made from it.
struct Truth {
    struct Build {
        std::string version;
        Series torch;
        int cuda = 0;
    };

    Torch torch;
    std::map<std::string, Build> builds;
    bool has_right_nccl = true;
    bool has_old_driver = false;
    Series gpu;
    std::vector<Dependency> pins_of_trainer;

    Environment environment() const {
        auto machine = with_gpu(healthy(), gpu);
        machine.torch = torch;
        machine.torch_needs = {nccl};
        if (has_old_driver) machine.driver = Driver{.version = Version("570.86"), .cuda = Series{12, 8}};
        machine.installed = {
            {{"torch", torch.version.str()}, {nccl, has_right_nccl ? "2.27" : "2.18"}, {"trainer", "1"}}};
        machine.dependencies = pins_of_trainer;
        machine.dependencies.push_back(
            {.package = nccl, .required_by = "torch", .range = Specifier("==2.27"), .is_required = true});
        for (const auto& [name, build] : builds) {
            auto& library = add_package(machine, name, build.version.c_str()).libraries.front();
            library.needs = {.links_torch = true, .cxx11_abi = true, .cuda_major = build.cuda};
            library.torch_releases = {build.torch};
            if (build.cuda != torch.cuda->major) {
                library.failure = LoadFailure{.name = fmt::format("libcudart.so.{}", build.cuda)};
            } else if (build.torch != torch.version.series()) {
                library.failure = LoadFailure{.kind = LoadFailure::Kind::symbol, .name = "_ZN3c104goneEv"};
            }
        }
        return machine;
    }

    Truth after(const plan::Selection& selection) const {
        auto next = *this;
        if (selection.torch) {
            next.torch = selection.torch->torch;
            next.has_right_nccl = true;
        }
        for (const auto& item : selection.ordinary) {
            if (item.package() == nccl) next.has_right_nccl = item.requirement.specifier.contains(Version("2.27"));
            if (item.package() == "trainer") next.pins_of_trainer.clear();
        }
        for (const auto& order : selection.wheels) {
            const auto& name = order.choice.chosen->wheel.name;
            next.builds[name.package()] = {.version = name.version.public_version().str(),
                                           .torch = *name.label.torch,
                                           .cuda = *name.label.cuda_major};
        }
        return next;
    }
};

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    Truth truth() {
        Truth truth{.torch = torch_of(pick(torches)),
                    .has_right_nccl = !one_in(4),
                    .has_old_driver = one_in(3),
                    .gpu = pick(std::array{Series{8, 0}, Series{9, 0}, Series{12, 0}})};
        const auto earlier = one_in(3) ? truth.torch : torch_of(pick(torches));
        for (const char* name : extensions) {
            if (one_in(3)) continue;
            const auto built_for = one_in(4) ? torch_of(pick(torches)) : earlier;
            truth.builds[name] = {
                .version = pick(versions), .torch = built_for.version.series(), .cuda = built_for.cuda->major};
            if (one_in(4)) truth.pins_of_trainer.push_back(pin(name, "<=" + truth.builds[name].version));
        }
        if (one_in(4)) truth.pins_of_trainer.push_back(pin("torch", ">=" + truth.torch.version.series().str()));
        return truth;
    }

    std::vector<Wheel> wheels() {
        std::vector<Wheel> all;
        for (int count = 0; count < 12; ++count) {
            const auto torch = torch_of(pick(torches));
            const std::string package = pick(extensions);
            const auto name = fmt::format("{}-{}+cu{}torch{}cxx11abiTRUE-cp312-cp312-linux_x86_64.whl",
                                          text::replace_all(package, "-", "_"), pick(versions), torch.cuda->major,
                                          torch.version.series().str());
            all.push_back({.name = WheelName::parse(name).value(),
                           .release = known().publishers.make_release("folder", "", package)});
        }
        return all;
    }

private:
    static Dependency pin(const std::string& package, const std::string& range) {
        return {.package = package, .required_by = "trainer", .range = Specifier(range), .is_required = true};
    }
    bool one_in(unsigned count) { return random_() % count == 0; }
    template <class Item, size_t count>
    Item pick(const std::array<Item, count>& items) {
        return items.at(random_() % count);
    }

    std::mt19937 random_;
};

Findings faults_of(const Environment& machine) {
    auto findings =
        diagnose::check_environment(machine, {.is_all_installed = true, .leaves_out_default = true}, known());
    std::erase_if(findings, [](const Finding& each) { return each.severity == Severity::note; });
    return findings;
}

bool has_same(const Findings& findings, const Finding& finding) {
    return std::ranges::any_of(
        findings, [&](const Finding& each) { return each.code == finding.code && each.package == finding.package; });
}

}  // namespace

TEST_CASE("a wheel that loads but lacks the package's functions is no cure") {
    auto machine = healthy("2.16.0+cu132");
    add_package(machine, "xformers", "0.0.28.post3", LoadFailure{.name = "libcudart.so.12"});
    machine.dependencies = {
        {.package = "torch", .required_by = "xformers", .range = Specifier("==2.5.1"), .is_required = true}};
    const net::Settings offline{.cache_folder = "/nonexistent"};
    index::Sources sources({}, offline, known());
    const auto selection =
        plan::plan_repair(faults_of(machine), {}, {}, plan::TorchPolicy::keep, {machine}, sources.supply(), known())
            .selection;
    CHECK(selection.wheels.empty());
    CHECK(selection.torch.value().torch.version == Version("2.5.1"));
}

TEST_CASE("a repair mends what it claims to, and breaks nothing") {
    std::map<std::string, int> seen;
    for (unsigned seed = 0; seed < 300; ++seed) {
        Generator generator(seed);
        const auto truth = generator.truth();
        const auto wheels = supply(generator.wheels());
        const auto before = truth.environment();
        const auto faults = faults_of(before);
        const auto policy = seed % 2 == 0 ? plan::TorchPolicy::keep : plan::TorchPolicy::may_change;
        const auto repair = plan::plan_repair(faults, {}, {}, policy, {before}, wheels, known());
        const auto& selection = repair.selection;
        const auto after = truth.after(selection).environment();
        const auto left = faults_of(after);
        CAPTURE(seed, codes(faults), codes(left), commands(plan::plan_of(selection, before, known()).steps, before));

        if (faults.empty()) CHECK_FALSE(selection.changes_anything());
        for (const auto& fault : faults) {
            if (repair.mends(fault, before, known())) CHECK_FALSE(has_same(left, fault));
        }
        for (const auto& fault : left) {
            const bool was_broken =
                before.package(fault.package) != nullptr && before.package(fault.package)->loads() == false;
            if (fault.severity == Severity::error) CHECK((has_same(faults, fault) || was_broken));
        }
        for (const auto& dependency : after.dependencies)
            CHECK((after.is_met(dependency) || !before.is_met(dependency)));
        CHECK(after.packages.size() == before.packages.size());
        if (selection.unmet.empty())
            CHECK_FALSE(plan::plan_repair(left, {}, {}, policy, {after}, wheels, known()).selection.changes_anything());

        ++seen[faults.empty()                       ? "healthy"
               : !selection.mended_by_torch.empty() ? "torch goes back"
               : selection.torch                    ? "another torch"
               : !selection.wheels.empty()          ? "other wheels"
                                                    : "little or nothing"];
    }
    CHECK(seen.size() == 5);
}
