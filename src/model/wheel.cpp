#include "fa_doctor/model/wheel.hpp"

#include <array>

#include "fa_doctor/util/url.hpp"

namespace fa_doctor {
namespace {

constexpr std::array<std::string_view, 4> link_names{"unknown", "none", "stable", "full"};

}  // namespace

WheelFacts WheelFacts::parse(std::string_view words) {
    WheelFacts facts{.was_tried = true};
    for (auto value : text::words(words)) {
        const auto key = text::take_while(value, text::is_alpha);
        const auto range = [&] { return Specifier::parse(value).value_or(Specifier()); };
        if (key == "python") facts.python = range();
        if (key == "torch") facts.torch = range();
        if (key == "triton") facts.triton = range();
        if (!text::consume(value, "=")) continue;
        if (key == "build") facts.builds.emplace_back(value);
        if (key == "link" && has(link_names, value)) {
            facts.link = static_cast<Link>(std::ranges::find(link_names, value) - link_names.begin());
        }
    }
    return facts;
}

WheelFacts WheelFacts::pinned_in(const Metadata& metadata, const MarkerValues& markers) {
    return {.python = Specifier::parse_leniently(metadata.requires_python),
            .torch = metadata.range_of("torch", markers),
            .triton = metadata.range_of("triton", markers),
            .was_tried = true};
}

std::string WheelFacts::str() const {
    Strings words;
    for (const auto& [name, range] : {std::pair{"python", &python}, {"torch", &torch}, {"triton", &triton}}) {
        if (!range->empty()) words.push_back(name + range->str());
    }
    for (const auto& build : builds) words.push_back("build=" + build);
    if (link != Link::unknown) words.push_back("link=" + std::string(link_names.at(static_cast<size_t>(link))));
    return text::join(words, " ");
}

bool Wheel::names_torch() const {
    return name.label.torch || !name.label.ngc_release.empty() || BuildLabel::parse(release->folder).torch;
}

std::string Wheel::url() const {
    if (!listed_url.empty() || release->base_url.empty()) return listed_url;
    return release->base_url + url::encode_path(name.filename());
}

}  // namespace fa_doctor
