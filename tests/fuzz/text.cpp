#include "fa_doctor/explain/traceback.hpp"
#include "fa_doctor/explain/unwrapper.hpp"
#include "fa_doctor/model/library.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/util/dates.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"
#include "input.hpp"

using namespace fa_doctor;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    survive(data, size, [](std::string_view bytes) {
        if (const auto name = WheelName::parse_partial(bytes)) {
            tags::python_fits(name->python_tag, name->abi_tag, {{3, 12}});
            tags::platform_fits(name->platform_tag, "linux_x86_64", std::nullopt);
        }
        if (const auto requirement = Requirement::parse(bytes)) {
            requirement->specifier.contains(Version("2.8.3rc1+cu12"));
            marker_holds(requirement->marker, {{"python_version", "3.12"}});
        }
        record_paths(bytes);
        symbol_cxx11_abi(bytes);
        explain::Unwrapper unwrapper([](std::string_view, uint64_t) {});
        unwrapper.feed(bytes);
        unwrapper.finish();
        for (const auto& traceback : explain::tracebacks_in(bytes)) traceback.missing_name();
        url::mask_secrets(url::decode(url::without_credentials(bytes)));
        if (text::contains(printable(TextDecoder().decode(bytes)), "\x1b")) __builtin_trap();
        if (const auto repository = url::repository_of(bytes)) repository->name();
        try {
            latest_upload(bytes, 0);
        } catch (const Error& error) {
            if (error.code != "usage") throw;
        }
    });
    return 0;
}
