#include "fa_doctor/explain/traceback.hpp"

#include "catch.hpp"

using namespace fa_doctor;

namespace {

std::string missing_in(const std::string& last_line) {
    const auto found =
        explain::tracebacks_in("Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n" + last_line);
    REQUIRE(found.size() == 1);
    const auto missing = found.front().missing_name();
    return missing ? missing->dotted() : "";
}

}  // namespace

TEST_CASE("a traceback gives the whole name that is missing") {
    CHECK(missing_in("ModuleNotFoundError: No module named 'triton.ops'") == "triton.ops");
    CHECK(missing_in("ImportError: cannot import name 'a' from 'hub.b' (/x/hub/b.py)") == "hub.b.a");
    CHECK(missing_in("AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'") == "PIL.Image.ANTIALIAS");
    CHECK(missing_in("AttributeError: `np.float_` was removed in the NumPy 2.0 release.") == "numpy.float_");
    CHECK(missing_in("AttributeError: 'Cache' object has no attribute 'seen'") == "Cache.seen");
    CHECK(missing_in("TypeError: A.__init__() got an unexpected keyword argument 'b'") == "A(b=)");
    CHECK(missing_in("ValueError: shapes differ").empty());
}

TEST_CASE("a lazy module's wrapper gives way to its cause, however the text is cut") {
    const std::string log = R"([rank0]: Traceback (most recent call last):
[rank0]:   File "C:\env\site-packages\inner.py", line 7, in <module>
[rank0]:     import gone
[rank0]: ModuleNotFoundError: No module named 'gone'
[rank0]: The above exception was the direct cause of the following exception:
[rank0]: Traceback (most recent call last):
[rank0]:   File "train.py", line 2, in <module>
[rank0]: RuntimeError: Failed to import inner
)";
    for (size_t cut = 0; cut < log.size(); cut += 7) {
        explain::TracebackReader reader;
        reader.feed(log.substr(0, cut));
        reader.feed(log.substr(cut));
        const auto found = reader.finish();
        REQUIRE(found.size() == 1);
        CHECK(found.front().exception == "ModuleNotFoundError");
        REQUIRE(found.front().frames.size() == 2);
        CHECK(found.front().frames.back().file == "C:/env/site-packages/inner.py");
        CHECK(found.front().frames.back().line == 7);
    }
}

TEST_CASE("a frame that rich has folded inside its box is read whole") {
    const auto found = explain::tracebacks_in(R"(╭─ Traceback (most recent call last) ─╮
│ /home/me/env/lib/python3.11/site-pa │
│ ckages/typer/main.py:338 in __call_ │
│                                     │
│ /home/me/a long name/of/core.py:665 │
│ in main                             │
│                                     │
│ /home/me/project/src/command.py:7   │
│ in <module>                         │
╰─────────────────────────────────────╯
TypeError: make_metavar() missing 1 required positional argument
)");
    REQUIRE(found.size() == 1);
    Strings files;
    for (const auto& frame : found.front().frames) files.push_back(frame.file);
    CHECK(files == Strings{"/home/me/env/lib/python3.11/site-packages/typer/main.py", "/home/me/a long name/of/core.py",
                           "/home/me/project/src/command.py"});
    CHECK(found.front().frames.back().function == "<module>");
}
