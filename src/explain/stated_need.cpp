#include "fa_doctor/explain/stated_need.hpp"

#include <span>

#include "fa_doctor/explain/owner.hpp"
#include "fa_doctor/pep/requirement.hpp"

namespace fa_doctor::explain {
namespace {

using WordSpan = std::span<const std::string_view>;

bool is_one_of(std::string_view word, std::string_view choices) { return has(text::words(choices), word); }
bool is_comparing(char c) { return c == '<' || c == '>' || c == '=' || c == '~' || c == '!'; }
bool is_naming(char c) { return text::is_word(c) || c == '-' || c == '.' || c == '/'; }

/// Names, versions and comparisons, without the punctuation around them.
std::vector<std::string_view> words_of(std::string_view message) {
    std::vector<std::string_view> words;
    while (!message.empty()) {
        text::take_while(message, [](char c) { return !is_comparing(c) && !is_naming(c); });
        auto word = text::take_while(message, is_comparing);
        if (word.empty()) word = text::trim(text::take_while(message, is_naming), ".-");
        if (word.size() > 1 && word.front() == 'v' && text::is_digit(word[1])) word.remove_prefix(1);
        if (!word.empty()) words.push_back(word);
    }
    return words;
}

bool is_version(std::string_view word) { return text::contains(word, ".") && Version::parse(word); }

std::string distribution_named(std::string_view word, const LogCatalog& tables) {
    if (word == "pytorch") return "torch";
    // These are modules' names too, but in a sentence they are seldom the package.
    if (text::contains(word, ".") || is_one_of(word, "cuda wheel kernels datasets")) return "";
    const auto name = normalize_name(word);
    return is_listed_distribution(name, tables) ? name : distribution_of(text::replace_all(word, "-", "_"), tables);
}

bool is_demand(std::string_view word) {
    return is_one_of(word, "install upgrade update downgrade require requires required need needs must should please");
}

/// The range that the words after a package's name give.
std::string range_in(WordSpan words) {
    constexpr std::string_view filler =
        "version versions package library must should needs to be is of at or equal than";
    bool is_floor = false;
    for (; !words.empty(); words = words.subspan(1)) {
        if (is_one_of(words[0], "least greater higher newer above")) {
            is_floor = true;
        } else if (!is_one_of(words[0], filler)) {
            break;
        }
    }
    if (!words.empty() && is_version(words[0])) {
        is_floor = is_floor || (words.size() > 2 && is_one_of(words[2], "higher later newer above greater"));
        return is_floor ? ">=" + std::string(words[0]) : "";
    }
    Strings clauses;
    for (; words.size() > 1 && is_comparing(words[0].front()) && Version::parse(words[1]); words = words.subspan(2)) {
        clauses.push_back(std::string(words[0]).append(words[1]));
    }
    // By PEP 440, <2.0.0 rules out 2.0.0rc1 too, which a program that compares plain numbers does not mean.
    if (clauses.size() == 2 && clauses[0].starts_with(">=") && clauses[1].starts_with('<') &&
        text::is_digit(clauses[1][1]) && Version(clauses[0].substr(2)).is_prerelease() &&
        Version(clauses[0].substr(2)).base_version() == Version(clauses[1].substr(1)))
        clauses[1] += "rc99";
    const auto range = text::join(clauses, ",");
    return Specifier::parse(range) ? range : "";
}

/// Whether the words before the name ask for it, as in "install the" or "pip install -U".
bool is_asked_for(WordSpan before) {
    while (!before.empty() && is_one_of(before.back(), "the a u to have use your force-reinstall no-deps no-cache-dir"))
        before = before.first(before.size() - 1);
    return !before.empty() && is_demand(before.back());
}

bool is_said_to_lack(WordSpan after) {
    if (!after.empty() && is_one_of(after[0], "package library module")) after = after.subspan(1);
    const auto next = after.first(std::min<size_t>(after.size(), 3));
    const auto phrase = text::join(Strings(next.begin(), next.end()), " ");
    return std::ranges::any_of(Strings{"is required", "is not installed", "not installed", "is not available",
                                       "must be installed", "was not found", "not found", "is needed"},
                               [&](const std::string& start) { return phrase.starts_with(start); });
}

bool is_wanted(WordSpan words, size_t at) {
    return is_asked_for(words.first(at)) || is_said_to_lack(words.subspan(at + 1));
}

}  // namespace

Strings packages_asked_for(std::string_view message) {
    const auto lowered = text::lower(message);
    const auto words = words_of(lowered);
    Strings names;
    for (size_t at = 0; at < words.size(); ++at) {
        if (is_wanted(words, at)) add_once(names, normalize_name(words[at]));
    }
    return names;
}

std::string stated_need(std::string_view message, const LogCatalog& tables) {
    const auto lowered = text::lower(message);
    const auto all = words_of(lowered);
    const WordSpan words(all);
    const bool demands = std::ranges::any_of(words, is_demand);
    std::string bare;
    for (size_t at = 0; at < words.size(); ++at) {
        const auto name = distribution_named(words[at], tables);
        if (name.empty()) continue;
        const auto range = range_in(words.subspan(at + 1));
        // Any range but a floor may describe what is installed: "MMCV==1.7.1 is used".
        if (!range.empty() && (is_asked_for(words.first(at)) || (demands && range.starts_with('>'))))
            return name + range;
        if (bare.empty() && is_wanted(words, at)) bare = name;
    }
    return bare;
}

}  // namespace fa_doctor::explain
