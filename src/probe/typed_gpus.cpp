#include <fmt/core.h>

#include "fa_doctor/probe/typed_values.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::probe {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return has(words, text::lower(word));
}

bool is_number(std::string_view word) { return text::number(word).has_value(); }

/// The runs of letters and digits in `name`, in lower case.
Strings parts_of(std::string_view name) {
    auto spaced = text::lower(name);
    std::ranges::replace_if(spaced, [](char c) { return !text::is_alnum(c); }, ' ');
    const auto parts = text::words(spaced);
    return {parts.begin(), parts.end()};
}

/// The number in "8.0", "9.0a", "sm_90a" or "compute_80"; empty where `word` is a name.
std::string capability_in(std::string_view word) {
    const auto lowered = text::lower(word);
    std::string_view rest = lowered;
    if (text::consume(rest, "sm") || text::consume(rest, "compute")) text::consume(rest, "_");
    const auto number = text::take_while(rest, [](char c) { return text::is_digit(c) || c == '.'; });
    const bool is_model = number.size() > 3 && is_number(number);
    return is_one_of(rest, {"", "a", "f"}) && !is_model ? std::string(number) : "";
}

/// "A100" and "4090" are models; "80GB", "SXM4", "HBM3" and "Ti" describe one.
bool is_model(std::string_view part) {
    if (is_one_of(part, {"titan", "orin", "xavier", "thor"})) return true;
    const auto letters = text::take_while(part, text::is_alpha);
    if (text::take_while(part, text::is_digit).empty()) return false;
    return letters.empty() ? !is_one_of(part, {"g", "gb", "gib", "mb", "mib", "w"})
                           : !is_one_of(letters, {"sxm", "hbm", "pcie", "nvl", "gddr", "gen", "x"});
}

bool is_brand(std::string_view word) {
    return is_one_of(word, {"nvidia", "geforce", "tesla", "quadro", "rtx", "gtx", "pro", "jetson", "agx", "amd"});
}

/// Without how many there are: "8x A100", "8 x A100", "8xA100", "8*A100" or "A100 x 8".
Strings words_without_counts(std::string_view entry) {
    const auto given = text::words(entry);
    Strings words;
    for (size_t at = 0; at < given.size(); ++at) {
        auto word = given[at];
        const auto next = at + 1 < given.size() ? given[at + 1] : "";
        const bool count_follows = word == "x" && is_number(next) && next.size() < 3;
        if (count_follows || (is_number(word) && word.size() < 3 && next == "x")) {
            ++at;
            continue;
        }
        if (auto rest = word; is_number(text::take_while(rest, text::is_digit)) && text::lower(rest).starts_with('x')) {
            const bool is_model_first = word.size() - rest.size() == 4;  // "4090x2"
            word = is_model_first ? word.substr(0, 4) : rest.substr(1);
        } else if (const auto [name, count] = text::cut(word, "x"); is_number(count)) {
            if (!name.empty() && !text::is_digit(name.back())) {
                words.emplace_back(word);  // "rtx4090"
                continue;
            }
            word = name;
        }
        if (is_number(word) && is_one_of(next, {"gb", "gib"})) {
            words.push_back(std::string(word).append(given[++at]));
        } else if (!word.empty()) {
            words.emplace_back(word);
        }
    }
    return words;
}

/// Names hold blanks, so a new card starts only at a second model, or at the brand before it.
std::vector<Strings> split_into_cards(const Strings& words) {
    std::vector<Strings> cards;
    bool has_model = false;
    for (const auto& word : words) {
        const bool names_model = std::ranges::any_of(parts_of(word), is_model);
        const bool is_titan_rtx = !cards.empty() && is_one_of(cards.back().back(), {"titan"}) && is_brand(word);
        if (cards.empty() || (has_model && (names_model || is_brand(word)) && !is_titan_rtx)) {
            cards.emplace_back();
            has_model = false;
        }
        cards.back().push_back(word);
        has_model = has_model || names_model;
    }
    return cards;
}

Gpu gpu_named(const std::string& name, std::string_view given, const Catalog& catalog) {
    const auto number = capability_in(name);
    const auto capability = catalog.nvidia.capability_of(number.empty() ? name : number);
    const auto what = name == given ? fmt::format("--gpu '{}'", name) : fmt::format("'{}' in --gpu '{}'", name, given);
    if (!capability) throw usage_error(what + " is not understood: give it as 8.0, sm_80 or a card such as A100");
    if (!number.empty()) return {.capability = capability};
    for (const auto& part : parts_of(name)) {
        const auto other = capability_in(part).empty() ? catalog.nvidia.capability_of(part) : std::nullopt;
        // Blackwell is the family of capabilities 10 to 12.
        if (other && other != capability && (part != "blackwell" || capability->major < 10)) {
            throw usage_error(what + " names more than one card: put a comma between them");
        }
    }
    return {.name = name, .capability = capability};
}

/// With a comma for each separator, and a blank for each quote or bracket.
std::string with_commas(std::string_view given) {
    std::string list;
    for (auto line : text::split(given, '\n')) {
        if (line.starts_with("GPU ") && text::contains(line, ": ")) line = text::after(line, ": ");  // nvidia-smi -L
        list.append(text::before(line, "(UUID")).append(",");
    }
    for (const auto& [from, to] : {std::pair{"+PTX", ""},
                                   {"+ptx", ""},
                                   {"\xC3\x97", "x"},
                                   {"*", "x"},
                                   {"\xC2\xA0", " "},
                                   {" and ", ","},
                                   {" or ", ","}}) {
        list = text::replace_all(list, from, to);
    }
    std::ranges::replace_if(list, [](char c) { return has(std::string_view(";+/&|"), c); }, ',');
    std::ranges::replace_if(list, [](char c) { return has(std::string_view("'\"[]()"), c); }, ' ');
    return list;
}

}  // namespace

std::vector<Gpu> typed_gpus(std::string_view given, const Catalog& catalog) {
    std::vector<Gpu> gpus;
    const auto list = with_commas(given);
    for (const auto entry : text::split(list, ',')) {
        bool follows_name = false;
        for (const auto& words : split_into_cards(words_without_counts(entry))) {
            const auto name = text::join(words, " ");
            if (follows_name && is_number(name) && name.size() < 4) {
                throw usage_error(fmt::format(
                    "'{0}' in --gpu '{1}' may be a size or a capability: write {0}GB or sm_{0}", name, given));
            }
            gpus.push_back(gpu_named(name, given, catalog));
            follows_name = !gpus.back().name.empty();
        }
    }
    if (gpus.empty() && !given.empty()) gpus.push_back(gpu_named(std::string(given), given, catalog));
    return gpus;
}

}  // namespace fa_doctor::probe
