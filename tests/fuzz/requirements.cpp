#include "fa_doctor/pep/pyproject.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/probe/source_tree.hpp"
#include "fa_doctor/util/error.hpp"

using namespace fa_doctor;

namespace {

/// What was read is written again, a line each, for the installer.
void require_one_line_each(const RequirementList& list) {
    for (const auto& listed : list.requirements) {
        decide_marker(listed.requirement.marker, {{"python_version", "3.12"}});
        listed.requirement.specifier.is_satisfiable();
        if (listed.requirement.str().find_first_of("\r\n") != std::string::npos) __builtin_trap();
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    const auto variable = [](const std::string& name) {
        return name == "A" ? std::optional<std::string>("a\nb") : std::nullopt;
    };
    probe::read_source_tree("folder", [&](const char*) { return std::string(bytes); });
    try {
        const ProjectFolder folder{
            .path = "/project",
            .metadata =
                [](const std::string&) {
                    return Metadata{.requirements = {"a; extra == 'x'"}, .provides_extras = {"x"}};
                },
            .member = [](const Strings&, const std::string& name) { return "/project/" + name; }};
        const auto parts = size % 2 == 0 ? ProjectParts() : ProjectParts{.extras = {"x"}, .groups = {"g"}};
        require_one_line_each(bytes.starts_with('[')      ? read_pyproject(bytes, "the-file", folder, parts).list
                              : bytes.starts_with("lock") ? read_lock_file(bytes, "the-file", "/project", parts)
                              : bytes.starts_with("name") ? read_conda_file(bytes, "the-file", variable)
                                                          : read_requirements_text(bytes, "the-file", variable));
    } catch (const Error& error) {
        if (!text::contains(error.what(), "the-file")) __builtin_trap();
    }
    return 0;
}
