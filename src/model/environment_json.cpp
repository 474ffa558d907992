#include "fa_doctor/model/environment_json.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "fa_doctor/util/error.hpp"

// Each type lists its fields once, in `fields`; reading and writing both walk that list.
namespace fa_doctor {
namespace {

struct Required {};

/// Not written where it is false or an empty list.
struct OnlyIfSet {};

template <class Visit>
void fields(Python& it, Visit field) {
    field("executable", it.executable);
    field("version", it.version, Required{});
    auto tag = it.version.release().empty() ? "" : it.abi().tag();
    field("tag", tag);
    if (tag.ends_with('t')) it.free_threaded = true;
    if (tag.starts_with("py")) it.cpython = false;
    field("kind", it.kind);
    field("chosen_because", it.chosen_because);
    field("prefix", it.prefix);
    field("site_packages", it.site_packages);
    if (it.executable.empty()) return;
    field("has_pip", it.has_pip);
    field("externally_managed", it.externally_managed);
    field("lacks_headers", it.lacks_headers, OnlyIfSet{});
    field("uv_project", it.uv_project);
    field("poetry_project", it.poetry_project);
    field("markers", it.markers, OnlyIfSet{});
}

template <class Visit>
void fields(LoadFailure& it, Visit field) {
    field("kind", it.kind, Required{});
    field("name", it.name);
    field("needed_by", it.needed_by);
    field("provider", it.provider);
    field("loaded_via", it.loaded_via);
    field("better_copy", it.better_copy);
}

template <class Visit>
void fields(Torch& it, Visit field) {
    field("version", it.version, Required{});
    field("cuda", it.cuda);
    field("rocm", it.rocm);
    field("cxx11_abi", it.cxx11_abi);
    field("architectures", it.gpu_code);
    field("cxx_standard", it.cxx_standard);
    field("from_conda", it.from_conda);
    it.build = torch_build_of(it.version, it.from_conda);
    field("build", it.build);
    field("location", it.location);
    field("failure", it.failure);
}

template <class Visit>
void fields(Toolkit& it, Visit field) {
    field("path", it.path);
    field("version", it.version, Required{});
    if (it.path.empty()) return;
    field("home", it.home);
    field("newest_gcc", it.newest_gcc);
    field("has_headers", it.has_headers);
    field("has_curand", it.has_curand);
}

template <class Visit>
void fields(Driver& it, Visit field) {
    field("version", it.version, Required{});
    field("cuda", it.cuda);
    field("forward_compatibility", it.forward_compatibility);
    field("forward_version", it.forward_version);
}

template <class Visit>
void fields(GpuFault& it, Visit field) {
    field("kind", it.kind, Required{});
    field("detail", it.detail);
}

template <class Visit>
void fields(Shadow& it, Visit field) {
    field("kind", it.kind, Required{});
    field("package", it.package);
    field("module", it.module);
    field("path", it.path);
    field("hidden", it.hidden);
    field("via", it.via);
}

template <class Visit>
void fields(Gpu& it, Visit field) {
    field("name", it.name);
    field("compute_capability", it.capability);
}

template <class Visit>
void fields(Compiler& it, Visit field) {
    field("path", it.path);
    field("version", it.version, Required{});
    field("clang", it.clang);
}

template <class Visit>
void fields(Toolchain& it, Visit field) {
    field("cuda_home", it.cuda_home);
    field("cuda_home_source", it.cuda_home_source);
    field("other_toolkits", it.other_toolkits);
    field("compiler", it.compiler);
    field("other_compilers", it.other_compilers);
    field("ninja", it.ninja);
    field("ninja_off_path", it.ninja_off_path);
    field("has_python_headers", it.has_python_headers);
}

template <class Visit>
void fields(Host& it, Visit field) {
    field("package_manager", it.package_manager);
    field("cpu", it.cpu);
    field("cores", it.cores);
    field("memory", it.memory);
    field("open_files", it.open_files);
    field("open_files_ceiling", it.open_files_ceiling);
    field("shared_memory", it.shared_memory);
    field("root", it.root);
    field("wsl", it.wsl);
    field("cuda_visible_devices", it.cuda_visible_devices);
    field("hidden_gpus", it.hidden_gpus);
    field("ld_library_path", it.ld_library_path);
    field("python_path", it.python_path);
}

template <class Visit>
void fields(LibraryReport& it, Visit field) {
    field("path", it.path);
    field("cpu", it.needs.cpu);
    field("needed", it.needs.libraries);
    field("links_torch", it.needs.links_torch);
    field("stable_abi", it.needs.stable_abi, OnlyIfSet{});
    field("torch_releases", it.torch_releases);
    field("spare", it.is_unused_variant, OnlyIfSet{});
    field("cxx11_abi", it.needs.cxx11_abi);
    field("cuda_major", it.needs.cuda_major);
    field("glibc", it.needs.glibc);
    field("glibcxx", it.needs.glibcxx);
    field("cxxabi", it.needs.cxxabi);
    field("architectures", it.needs.gpu_code);
    field("required", it.required);
    field("complete", it.complete);
    field("failure", it.failure);
}

template <class Visit>
void fields(ImportTrial& it, Visit field) {
    field("import", it.outcome);
    field("kernel", it.kernel);
    field("detail", it.detail);
    field("files", it.files);
    field("foreign_file", it.foreign_file);
    field("gpu_fault", it.gpu_fault);
}

template <class Visit>
void fields(Package& it, Visit field) {
    field("version", it.version, Required{});
    field("shadowed", it.shadowed, OnlyIfSet{});
    auto loads = it.loads();
    field("loads", loads);
    auto checked = it.checked();
    field("checked", checked);
    field("installer", it.installer);
    field("location", it.location);
    field("libraries", it.libraries);
    field("missing_needs", it.missing_needs);
    field("build_label", it.build_label);
    field("run", it.trial);
    if (loads == false && it.loads() != false) {
        it.trial = {.outcome = ImportTrial::Outcome::failed, .detail = "the saved report says so, and not why"};
    }
}

template <class Visit>
void fields(Dependency& it, Visit field) {
    field("package", it.package);
    field("set_by", it.required_by);
    field("range", it.range, Required{});
    field("ceiling", it.ceiling);
    field("required", it.is_required, OnlyIfSet{});
    field("in_binary", it.in_binary, OnlyIfSet{});
    field("extras", it.extras);
    field("url", it.url);
}

template <class Visit>
void fields(Damage& it, Visit field) {
    field("package", it.package);
    field("kind", it.kind, Required{});
    field("files", it.files);
    field("count", it.count);
    field("overwritten_by", it.overwritten_by);
    field("overwriter_is_needed", it.overwriter_is_needed, OnlyIfSet{});
    field("lost_feature", it.lost_feature, OnlyIfSet{});
}

template <class Visit>
void fields(Leftover& it, Visit field) {
    field("path", it.path, Required{});
    field("package", it.package);
    field("version", it.version);
}

template <class Visit>
void fields(DeepSpeed& it, Visit field) {
    field("interchangeable_cudas", it.interchangeable_cudas);
    field("skips_cuda_check", it.skips_cuda_check);
    field("prebuilt_ops", it.prebuilt_ops);
    field("built_for_torch", it.built_for_torch);
    field("built_for_cuda", it.built_for_cuda);
    field("has_libaio", it.has_libaio);
    field("stale_locks", it.stale_locks);
}

template <class Visit>
void fields(TransformerEngine& it, Visit field) {
    field("from_pypi", it.from_pypi);
    field("core", it.core);
    field("torch_extension", it.torch_extension);
    field("cudnn", it.cudnn);
    field("has_cudnn_headers", it.has_cudnn_headers);
}

template <class Visit>
void fields(ProbeProblem& it, Visit field) {
    field("subject", it.subject);
    field("detail", it.detail);
    field("timed_out", it.timed_out, OnlyIfSet{});
}

template <class Visit>
void fields(Environment& it, Visit field) {
    field("node", it.node);
    field("platform", it.platform, Required{});
    field("glibc", it.glibc);
    field("musl", it.musl);
    field("python", it.python);
    field("torch", it.torch);
    field("nvcc", it.nvcc);
    field("driver", it.driver);
    field("gpus", it.gpus);
    field("gpu_faults", it.gpu_faults, OnlyIfSet{});
    field("packages", it.packages);
    field("shadows", it.shadows, OnlyIfSet{});
    field("limits", it.dependencies);
    field("torch_needs", it.torch_needs, OnlyIfSet{});
    field("conda_owned", it.conda_owned, OnlyIfSet{});
    field("installed_from", it.installed_from, OnlyIfSet{});
    field("damage", it.damage, OnlyIfSet{});
    field("leftovers", it.leftovers, OnlyIfSet{});
    field("old_visual_cxx", it.old_visual_cxx, OnlyIfSet{});
    field("long_paths", it.long_paths, OnlyIfSet{});
    field("host", it.host);
    field("toolchain", it.toolchain);
    field("deepspeed", it.deepspeed);
    field("transformer_engine", it.transformer_engine);
    field("unfinished_install", it.unfinished_install);
    field("problems", it.problems);
    field("installed", it.installed);
    field("origin", it.origin);
}

constexpr auto names(Python::Kind) { return std::array{"unknown", "system", "venv", "uv-venv", "conda"}; }
constexpr auto names(Torch::Build) { return std::array{"release", "nightly", "ngc", "source"}; }
constexpr auto names(GpuFault::Kind) { return std::array{"no-libcuda", "lost", "no-permission", "no-nvml", "other"}; }
constexpr auto names(Shadow::Kind) {
    return std::array{"search-path", "working-folder", "other-install", "stale-metadata"};
}
constexpr auto names(LoadFailure::Kind) {
    return std::array{"library", "symbol-version", "symbol", "driver", "cpu", "python", "malformed", "cxx11-abi"};
}
constexpr auto names(ImportTrial::Outcome) {
    return std::array{"passed", "failed", "crashed", "timed-out", "needs-driver"};
}
constexpr auto names(ImportTrial::Kernel) {
    return std::array{"not-run", "passed", "no-gpu", "busy", "wrong-result", "failed", "skipped"};
}
constexpr auto names(Damage::Kind) { return std::array{"changed", "missing", "cut-short", "overwritten"}; }
constexpr auto names(Package::Checked) { return std::array{"metadata", "libraries", "import", "kernel"}; }

template <class T>
concept Textual = requires(T value) { T::parse(value.str()); };
template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept IsFact = requires(T value) { value.is_absent(); };

bool is_unset(bool value) { return !value; }
bool is_unset(const std::ranges::range auto& items) { return items.empty(); }

template <class T>
Json write(T& value) {
    if constexpr (Scalar<T>) {
        return value;
    } else if constexpr (Textual<T>) {
        return value.str();
    } else if constexpr (std::is_enum_v<T>) {
        return names(value).at(static_cast<size_t>(value));
    } else if constexpr (Optional<T> || IsFact<T>) {
        return value ? write(*value) : Json();
    } else if constexpr (List<T>) {
        auto list = Json::array();
        for (auto& item : value) list.push_back(write(item));
        return list;
    } else if constexpr (Map<T>) {
        auto object = Json::object();
        for (auto& [key, item] : value) object[key] = write(item);
        return object;
    } else {
        auto object = Json::object();
        fields(value, [&]<class Field, class... Mark>(const char* key, Field& field, Mark...) {
            bool unknown = false;
            if constexpr ((std::is_same_v<Mark, OnlyIfSet> || ...)) unknown = is_unset(field);
            if constexpr (Optional<Field>) unknown = !field;
            if constexpr (IsFact<Field>) unknown = field.is_unknown();
            if constexpr (std::is_same_v<Field, std::string>) unknown = field.empty();
            if (!unknown) object[key] = write(field);
        });
        return object;
    }
}

void expect(bool holds, const std::string& where, const char* wanted) {
    if (!holds) throw input_error(fmt::format("{} is not {}", where, wanted));
}

template <class T>
void read(const Json& json, T& value, const std::string& where) {
    if constexpr (Scalar<T>) {
        if constexpr (std::is_same_v<T, bool>) {
            expect(json.is_boolean(), where, "true or false");
        } else if constexpr (std::is_arithmetic_v<T>) {
            expect(json.is_number_unsigned(), where, "a whole number");
        } else {
            if (json.is_null()) return;
            expect(json.is_string(), where, "a string");
        }
        json.get_to(value);
    } else if constexpr (Textual<T>) {
        const auto parsed = json.is_string() ? T::parse(json.get<std::string>()) : std::nullopt;
        expect(parsed.has_value(), where, "a valid version in quotes");
        value = *parsed;
    } else if constexpr (std::is_enum_v<T>) {
        const auto choices = names(value);
        const auto found = std::find(choices.begin(), choices.end(), json.is_string() ? json.get<std::string>() : "");
        expect(found != choices.end(), where, "one of the known values");
        value = static_cast<T>(found - choices.begin());
    } else if constexpr (Optional<T> || IsFact<T>) {
        if constexpr (IsFact<T>) value = T::absent();
        if (json.is_null()) return;
        value = std::remove_reference_t<decltype(*value)>();
        read(json, *value, where);
    } else if constexpr (List<T>) {
        expect(json.is_array(), where, "a list");
        for (const auto& item : json) read(item, value.emplace_back(), where + "[]");
    } else if constexpr (Map<T>) {
        expect(json.is_object(), where, "an object");
        for (const auto& item : json.items()) {
            if (!item.value().is_null()) read(item.value(), value[item.key()], where + "." + item.key());
        }
    } else {
        expect(json.is_object(), where, "an object");
        fields(value, [&]<class... Mark>(const char* key, auto& field, Mark...) {
            expect(json.contains(key) || !(std::is_same_v<Mark, Required> || ...), where + "." + key, "there");
            if (json.contains(key)) read(json[key], field, where + "." + key);
        });
    }
}

}  // namespace

Json to_json(const Environment& environment) {
    auto copy = environment;
    return write(copy);
}

Json to_json(const LibraryReport& library) {
    auto copy = library;
    return write(copy);
}

Environment environment_from_json(const Json& json) {
    Environment environment;
    read(json, environment, "environment");
    return environment;
}

}  // namespace fa_doctor
