#include <future>

#include "fa_doctor/binary/fatbin.hpp"
#include "fa_doctor/binary/pe.hpp"
#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

// Enough for the tables and the first container of GPU code.
constexpr uint64_t longest_inflated_start = uint64_t{40} << 20;

struct Inflated {
    sys::File file;
    bool whole;
};

Inflated inflate_library(const binary::WheelArchive& wheel, const binary::ZipMember& member, const std::string& folder,
                         binary::ReadLimits limits) {
    sys::require_space(folder, std::min(member.size, limits.inflated));
    auto file = sys::File::anonymous(folder);
    uint64_t written = 0;
    // One block is written while the next is inflated.
    constexpr size_t block_size = size_t{4} << 20;
    std::string filling;
    std::string draining;
    std::future<void> drained;
    const auto flush = [&] {
        if (drained.valid()) drained.get();
        std::swap(filling, draining);
        filling.clear();
        drained = std::async(std::launch::async, [&, offset = written] { file.write_at(offset, draining); });
        written += draining.size();
    };
    const auto collect = [&](std::string_view bytes) {
        if (filling.append(bytes).size() >= block_size) flush();
    };
    const bool whole = binary::inflate_member(wheel.source(), member, collect, limits);
    flush();
    drained.get();
    return {std::move(file), whole};
}

std::vector<const binary::WheelFile*> libraries_of(const binary::WheelArchive& wheel, const TorchProcess* process,
                                                   const Catalog& catalog) {
    Strings paths;
    for (const auto& file : wheel.files()) {
        if (wheel.is_library(file)) paths.push_back(file.path);
    }
    drop_other_pythons(paths, process);
    std::sort(paths.begin(), paths.end());
    std::vector<const binary::WheelFile*> libraries;
    for (const auto& file : wheel.files()) {
        if (file.scheme == "site" && std::binary_search(paths.begin(), paths.end(), file.path)) {
            libraries.push_back(&file);
        }
    }
    // A byte budget goes to the libraries that matter first, and among those to the largest.
    const auto weight = [&](const binary::WheelFile* file) {
        return std::pair(listed_as_required(wheel.metadata(), file->path, catalog), file->member->size);
    };
    std::stable_sort(libraries.begin(), libraries.end(),
                     [&](auto* left, auto* right) { return weight(left) > weight(right); });
    return libraries;
}

void relate_to_site_packages(LibraryReport& report, const std::string& site) {
    if (!report.failure) return;
    auto& path = report.failure->needed_by;
    if (path == fs::path(site) / report.path) path = report.path;
}

}  // namespace

LibraryReport examine_start(const std::string& path, std::string_view start, TorchProcess* process) {
    LibraryReport report{.path = path, .complete = false, .first_container_only = true};
    report.needs.cpu = binary::cpu_from_start(start);
    const auto imports = binary::imports_from_start(start);
    if (imports) report.needs = binary::summarize(*imports);
    report.needs.gpu_code = binary::first_container_code(start);
    if (process == nullptr || !process->can_judge()) return report;
    report.failure = process->check_suffix(path);
    if (!report.failure) {
        report.failure = process->loader().try_imports(
            path, imports.value_or(binary::Imports{.cpu = report.needs.cpu, .is_for_windows = binary::is_pe(start)}));
    }
    return report;
}

std::vector<LibraryReport> examine_wheel(const binary::WheelArchive& wheel, const WheelExamination& examination,
                                         const Catalog& catalog) {
    auto* process = examination.process;
    auto budget = examination.byte_budget;
    const auto& site = examination.site_packages;
    const auto libraries = libraries_of(wheel, process, catalog);
    std::vector<LibraryReport> reports;
    binary::Overlay overlay;
    Strings planned_paths;
    for (const auto* library : libraries) {
        constexpr uint64_t request_overhead = uint64_t{128} << 10;
        auto& report = reports.emplace_back(LibraryReport{.path = library->path, .complete = false});
        if (budget && *budget < 2 * request_overhead) continue;
        const auto limits =
            budget ? binary::ReadLimits{*budget - request_overhead, longest_inflated_start} : binary::ReadLimits{};
        const auto inflated = inflate_library(wheel, *library->member, examination.scratch_folder, limits);
        if (budget) *budget -= std::min(*budget, library->member->stored_size + request_overhead);
        try {
            if (inflated.whole) {
                const auto object = std::make_shared<binary::SharedObject>(inflated.file);
                report.needs = object->needs(inflated.file);
                planned_paths.push_back(fs::path(site) / library->path);
                overlay[planned_paths.back()] = object;
            } else {
                report = examine_start(library->path, sys::MappedFile(inflated.file).bytes(), process);
            }
        } catch (const Malformed& cause) {
            report.failure = {LoadFailure::Kind::malformed, cause.what(), library->path};
        }
    }

    const auto is_shipped = [&](const std::string& name) {
        return std::any_of(libraries.begin(), libraries.end(),
                           [&](auto* library) { return fs::path(library->path).filename() == name; });
    };
    for (auto& report : reports) {
        // Nothing says which libraries of an unknown package are optional, except that a lone one is not.
        report.required = listed_as_required(wheel.metadata(), report.path, catalog)
                              .value_or(reports.size() == 1 || report.needs.links_torch);
        const std::string path = fs::path(site) / report.path;
        if (overlay.contains(path) && process != nullptr && process->can_judge()) {
            report.failure = process->check_suffix(path);
            if (!report.failure)
                report.failure = process->loader().try_open(path, planned_paths, overlay,
                                                            opened_first_by(wheel.metadata(), site, catalog));
            report.complete = true;
        }
        if (report.failure && report.failure->kind == LoadFailure::Kind::library && is_shipped(report.failure->name)) {
            report.failure.reset();  // it is in the part of the wheel that was not read
            report.complete = false;
        }
        relate_to_site_packages(report, site);
    }
    return reports;
}

}  // namespace fa_doctor::probe
