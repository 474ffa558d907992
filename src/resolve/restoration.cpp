#include "fa_doctor/resolve/restoration.hpp"

#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/plan/restoration.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

using Source = LockedPackage::Source;

class Restoration {
public:
    Restoration(plan::Request request, const RestorationContext& context)
        : request_(std::move(request)), context_(context) {}

    Resolved run() {
        // The installer's cache knows an index's file by its version, so that is tried before its URL.
        for (auto& item : request_.packages) {
            const auto wheel = wheel_at(*item.recorded);
            const bool is_of_index = item.recorded->source == Source::index;
            if (is_there(item.recorded->url) && (!is_of_index || (wheel && context_.is_cached(*wheel)))) {
                take_url(item);
            } else if (!is_of_index && !wheel) {
                return refuse(item, url::to_path(item.recorded->url) + " is gone");
            }
        }
        while (true) {
            const auto answer = ask();
            const auto* conflict = std::get_if<Conflict>(&answer);
            const auto is_lacking = [&](const plan::RequestItem& item) {
                if (item.locked) return false;
                if (conflict != nullptr) return text::contains(" " + conflict->message, " " + item.package() + "==");
                return !is_recorded_file(std::get<Resolution>(answer).find(item.package()), *item.recorded);
            };
            const auto lacking = std::ranges::find_if(request_.packages, is_lacking);
            if (lacking == request_.packages.end() && conflict == nullptr) return finish(std::get<Resolution>(answer));
            if (lacking == request_.packages.end()) throw Error(Exit::failed, "installer", conflict->message);
            if (look_elsewhere(*lacking)) continue;
            const auto& address = lacking->recorded->url;
            return refuse(*lacking, !is_there(address)    ? url::to_path(address) + " is gone"
                                    : conflict != nullptr ? text::shortened(conflict->message, 400)
                                                          : "the index now has a file with another SHA-256");
        }
    }

private:
    static bool is_there(const std::string& address) {
        return !address.starts_with("file:") || sys::exists(url::to_path(address));
    }

    static bool is_recorded_file(const LockedPackage* found, const RecordedPackage& recorded) {
        return found != nullptr && std::ranges::any_of(found->files, [&](const PackageFile& file) {
                   return recorded.sha256.empty() || file.sha256.empty() || file.sha256 == recorded.sha256;
               });
    }

    std::optional<Wheel> wheel_at(const RecordedPackage& package) const {
        const auto name = WheelName::parse(url::file_name(package.url));
        if (!name) return std::nullopt;
        return Wheel{.name = *name,
                     .release = context_.catalog.publishers.make_release(url::origin(package.url)),
                     .listed_url = package.url,
                     .sha256 = package.sha256};
    }

    void take_url(plan::RequestItem& item) const {
        const auto& package = *item.recorded;
        item.wheel = wheel_at(package);
        item.locked = {.name = package.name,
                       .version = package.version,
                       .source = package.source,
                       .files = {{.url = package.url, .sha256 = package.sha256}},
                       .subdirectory = package.subdirectory,
                       .is_editable = package.is_editable};
    }

    Answer ask() const {
        ResolverInput input{.no_deps = true};
        for (const auto& item : request_.packages) {
            if (item.locked) continue;
            input.requirements.push_back({.requirement = item.requirement});
            if (!item.torch_backend.empty()) input.pages.push_back(request_.page_of(item));
            if (wheel_at(*item.recorded) || plan::is_served(item.package(), context_.catalog))
                input.never_built.push_back(item.package());
        }
        return input.requirements.empty() ? Resolution() : context_.resolver.resolve(input);
    }

    /// Returns whether there is another place to try.
    bool look_elsewhere(plan::RequestItem& item) const {
        auto& package = *item.recorded;
        if (!package.url.empty()) return is_there(package.url) && (take_url(item), true);
        const std::string local(text::after(package.version, "+"));
        const auto label = BuildLabel::parse(local);
        const bool is_of_torchs_index =
            !label.torch && (label.cuda_minor || !label.other_device.empty()) &&
            (package.name == "torch" || has(context_.catalog.packages.publishers_of(package.name), "pytorch"));
        if (is_of_torchs_index && item.torch_backend.empty()) {
            item.torch_backend = plan::backend_of(Version(package.version));
            return true;
        }
        const auto planned = plan::select_recorded(request_, context_.environment, context_.catalog).nodes.front();
        const auto wheel = context_.published_wheel(item.requirement, planned);
        if (!wheel || wheel->url().empty()) return false;
        package.url = wheel->url();
        package.sha256 = wheel->sha256;
        return take_url(item), true;
    }

    Resolved refuse(const plan::RequestItem& item, const std::string& reason) const {
        return {.request = request_,
                .selection = plan::select_recorded(request_, context_.environment, context_.catalog),
                .findings = {diagnose::cannot_be_restored(*item.recorded, reason)}};
    }

    Resolved finish(const Resolution& found) {
        Resolution changes;
        for (auto& item : request_.packages) {
            changes.packages.push_back(item.locked ? *item.locked : *found.find(item.package()));
            if (!item.locked && !item.recorded->sha256.empty()) item.hashes = {item.recorded->sha256};
        }
        return {.request = request_,
                .selection = plan::select_recorded(request_, context_.environment, context_.catalog),
                .changes = std::move(changes)};
    }

    plan::Request request_;
    const RestorationContext& context_;
};

}  // namespace

Resolved resolve_restoration(plan::Request request, const RestorationContext& context) {
    return Restoration(std::move(request), context).run();
}

}  // namespace fa_doctor::resolve
