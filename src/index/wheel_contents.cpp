#include "fa_doctor/index/wheel_contents.hpp"

#include <fmt/core.h>

#include "fa_doctor/binary/object_file.hpp"
#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/net/remote_file.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

using Link = WheelFacts::Link;

constexpr uint64_t most_bytes_read = 12'000'000;  // the directory of a wheel with 30,000 files takes half of it
constexpr binary::ReadLimits library_start{.stored = 3'000'000, .inflated = 24'000'000};

void with_archive(const Wheel& wheel, const net::Settings& settings,
                  const std::function<void(const binary::WheelArchive&)>& use) {
    with_bytes_of(wheel, settings, [&](binary::ByteSource& source) { use(binary::WheelArchive(source)); });
}

/// Some indexes have the file without saying so, and some answer every address with a page.
std::optional<Metadata> metadata_beside(const Wheel& wheel, const net::Settings& settings) {
    if (!url::is_remote(wheel.url()) || !wheel.release->tag.empty()) return std::nullopt;
    const auto response =
        net::from_first_source(settings, settings.sources_for(wheel.url()), [&](const std::string& source) {
            const auto [path, query] = text::cut(source, "?");
            return net::Client(settings).get(
                {.url = fmt::format("{}.metadata{}{}", path, query.empty() ? "" : "?", query), .compressed = true});
        });
    auto metadata = Metadata::parse(response.body);
    return response.status == 200 && metadata.name == wheel.name.package() ? std::optional(std::move(metadata))
                                                                           : std::nullopt;
}

WheelFacts pins_in(const Metadata& metadata, const WheelName& name) {
    const bool on_windows = name.platform_tag.starts_with("win");
    const auto cpu = name.platform_tag == "any" ? "x86_64" : tags::cpu_of(name.platform_tag);
    const auto python = tags::sole_python(name.python_tag, name.abi_tag);
    const Environment machine{.platform = on_windows ? name.platform_tag : "linux_" + std::string(cpu),
                              .python = Python{.version = Version(python ? python->version.str() : "3.12")}};
    return WheelFacts::pinned_in(metadata, machine.marker_values());
}

/// The label in a text such as `__version__ = '0.25.0+cu128'`.
Strings build_named_in(std::string_view contents) {
    while (!(contents = text::after(contents, "+")).empty()) {
        const auto label = text::take_while(contents, text::is_alnum);
        const auto parsed = BuildLabel::parse(label);
        if (parsed.cuda_major || !parsed.other_device.empty()) return {std::string(label)};
    }
    return {};
}

/// "cu128" for each library named like libx_cuda128.so.
Strings builds_of_libraries(const binary::WheelArchive& archive) {
    Strings builds;
    for (const auto& file : archive.files()) {
        auto rest = text::after(text::file_name(file.path), "cuda");
        const auto digits = text::take_while(rest, text::is_digit);
        if (digits.size() == 3 && (rest == ".so" || rest == ".dll")) add_once(builds, "cu" + std::string(digits));
    }
    std::ranges::sort(builds);
    return builds.size() > 1 ? builds : Strings();
}

/// The largest of the libraries that the package cannot do without, or else of all.
const binary::WheelFile* main_library(const binary::WheelArchive& archive, const catalog::PackageSpec* spec) {
    const auto weight = [&](const binary::WheelFile& file) {
        return std::pair(spec != nullptr && spec->needs_library(file.path), file.member->size);
    };
    const binary::WheelFile* main = nullptr;
    for (const auto& file : archive.files()) {
        if (archive.is_library(file) && (main == nullptr || weight(file) > weight(*main))) main = &file;
    }
    return main;
}

void add_from_library(WheelFacts& facts, const binary::WheelArchive& archive, const binary::WheelFile& library) {
    std::string bytes;
    const bool whole = binary::inflate_member(
        archive.source(), *library.member, [&](std::string_view more) { bytes += more; }, library_start);
    const auto imports = whole ? binary::read_object_file(bytes)->imports() : binary::imports_from_start(bytes);
    if (!imports) return;
    const auto needs = binary::summarize(*imports);
    if (facts.builds.empty() && needs.cuda_major) facts.builds = {fmt::format("cu{}", *needs.cuda_major)};
    const auto libraries =
        std::ranges::count_if(archive.files(), [&](const auto& file) { return archive.is_library(file); });
    facts.link = needs.stable_abi    ? Link::stable_abi
                 : needs.links_torch ? Link::full
                 : libraries == 1    ? Link::none
                                     : Link::unknown;
}

void add_from_files(WheelFacts& facts, const binary::WheelArchive& archive, const catalog::PackageSpec* spec) {
    facts.builds = builds_of_libraries(archive);
    if (!facts.builds.empty()) return;
    for (const auto& file : archive.files()) {
        if (spec != nullptr && file.path == spec->build_label_file && file.member != nullptr) {
            facts.builds = build_named_in(binary::read_member(archive.source(), *file.member));
        }
    }
    const auto* library = main_library(archive, spec);
    if (library != nullptr && (facts.builds.empty() || !facts.torch.pinned_series()))
        add_from_library(facts, archive, *library);
}

}  // namespace

void with_bytes_of(const Wheel& wheel, const net::Settings& settings,
                   const std::function<void(binary::ByteSource&)>& use) {
    if (!url::is_remote(wheel.url())) {
        const auto file = sys::File::open(url::to_path(wheel.url()));
        binary::FileSource source(file);
        return use(source);
    }
    net::RemoteFile remote(settings, wheel.url(), most_bytes_read);
    if (!remote.is_readable()) throw Error(Exit::failed, "budget", "the server does not serve ranges");
    binary::RangeSource source(*remote.facts().size, std::bind_front(&net::RemoteFile::read, &remote));
    use(source);
    sys::log_debug(fmt::format("read {} bytes of {}", remote.bytes_read(), wheel.name.filename()));
}

Metadata read_metadata(const Wheel& wheel, const net::Settings& settings) {
    if (auto metadata = metadata_beside(wheel, settings)) return std::move(*metadata);
    Metadata metadata;
    with_archive(wheel, settings, [&](const binary::WheelArchive& archive) { metadata = archive.metadata(); });
    return metadata;
}

WheelFacts read_facts(const Wheel& wheel, const net::Settings& settings, const Catalog& catalog) {
    const auto& name = wheel.name;
    const bool may_be_stable = may_use_stable_abi(name.abi_tag) || !url::is_remote(wheel.url());
    const auto* spec = catalog.packages.find(name.package(), name.version);
    // Old bitsandbytes wheels are tagged `any`, and hold a library for each CUDA.
    const bool is_pure = name.platform_tag == "any" && (spec == nullptr || spec->one_of_libraries.empty());
    if (is_pure || (wheel.names_torch() && !may_be_stable)) return pins_in(read_metadata(wheel, settings), name);

    std::optional<WheelFacts> facts;
    if (const auto metadata = wheel.release->serves_metadata ? metadata_beside(wheel, settings) : std::nullopt) {
        facts = pins_in(*metadata, name);
        const bool tells_cuda = name.label.cuda_major || !wheel.release->folder.empty();
        if (tells_cuda && facts->torch.pinned_series()) return *facts;
    }
    try {
        with_archive(wheel, settings, [&](const binary::WheelArchive& archive) {
            if (!facts) facts = pins_in(archive.metadata(), name);
            add_from_files(*facts, archive, spec);
        });
    } catch (const Malformed&) {
        if (!facts) throw;
    } catch (const Error& error) {
        if (!facts || error.code != "budget") throw;
    }
    return *facts;
}

}  // namespace fa_doctor::index
