#include "support/machines.hpp"

#include "fa_doctor/report/shell.hpp"

namespace machines {

const Catalog& known() {
    static const Catalog built_in;
    return built_in;
}

Torch torch_of(const char* version) {
    auto torch = known().torch.derive(Version(version), std::nullopt, "linux_x86_64");
    torch.location = "/env/site/torch";
    return torch;
}

Environment healthy(const char* torch) {
    Environment machine;
    machine.glibc = Series{2, 35};
    machine.python = Python{.version = Version("3.12.1"), .prefix = "/env"};
    machine.torch = torch_of(torch);
    machine.nvcc = Toolkit{.version = {12, 8}, .home = "/cuda", .newest_gcc = 14};
    machine.driver = Driver{.version = Version("580.65"), .cuda = Series{13, 0}};
    machine.gpus = {{{.name = "A100", .capability = Series{8, 0}}}};
    machine.installed.emplace().emplace("torch", torch);
    machine.host = Host{.package_manager = "apt-get", .cores = 8, .memory = 80'000'000'000};
    machine.toolchain = Toolchain{.compiler = Compiler{.path = "c++", .version = {12, 2}}, .ninja = "ninja"};
    machine.origin["driver"] = "probed";
    return machine;
}

Environment with_gpu(Environment machine, Series capability) {
    machine.gpus = {{{.name = "the card", .capability = capability}}};
    return machine;
}

Package& add_package(Environment& machine, const std::string& name, const char* version,
                     std::optional<LoadFailure> failure) {
    (*machine.installed)[name] = version;
    auto& package = machine.packages[name];
    package.version = Version(version);
    package.libraries = {{.path = "/env/site/ext.so", .failure = std::move(failure)}};
    return package;
}

DeepSpeed& add_deepspeed(Environment& machine) {
    (*machine.installed)["deepspeed"] = "0.16.0";
    return machine.deepspeed.emplace(DeepSpeed{.has_libaio = true});
}

TransformerEngine& add_engine(Environment& machine) {
    for (const std::string part : {"", "-torch", "-cu12"}) (*machine.installed)["transformer-engine" + part] = "2.9.0";
    return machine.transformer_engine.emplace(TransformerEngine{.from_pypi = true,
                                                                .core = LibraryReport(),
                                                                .torch_extension = LibraryReport(),
                                                                .cudnn = "/cudnn/lib/libcudnn.so.9",
                                                                .has_cudnn_headers = true});
}

Wheel wheel(const std::string& version, const std::string& build, const std::string& python) {
    const auto name =
        "flash_attn-" + version + "+" + build + "cxx11abiTRUE-" + python + "-" + python + "-linux_x86_64.whl";
    const auto& publishers = known().publishers;
    return {.name = WheelName::parse(name).value(),
            .release = publishers.make_release(publishers.all().front().label, "v" + version, flash_attn)};
}

match::CandidateProvider supply(std::vector<Wheel> wheels) {
    return {.find = [all = std::move(wheels)](const std::string& package, const auto& keep) {
        auto kept = all;
        std::erase_if(
            kept, [&](const Wheel& each) { return each.name.package() != package || !keep(outline_of(each.name)); });
        return kept;
    }};
}

Findings findings(const Environment& machine, const diagnose::Scope& scope) {
    return diagnose::check_environment(machine, scope, known());
}

std::string codes(const Findings& findings) {
    Strings all;
    for (const auto& finding : findings) {
        all.push_back(std::string(to_string(finding.severity)) + " " + to_string(finding.code));
    }
    return text::join(all, ", ");
}

Strings commands(const Steps& steps, const Environment& machine) {
    return report::shell_lines(steps, machine, {}, report::usual_shell(machine));
}

Strings commands(const Finding& finding, const Environment& machine, const std::vector<Wheel>& wheels) {
    const std::vector nodes{machine};
    const auto advice = plan::advise({finding}, {.nodes = nodes, .catalog = known(), .wheels = supply(wheels)});
    return commands(advice.findings.at(0).fix.steps, machine);
}

}  // namespace machines
