#include <set>

#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/torch_choice.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

using Way = plan::Suggestion::Kind;

/// What `check` advises where flash-attn 2.8.3 has wheels for torch 2.8 and 2.10 only.
plan::Advice checked(const Environment& machine, const char* wanted = flash_attn) {
    const std::vector nodes{machine};
    const auto wheels = supply(
        {wheel("2.8.3", "cu12torch2.8"), wheel("2.8.3", "cu13torch2.10"), wheel("2.8.3", "cu12torch2.10", "cp313")});
    const auto choice = match::choose(wheels, nodes, {.requirement = Requirement::parse(wanted).value()}, known());
    const auto findings =
        diagnose::with_need_of_wheel(diagnose::check_environment(machine, {}, known()), choice, nodes, known());
    return plan::advise(findings, {.nodes = nodes,
                                   .catalog = known(),
                                   .wheels = wheels,
                                   .choice = &choice,
                                   .keeps_working_copy = true,
                                   .offers_install = true});
}

std::vector<Way> ways(const plan::Advice& advice) {
    std::vector<Way> all;
    for (const auto& suggestion : advice.suggestions) all.push_back(suggestion.kind);
    return all;
}

Strings answer(const Remedy& remedy, const Environment& machine = healthy()) {
    return commands({.remedies = {remedy}}, machine, {wheel("2.8.3", "cu12torch2.8"), wheel("2.8.1", "cu12torch2.8")});
}

LoadFailure other_torch() { return {.kind = LoadFailure::Kind::symbol, .name = "_ZN3c104cuda9SetDeviceEi"}; }

}  // namespace

TEST_CASE("a wheel that fits replaces a broken copy, and torch stays") {
    auto machine = healthy();
    add_package(machine, flash_attn, "2.7.4", other_torch());
    const auto plan = checked(machine).plan;
    REQUIRE(plan.steps.size() == 1);
    CHECK(plan.steps[0].action == Step::Action::replace);
    CHECK(plan.steps[0].from == "2.7.4");
    CHECK(plan.steps[0].to == "2.8.3");
    CHECK(plan.complete);
    CHECK_FALSE(plan.changes_torch);
    CHECK_FALSE(has_severity(diagnose::check_environment(plan.after, {}, known()), Severity::warning));
}

TEST_CASE("a copy that works is upgraded only to a newer version") {
    auto machine = healthy();
    add_package(machine, flash_attn, "2.8.3");
    CHECK_FALSE(checked(machine).install_command);
    add_package(machine, flash_attn, "2.8.1");
    CHECK(checked(machine).install_command == make_command(Command::Tool::doctor, {"install", "--upgrade"}));
}

TEST_CASE("with no wheel, the ways forward come smallest first") {
    CHECK(ways(checked(healthy(), "flash-attn==2.7.4")).front() == Way::requirement);
    CHECK(ways(checked(healthy("2.9.1+cu128"))) == std::vector{Way::torch, Way::source, Way::without});
    CHECK(ways(checked(with_gpu(healthy(), {7, 5}))) == std::vector{Way::without});
    CHECK(ways(checked(healthy("2.8.0+rocm6.4"))) == std::vector{Way::without});

    auto machine = healthy("2.8.0+cu128");
    machine.python->version = Version("3.11.9");
    const auto advice = checked(machine);
    CHECK(ways(advice) == std::vector{Way::python, Way::source, Way::without});
    CHECK(commands(advice.suggestions[0].fix.steps, machine).at(0) == "uv venv --python 3.12 .venv-3.12");
}

TEST_CASE("a change of torch is said, comes before the wheel, and brings the installed companions") {
    auto machine = healthy("2.10.0+cu130");
    machine.driver = Driver{.version = Version("550.54"), .cuda = Series{12, 4}};
    (*machine.installed)["torchaudio"] = "2.10.0";
    add_package(machine, flash_attn, "2.8.3", other_torch());
    const auto advice = checked(machine);
    CHECK(advice.findings.at(0).fix.summary.ends_with("this changes torch from 2.10.0 to 2.8.0"));
    CHECK(advice.plan.changes_torch);
    CHECK_FALSE(advice.install_command);
    Strings order;
    for (const auto& step : advice.plan.steps) order.push_back(step.package);
    CHECK(order == Strings{"torch", "torchaudio", flash_attn});
    CHECK_FALSE(has_severity(diagnose::check_environment(advice.plan.after, {}, known()), Severity::warning));
}

TEST_CASE("no report names two torches, whatever is wrong at once") {
    for (const char* torch : {"2.6.0+cu124", "2.9.1+cu130", "2.9.1+cpu", "2.16.0"}) {
        for (const Series gpu : {Series{7, 0}, Series{8, 0}, Series{12, 0}}) {
            for (const Series driver : {Series{12, 8}, Series{13, 2}}) {
                auto machine = with_gpu(healthy(torch), gpu);
                machine.driver =
                    Driver{.version = known().nvidia.find_cuda_release(driver)->paired_driver, .cuda = driver};
                add_package(machine, flash_attn, "2.7.4", other_torch());
                add_package(machine, "xformers", "0.0.29", other_torch());
                const auto advice = checked(machine);
                auto steps = advice.plan.steps;
                for (const auto& suggestion : advice.suggestions) append(steps, suggestion.fix.steps);
                std::set<std::string> named;
                for (const auto& step : steps) {
                    if (step.package == "torch") named.insert(step.to);
                }
                INFO(torch << " " << gpu.str() << " " << driver.str());
                CHECK(named.size() <= 1);
            }
        }
    }
}

TEST_CASE("a change of torch replaces a working flash-attn, and names the other extensions that it breaks") {
    auto machine = healthy("2.10.0+cu130");
    machine.driver = Driver{.version = Version("550.54"), .cuda = Series{12, 4}};
    for (const char* name : {flash_attn, "xformers"}) {
        add_package(machine, name, "2.8.3").libraries[0].needs = {.links_torch = true, .cuda_major = 13};
    }
    const auto fix = checked(machine).findings.at(0).fix;
    CHECK(fix.summary.ends_with("to 2.8.0, and xformers will need a build for the new torch"));
    // `install` would refuse to break xformers.
    CHECK_THAT(commands(fix.steps, machine).back(), Catch::StartsWith("python -m pip install 'flash-attn @ "));
}

TEST_CASE("where a wheel moves torch, the other fixes say so and build on it; a note moves nothing") {
    const std::vector nodes{healthy("2.9.1+cu130")};
    const auto advised = [&](Severity severity) {
        const Findings findings{{.severity = severity, .remedies = {remedy::Install{.package = flash_attn}}},
                                {.remedies = {remedy::Install{.package = "deepspeed"}}},
                                {.remedies = {remedy::GetToolkit{}}}};
        return plan::advise(findings,
                            {.nodes = nodes, .catalog = known(), .wheels = supply({wheel("2.8.3", "cu12torch2.8")})});
    };
    const auto moved = advised(Severity::error);
    CHECK(moved.findings[1].fix.summary.starts_with("change to torch 2.8.0"));
    CHECK(moved.findings[1].fix.steps.front().package == "torch");
    CHECK(moved.findings[2].fix.summary.starts_with("install the CUDA 12."));
    const auto kept = advised(Severity::note);
    CHECK(commands(kept.findings[1].fix.steps, nodes[0]) == Strings{"python -m pip install deepspeed torch==2.9.1"});
    CHECK(kept.plan.after.torch->version == nodes[0].torch->version);
}

TEST_CASE("an error with no step leaves the plan incomplete") {
    CHECK_FALSE(checked(with_gpu(healthy(), {7, 5})).plan.complete);
}

TEST_CASE("only torches that the machine can run are considered") {
    auto machine = with_gpu(healthy("2.16.0"), {7, 0});
    const auto for_volta = plan::runnable_torches({machine}, known());
    REQUIRE_FALSE(for_volta.empty());
    CHECK(std::ranges::all_of(for_volta, [](const auto& build) { return build.cuda.major < 13; }));
    machine.glibc = Series{2, 17};
    CHECK(plan::runnable_torches({machine}, known()).front().release->newest.series() == Series{2, 6});
    machine.musl = Series{1, 2};
    CHECK(plan::runnable_torches({machine}, known()).empty());
}

TEST_CASE("another torch is of the installed release, or else of the nearest; a first torch is the newest") {
    const auto first_for = [](const Environment& machine) {
        return plan::torch_candidates({}, {machine}, known()).at(0).torch.version.str();
    };
    CHECK(first_for(healthy("2.8.0+cpu")) == "2.8.0");
    CHECK(first_for(with_gpu(healthy("2.5.1+cu124"), {12, 0})) == "2.7.1+cu128");
    CHECK(first_for(with_gpu(healthy("2.16.0"), {7, 0})) == "2.14.1+cu126");
    auto empty = healthy();
    empty.torch = Fact<Torch>::absent();
    CHECK(first_for(empty) == "2.16.0");
    CHECK(plan::torch_candidates({}, {healthy("2.8.0+rocm6.4")}, known()).empty());
}

TEST_CASE("conda's torch is replaced only by hand, and that is said") {
    auto machine = with_gpu(healthy("2.5.1+cu124"), {12, 0});
    machine.torch->from_conda = true;
    const auto fix = checked(machine).findings.at(0).fix;
    CHECK_THAT(fix.summary, Catch::Contains("conda's pytorch, so remove that first"));
    CHECK_THAT(commands(fix.steps, machine).at(0), Catch::StartsWith("python -m pip install torch==2.8.0"));
}

TEST_CASE("a command for another package holds torch where it is") {
    CHECK(answer(remedy::Install{.package = "deepspeed"}) == Strings{"python -m pip install deepspeed torch==2.8.0"});
    CHECK(answer(remedy::Reinstall{.package = "deepspeed"}) ==
          Strings{"python -m pip install --force-reinstall --no-deps --no-cache-dir deepspeed",
                  "python -m pip install --no-cache-dir deepspeed torch==2.8.0"});
    CHECK(answer(remedy::Reinstall{.package = "deepspeed"}, {}) == Strings{"fa-doctor fix deepspeed"});
    CHECK(answer(remedy::Install{.package = "deepspeed"}, {}) == Strings{"fa-doctor install deepspeed"});
}

TEST_CASE("a package with wheels is left to `install`, except where conda owns it") {
    CHECK(answer(remedy::Install{.package = flash_attn}) == Strings{"fa-doctor install"});
    CHECK(answer(remedy::Pin{.package = flash_attn, .range = Specifier("<=2.8.1")}) ==
          Strings{"fa-doctor install 'flash-attn<=2.8.1' --reinstall"});
    CHECK(answer(remedy::Compile{.package = flash_attn}) == Strings{"fa-doctor install --from-source flash-attn"});
    CHECK(answer(remedy::Compile{.package = flash_attn}, with_gpu(healthy(), {7, 5})).empty());
    auto machine = healthy();
    machine.python->kind = Python::Kind::conda;
    add_package(machine, flash_attn, "2.7.4").installer = "conda";
    CHECK(answer(remedy::Reinstall{.package = flash_attn}, machine) ==
          Strings{"conda install -c conda-forge -p /env flash-attn"});
    machine.torch->from_conda = true;
    CHECK(answer(remedy::Pin{.package = flash_attn, .range = Specifier("<2.8")}, machine) ==
          Strings{"conda install -c conda-forge -p /env 'flash-attn<2.8' pytorch=2.8.0"});
}

TEST_CASE("torch is restored from where it came") {
    const remedy::Reinstall torch{.package = "torch"};
    CHECK(answer(torch, healthy("2.8.0+cu126")) == Strings{"python -m pip install torch==2.8.0+cu126 --index-url "
                                                           "https://download.pytorch.org/whl/cu126 --force-reinstall"});
    CHECK(answer(torch, healthy("2.9.0.dev20250801+cu128")).empty());
}

TEST_CASE("a toolkit or a compiler that is already here is preferred") {
    auto machine = healthy();
    CHECK(answer(remedy::GetToolkit{}, machine).at(0) ==
          R"(conda create -p "$HOME/cuda-12.8" -c conda-forge cuda-toolkit=12.8)");
    CHECK(answer(remedy::GetCompiler{.oldest = 9, .newest = 10}, machine).at(0) ==
          R"(conda create -p "$HOME/gcc-10" -c conda-forge gxx=10)");
    machine.toolchain->other_toolkits = {{.version = {13, 0}, .home = "/13"}, {.version = {12, 6}, .home = "/12"}};
    machine.toolchain->other_compilers = {{.path = "/bin/g++-10", .version = {10, 0}},
                                          {.path = "/bin/g++-13", .version = {13, 0}}};
    CHECK(answer(remedy::GetToolkit{}, machine).at(0) == "export CUDA_HOME=/12");
    CHECK(answer(remedy::GetCompiler{.oldest = 9, .newest = 10}, machine) ==
          Strings{"export CC=/bin/gcc-10 CXX=/bin/g++-10"});
    CHECK(answer(remedy::GetToolkit{}, with_gpu(machine, {12, 0})).at(0).starts_with("conda create"));
    CHECK(answer(remedy::GetToolkit{}, {}).empty());
}

TEST_CASE("a source build has a command of pip's only where pip can compile it") {
    const auto command_beside = [](const char* torch) {
        const plan::RequestItem item{.requirement = {.name = flash_attn, .url = "file:///src"},
                                     .compile = plan::Compile::always};
        return plan::build_steps({.builds = {item}, .nodes = {healthy(torch)}}, known()).at(0).command;
    };
    CHECK(command_beside("2.8.0+cu128"));
    CHECK_FALSE(command_beside("2.16.0"));
}
