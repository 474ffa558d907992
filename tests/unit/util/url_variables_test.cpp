#include "catch.hpp"
#include "fa_doctor/util/url.hpp"

using namespace fa_doctor;

TEST_CASE("a variable's value is written as its name inside URLs") {
    url::remember_variable("MY_S3CRET", "S3CRET");
    url::remember_variable("ODD", "p@ss/w0rd");
    url::remember_variable("WHO", "bob7");
    url::remember_variable("RELEASE", "12.8.300");
    url::remember_variable("BARE", "https://bare.test/");
    url::remember_variable("NAME", "named.test");
    url::remember_variable("INDEX", "https://me:pw@own.test/t0ken/simple");
    const auto [given, expected] = GENERATE(table<std::string, std::string>({
        {"S3CRET at http://h/S3CRET/app/ S3CRET", "S3CRET at http://h/${MY_S3CRET}/app/ S3CRET"},
        {"'http://h/a?token=S3CRET&sig=x'", "'http://h/a?token=${MY_S3CRET}&sig=****'"},
        {"git+https://S3CRET@h/a.git@v1", "git+https://${MY_S3CRET}@h/a.git@v1"},
        {"https://oauth2:p%40ss%2fw0rd@h/", "https://oauth2:${ODD}@h/"},
        {"https://bob7:S3CRET@h/bob7/", "https://${WHO}:${MY_S3CRET}@h/bob7/"},
        {"https://bob7:typed@h/", "https://${WHO}:****@h/"},
        {"https://me:typed-S3CRET@h/", "https://****@h/"},
        {"-i https://me:pw@own.test/t0ken/simple", "-i ${INDEX}"},
        {"https://own.test/t0ken/simple/app/", "${INDEX}/app/"},
        {"https://bare.test/12.8.300 https://named.test/", "https://bare.test/12.8.300 https://named.test/"},
    }));
    CHECK(url::mask_secrets(given) == expected);
    CHECK(url::mask_secrets(expected) == expected);
}
