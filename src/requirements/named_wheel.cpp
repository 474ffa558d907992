#include "fa_doctor/requirements/named_wheel.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::requirements {

Wheel named_wheel(const std::string& argument, const Catalog& catalog) {
    const bool remote = url::is_remote(argument);
    const auto path = remote ? "" : index::local_path(argument);
    if (!remote && !sys::is_file(path)) throw input_error(argument + ": no such file");
    const auto filename = remote ? url::file_name(argument) : std::string(text::file_name(path));
    const auto name = WheelName::parse(filename);
    if (!name) {
        throw input_error(fmt::format(
            "'{}' is not a wheel's name, which is NAME-VERSION-PYTHON-ABI-PLATFORM.whl; pip needs it whole", filename));
    }
    Wheel wheel{.name = *name,
                .release = catalog.publishers.make_release(remote ? url::origin(argument) : text::parent_path(path)),
                .listed_url = remote ? std::string(text::before(argument, "#")) : url::from_path(path)};
    if (const auto hash = url::fragment(argument, "sha256"); text::contains(argument, "://") && !hash.empty()) {
        wheel.sha256 = checked_sha256(hash);
        if (wheel.sha256.empty()) throw usage_error("the #sha256= of the URL is not 64 hexadecimal digits");
    }
    if (!remote && wheel.sha256.empty()) wheel.sha256 = index::Checksums(text::parent_path(path)).hash_of(filename);
    return wheel;
}

}  // namespace fa_doctor::requirements
