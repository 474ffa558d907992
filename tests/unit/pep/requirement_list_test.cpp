#include "fa_doctor/pep/requirement_list.hpp"

#include "catch.hpp"
#include "fa_doctor/pep/pyproject.hpp"
#include "fa_doctor/util/url.hpp"

using namespace fa_doctor;

namespace {

RequirementList read(std::string_view text) {
    return read_requirements_text(text, "r.txt", [](const std::string& name) {
        return name == "HOST" ? std::optional<std::string>("example.org") : std::nullopt;
    });
}

Strings texts_of(const std::vector<ListedRequirement>& listed) {
    Strings texts;
    for (const auto& each : listed) {
        const auto& requirement = each.requirement;
        texts.push_back((each.is_editable ? "-e " : "") + requirement.name + "|" + requirement.extras + "|" +
                        requirement.specifier.str() + "|" + requirement.url + "|" + requirement.marker);
    }
    return texts;
}

}  // namespace

TEST_CASE("each kind of line in a requirements file") {
    const auto [line, expected] = GENERATE(table<std::string, std::string>({
        {"Flash_Attn [dev] >= 2.5 # why", "flash-attn|dev|>=2.5||"},
        {"a (>=1); os_name == 'nt'", "a||>=1||os_name == 'nt'"},
        {"a\t==\\\n1", "a||==1||"},
        {"a @ https://${HOST}/a.zip#sha256=0 ; os_name == 'nt'",
         "a|||https://example.org/a.zip#sha256=0|os_name == 'nt'"},
        {"https://h/b-1-py3-none-any.whl", "b|||https://h/b-1-py3-none-any.whl|"},
        {"-e git+https://h/c.git@v1#egg=c", "-e c|||git+https://h/c.git@v1#egg=c|"},
        {"-e .[train]", "-e |train||.|"},
        {"a @ https://h/a.zip;os_name=='nt'", "a|||https://h/a.zip|os_name=='nt'"},
        {"https://h/a.zip ;os_name=='nt'", "|||https://h/a.zip|os_name=='nt'"},
        {"a @ https://h/a.zip;v=1; os.name=='nt'", "a|||https://h/a.zip;v=1|os.name=='nt'"},
        {"a @ https://h/a.zip;v=1", "a|||https://h/a.zip;v=1|"},
        {"-e \"a @ git+https://h/a ; os_name == 'nt'\"", "-e a|||git+https://h/a|os_name == 'nt'"},
        {"a===not-a-version", "a||===not-a-version||"},
    }));
    CHECK(texts_of(read(line).requirements) == Strings{expected});
}

TEST_CASE("options in each of pip's spellings") {
    const auto list = read("-rbase.txt\n--constraint='my pins.txt'\n-i https://a/simple\n-f wheels --no-index\n--pre");
    REQUIRE(list.includes.size() == 2);
    CHECK(list.includes[0].place == "base.txt");
    CHECK((list.includes[1].place == "my pins.txt" && list.includes[1].is_constraints));
    CHECK((list.index == "https://a/simple" && list.find_links == Strings{"wheels"} && list.no_index));
    CHECK(list.options.at(0).name == "--pre");
}

TEST_CASE("a long option may be cut short") {
    const auto list = read("--extra-index https://a/simple\n--find-link=w\n--index https://b/simple\n--pre\n--pref");
    CHECK((list.extra_indexes == Strings{"https://a/simple"} && list.find_links == Strings{"w"}));
    CHECK(list.index == "https://b/simple");
    CHECK((list.options.at(0).name == "--pre" && list.options.at(1).name == "--prefer-binary"));
    CHECK_THROWS_WITH(read("--only a"), "r.txt, line 1: --only could be --only-binary or --only-final");
}

TEST_CASE("pip's newer options are kept for the installer") {
    Strings kept;
    for (const auto& option : read("--all-releases a\n--only-final=:all:\n--use-feature fast-deps").options)
        kept.push_back(option.name + " " + option.value);
    CHECK(kept == Strings{"--all-releases a", "--only-final :all:", "--use-feature fast-deps"});
}

TEST_CASE("options after a requirement") {
    const auto sha512 = "sha512:" + std::string(128, 'a');
    const auto list =
        read("a --index-url https://a/simple --hash " + sha512 + " -C x=1 --config-settings=y=2\n-Cz=3 -e .");
    CHECK((list.index.empty() && list.ignored_options.size() == 1 && list.ignored_options[0].name == "--index-url"));
    REQUIRE(list.requirements.size() == 2);
    CHECK((list.requirements[0].hashes.empty() && list.requirements[0].other_hashes == Strings{sha512}));
    CHECK(list.requirements[0].config_settings == Strings{"x=1", "y=2"});
    CHECK(list.requirements[1].config_settings == Strings{"z=3"});
    CHECK_THROWS(read("a --hash sha384:" + std::string(64, 'a')));
}

TEST_CASE("only a variable inside a URL is kept out of the output") {
    read_requirements_text("${PLAIN}\n-f https://h/${SIGNED}/", "r.txt",
                           [](const std::string& name) { return "of-" + name; });
    CHECK(url::mask_secrets("https://h/of-PLAIN/of-SIGNED") == "https://h/of-PLAIN/${SIGNED}");
}

TEST_CASE("a continued line is named by its first line") {
    CHECK_THROWS_WITH(read("# one\r\na \\\r\n  --hash=sha256:short\r\n"), Catch::StartsWith("r.txt, line 2: "));
}

TEST_CASE("nothing that is read can become a second line for the installer") {
    CHECK_THROWS_WITH(
        read_pyproject(R"(project.dependencies = ["a @ https://h/a.zip\n--no-index"])", "p.toml", {.path = "/p"}),
        Catch::StartsWith("p.toml, line 1: "));
    CHECK_THROWS(read_pyproject(R"(project.dependencies = ["a"]
                                   tool.uv.sources.a.url = "https://h/a.zip\n--no-index")",
                                "p.toml", {.path = "/p"}));
    CHECK_THROWS(read_requirements_text("a @ https://h/${A}", "r.txt", [](const std::string&) { return "a\n--pre"; }));
}

TEST_CASE("a malformed key is an error, and no crash") {
    CHECK_THROWS_WITH(read_pyproject("[project]\na \u015C", "p.toml", {.path = "/p"}),
                      Catch::StartsWith("p.toml, line 2: "));
    CHECK_THROWS_WITH(read_pyproject("[project]\n[[.index]]\n", "p.toml", {.path = "/p"}),
                      Catch::StartsWith("p.toml, line 2: "));
}

TEST_CASE("a pyproject.toml with uv's sources") {
    const auto list = read_pyproject(R"(
        [project]
        dependencies = ["torch>=2", "mine", "theirs"]
        [tool.uv.sources]
        torch = [{ index = "cuda", marker = "os_name == 'posix'" }]
        mine = { path = "../mine", editable = true }
        theirs = { git = "https://h/theirs", tag = "v1" }
        [[tool.uv.index]]
        name = "cuda"
        url = "https://h/whl/cu126"
        explicit = true
    )",
                                     "pyproject.toml", {.path = "/p"})
                          .list;
    CHECK(texts_of(list.requirements) == Strings{"torch||>=2||os_name == 'posix'", "torch||>=2||",
                                                 "-e mine|||/p/../mine|", "theirs|||git+https://h/theirs@v1|"});
    CHECK(list.requirements.front().index == "https://h/whl/cu126");
    CHECK(list.extra_indexes.empty());  // an explicit index serves only the packages that name it
}
