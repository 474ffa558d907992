#include "fa_doctor/install/goal.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/probe/source_tree.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {

Wheel named_wheel(const std::string& argument, const Knowledge& knowledge) {
    const bool remote = url::is_remote(argument);
    const auto path = remote ? "" : index::local_path(argument);
    if (!remote && !sys::is_file(path)) throw input_error(argument + ": no such file");
    const auto filename = remote ? url::file_name(argument) : std::string(text::file_name(path));
    const auto name = WheelName::parse(filename);
    if (!name) {
        throw input_error(fmt::format(
            "'{}' is not a wheel's name, which is NAME-VERSION-PYTHON-ABI-PLATFORM.whl; pip needs it whole", filename));
    }
    const auto [address, fragment] = text::cut(argument, "#");
    Wheel wheel{.name = *name,
                .release = knowledge.publishers.make_release(remote ? url::origin(argument) : text::parent_path(path)),
                .listed_url = remote ? std::string(address) : url::from_path(path)};
    if (text::contains(argument, "://") && fragment.starts_with("sha256=")) {
        wheel.sha256 = checked_sha256(text::after(fragment, "="));
        if (wheel.sha256.empty()) throw usage_error("the #sha256= of the URL is not 64 hexadecimal digits");
    }
    if (!remote && wheel.sha256.empty()) wheel.sha256 = index::Checksums(text::parent_path(path)).hash_of(filename);
    return wheel;
}

std::optional<Goal> goal_at_place(const std::string& argument, bool from_source, bool require_hash,
                                  const Knowledge& knowledge) {
    // "NAME @ URL", as `match --format requirements` prints it, is that URL.
    const auto spelt_out = Requirement::parse(argument);
    const auto& place = spelt_out && !spelt_out->url.empty() ? spelt_out->url : argument;
    if (!text::contains(place, "/") && !place.ends_with(".whl") && !place.ends_with(".tar.gz") && place != ".") {
        return std::nullopt;
    }
    Goal goal{.from_source = from_source};
    if (from_source) {
        if (place.ends_with(".whl") || !sys::exists(place)) {
            throw input_error(place + " is not a source folder or archive on this machine");
        }
        goal.source_path = sys::absolute_path(place);
    } else {
        goal.wheel = named_wheel(place, knowledge);
        if (require_hash && goal.wheel->sha256.empty()) {
            throw usage_error(
                "--require-hashes: add #sha256=... to the URL, or list the file in a SHA256SUMS beside it");
        }
    }
    goal.query.requirement.name = goal.wheel ? goal.wheel->name.package() : probe::package_of_source(goal.source_path);
    if (spelt_out && !spelt_out->url.empty() && spelt_out->name != goal.package()) {
        throw usage_error(
            fmt::format("the requirement names {}, and its URL is of {}", spelt_out->name, goal.package()));
    }
    if (goal.package() == "torch") throw usage_error("torch is never compiled here");
    return goal;
}

Goal goal_by_name(const match::Query& query, bool from_source, const Knowledge& knowledge) {
    const auto* spec = knowledge.packages.find(query.package());
    if (from_source && spec != nullptr && !spec->build.on_pypi) {
        throw usage_error(
            fmt::format("{} has no source package on PyPI: name {}", query.package(), spec->build.source_place));
    }
    return {.query = query, .from_source = from_source};
}

}  // namespace fa_doctor::install
