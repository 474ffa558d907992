#include "fa_doctor/binary/shared_object.hpp"
#include "fa_doctor/probe/limits.hpp"
#include "fa_doctor/probe/torch.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/memory.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::probe {
namespace {

constexpr size_t most_modules_tried = 12;
constexpr size_t largest_constants = size_t{32} << 20;

/// The range that a module's own error messages give away; nothing where it does not use NumPy's C API.
std::optional<Specifier> numpy_range_of(const std::string& path) {
    const auto file = sys::File::try_open(path);
    if (!file) return std::nullopt;
    try {
        const binary::SharedObject module(*file);
        const auto constants = module.constants();
        if (constants.size() > largest_constants) return std::nullopt;
        const auto text_after = [&](std::string_view words) {
            const size_t at = sys::find_bytes(constants, words, 0);
            return at == constants.npos ? std::nullopt : std::optional(constants.substr(at + words.size(), 16));
        };
        if (!text_after("module compiled against ABI version")) return std::nullopt;
        // NumPy 2's headers look for the renamed module first, and state the oldest release that will do.
        if (!text_after("numpy._core._multiarray_umath")) return Specifier("<2");
        const auto oldest = text::before(text_after("C-API version 0x%x (NumPy ").value_or(""), ")");
        return Specifier::parse(">=" + std::string(oldest)).value_or(Specifier());
    } catch (const Malformed&) {
        return std::nullopt;
    }
}

/// One module is read for the whole package. If it refuses this NumPy, the package's other builds are tried.
std::optional<Specifier> numpy_range_of(const Distribution& distribution, const Version& numpy) {
    auto modules = distribution.metadata.name == "torch" ? Strings{"torch/lib/" + torch_library("torch_python")}
                                                         : distribution.libraries();
    std::erase_if(modules, [](const std::string& path) {
        return !path.ends_with(sys::module_suffix) && !path.ends_with("torch_python.dll");
    });
    std::optional<Specifier> refusing;
    for (size_t index = 0; index < modules.size() && (refusing || index < most_modules_tried); ++index) {
        auto range = numpy_range_of(fs::path(distribution.root) / modules[index]);
        if (range && range->contains(numpy)) return range;
        if (!refusing) refusing = std::move(range);
    }
    return refusing;
}

}  // namespace

std::vector<Dependency> limits_on_numpy(const std::vector<Dependency>& needs,
                                        const std::vector<Distribution>& distributions,
                                        const Environment& environment) {
    const auto numpy = environment.installed_version("numpy");
    if (!numpy) return {};
    Strings users{"torch"};
    for (const auto& need : needs) {
        if (need.package == "numpy") add_once(users, need.required_by);
    }
    std::vector<Dependency> dependencies;
    for (const auto& user : users) {
        const auto* distribution = find_distribution(distributions, user);
        if (auto range = distribution != nullptr ? numpy_range_of(*distribution, *numpy) : std::nullopt) {
            dependencies.push_back(
                {.package = "numpy", .required_by = user, .range = std::move(*range), .in_binary = true});
        }
    }
    return dependencies;
}

}  // namespace fa_doctor::probe
