#include "catch.hpp"
#include "fa_doctor/cure/release_reader.hpp"

using namespace fa_doctor;

TEST_CASE("the nearest release with a name is found in few questions, whatever the hint") {
    constexpr size_t count = 100;
    for (size_t first = 0; first <= count; ++first) {
        for (const auto likely : {std::optional<size_t>(), {0}, {50}, {99}}) {
            int asked = 0;
            const auto found = cure::find_first(count, likely, [&](size_t at) { return ++asked, at >= first; });
            CHECK(found.value_or(count) == first);
            CHECK(asked <= (found ? 14 : 36));
        }
    }
}

TEST_CASE("a hint finds a name that only a few releases in the middle have") {
    CHECK(cure::find_first(100, 42, [](size_t at) { return at >= 40 && at <= 43; }) == 40U);
}

TEST_CASE("four releases in a row are found with no hint") {
    for (size_t first = 0; first < 97; ++first)
        CHECK(cure::find_first(100, {}, [&](size_t at) { return at >= first && at < first + 4; }) == first);
}
