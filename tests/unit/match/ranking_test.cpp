#include "fa_doctor/match/ranking.hpp"

#include <random>

#include "catch.hpp"
#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/match/comparison.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

const std::vector<Wheel>& built_in() {
    const net::Settings settings{.cache_folder = "/nonexistent"};
    static const auto wheels = index::Sources({}, settings, known()).supply().all_of(flash_attn);
    return wheels;
}

Environment random_machine(std::mt19937& chance) {
    const auto pick = [&](const auto& choices) {
        return *std::next(std::begin(choices), chance() % std::size(choices));
    };
    const auto release = pick(known().torch.releases());
    Environment machine{.platform = pick(Strings{"linux_x86_64", "linux_x86_64", "linux_aarch64", "win_amd64"})};
    machine.python = Python{.version = Version(pick(Strings{"3.10", "3.11", "3.12"}))};
    machine.torch = known().torch.derive(release.newest, pick(release.cudas), machine.platform);
    machine.glibc = Series{2, pick(std::vector{17, 28, 31, 35, 39})};
    machine.gpus = {{"", pick(std::vector<Series>{{8, 6}, {9, 0}, {12, 0}})}};
    return machine;
}

std::vector<Wheel> near(const Environment& machine) {
    std::vector<Wheel> wheels;
    std::copy_if(built_in().begin(), built_in().end(), std::back_inserter(wheels),
                 [&](const Wheel& wheel) { return match::could_fit(outline_of(wheel.name), machine); });
    return wheels;
}

Strings urls_of(const match::Ranking& ranking) {
    Strings urls;
    for (const auto& candidate : ranking.fitting) {
        if (!candidate.is_for_other_torch) urls.push_back(candidate.wheel.url());
    }
    return urls;
}

}  // namespace

TEST_CASE("the ranking keeps its promises on random machines") {
    std::mt19937 chance(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    int with_a_fit = 0;
    for (int round = 0; round < 120; ++round) {
        const auto machine = random_machine(chance);
        auto wheels = near(machine);
        const auto ranking = match::rank(wheels, {machine}, {}, known());
        std::shuffle(wheels.begin(), wheels.end(), chance);
        CHECK(urls_of(match::rank(wheels, {machine}, {}, known())) == urls_of(ranking));
        if (ranking.fitting.empty()) continue;
        ++with_a_fit;
        const auto& best = ranking.fitting.front();
        CHECK(best.wheel.name.label.torch == machine.torch->version.series());
        CHECK(best.wheel.name.label.cuda_major == machine.torch->cuda->major);
        CHECK(best.wheel.name.version.part(0) == 2);
        if (machine.capabilities().front().major == 12) CHECK(best.wheel.name.version >= Version("2.7.3"));
        const auto standing = [](const match::Candidate& candidate) {
            return std::pair(candidate.doubts.empty(), candidate.wheel.release->official);
        };
        CHECK(std::none_of(ranking.fitting.begin(), ranking.fitting.end(),
                           [&](const auto& other) { return standing(other) > standing(best); }));
    }
    CHECK(with_a_fit > 30);
}

TEST_CASE("the quick filter drops nothing that fits, but for a wheel of a neighbouring torch") {
    std::mt19937 chance(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    for (int round = 0; round < 3; ++round) {
        auto machine = random_machine(chance);
        if (round == 0) {
            machine = {.python = Python{.version = Version("3.12")},
                       .torch = known().torch.derive(Version("2.8.0.dev1+cu128"), {}, "linux_x86_64")};
        }
        CHECK(urls_of(match::rank(near(machine), {machine}, {}, known())) ==
              urls_of(match::rank(built_in(), {machine}, {}, known())));
    }
}

TEST_CASE("a plain wheel has its manylinux twin's floor") {
    const auto is_plain_arm = [](const Wheel& wheel) {
        return wheel.release->tag == "v0.9.22" && wheel.name.platform_tag == "linux_aarch64";
    };
    const auto plain = std::find_if(built_in().begin(), built_in().end(), is_plain_arm);
    REQUIRE(plain != built_in().end());
    CHECK(value_of(match::profile_of(*plain, known()).needs.glibc) == Series{2, 34});
}

TEST_CASE("a local label can break an older Transformer Engine's ceiling") {
    const Dependency dependency{flash_attn, "transformer-engine", Specifier("<=2.8.3"), Version("2.8.3")};
    CHECK(dependency.accepts(Version("2.8.3")));
    CHECK_FALSE(dependency.accepts(Version("2.8.3+cu128torch2.10")));
}

TEST_CASE("the quick search chooses the wheel, and names the nearest miss, that judging every wheel does") {
    const net::Settings settings{.cache_folder = "/nonexistent"};
    index::Sources sources({}, settings, known());
    const auto first_within = [](const std::vector<match::Candidate>& candidates, const Specifier& range) {
        const auto found = std::ranges::find_if(
            candidates, [&](const match::Candidate& each) { return range.contains(each.wheel.name.version); });
        return found == candidates.end() ? "" : found->wheel.url() + " " + found->reason;
    };
    std::mt19937 chance(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    int misses = 0;
    for (const char* range : {"", "==2.8.1", "<2.6", "==2.7.4.post1"}) {
        for (int round = 0; round < 15; ++round) {
            const auto machine = random_machine(chance);
            const match::Query query{.requirement = {.name = flash_attn, .specifier = Specifier(range)}};
            INFO(machine.platform << " torch " << machine.torch->version.str() << " " << range);
            const auto quick = match::choose(sources.supply(), {machine}, query, known()).ranking;
            auto whole = match::choose(sources.supply(), {machine}, query, known(), match::Listing::all).ranking;
            CHECK(first_within(quick.fitting, {}) == first_within(whole.fitting, {}));
            std::erase_if(whole.rejected, [](const auto& each) { return each.rejection < match::Rejection::torch; });
            const auto nearest = first_within(whole.rejected, query.requirement.specifier);
            if (!whole.fitting.empty() || nearest.empty()) continue;
            CHECK(first_within(quick.rejected, query.requirement.specifier) == nearest);
            ++misses;
        }
    }
    CHECK(misses >= 10);
}
