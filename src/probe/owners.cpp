#include "fa_doctor/probe/owners.hpp"

#include "fa_doctor/probe/python_source.hpp"

namespace fa_doctor::probe {

std::string module_of_file(std::string_view path) {
    if (!path.ends_with(".py") && !path.ends_with(".pyi") && !path.ends_with(".so") && !path.ends_with(".pyd"))
        return "";
    auto stem = path.substr(0, path.find('.', path.rfind('/') + 1));
    if (stem.ends_with("/__init__")) stem = stem.substr(0, stem.rfind('/'));
    return text::replace_all(stem, "/", ".");
}

Owners::Owners(const std::vector<Distribution>& distributions) : distributions_(distributions) {
    for (const auto& each : distributions) {
        for (const auto& path : each.files()) {
            if (auto module = module_of_file(path); !module.empty()) modules_.emplace(std::move(module), &each);
        }
    }
}

const Distribution* Owners::of_file(const std::string& path) const { return of_module(module_of_file(path)); }

const Distribution* Owners::of_module(std::string module) const {
    while (!module.empty()) {
        if (const auto found = modules_.lower_bound(module); found != modules_.end() && found->first == module)
            return found->second;
        module = parent_module(module);
    }
    return nullptr;
}

std::vector<const Distribution*> Owners::sharing_with(const std::string& package) const {
    std::vector<const Distribution*> others;
    const auto* own = find_distribution(distributions_, package);
    for (const auto& module : own != nullptr ? top_level_modules(own->files()) : Strings()) {
        for (auto [each, last] = modules_.equal_range(module); each != last; ++each) {
            if (each->second->metadata.name != package) add_once(others, each->second);
        }
    }
    return others;
}

const Distribution* Owners::named(std::string_view word) const {
    const auto name = normalize_name(word);
    const auto* distribution = find_distribution(distributions_, name == "pytorch" ? "torch" : name);
    return distribution != nullptr ? distribution : of_module(std::string(word));
}

}  // namespace fa_doctor::probe
