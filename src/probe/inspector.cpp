#include "fa_doctor/probe/inspector.hpp"

#include "fa_doctor/net/remote_file.hpp"
#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

Inspection by_name(const std::string& target, const std::string& file_name, bool is_library,
                   const Inspector& inspector) {
    Inspection inspection{.target = target,
                          .label = file_name,
                          .kind = is_library ? Inspection::Kind::library : Inspection::Kind::wheel,
                          .name = WheelName::parse(file_name),
                          .loader_modelled = inspector.process != nullptr};
    const auto* owner = inspector.catalog.packages.owner_of_library(file_name);
    inspection.package = inspection.name ? inspection.name->package() : owner != nullptr ? owner->name : "";
    return inspection;
}

void read_archive(Inspection& inspection, const binary::WheelArchive& wheel, std::optional<uint64_t> byte_budget,
                  const Inspector& inspector) {
    inspection.metadata = wheel.metadata();
    inspection.package = wheel.metadata().name;
    inspection.libraries = examine_wheel(wheel,
                                         {.process = inspector.process,
                                          .site_packages = inspector.site_packages,
                                          .scratch_folder = inspector.scratch_folder,
                                          .byte_budget = byte_budget},
                                         inspector.catalog);
}

}  // namespace

Inspection Inspector::inspect_file(const std::string& path, std::optional<uint64_t> byte_budget) const {
    const auto file = sys::File::open(path);
    const auto start = sys::read_file(path, 256).value_or("");
    auto inspection =
        by_name(path, fs::path(path).filename(), binary::is_object_file(start) || is_library_name(path), *this);
    if (inspection.kind == Inspection::Kind::library) {
        inspection.libraries = {examine_library(sys::absolute_path(path), process)};
    } else if (text::trim(start).starts_with('<')) {
        inspection.damage = "it is an HTML page, saved under a wheel's name";
    } else if (start.starts_with("version https://git-lfs")) {
        inspection.damage = "it is a Git LFS pointer, not the file itself";
    } else {
        try {
            binary::FileSource source(file);
            read_archive(inspection, binary::WheelArchive(source), byte_budget, *this);
        } catch (const Malformed& cause) {
            inspection.damage = cause.what();
        }
    }
    return inspection;
}

Inspection Inspector::inspect_url(const net::Settings& settings, const std::string& url, uint64_t byte_limit) const {
    const auto file_name = url::file_name(url);
    auto inspection = by_name(url, file_name, is_library_name(file_name), *this);
    net::RemoteFile remote(settings, url, byte_limit - byte_limit / 50);  // the rest is for headers
    try {
        binary::RangeSource source(remote.facts().size.value_or(0), std::bind_front(&net::RemoteFile::read, &remote));
        if (!remote.is_readable()) {
            inspection.limitation = "the server does not serve ranges, so only the name was read";
        } else if (inspection.kind == Inspection::Kind::library) {
            inspection.libraries = {
                examine_start(file_name, source.read(0, std::min(source.size(), remote.budget_left())), process)};
        } else {
            const binary::WheelArchive wheel(source);
            read_archive(inspection, wheel,
                         remote.facts().serves_ranges ? std::optional(remote.budget_left()) : std::nullopt, *this);
        }
    } catch (const Malformed& cause) {
        inspection.damage = cause.what();
    } catch (const Error& error) {
        if (error.code != "budget") throw;
        inspection.limitation = error.what();
    }
    inspection.bytes_read = remote.bytes_read();
    return inspection;
}

}  // namespace fa_doctor::probe
