#include <fmt/core.h>

#include <set>
#include <stdexcept>
#include <utility>

#include "fa_doctor/catalog/packages.hpp"
#include "fa_doctor/pep/toml.hpp"

namespace fa_doctor::catalog {
namespace {

/// One table of a spec. `into` takes a key's value, if it is there, in the form that the target's type asks.
class Fields {
public:
    Fields(const toml::node& node, std::string_view package) : table_(*node.as_table()), package_(package) {}

    template <class Target>
    void into(std::string_view key, Target& target) {
        if (const auto* node = take(key)) read(*node, target);
    }

    /// Calls `use` with the table, or with each table of the list, under `key`.
    template <class Use>
    void each(std::string_view key, const Use& use) {
        for (const auto* node : items_of(take(key))) {
            Fields inner(*node, package_);
            use(inner);
            inner.refuse_unknown();
        }
    }

    template <class First, class Second>
    void into(std::string_view key, std::string_view first_key, First& first, std::string_view second_key,
              Second& second) {
        each(key, [&](Fields& pair) { pair.into(first_key, first), pair.into(second_key, second); });
    }

    void refuse_unknown() const {
        for (const auto& [key, value] : table_) {
            if (!taken_.contains(key.str()))
                throw std::logic_error(fmt::format("unknown field in the spec of {}: {}", package_, key.str()));
        }
    }

private:
    const toml::node* take(std::string_view key) {
        const auto* node = table_.get(key);
        if (node != nullptr) taken_.insert(key);
        return node;
    }

    static std::string_view text_of(const toml::node& node) { return node.value<std::string_view>().value(); }
    static void read(const toml::node& node, std::string& target) { target = text_of(node); }
    static void read(const toml::node& node, bool& target) { target = node.value<bool>().value(); }
    static void read(const toml::node& node, int& target) { target = node.value<int>().value(); }
    static void read(const toml::node& node, Series& target) { target = Series::parse(text_of(node)).value(); }
    static void read(const toml::node& node, Version& target) { target = Version(text_of(node)); }
    static void read(const toml::node& node, Specifier& target) { target = Specifier(text_of(node)); }
    static void read(const toml::node& node, Code& target) { target = parse_code(text_of(node)).value(); }
    static void read(const toml::node& node, Requirement& target) {
        target = Requirement::parse(text_of(node)).value();
    }
    static void read(const toml::node& node, std::pair<std::string, std::string>& target) {
        target = text::cut(text_of(node), "=");
    }

    template <class Value>
    static void read(const toml::node& node, std::optional<Value>& target) {
        read(node, target.emplace());
    }

    template <class Value>
    static void read(const toml::node& node, std::vector<Value>& target) {
        target.clear();
        for (const auto* item : items_of(&node)) read(*item, target.emplace_back());
    }

    const toml::table& table_;
    std::string_view package_;
    std::set<std::string_view> taken_;
};

void read_limit(Fields& fields, LimitRule& rule) {
    fields.into("package", rule.required_by);
    fields.into("files", rule.files);
    fields.into("lowest", rule.lowest_marker);
    fields.into("lowest_for_blackwell", rule.lowest_for_blackwell_marker);
    fields.into("highest", rule.highest_marker);
    fields.into("below", rule.below_marker);
    fields.into("stops_import", rule.stops_import);
    fields.into("off_switch", rule.off_switch);
    fields.into("counts_local_label", rule.counts_local_label);
    fields.into("code", rule.code);
    fields.into("effect", rule.effect);
    fields.into("setting", rule.setting);
    fields.into("fallback_with", rule.fallback_with);
    fields.into("fallback", rule.fallback);
}

void read_incomplete(Fields& fields, IncompleteWithout& rule) {
    fields.into("need", rule.need);
    fields.into("effect", rule.effect);
    fields.into("rather", rule.rather);
}

void read_failure(Fields& fields, KnownFailure& failure) {
    fields.into("versions", failure.versions);
    fields.into("torch", failure.torch);
    fields.into("gpus", failure.gpus);
    fields.into("driver", failure.driver);
    fields.into("effect", failure.effect);
    fields.into("message", failure.message);
    fields.into("rather", failure.rather);
}

void read_alternative(Fields& fields, Alternative& alternative) {
    fields.into("install", alternative.package);
    fields.into("gpus", alternative.gpus);
    fields.into("for_unknown_gpus", alternative.for_unknown_gpus);
    fields.into("platform", alternative.platform);
    fields.into("with", alternative.with);
    fields.into("removes_broken_copy", alternative.removes_broken_copy);
    fields.into("summary", alternative.summary);
}

void read_build(Fields& fields, BuildRecipe& build) {
    fields.into("on_pypi", build.on_pypi);
    fields.into("is_quick", build.is_quick);
    fields.into("compiles_on_use", build.compiles_on_use);
    fields.into("source", build.source);
    fields.into("source_place", build.source_place);
    fields.into("variables", build.variables);
    fields.into("families_variable", build.families_variable);
    fields.into("families", build.families);
    fields.into("newest_family", build.newest_family);
    fields.into("oldest_nvcc", build.oldest_nvcc);
    fields.each("nvcc_for_gpus", [&](Fields& each) {
        auto& [gpus, oldest] = build.nvcc_for_gpus.emplace_back();
        each.into("gpus", gpus);
        each.into("oldest", oldest);
    });
    fields.into("cxx_standard", build.cxx_standard);
    fields.into("run_time_needs", build.run_time_needs);
    int gigabytes = 0;
    fields.into("gigabytes_per_job", gigabytes);
    if (gigabytes > 0) build.memory_per_job = gigabytes * uint64_t{1'000'000'000};
}

/// Its names, where its wheels come from, and which of them fit.
void read_supply(Fields& fields, PackageSpec& spec) {
    fields.into("default", spec.is_default);
    fields.into("always_checked", spec.always_checked);
    fields.into("aliases", spec.aliases);
    fields.into("similar_projects", spec.similar_projects);
    fields.into("part_of", spec.part_of);
    fields.into("on_windows", spec.on_windows);
    fields.into("note", spec.note);
    fields.into("publishers", spec.publishers);
    fields.into("installer_fallback", spec.installer_fallback);
    fields.into("has_namesake", spec.has_namesake);
    fields.into("cuda_variants", spec.cuda_variants);
    fields.into("released_with_torch", spec.released_with_torch);
    fields.into("repositories", spec.repositories);
    fields.into("platforms", spec.platforms);
    fields.into("parts", spec.parts);
    fields.into("oldest_version", spec.oldest_version);
    fields.into("build_label_file", spec.build_label_file);
    fields.into("needs_cuda", spec.needs_cuda);
    fields.into("cpu_build_serves", spec.cpu_build_serves);
    fields.into("same_version_as", spec.same_version_as);
    fields.into("limited_on", "gpus", spec.limited_gpus, "effect", spec.gpu_limitation);
    fields.into("oldest_gpu", "capability", spec.oldest_gpu, "name", spec.oldest_gpu_name);
    fields.into("superseded", "by", spec.successor, "why", spec.superseded);
    std::string triton;
    fields.into("follows_triton", triton);
    using Follows = PackageSpec::FollowsTriton;
    if (!triton.empty()) spec.follows_triton = triton == "series" ? Follows::same_series : Follows::same_version;
}

void read_package(Fields& fields, PackageSpec& spec) {
    read_supply(fields, spec);
    fields.into("modules", spec.modules);
    fields.into("lazy_names", spec.lazy_names);
    fields.into("required", spec.required_libraries);
    fields.into("one_of", spec.one_of_libraries);
    fields.into("opens_first", spec.opens_first);
    fields.into("loads_late", spec.loads_late);
    fields.into("fallback", spec.fallback);
    fields.into("gpu_code_is_optional", spec.gpu_code_is_optional);
    fields.into("is_picked_up", spec.is_picked_up);
    fields.into("imports", spec.imports);
    fields.into("undeclared_needs", spec.undeclared_needs);
    fields.into("replaces", spec.replaces);
    fields.into("overwrites", spec.overwrites);
    fields.into("feature", spec.feature);
    fields.into("kernel", spec.kernel);
    fields.into("without", spec.without);
    fields.into("system_package", "name", spec.system_package, "libraries", spec.system_libraries);
    fields.into("extension", "module", spec.extension_module, "importer", spec.extension_importer);
    fields.into("extra_for_cuda", "major", spec.extra_cuda_major, "extra", spec.cuda_extra);
    fields.each("on_gpus", [&](Fields& each) {
        auto& library = spec.gpu_libraries.emplace_back();
        each.into("gpus", library.gpus);
        each.into("library", library.pattern);
    });
    fields.each("build", [&](Fields& each) { read_build(each, spec.build); });
    fields.each("limited_by", [&](Fields& each) { read_limit(each, spec.limits.emplace_back()); });
    fields.each("incomplete_without",
                [&](Fields& each) { read_incomplete(each, spec.incomplete_without.emplace_back()); });
    fields.each("fails", [&](Fields& each) { read_failure(each, spec.failures.emplace_back()); });
    fields.each("instead", [&](Fields& each) { read_alternative(each, spec.alternatives.emplace_back()); });
}

/// The build that is named for a CUDA replaces the others, and so do its companions, as cumm-cu126 does for spconv.
PackageSpec cuda_variant(PackageSpec spec, const std::string& label) {
    const auto families = std::exchange(spec.replaces, {});
    for (const auto& family : families) {
        spec.replaces.push_back(family);
        for (const auto& other : spec.cuda_variants) {
            if (other != label) spec.replaces.push_back(family + "-" + other);
        }
    }
    spec.name += "-" + label;
    spec.cuda_variants.clear();
    return spec;
}

}  // namespace

std::vector<PackageSpec> read_specs(std::string_view name, std::string_view contents) {
    const auto table = toml::parse(contents);
    Fields fields(table, name);
    std::vector<PackageSpec> specs{{.name = std::string(name)}};
    read_package(fields, specs.front());
    fields.each("versions", [&](Fields& each) {
        auto& spec = specs.emplace_back(PackageSpec(specs.front()));
        each.into("range", spec.versions);
        read_package(each, spec);
    });
    fields.refuse_unknown();
    for (size_t at = 0, count = specs.size(); at < count && !specs[at].cuda_variants.empty(); ++at) {
        const auto plain = specs[at];
        for (const auto& label : plain.cuda_variants) specs.push_back(cuda_variant(plain, label));
        specs[at].replaces.clear();
    }
    return specs;
}

}  // namespace fa_doctor::catalog
