#include "fa_doctor/model/library_builds.hpp"

#include <map>

namespace fa_doctor {
namespace {

/// "pkg/libx_cuda128.so" and "pkg/libx_cpu.so" are both "pkg/libx".
std::string name_without_build(const std::string& path) {
    auto name = text::lower(text::before(text::file_name(path), "."));
    for (const char* word : {"nocublaslt", "cuda", "cpu", "rocm", "xpu"}) name = text::replace_all(name, word, "");
    std::erase_if(name, [](char c) { return !text::is_alpha(c); });
    return text::parent_path(path) + "/" + name;
}

/// Greater is likelier to be the one that the package loads.
auto suitability(const LibraryReport& library, const Fact<Torch>& torch) {
    const auto name = text::lower(text::file_name(library.path));
    const auto device = !torch || torch->cuda ? "cuda" : torch->other_device();
    auto after_device = text::after(name, device);
    const auto named = text::number(text::take_while(after_device, text::is_digit));  // 128 is CUDA 12.8
    const auto cuda = torch && torch->cuda ? *torch->cuda : Series();
    const int gap = named ? cuda.major * 10 + cuda.minor - *named : 0;
    const bool same_major =
        named ? *named / 10 == cuda.major : library.needs.cuda_major.value_or(cuda.major) == cuda.major;
    return std::tuple(text::contains(name, device), same_major, gap >= 0, -std::abs(gap), !library.is_broken(),
                      library.failure && !library.failure->better_copy.empty(), -static_cast<int>(name.size()), name);
}

}  // namespace

void mark_unused_variants(std::vector<LibraryReport>& libraries, const Fact<Torch>& torch,
                          const std::function<bool(const LibraryReport&)>& exchangeable) {
    std::map<std::string, std::vector<LibraryReport*>> builds;
    for (auto& library : libraries) {
        if (exchangeable(library)) builds[name_without_build(library.path)].push_back(&library);
    }
    for (const auto& [name, members] : builds) {
        auto* best =
            std::ranges::max(members, {}, [&](const LibraryReport* each) { return suitability(*each, torch); });
        for (auto* other : members) {
            if (other == best) continue;
            best->required = best->required || other->required;
            other->required = false;
            other->is_unused_variant = true;
        }
    }
}

}  // namespace fa_doctor
