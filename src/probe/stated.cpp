#include "fa_doctor/probe/stated.hpp"

#include <fmt/core.h>

#include "fa_doctor/probe/typed_values.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::probe {
namespace {

template <class Value>
Value checked(std::optional<Value> parsed, const char* option, const std::string& given, const char* example) {
    if (!parsed) throw usage_error(fmt::format("{} '{}' is not understood: give it as {}", option, given, example));
    return std::move(*parsed);
}

void apply_python(const std::string& given, Environment& environment) {
    const auto typed = checked(typed_python(given), "--python-version", given, "3.12 or 3.13t");
    if (!environment.python) environment.python = Python();
    environment.python->version = typed.version;
    environment.python->free_threaded = typed.free_threaded;
    environment.origin["python"] = "stated";
}

void apply_torch(const StatedFacts& facts, Environment& environment, const Catalog& catalog) {
    std::optional<Series> cuda;
    if (!facts.torch_cuda.empty()) {
        cuda = checked(typed_cuda(facts.torch_cuda), "--torch-cuda", facts.torch_cuda, "12.4 or cu124");
    }
    auto& origin = environment.origin;
    const auto version = typed_torch(facts.torch);
    const bool restates_probed = environment.torch && version == environment.torch->version;
    if (restates_probed) origin["torch"] = "stated";
    if (!facts.torch.empty() && !restates_probed) {
        environment.torch =
            catalog.torch.derive(checked(version, "--torch", facts.torch, "2.6.0+cu124"), cuda, environment.platform);
        origin["torch"] = "stated";
        origin.erase("torch_cuda");
        origin.erase("cxx11_abi");
        if (!environment.torch->cuda.is_unknown()) origin["torch_cuda"] = "derived";
        if (environment.torch->cxx11_abi) origin["cxx11_abi"] = "derived";
    }
    if (!environment.torch && (cuda || !facts.cxx11_abi.empty())) {
        throw usage_error("--torch-cuda and --cxx11-abi need --torch, since no torch is installed");
    }
    if (cuda) {
        environment.torch->cuda = *cuda;
        origin["torch_cuda"] = "stated";
    }
    if (!facts.cxx11_abi.empty()) {
        environment.torch->cxx11_abi =
            checked(typed_cxx11_abi(facts.cxx11_abi), "--cxx11-abi", facts.cxx11_abi, "true or false");
        origin["cxx11_abi"] = "stated";
    }
}

void apply_gpus(const Strings& given, Environment& environment, const Catalog& catalog) {
    environment.gpus.emplace();
    for (const auto& value : given) append(*environment.gpus, typed_gpus(value, catalog));
    environment.origin["gpus"] = "stated";
}

}  // namespace

void apply_stated(const StatedFacts& facts, Environment& environment, const Catalog& catalog) {
    if (!facts.platform.empty()) {
        environment.platform = checked(typed_platform(facts.platform), "--platform", facts.platform,
                                       "linux_x86_64, linux_aarch64 or win_amd64");
        environment.origin["platform"] = "stated";
        if (environment.is_windows()) environment.glibc = Fact<Series>::absent();
    }
    if (!facts.python_version.empty()) apply_python(facts.python_version, environment);
    apply_torch(facts, environment, catalog);
    if (!facts.gpus.empty()) apply_gpus(facts.gpus, environment, catalog);
    if (!facts.driver.empty()) {
        const auto version = checked(typed_driver(facts.driver), "--driver", facts.driver, "550.54");
        if (version.part(0) < 100) {
            throw usage_error(fmt::format("--driver '{}' is not a driver's version, such as 550.54", facts.driver));
        }
        environment.driver = Driver{version, catalog.nvidia.cuda_of_driver(version)};
        environment.origin["driver"] = "stated";
    }
    if (!facts.nvcc.empty()) {
        Toolkit toolkit{.version = checked(typed_cuda(facts.nvcc), "--nvcc", facts.nvcc, "12.1")};
        toolkit.newest_gcc = catalog.nvidia.newest_gcc(toolkit.version);
        environment.nvcc = toolkit;
        environment.origin["nvcc"] = "stated";
    }
    if (!facts.glibc.empty()) {
        environment.glibc = checked(typed_glibc(facts.glibc), "--glibc", facts.glibc, "2.28");
        environment.musl.reset();
        environment.origin["glibc"] = "stated";
    }
}

}  // namespace fa_doctor::probe
