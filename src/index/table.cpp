#include "fa_doctor/index/table.hpp"

#include <fmt/core.h>

#include <map>
#include <tuple>
#include <unordered_map>

#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

std::string stem_of(const WheelName& name) {
    return fmt::format("{}-{}{}{}", name.distribution, name.version_text, name.build_tag.empty() ? "" : "-",
                       name.build_tag);
}

/// auditwheel makes the manylinux file from the plain one, so both need the same glibc.
void pair_twins(std::vector<Wheel>& wheels) {
    const auto binary_of = [](const Wheel& wheel) {
        const auto& name = wheel.name;
        return fmt::format("{} {} {} {} {}", wheel.release->tag, stem_of(name), name.python_tag, name.abi_tag,
                           tags::cpu_of(name.platform_tag));
    };
    std::map<std::string, Series> floors;
    for (const auto& wheel : wheels) {
        if (const auto floor = tags::glibc_floor(wheel.name.platform_tag)) floors[binary_of(wheel)] = *floor;
    }
    for (auto& wheel : wheels) {
        const auto twin = floors.find(binary_of(wheel));
        if (wheel.name.platform_tag.starts_with("linux_") && twin != floors.end()) wheel.twin_glibc = twin->second;
    }
}

std::string variant_of(const Wheel& wheel) {
    const auto& name = wheel.name;
    auto variant = name.python_tag == name.abi_tag ? name.python_tag : name.python_tag + "-" + name.abi_tag;
    variant += fmt::format("|{}|{}|{}", wheel.size ? std::to_string(*wheel.size) : "", wheel.sha256, wheel.listed_url);
    return std::string(text::trim(variant, "|"));
}

/// The lines that stand above a build's line and describe it.
std::string notes_on(const Wheel& wheel) {
    std::string notes = wheel.is_yanked ? "yanked yes\n" : "";
    if (!wheel.requires_python.empty()) notes += "python " + wheel.requires_python.str() + "\n";
    return notes;
}

/// Whether a build's line starts with the package's name, however that is spelt there.
bool is_line_of(std::string_view line, const std::string& package) {
    if (package.empty()) return true;
    const auto is_same = [](char written, char normal) {
        return written == normal ||
               (normal == '-' ? written == '_' || written == '.' : written == normal - ('a' - 'A'));
    };
    return std::ranges::equal(text::before(line, "-"), package, is_same);
}

/// Reads a table line by line. A release, a version and a line of facts are parsed only for a wheel that is kept.
class TableReader {
public:
    TableReader(const std::string& publisher, const std::string& package, const Catalog& catalog)
        : publisher_(publisher), package_(package), catalog_(catalog) {}

    void read(std::string_view line, const WheelFilter& keep, std::vector<Wheel>& wheels) {
        if (text::consume(line, " ")) {
            if (tag_ && is_line_of(line, package_)) read_build(line, keep, wheels);
            facts_.reset();
            requires_python_ = {};
            is_yanked_ = false;
            return;
        }
        const auto key = text::take_field(line, ' ');
        if (key == "facts") facts_ = line;
        if (key == "python") requires_python_ = line;
        if (key == "yanked") is_yanked_ = true;
        if (key == "folder") folder_ = line;
        if (key == "metadata") serves_metadata_ = true;
        if (key == "release") {
            tag_ = line;
            release_.reset();
        } else if (key == "page") {
            folder_ = {};
            serves_metadata_ = false;
        }
    }

private:
    void read_build(std::string_view line, const WheelFilter& keep, std::vector<Wheel>& wheels) {
        const auto stem = text::take_field(line, ' ');
        const auto version_text = text::before(text::after(stem, "-"), "-");
        auto twin = text::take_field(line, ' ');
        WheelOutline outline{.version_text = version_text,
                             .label = label_of(text::after(version_text, "+")),
                             .platform_tag = text::take_field(twin, '~')};
        std::shared_ptr<const WheelFacts> facts;
        while (!line.empty()) {
            auto details = text::take_field(line, ' ');
            auto abi = text::take_field(details, '|');
            outline.python_tag = text::take_field(abi, '-');
            outline.abi_tag = abi.empty() ? outline.python_tag : abi;
            if (!keep(outline)) continue;
            auto name = WheelName::parse_partial(stem, &outline.label);
            if (!name) return;
            if (facts_ && !facts) facts = std::make_shared<WheelFacts>(WheelFacts::parse(*facts_));
            auto& wheel = wheels.emplace_back();
            wheel.name = std::move(*name);
            wheel.release = release();
            if (!twin.empty()) wheel.twin_glibc = Series::parse(twin);
            if (!requires_python_.empty()) wheel.requires_python = Specifier::parse_leniently(requires_python_);
            wheel.is_yanked = is_yanked_;
            wheel.facts = facts;
            wheel.name.python_tag = outline.python_tag;
            wheel.name.abi_tag = outline.abi_tag;
            wheel.name.platform_tag = outline.platform_tag;
            wheel.size = text::number<uint64_t>(text::take_field(details, '|'));
            wheel.sha256 = text::take_field(details, '|');
            wheel.listed_url = details;
        }
    }

    /// The same few labels come with every version.
    const BuildLabel& label_of(std::string_view local_version) {
        const auto [entry, is_new] = labels_.try_emplace(local_version);
        if (is_new) entry->second = BuildLabel::parse(local_version);
        return entry->second;
    }

    const std::shared_ptr<const Release>& release() {
        if (release_) return release_;
        auto made = catalog_.publishers.release_of(publisher_, std::string(*tag_), package_);
        made.folder = folder_;
        made.serves_metadata = serves_metadata_;
        return release_ = std::make_shared<Release>(std::move(made));
    }

    const std::string& publisher_;
    const std::string& package_;
    const Catalog& catalog_;
    std::optional<std::string_view> tag_;
    std::optional<std::string_view> facts_;  // these three describe the next build
    std::string_view requires_python_;
    bool is_yanked_ = false;
    std::string_view folder_;
    std::unordered_map<std::string_view, BuildLabel> labels_;
    bool serves_metadata_ = false;
    std::shared_ptr<const Release> release_;
};

}  // namespace

std::string write_table(std::vector<Wheel> wheels) {
    pair_twins(wheels);
    // Sorted throughout, so that a new wheel changes one line.
    using Variants = std::map<std::tuple<size_t, std::string, std::string>, std::string>;
    using Builds = std::map<std::pair<std::string, std::string>, Variants>;  // by the line's start, and its notes
    std::map<std::pair<std::optional<Version>, std::string>, Builds> releases;
    std::map<std::string, std::string> facts;
    for (const auto& wheel : wheels) {
        const auto& name = wheel.name;
        const auto build = fmt::format("{} {}{}", stem_of(name), name.platform_tag,
                                       wheel.twin_glibc ? "~" + wheel.twin_glibc->str() : "");
        releases[{Version::parse(wheel.release->tag), wheel.release->tag}][{build, notes_on(wheel)}]
                [{name.python_tag.size(), name.python_tag, name.abi_tag}] = variant_of(wheel);
        if (wheel.facts) facts[build] = wheel.facts->str();
    }
    const bool serves_metadata = !wheels.empty() && wheels.front().release->serves_metadata;
    std::string table = serves_metadata ? "metadata yes\n" : "";
    for (const auto& [release, builds] : releases) {
        table += fmt::format("release {}\n", release.second);
        for (const auto& [key, variants] : builds) {
            const auto& [build, notes] = key;
            table += notes;
            if (facts.contains(build)) table += std::string(text::trim("facts " + facts[build])) + "\n";
            table += " " + build;
            for (const auto& variant : variants) table += " " + variant.second;
            table += "\n";
        }
    }
    return table;
}

void read_table(std::string_view table, const std::string& publisher, const std::string& package,
                const WheelFilter& keep, std::vector<Wheel>& wheels, const Catalog& catalog) {
    TableReader reader(publisher, package, catalog);
    while (!table.empty()) reader.read(text::take_field(table, '\n'), keep, wheels);
}

uint64_t count_in_table(std::string_view table, const std::string& package) {
    uint64_t count = 0;
    while (!table.empty()) {
        auto line = text::take_field(table, '\n');
        if (text::consume(line, " ") && is_line_of(line, package))
            count += std::max<ptrdiff_t>(std::ranges::count(line, ' ') - 1, 0);
    }
    return count;
}

std::string_view table_header(std::string_view table, std::string_view key) {
    while (!table.empty() && !table.starts_with("release ")) {
        auto line = text::take_field(table, '\n');
        if (text::take_field(line, ' ') == key) return line;
    }
    return {};
}

}  // namespace fa_doctor::index
