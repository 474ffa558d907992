#include "fa_doctor/util/text.hpp"

#include "catch.hpp"
#include "fa_doctor/model/library.hpp"
#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

using namespace fa_doctor;

TEST_CASE("secrets in URLs are masked") {
    CHECK(url::mask_secrets("get https://me:p@ss@host/a@b now") == "get https://****@host/a@b now");
    CHECK(url::mask_secrets("http://h/x?a=1&X-Amz-Signature=abc") == "http://h/x?a=1&X-Amz-Signature=****");
    CHECK(url::mask_secrets("http://a:b@c,https://d:e@f") == "http://****@c,https://****@f");
    CHECK(url::mask_secrets("https://me:a/b@host/c") == "https://****@host/c");
    CHECK(url::mask_secrets("'x @ http://h/x?token=abc'") == "'x @ http://h/x?token=****'");
    CHECK(url::origin("HTTPS://me:x@Host:8/p") == "https://host:8");
}

TEST_CASE("a login is taken out of a URL, which otherwise stays as it was") {
    CHECK(url::credentials("https://me:p%2F@host/a@b") == "me:p%2F");
    CHECK(url::without_credentials("https://me:x@host:8/a%2Bb.whl?c=d#e") == "https://host:8/a%2Bb.whl?c=d#e");
    CHECK(url::origin("http://[::1]:8/p") == "http://[::1]:8");
    CHECK(url::origin("/a/folder").empty());
}

TEST_CASE("a public address keeps only ssh's user") {
    CHECK(url::public_address("git+ssh://git@host/a.git@c0ffee#egg=a") == "git+ssh://git@host/a.git@c0ffee");
    CHECK(url::public_address("https://me:x@host/a.whl?token=1") == "https://host/a.whl");
}

TEST_CASE("each spelling of a file URL gives its path") {
    for (const char* place : {"file:///a%20b", "file:/a%20b", "file://localhost/a%20b", "/a b"})
        CHECK(url::path_of(place) == "/a b");
    CHECK(url::path_of("file:./project") == "./project");
}

TEST_CASE("only a star is special in a glob") {
    CHECK(text::glob_matches("env[1]?\\*.so", "env[1]?\\lib/a.so"));
    CHECK_FALSE(text::glob_matches("env[1]?*", "env1x"));
}

TEST_CASE("the parent of a path") {
    CHECK(text::parent_path("/a/b") == "/a");
    CHECK(text::parent_path("/a") == "/");
    CHECK(text::parent_path("/") == "/");
    CHECK(text::parent_path("a") == ".");
}

TEST_CASE("a plus in a URL stays a plus") {
    CHECK(url::file_name("https://h/a+b%2Bc.whl?x=/y#z") == "a+b+c.whl");
    CHECK(url::to_path(url::from_path("/a b/#%+.whl")) == "/a b/#%+.whl");
}

TEST_CASE("outside text cannot steer the terminal") {
    CHECK(printable("a\x1b[2J\xC2\x9B") == "a\\u001b[2J\\u009b");
    CHECK(printable("\xE6\x89\xBE \xC0\xAF") == "\xE6\x89\xBE \xEF\xBF\xBD");
    CHECK(printable("cut \xE6\x89") == "cut \xEF\xBF\xBD");
}

TEST_CASE("UTF-16 may be cut anywhere") {
    TextDecoder decoder;
    std::string decoded(decoder.decode(std::string_view("\xFF\xFEx\0\x3D", 5)));
    decoded += decoder.decode(std::string_view("\xD8\x00\xDE", 3));
    CHECK(decoded == "x\xF0\x9F\x98\x80");
}

TEST_CASE("commands are quoted for the shell") {
    CHECK(text::shell_join({"a==1+b", "x<2", "it's", ""}) == R"(a==1+b 'x<2' 'it'\''s' '')");
}

TEST_CASE("a symbol's string ABI is read from its types, not its names") {
    CHECK(symbol_cxx11_abi("_ZN3c105ErrorC2ENS_14SourceLocationESs") == false);
    CHECK(symbol_cxx11_abi("_ZN3c1013get_backtraceB5cxx11Emmb") == true);
    CHECK_FALSE(symbol_cxx11_abi("_ZN2at7runSsimEv").has_value());
}

TEST_CASE("RECORD paths may be quoted") {
    CHECK(record_paths("a.py,sha256=x,1\r\n\"b,\"\"c.py\",,\n\n") == Strings{"a.py", "b,\"c.py"});
}

TEST_CASE("a RECORD's libraries are told from other rows that hold '.so'") {
    const auto* record = "a.so,,\r\nb.sort.py,,\nc.py,sha256=x.so,1\n\"d,e.so.1\",,\nf.so/g.txt,,\nh.so.txt,,\ni.so";
    CHECK(record_libraries(record, false) == Strings{"a.so", "d,e.so.1", "i.so"});
}

TEST_CASE("an extra is chosen however it is spelt") {
    const Metadata metadata{.requirements = {"one; extra == 'Flash_Attn'", "two; extra == 'flash'"}};
    for (const char* extras : {"Flash_Attn", "flash-attn", "dev, flash.attn"}) {
        const auto needs = metadata.needs({}, extras);
        REQUIRE(needs.size() == 1);
        CHECK(needs.front().name == "one");
    }
}

TEST_CASE("a path of Windows and its file URL give each other") {
    for (const auto& [path, address] : {std::pair{"C:/my app/x.whl", "file:///C:/my%20app/x.whl"},
                                        {"//server/share/x.whl", "file://server/share/x.whl"},
                                        {"/srv/c:/x.whl", "file:///srv/c%3A/x.whl"}}) {
        CHECK(url::from_path(path) == address);
        CHECK(url::to_path(address) == path);
    }
}

TEST_CASE("the two ends of a pattern do not overlap") {
    CHECK(text::glob_matches("a*b*c", "a-c-b-c"));
    CHECK(text::glob_matches("[a]*", "[a]"));
    CHECK_FALSE(text::glob_matches("ab*ba", "aba"));
    CHECK_FALSE(text::glob_matches("*b*b", "ab"));
}

TEST_CASE("names as MSVC writes them are read") {
    CHECK(demangle("?warn@Warning@c10@@YAXH@Z") == "c10::Warning::warn");
    CHECK(demangle("??1Error@c10@@UEAA@XZ") == "c10::Error::~Error");
    CHECK(demangle("??$data_ptr@M@TensorBase@at@@QEBAPEAMXZ") == "??$data_ptr@M@TensorBase@at@@QEBAPEAMXZ");
    CHECK(is_torch_symbol("??$data_ptr@M@TensorBase@at@@QEBAPEAMXZ"));
    CHECK_FALSE(is_torch_symbol("?_Xlength_error@std@@YAXPEBD@Z"));
    CHECK(cuda_major_of("cudart64_110.dll") == 11);
    CHECK(record_libraries("a.pyd,,\nb.so,,\nc/d.dll,,\n", true) == Strings{"a.pyd", "c/d.dll"});
}
