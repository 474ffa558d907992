#include "fa_doctor/pep/wheel_name.hpp"

#include <fmt/core.h>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

/// The digits and dots that follow `word`, where it is followed by any.
std::string_view number_after(std::string_view label, std::string_view word) {
    for (size_t at = label.find(word); at != label.npos; at = label.find(word, at + 1)) {
        auto rest = label.substr(at + word.size());
        text::consume(rest, ".");
        if (!rest.empty() && text::is_digit(rest.front())) return text::first_dotted_number(rest);
    }
    return {};
}

void read_cuda(BuildLabel& label, std::string_view number) {
    const auto first = text::take_field(number, '.');
    if (first.size() == 3 || (first.size() == 2 && first.front() >= '7')) {  // cu128, or cu92
        label.cuda_major = text::number(first.substr(0, first.size() - 1));
        label.cuda_minor = first.back() - '0';
    } else if (first.size() == 2) {
        label.cuda_major = text::number(first);
        if (const auto minor = text::take_field(number, '.'); minor.size() == 1) label.cuda_minor = text::number(minor);
    }
}

/// Without dots, 28 is 2.8, 280 is 2.8.0 and 2100 is 2.10.0. 210 is 2.10 where it cannot be 2.1.0: in a `pt` label,
/// which has no patch, or beside a CUDA that torch 2.1 never had. Two digits and a dot are an NGC container's.
void read_torch(BuildLabel& label, std::string_view number, bool has_no_patch) {
    const auto first = text::before(number, ".");
    if (first.size() == 2 && first != number) {
        label.ngc_release = number;
    } else if (first.size() >= 2 && first.size() <= 4) {
        const bool is_two_digit_minor =
            first.size() == 3 && first[1] == '1' && (has_no_patch || label.cuda() > Series{12, 1});
        const bool has_patch = first.size() > 2 && !is_two_digit_minor;
        label.torch = Series{first[0] - '0', *text::number(first.substr(1, first.size() - (has_patch ? 2 : 1)))};
        if (has_patch) label.torch_patch = first.back() - '0';
    } else if (text::contains(number, ".")) {
        label.torch = Series::parse(number);
        label.torch_patch = text::number(text::after(text::after(number, "."), "."));
    }
}

bool is_field(std::string_view field) {
    return !field.empty() &&
           std::all_of(field.begin(), field.end(), [](char c) { return text::is_word(c) || c == '.'; });
}

}  // namespace

BuildLabel BuildLabel::parse(std::string_view local_version) {
    const auto lowered = text::lower(local_version);
    BuildLabel label;
    read_cuda(label, number_after(lowered, "cu"));
    if (!label.cuda_major) read_cuda(label, number_after(lowered, "cuda"));
    const auto torch = number_after(lowered, "torch");
    read_torch(label, torch.empty() ? number_after(lowered, "pt") : torch, torch.empty());
    for (const char* device : {"cpu", "rocm", "xpu"}) {
        if (!label.cuda_major && text::contains(lowered, device)) label.other_device = device;
    }
    const auto after_torch = text::after(lowered, "torch");
    label.or_later_torch = label.torch && text::contains(after_torch, "andhigher");
    label.nightly_torch = label.torch && text::contains(after_torch, ".dev");
    label.revision = text::number(number_after(lowered, "post")).value_or(0);
    if (text::contains(lowered, "abitrue") || text::contains(lowered, "cxx11abi1")) label.cxx11_abi = true;
    if (text::contains(lowered, "abifalse") || text::contains(lowered, "cxx11abi0")) label.cxx11_abi = false;
    return label;
}

std::optional<Series> BuildLabel::cuda() const {
    return cuda_minor ? std::optional(Series{*cuda_major, *cuda_minor}) : std::nullopt;
}

std::string BuildLabel::cuda_text() const {
    if (!cuda_major) return "";
    return cuda_minor ? cuda()->str() : std::to_string(*cuda_major);
}

std::string cuda_label(Series cuda) { return "cu" + std::to_string(cuda.major) + std::to_string(cuda.minor); }

std::optional<WheelName> WheelName::parse_partial(std::string_view name, const BuildLabel* label) {
    const auto decoded = text::contains(name, "%") ? url::decode(name) : "";
    if (!decoded.empty()) name = decoded;
    if (name.ends_with(".whl")) name.remove_suffix(4);
    auto fields = text::split(name, '-');
    if (fields.size() < 2 || fields.size() > 6) return std::nullopt;

    WheelName wheel{.distribution = std::string(fields[0]), .version_text = std::string(fields[1])};
    auto legal_version = wheel.version_text;
    const auto plus = std::find(legal_version.begin(), legal_version.end(), '+');
    if (plus != legal_version.end()) std::replace(plus + 1, legal_version.end(), '+', '.');
    auto version = Version::parse(legal_version);
    if (!version || version->str() != legal_version || !is_field(fields[0])) return std::nullopt;
    if (!std::all_of(fields.begin() + 2, fields.end(), is_field)) return std::nullopt;
    wheel.version = std::move(*version);
    wheel.label = label != nullptr ? *label : BuildLabel::parse(text::after(wheel.version_text, "+"));

    if (fields.size() > 2 && text::is_digit(fields[2].front())) {
        wheel.build_tag = fields[2];
        fields.erase(fields.begin() + 2);
    }
    if (fields.size() > 5) return std::nullopt;
    fields.resize(5);
    wheel.python_tag = fields[2];
    wheel.abi_tag = fields[3];
    wheel.platform_tag = fields[4];
    return wheel;
}

std::optional<WheelName> WheelName::parse(std::string_view filename) {
    auto wheel = filename.ends_with(".whl") ? parse_partial(filename) : std::nullopt;
    if (wheel && wheel->platform_tag.empty()) return std::nullopt;
    return wheel;
}

std::string WheelName::package() const { return normalize_name(distribution); }

std::string WheelName::filename() const {
    std::string name = distribution;
    for (const auto* field : {&version_text, &build_tag, &python_tag, &abi_tag, &platform_tag}) {
        if (!field->empty()) name.append("-").append(*field);
    }
    return platform_tag.empty() ? name : name + ".whl";
}

std::string checked_sha256(std::string_view text) {
    auto digest = text::lower(text);
    return digest.size() == 64 && digest.find_first_not_of("0123456789abcdef") == digest.npos ? digest : "";
}

}  // namespace fa_doctor
