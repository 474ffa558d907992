#include <stdexcept>

#include "fa_doctor/catalog/packages.hpp"

namespace fa_doctor::catalog {
namespace {

/// One line of a spec. Each `into` takes the value if the line has that key, in the form that the target's type asks.
class Field {
public:
    explicit Field(std::string_view line) : key_(text::take_field(line, ' ')), value_(text::trim(line)) {}

    std::string_view key() const { return key_; }
    bool is_taken() const { return taken_; }

    /// The value, if the line has this key.
    std::optional<std::string_view> take(std::string_view key) {
        taken_ = taken_ || key == key_;
        return key == key_ ? std::optional(value_) : std::nullopt;
    }

    template <class Target>
    void into(std::string_view key, Target& target) {
        if (take(key)) read(value_, target);
    }

    /// For a value that is one word and then the rest.
    template <class First, class Rest>
    void into(std::string_view key, First& first, Rest& rest) {
        if (!take(key)) return;
        read(text::before(value_, " "), first);
        read(text::trim(text::after(value_, " ")), rest);
    }

private:
    static void read(std::string_view value, std::string& target) { target = value; }
    static void read(std::string_view value, bool& target) { target = value == "yes"; }
    static void read(std::string_view value, int& target) { target = text::number(value).value(); }
    static void read(std::string_view value, Series& target) { target = Series::parse(value).value(); }
    static void read(std::string_view value, Version& target) { target = Version(value); }
    static void read(std::string_view value, Specifier& target) { target = Specifier(value); }
    static void read(std::string_view value, Code& target) { target = parse_code(value).value(); }
    static void read(std::string_view value, Requirement& target) { target = Requirement::parse(value).value(); }

    template <class Value>
    static void read(std::string_view value, std::optional<Value>& target) {
        read(value, target.emplace());
    }

    template <class Value>
    static void read(std::string_view value, std::vector<Value>& target) {
        target.clear();
        for (const auto word : text::words(value)) read(word, target.emplace_back());
    }

    std::string_view key_;
    std::string_view value_;
    bool taken_ = false;
};

void read_field(Field& field, LimitRule& rule) {
    for (auto [key, marker] : {std::pair{"lowest", &rule.lowest_marker},
                               {"lowest_for_blackwell", &rule.lowest_for_blackwell_marker},
                               {"highest", &rule.highest_marker}}) {
        for (const auto part : text::split(field.take(key).value_or(""), '|')) marker->emplace_back(part);
    }
    field.into("files", rule.files);
    field.into("off_switch", rule.off_switch);
    field.into("counts_local_label", rule.counts_local_label);
    field.into("code", rule.code);
    field.into("effect", rule.effect);
    field.into("setting", rule.setting);
    field.into("fallback_with", rule.fallback_with);
    field.into("fallback", rule.fallback);
}

void read_field(Field& field, IncompleteWithout& rule) {
    field.into("effect", rule.effect);
    field.into("rather", rule.rather);
}

void read_field(Field& field, KnownFailure& failure) {
    field.into("versions", failure.versions);
    field.into("torch", failure.torch);
    field.into("gpus", failure.gpus);
    field.into("effect", failure.effect);
    field.into("rather", failure.rather);
}

void read_field(Field& field, Alternative& alternative) {
    field.into("install", alternative.package);
    field.into("gpus", alternative.gpus);
    field.into("for_unknown_gpus", alternative.for_unknown_gpus);
    field.into("platform", alternative.platform);
    field.into("with", alternative.with);
    field.into("removes_broken_copy", alternative.removes_broken_copy);
    field.into("summary", alternative.summary);
}

void read_field(Field& field, BuildRecipe& build) {
    field.into("build.on_pypi", build.on_pypi);
    field.into("build.is_quick", build.is_quick);
    field.into("build.source_place", build.source_place);
    field.into("build.families_variable", build.families_variable);
    field.into("build.families", build.families);
    field.into("build.newest_family", build.newest_family);
    field.into("build.oldest_nvcc", build.oldest_nvcc);
    field.into("build.cxx_standard", build.cxx_standard);
    field.into("build.run_time_needs", build.run_time_needs);
    if (const auto variable = field.take("build.variable")) build.variables.emplace_back(text::cut(*variable, "="));
    if (const auto gigabytes = field.take("build.gigabytes_per_job")) {
        build.memory_per_job = text::number<uint64_t>(*gigabytes).value() * 1'000'000'000;
    }
}

void read_field(Field& field, PackageSpec& spec) {
    field.into("default", spec.is_default);
    field.into("always_checked", spec.always_checked);
    field.into("aliases", spec.aliases);
    field.into("publishers", spec.publishers);
    field.into("platforms", spec.platforms);
    field.into("parts", spec.parts);
    field.into("limited_on", spec.limited_gpus, spec.gpu_limitation);
    field.into("oldest_version", spec.oldest_version);
    field.into("build_label_file", spec.build_label_file);
    field.into("needs_cuda", spec.needs_cuda);
    field.into("cpu_build_serves", spec.cpu_build_serves);
    field.into("oldest_gpu", spec.oldest_gpu, spec.oldest_gpu_name);
    field.into("superseded", spec.successor, spec.superseded);
    field.into("same_version_as", spec.same_version_as);
    field.into("modules", spec.modules);
    field.into("required", spec.required_libraries);
    field.into("one_of", spec.one_of_libraries);
    field.into("loads_late", spec.loads_late);
    field.into("gpu_code_is_optional", spec.gpu_code_is_optional);
    field.into("system_package", spec.system_package, spec.system_libraries);
    field.into("extension", spec.extension_module, spec.extension_importer);
    field.into("imports", spec.imports);
    field.into("extra_for_cuda", spec.extra_cuda_major, spec.cuda_extra);
    field.into("overwrites", spec.overwrites);
    field.into("feature", spec.feature);
    field.into("repositories", spec.repositories);
    field.into("lazy_names", spec.lazy_names);
    field.into("kernel", spec.kernel);
    field.into("without", spec.without);
    if (const auto need = field.take("undeclared_need")) spec.undeclared_needs.emplace_back(*need);
    if (field.key() == "on_gpus") {
        auto& library = spec.gpu_libraries.emplace_back();
        field.into("on_gpus", library.gpus, library.pattern);
    }
    if (const auto how = field.take("follows_triton")) {
        using Follows = PackageSpec::FollowsTriton;
        spec.follows_triton = how == "series" ? Follows::same_series : Follows::same_version;
    }
    read_field(field, spec.build);
}

}  // namespace

std::vector<PackageSpec> read_specs(std::string_view name, std::string_view contents) {
    enum class Section { package, limit, incomplete, failure, alternative };
    std::vector<PackageSpec> specs{{.name = std::string(name)}};
    auto section = Section::package;
    for (auto line : text::split(contents, '\n')) {
        if (line.empty() || line.starts_with('#')) continue;
        if (text::consume(line, "[versions ")) {
            specs.push_back(specs.front());
            specs.back().versions = Specifier(text::before(line, "]"));
            section = Section::package;
            continue;
        }
        auto& spec = specs.back();
        if (text::consume(line, "[limited by ")) {
            spec.limits.push_back({.required_by = std::string(text::before(line, "]"))});
            section = Section::limit;
        } else if (text::consume(line, "[incomplete without ")) {
            spec.incomplete_without.push_back({.need = Requirement::parse(text::before(line, "]")).value()});
            section = Section::incomplete;
        } else if (line == "[fails]") {
            spec.failures.emplace_back();
            section = Section::failure;
        } else if (line == "[instead]") {
            spec.alternatives.emplace_back();
            section = Section::alternative;
        } else {
            Field field(line);
            if (section == Section::package) read_field(field, spec);
            if (section == Section::limit) read_field(field, spec.limits.back());
            if (section == Section::incomplete) read_field(field, spec.incomplete_without.back());
            if (section == Section::failure) read_field(field, spec.failures.back());
            if (section == Section::alternative) read_field(field, spec.alternatives.back());
            if (field.is_taken()) continue;
            throw std::logic_error("unknown field in the spec of " + spec.name + ": " + std::string(field.key()));
        }
    }
    return specs;
}

}  // namespace fa_doctor::catalog
