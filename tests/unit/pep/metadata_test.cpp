#include "fa_doctor/pep/metadata.hpp"

#include "catch.hpp"
#include "fa_doctor/model/environment.hpp"

using namespace fa_doctor;

TEST_CASE("headers are unfolded and otherwise kept as they are") {
    const auto metadata = Metadata::parse(
        "name: A_b\r\nLicense: one\r\n \r\n Requires-Dist: no\r\nRequires-Dist: lib\r\n <2\r\nrequires-dist: ?? odd\r\n"
        "Provides-Extra: Dev_Tools\r\n\r\nRequires-Dist: body\r\n");
    CHECK(metadata.name == "a-b");
    CHECK(metadata.requirements == Strings{"lib <2", "?? odd"});
    CHECK(metadata.provides_extras == Strings{"Dev_Tools"});
}

TEST_CASE("a dependency that older pips or uv read is never dropped") {
    const auto [line, expected] = GENERATE(table<std::string, std::string>({
        {"lib>=1.0.*,<2", "lib>=1.0,<2"},
        {"lib (>=7.2.0<8.0.0)", "lib>=7.2.0,<8.0.0"},
        {"lib!=~5.0,!=3.0*", "lib!=5.0.*,!=3.0.*"},
        {"lib>='2.7'", "lib>=2.7"},
        {"lib>=1.13+cu117", "lib>=1.13"},
        {"lib>=2011k", "lib>=2011"},
        {"lib>dev,<3", "lib<3"},
        {"lib~=1", "lib>=1"},
        {"lib<2; python_version >= '3.6.*'", "lib<2"},
        {"lib; os.name == 'posix' and sys.platform == 'linux' and platform.machine == 'x86_64'", "lib"},
        {"lib; python_implementation == 'CPython'", "lib"},
        {"lib; platform_release != '1' and platform_release >= '2'", "lib"},
        {"lib; 'tegra' in platform_release and 'SMP' in platform.version", "lib"},
        {"lib; extra == 'a'or(os_name == 'posix')", "lib"},
        {"lib @ https://h/a;b.zip ; os_name == 'posix'", "lib @ https://h/a;b.zip"},
        {"lib; python_version < '3.6.*'", ""},
        {"lib; platform_release < '2'", ""},
    }));
    const Environment machine{
        .python = Python{.version = Version("3.12.1"),
                         .markers = {{"platform_release", "5.15.148-tegra"}, {"platform_version", "#1 SMP"}}}};
    const auto needs = Metadata{.requirements = {line}}.needs(machine.marker_values());
    CHECK((needs.empty() ? "" : needs.front().str()) == expected);
}

TEST_CASE("a described machine has no kernel") {
    CHECK(decide_marker("'tegra' in platform_release", Environment().marker_values()) == false);
    CHECK(decide_marker("'tegra' not in platform_release", Environment().marker_values()) == true);
}

TEST_CASE("=== with text that is no version accepts no version") {
    const Specifier range("===1.0.*");
    CHECK((range.str() == "===1.0.*" && !range.exact_version() && !range.is_satisfiable()));
}

TEST_CASE("a requirement is told by its name, whatever follows it") {
    const Metadata metadata{.requirements = {"Torch>=2.0.*", "torch.x", "torchvision", "torch; extra == 'a'"}};
    CHECK(metadata.names("torch"));
    CHECK(metadata.without("torch").requirements == Strings{"torch.x", "torchvision"});
    CHECK_FALSE(metadata.without("torch").names("torch"));
}

TEST_CASE("a RECORD's hash is the same with and without padding") {
    CHECK(RecordRow::parse("a.py,sha256=YWJj=,3\r").hash == "sha256=YWJj");
    CHECK(RecordRow::parse("a.py,sha256=YWJj,3").hash == "sha256=YWJj");
}
