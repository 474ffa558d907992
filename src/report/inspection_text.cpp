#include <fmt/core.h>

#include "fa_doctor/report/page.hpp"

namespace fa_doctor::report {
namespace {

void write_library(Page& page, const LibraryReport& library) {
    const auto& needs = library.needs;
    // In a file that was read whole, what was not found is not needed.
    const bool tables_read = !needs.libraries.empty() || !library.first_container_only;
    const std::string nothing = tables_read && !needs.cpu.empty() ? "none" : "unknown";
    Strings cxx_versions;
    if (needs.glibcxx) cxx_versions.push_back("GLIBCXX_" + needs.glibcxx->str());
    if (needs.cxxabi) cxx_versions.push_back("CXXABI_" + needs.cxxabi->str());
    const auto gpu_code =
        needs.gpu_code ? to_string(*needs.gpu_code) + (library.first_container_only ? " (in its first block)" : "")
        : library.first_container_only ? "unknown"
                                       : nothing;
    page.gap();
    page.verbatim(library.path + (library.required ? "" : " (optional)"));
    page.table({{"CPU", needs.cpu.empty() ? "unknown" : needs.cpu},
                {"C++ ABI", needs.cxx11_abi     ? abi_name(*needs.cxx11_abi)
                            : needs.stable_abi  ? "either: it uses torch's stable ABI"
                            : nothing == "none" ? "either"
                                                : nothing},
                {"CUDA", needs.cuda_major ? std::to_string(*needs.cuda_major) : nothing},
                {"glibc", needs.glibc ? needs.glibc->str() : nothing},
                {"libstdc++", cxx_versions.empty() ? nothing : text::join(cxx_versions, ", ")},
                {"GPU code", gpu_code}},
               2);
    if (page.style().verbose) page.prose(text::join(needs.libraries, " "), 2, "needs:");
}

}  // namespace

void write_judgement(Page& page, const diagnose::Judgement& judgement) {
    using Field = match::FieldComparison::Field;
    const auto& inspection = judgement.inspection;
    if (inspection.name) {
        page.verbatim(fmt::format("{} {}, by its name:", inspection.name->package(),
                                  inspection.name->version.public_version().str()));
    }
    std::vector<Strings> rows{{"", "wheel", "here", ""}};
    for (const auto& field : judgement.fields) {
        // Once the binaries have been read, guesses at what they hold are of no interest.
        if (field.wheel.empty() ||
            (!inspection.libraries.empty() && (field.field == Field::gpu || field.field == Field::glibc))) {
            continue;
        }
        rows.push_back({to_string(field.field), field.wheel, field.here.empty() ? "unknown" : field.here,
                        !field.fits   ? ""
                        : *field.fits ? "fits"
                                      : "differs"});
    }
    if (rows.size() > 1) page.table(rows, 2);
    for (const auto& library : inspection.libraries) {
        if (!library.is_unused_variant || page.style().verbose) write_library(page, library);
    }
    page.gap();
    if (inspection.bytes_read) page.prose(fmt::format("Read {} of it.", text::byte_count(*inspection.bytes_read)));
    if (!inspection.limitation.empty()) page.prose(inspection.limitation, 0, "note:", Ink::blue);
}

}  // namespace fa_doctor::report
