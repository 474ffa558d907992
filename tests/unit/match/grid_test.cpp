// Each package's built-in wheels on a grid of described machines. What is broken is stated here once more, from the
// publishers' own notes, and with no use of the tables that the program reads.
#include <functional>
#include <map>
#include <utility>

#include "catch.hpp"
#include "fa_doctor/index/sources.hpp"
#include "support/machines.hpp"

using namespace machines;

namespace {

struct Point {
    Version torch;
    Series cuda;
    Series gpu;

    bool is(const char* range) const { return Specifier(range).contains(torch); }
};

enum class Truth { broken, unsure, safe };
using Oracle = std::function<Truth(const WheelName&, const Point&)>;

bool is(const WheelName& name, const char* range) { return Specifier(range).contains(name.version.public_version()); }

Truth safe_if(bool works) { return works ? Truth::safe : Truth::broken; }

/// The value of the first range of versions that holds the wheel.
template <class Value>
std::optional<Value> by_version(const WheelName& name, const std::vector<std::pair<const char*, Value>>& table) {
    for (const auto& [range, value] : table) {
        if (is(name, range)) return value;
    }
    return std::nullopt;
}

Truth state_space_model(const WheelName& name, const Point& at) {
    const auto& label = name.label;
    if (!label.torch || label.cuda_major != at.cuda.major) return Truth::broken;
    const bool is_mamba = name.package() == "mamba-ssm";
    const bool is_newest = is(name, is_mamba ? ">=2.3.2" : ">=1.6.2");
    const bool is_oldest = is(name, is_mamba ? "<2.2.6" : "<1.5.3");
    const bool has_new_abi =
        label.cxx11_abi == true || label.torch > Series{2, 6} || (label.torch == Series{2, 6} && at.cuda.major == 12);
    const bool torch_has_new_abi = at.is(">=2.7") || (at.is("==2.6.*") && at.cuda >= Series{12, 6});
    if (has_new_abi != torch_has_new_abi || (is_mamba && is_newest && at.is("<2.9")) ||
        (at.gpu.major == 12 && (is_oldest || at.cuda.major == 11)) ||
        (at.gpu == Series{7, 0} && (is_newest || at.cuda.major == 13))) {
        return Truth::broken;
    }
    if (label.torch == at.torch.series()) return Truth::safe;
    return label.torch == Series{2, 10} && at.is(">=2.11,<2.13") ? Truth::unsure : Truth::broken;
}

/// Of PyPI's wheels for Linux x86_64, by the version of torch that they go with.
Series cuda_on_pypi(Series torch) {
    const std::map<int, Series> since{{0, {11, 7}}, {1, {12, 1}},  {5, {12, 4}}, {7, {12, 6}},
                                      {8, {12, 8}}, {11, {13, 0}}, {15, {13, 2}}};
    return std::prev(since.upper_bound(torch.minor))->second;
}

Truth torchvision(const WheelName& name, const Point& at) {
    if (is(name, ">=0.29.1")) return safe_if(at.is(">=2.14") && at.cuda.major == 13);
    const auto patch = name.version.part(2) - (is(name, "<0.16") ? 1 : 0);
    const bool is_its_torch = name.version.part(1) == at.torch.part(1) + 15 && patch == at.torch.part(2);
    const auto own_cuda = cuda_on_pypi(at.torch.series());
    const bool has_code = at.gpu.major == 12 ? own_cuda >= Series{12, 8} : at.gpu > Series{7, 0} || own_cuda.major < 13;
    const bool has_other_abi = at.is("==2.6.*") && at.cuda >= Series{12, 6};
    return safe_if(is_its_torch && own_cuda.major == at.cuda.major && has_code && !has_other_abi);
}

Truth torchaudio(const WheelName& name, const Point& at) {
    if (is(name, ">=2.11.1")) return safe_if(at.is(">=2.11") && at.cuda.major == 13);
    if (is(name, "==2.11.0")) return safe_if(at.is(">=2.11") && at.cuda == Series{13, 0});
    const auto patch = name.version.part(2) - (is(name, "<2.1") ? 1 : 0);
    return safe_if(name.version.series() == at.torch.series() && patch == at.torch.part(2) &&
                   at.cuda == cuda_on_pypi(at.torch.series()));
}

Truth torchcodec(const WheelName& name, const Point& at) {
    const auto torch = by_version<const char*>(name, {{"<0.2", "==2.5.*"},
                                                      {"<0.3", "==2.6.*"},
                                                      {"<0.6", "==2.7.*"},
                                                      {"<0.8", "==2.8.*"},
                                                      {"<0.10", "==2.9.*"},
                                                      {"<0.11", "==2.10.*"},
                                                      {"<0.12", "==2.11.*"}});
    return safe_if(at.is(torch.value_or(">=2.11")) &&
                   (at.cuda.major == 13 || (is(name, "<0.14") && !is(name, "==0.11.0"))));
}

Truth xformers(const WheelName& name, const Point& at) {
    if (is(name, ">=0.0.36")) return at.is(">=2.10") ? Truth::unsure : Truth::broken;
    if (is(name, "<0.0.30")) return at.is("<2.7") ? Truth::unsure : Truth::broken;
    const auto torch = by_version<const char*>(name, {{"<0.0.31", "==2.7.0"},
                                                      {"<0.0.32", "==2.7.1"},
                                                      {"<0.0.33", "==2.8.0"},
                                                      {"<0.0.33.post2", "==2.9.0"},
                                                      {"<0.0.34", "==2.9.1"},
                                                      {"<0.0.35", "==2.10.0"}});
    return safe_if(at.is(torch.value_or(">=2.10")) && at.cuda.major == (is(name, "==0.0.33") ? 13 : 12));
}

Truth vllm(const WheelName& name, const Point& at) {
    if (is(name, "==0.2.1.post1")) return at.is("==2.0.1") ? Truth::unsure : Truth::broken;
    if (is(name, "<0.17")) return at.is("<2.10") && at.cuda.major == 12 ? Truth::unsure : Truth::broken;
    const auto torch = by_version<const char*>(
        name, {{"<0.20", "==2.10.0"}, {"<0.27", "==2.11.0"}, {"<0.33", "==2.13.0"}, {"<0.36", "==2.14.0"}});
    return torch ? safe_if(at.is(*torch) && at.cuda.major == (is(name, "<0.20") ? 12 : 13)) : Truth::unsure;
}

Truth bitsandbytes(const WheelName& name, const Point& at) {
    if (is(name, ">=0.50")) return safe_if(at.is(">=2.4"));
    const auto newest_cuda =
        by_version<Series>(name, {{"<0.45", {12, 5}}, {"<0.45.3", {12, 6}}, {"<0.46.1", {12, 8}}, {"<0.48", {12, 9}}})
            .value_or(Series{13, 0});
    if (at.cuda > newest_cuda || (is(name, ">=0.46") && (at.is("<2.2") || at.cuda < Series{11, 8})) ||
        (is(name, ">=0.48") && at.is("<2.3"))) {
        return Truth::broken;
    }
    return is(name, ">=0.45.5") ? Truth::safe : Truth::unsure;
}

Truth triton(const WheelName& name, const Point& at) {
    const std::map<int, int> minor_by_torch{{6, 2},  {7, 3},  {8, 4},  {9, 5},  {10, 6}, {11, 6},
                                            {12, 7}, {13, 7}, {14, 8}, {15, 9}, {16, 9}};
    const auto wanted = minor_by_torch.find(at.torch.series().minor);
    if (wanted == minor_by_torch.end()) return Truth::unsure;
    const bool is_too_old =
        name.package() == "triton-windows" && at.gpu.major < 8 && (wanted->second > 2 || at.gpu.minor < 5);
    return safe_if(name.version.series() == Series{3, wanted->second} && !is_too_old);
}

Truth sageattention_on_windows(const WheelName& name, const Point& at) {
    const auto& label = name.label;
    if (is(name, "<2")) return Truth::unsure;
    if (label.cuda_major != at.cuda.major || at.gpu == Series{7, 0} || (at.gpu == Series{7, 5} && at.is(">=2.7")) ||
        (label.or_later_torch ? at.torch.series() < label.torch : at.torch.series() != label.torch)) {
        return Truth::broken;
    }
    return label.revision > 0 && (label.or_later_torch || std::cmp_equal(*label.torch_patch, at.torch.part(2)))
               ? Truth::safe
               : Truth::unsure;
}

/// Every official build of torch, its first patch release too, on the GPUs that it runs on.
std::vector<Point> grid() {
    std::vector<Point> points;
    for (const auto& release : known().torch.releases()) {
        std::vector versions{release.newest};
        add_once(versions, Version(release.newest.series().str() + ".0"));
        for (const auto& version : versions) {
            for (const auto cuda : release.cudas) {
                for (const Series gpu : {Series{7, 0}, Series{7, 5}, Series{8, 9}, Series{12, 0}}) {
                    if (any_runs_on(*known().torch.gpu_code(version.series(), cuda, "linux_x86_64"), gpu))
                        points.push_back({.torch = version, .cuda = cuda, .gpu = gpu});
                }
            }
        }
    }
    return points;
}

void hold_against(const std::string& package, const std::string& platform, const Oracle& oracle) {
    const net::Settings settings{.cache_folder = "/nonexistent"};
    const Python python{.version = Version("3.11.9")};
    auto wheels = index::Sources({}, settings, known()).supply().find(package, [&](const WheelOutline& name) {
        return tags::python_fits(name.python_tag, name.abi_tag, python.abi()) &&
               tags::platform_fits(name.platform_tag, platform, {});
    });
    int answered = 0;
    for (const auto& point : grid()) {
        INFO(package << " beside torch " << point.torch.str() << " with CUDA " << point.cuda.str() << " on "
                     << point.gpu.str());
        const Environment machine{.platform = platform,
                                  .glibc = Series{2, 35},
                                  .python = python,
                                  .torch = known().torch.derive(point.torch, point.cuda, platform),
                                  .gpus = {{{.capability = point.gpu}}}};
        const auto fitting = match::rank(wheels, {machine}, {.requirement = {.name = package}}, known()).fitting;
        if (std::ranges::any_of(wheels, [&](const Wheel& each) { return oracle(each.name, point) == Truth::safe; })) {
            REQUIRE(!fitting.empty());
            // These load, and are known to fail on the GPU.
            const bool must_warn =
                point.gpu.major == 12 &&
                ((package == "xformers" && point.torch >= Version("2.7") && point.torch < Version("2.9")) ||
                 (package == "flash-attn-4" && point.torch < Version("2.8")));
            CHECK(fitting.front().doubts.empty() != must_warn);
            ++answered;
        }
        if (fitting.empty()) continue;
        INFO(fitting.front().wheel.name.filename());
        CHECK(oracle(fitting.front().wheel.name, point) != Truth::broken);
    }
    CHECK(answered >= 10);
}

}  // namespace

TEST_CASE("no described machine gets a broken wheel, and each gets a sure one where one is listed") {
    const std::map<std::string, Oracle> on_linux{{"mamba-ssm", state_space_model},
                                                 {"causal-conv1d", state_space_model},
                                                 {"torchvision", torchvision},
                                                 {"torchaudio", torchaudio},
                                                 {"torchcodec", torchcodec},
                                                 {"xformers", xformers},
                                                 {"vllm", vllm},
                                                 {"bitsandbytes", bitsandbytes},
                                                 {"triton", triton}};
    for (const auto& [package, oracle] : on_linux) hold_against(package, "linux_x86_64", oracle);
    hold_against("triton-windows", "win_amd64", triton);
    hold_against("sageattention", "win_amd64", sageattention_on_windows);
    hold_against("flash-attn-4", "linux_x86_64", [](const WheelName& name, const Point& at) {
        return safe_if(at.gpu.major >= 8 && is(name, at.is(">=2.8") ? ">=4.0.0b5" : ">=4.0.0b5,<4.0.0b20"));
    });
}
