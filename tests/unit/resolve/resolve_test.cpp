#include "fa_doctor/resolve/resolve.hpp"

#include <deque>

#include "catch.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/resolve/conflict.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

/// Gives prepared answers in order, and keeps the questions.
struct FakeResolver : resolve::Resolver {
    std::deque<resolve::Answer> answers;
    std::vector<resolve::ResolverInput> questions;

    resolve::Answer resolve(const resolve::ResolverInput& input) override {
        questions.push_back(input);
        REQUIRE(!answers.empty());
        auto answer = answers.front();
        answers.pop_front();
        return answer;
    }
};

/// Each package is "name version" or "name version dependent".
Resolution resolution_of(const Strings& packages) {
    Resolution resolution;
    for (const auto& each : packages) {
        const auto words = text::words(each);
        resolution.packages.push_back({.name = std::string(words[0]),
                                       .version = std::string(words[1]),
                                       .files = {{.url = "https://example.org/file.whl"}},
                                       .required_by = Strings(words.begin() + 2, words.end())});
    }
    return resolution;
}

resolve::Conflict conflict_of(const std::string& account) {
    return resolve::read_conflict("error: No solution found when resolving dependencies\n  cause: Because " + account)
        .value();
}

struct Scene {
    Environment machine = healthy();
    resolve::InstalledPackages installed;
    std::vector<Wheel> wheels{wheel("2.8.3", "cu12torch2.8"), wheel("2.7.4", "cu12torch2.8"),
                              wheel("2.7.4", "cu12torch2.7")};
    Strings needs_of_wheels;
    plan::TorchPolicy policy = plan::TorchPolicy::keep;
    plan::Request request;
    bool allows_part = false;
    FakeResolver resolver;

    void install(const std::string& name, const std::string& version, const Strings& requirements = {}) {
        (*machine.installed)[name] = version;
        installed[name] = {.metadata = {.name = name, .version = version, .requirements = requirements}};
    }

    resolve::Resolved run(const Strings& requirements) {
        for (const auto& each : requirements)
            request.add({.requirement = Requirement::parse(each).value(), .why = "asked", .is_direct = !allows_part});
        const std::vector nodes{machine};
        const auto provider = supply(wheels);
        const auto read_wheel = [&](plan::SelectedWheel& selected, const plan::Selection& /*selection*/) {
            const auto& name = selected.choice.chosen->wheel.name;
            return resolve::WheelReading{.metadata = Metadata{.name = name.package(),
                                                              .version = name.version.public_version().str(),
                                                              .requirements = needs_of_wheels}};
        };
        const auto other_torches = [&](const plan::Request& /*asked*/) {
            return policy == plan::TorchPolicy::keep ? std::vector<Version>()
                                                     : std::vector{Version("2.7.1"), Version("2.8.0")};
        };
        auto resolved = resolve::resolve_request(request, {.environment = machine,
                                                           .installed = installed,
                                                           .catalog = known(),
                                                           .resolver = resolver,
                                                           .select =
                                                               [&](const plan::Request& asked) {
                                                                   return plan::select_packages(asked, policy, nodes,
                                                                                                provider, known());
                                                               },
                                                           .read_wheel = read_wheel,
                                                           .published = [] { return std::vector<Metadata>(); },
                                                           .other_torches = other_torches,
                                                           .allows_part = allows_part});
        CHECK(resolver.answers.empty());
        return resolved;
    }

    Strings planned(const Strings& requirements) {
        const auto resolved = run(requirements);
        REQUIRE(resolved.changes);
        Strings steps;
        for (const auto& step : plan::plan_of(resolved.selection, *resolved.changes, machine, known()).steps)
            steps.push_back(step.package + " " + step.to);
        return steps;
    }

    Strings constraints_of_last_question() const {
        Strings lines;
        for (const auto& each : resolver.questions.back().constraints) lines.push_back(each.str());
        return lines;
    }
};

}  // namespace

TEST_CASE_METHOD(Scene, "No resolver is started where the installed packages meet every dependency") {
    needs_of_wheels = {"torch", "einops>=0.7"};
    install("einops", "0.8");
    CHECK(planned({flash_attn}) == Strings{"flash-attn 2.8.3"});
}

TEST_CASE_METHOD(Scene, "torch and the selected wheel are pinned, and what is installed is no change") {
    needs_of_wheels = {"torch>=99", "einops", "numpy"};
    install("numpy", "2.1");
    resolver.answers = {resolution_of({"flash-attn 2.8.3", "einops 0.8 flash-attn", "numpy 2.1", "torch 2.8.0+cu128"})};
    CHECK(planned({flash_attn}) == Strings{"flash-attn 2.8.3", "einops 0.8"});
    const auto& pinned = resolver.questions.front().pinned;
    REQUIRE(pinned.size() == 2);
    CHECK(pinned[0].requirements == Strings{"einops", "numpy"});
    CHECK(pinned[1].version == "2.8.0+cu128");
}

TEST_CASE_METHOD(Scene, "A served package that a dependency brings in gets our wheel, up to the resolved version") {
    resolver.answers = {resolution_of({"trainer 1", "flash-attn 2.7.4 trainer"}),
                        resolution_of({"trainer 1", "flash-attn 2.7.4"})};
    CHECK(planned({"trainer"}) == Strings{"flash-attn 2.7.4", "trainer 1"});
}

TEST_CASE_METHOD(Scene, "An installed package's pin becomes a constraint once a resolution breaks it") {
    install("lib", "1");
    install("plots", "3", {"lib<3"});
    resolver.answers = {resolution_of({"lib 3"})};
    SECTION("and is kept") {
        resolver.answers.emplace_back(resolution_of({"lib 2"}));
        CHECK(planned({"lib>1"}) == Strings{"lib 2"});
        CHECK(has(constraints_of_last_question(), "lib<3"));
    }
    SECTION("and refuses what cannot keep it") {
        resolver.answers.emplace_back(conflict_of("you require lib>=3 and lib<3"));
        const auto resolved = run({"lib>=3"});
        CHECK(!resolved.changes);
        CHECK(resolved.findings.back().summary == "the request and plots 3 need different versions of lib");
    }
    SECTION("unless the install is forced") {
        request.forced = true;
        resolver.answers.insert(resolver.answers.end(),
                                {conflict_of("you require lib>=3 and lib<3"), resolution_of({"lib 3"})});
        CHECK(planned({"lib>=3"}) == Strings{"lib 3"});
    }
}

TEST_CASE_METHOD(Scene, "The pin of a package that is itself replaced does not bind") {
    install("lib", "1");
    install("plots", "3", {"lib<3"});
    resolver.answers = {resolution_of({"plots 4", "lib 3 plots"})};
    CHECK(planned({"plots>3"}) == Strings{"plots 4", "lib 3"});
}

TEST_CASE_METHOD(Scene, "What conda or a checkout installed is held to its version") {
    install("mine", "1");
    install("theirs", "2");
    machine.installed_from["mine"] = "a folder";
    machine.conda_owned = {"theirs"};
    resolver.answers = {resolution_of({"app 1"})};
    run({"app"});
    CHECK_THAT(constraints_of_last_question(), Catch::Contains(Strings{"mine==1", "theirs==2"}));
}

TEST_CASE_METHOD(Scene, "A wheel whose dependencies conflict gives way to the release before it") {
    needs_of_wheels = {"numpy"};
    resolver.answers = {conflict_of("flash-attn==2.8.3 depends on numpy>=2"), resolution_of({"numpy 1.26"}),
                        resolution_of({"numpy 1.26"})};
    CHECK(planned({flash_attn, "numpy<2"}) == Strings{"flash-attn 2.7.4", "numpy 1.26"});
}

TEST_CASE_METHOD(Scene, "A conflict with torch") {
    resolver.answers = {conflict_of("trainer==1 depends on torch<2.8")};
    SECTION("is final where torch must stay") {
        CHECK(run({"trainer"}).findings.back().summary ==
              "trainer 1 and the installed torch need different versions of torch");
    }
    SECTION("moves torch to the resolver's own choice where it may change") {
        policy = plan::TorchPolicy::may_change;
        resolver.answers.insert(resolver.answers.end(), 2, resolution_of({"trainer 1", "torch 2.7.1 trainer"}));
        CHECK(run({"trainer"}).selection.torch.value().torch.version.public_version().str() == "2.7.1");
    }
}

TEST_CASE_METHOD(Scene, "A repair that cannot be had becomes a warning, and the others are done") {
    allows_part = true;
    const auto missing = conflict_of("gone was not found in the package registry");
    resolver.answers = {missing, resolution_of({"sympy 1.13"}), missing, resolution_of({"sympy 1.13"})};
    const auto resolved = run({"sympy", "gone"});
    CHECK(resolved.changes.value().packages.size() == 1);
    CHECK(codes(resolved.findings) == "warning wheel.not-found");
}

TEST_CASE("pip's conflicts are read, and its failures are not taken for one") {
    const auto conflict = resolve::read_conflict(
        "The conflict is caused by:\n    rich 13.7.0 depends on pygments<3 and >=2.13\n\nTo fix "
        "this\nResolutionImpossible");
    CHECK(conflict.value().dependencies.at(0).required_by == "rich 13.7.0");
    CHECK(conflict.value().dependencies.at(0).range.str() == "<3,>=2.13");
    CHECK(!resolve::read_conflict("WARNING: Retrying (Retry(total=0))\nERROR: No matching distribution found for a"));
}

TEST_CASE("A lock file is read as it was written") {
    using Source = LockedPackage::Source;
    const Resolution written{
        {{.name = "a",
          .version = "1",
          .files = {{.url = "https://h/a-1-py3-none-any.whl"},
                    {.url = "https://h/a-1-cp312-abi3-linux_x86_64.whl", .sha256 = std::string(64, 'a'), .size = 9},
                    {.url = "https://h/a-1.tar.gz"}}},
         {.name = "b",
          .version = "2",
          .source = Source::git,
          .files = {{.url = "git+ssh://git@h/b.git@abc"}},
          .subdirectory = "src"},
         {.name = "c", .source = Source::folder, .files = {{.url = "file:///my%20project"}}, .is_editable = true}}};
    const auto read = read_pylock(write_pylock(written, ">=3.9"), "/");
    Strings pins;
    for (const auto& package : read.packages) pins.push_back(plan::pin_of(package, true));
    CHECK(pins == Strings{"a @ https://h/a-1-cp312-abi3-linux_x86_64.whl#sha256=" + std::string(64, 'a'),
                          "b @ git+ssh://git@h/b.git@abc#subdirectory=src", "file:///my%20project"});
}

TEST_CASE("a commit that was installed over ssh counts as installed") {
    const std::string address = "git+ssh://git@host/tool.git@c0ffee";
    const resolve::InstalledPackages installed{{"tool", {.url = address}}};
    const auto at = [](const std::string& url) {
        return LockedPackage{.name = "tool", .source = LockedPackage::Source::git, .files = {{.url = url}}};
    };
    CHECK(resolve::is_installed(at(address), installed));
    CHECK_FALSE(resolve::is_installed(at("git+ssh://git@host/tool.git@decade"), installed));
}
