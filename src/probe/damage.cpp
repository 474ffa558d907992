#include "fa_doctor/probe/damage.hpp"

#include <array>
#include <cstring>

#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

using Kind = Damage::Kind;

constexpr size_t most_other_files = 3;

/// People edit source files and strip libraries on purpose, so being shorter is not enough.
bool ends_abruptly(const fs::path& path, uint64_t size) {
    const auto file = sys::File::try_open(path);
    if (size == 0 || !file) return size == 0;
    if (!is_library_name(path.native())) {
        char last = '\0';
        file->read_at(size - 1, &last, 1);
        return last != '\n';
    }
    if (is_library_name_of(path.native(), true)) return true;  // nobody strips a DLL
    // An ELF file ends with its table of sections.
    std::array<char, 64> header{};
    if (file->read_at(0, header.data(), header.size()) < header.size()) return true;
    uint64_t table = 0;
    uint16_t sections = 0;
    std::memcpy(&table, &header[40], sizeof table);
    std::memcpy(&sections, &header[60], sizeof sections);
    return table > size || uint64_t{sections} * 64 > size - table;
}

/// Who lists each path, and with which size.
using Claims = std::multimap<std::pair<std::string, uint64_t>, std::string>;

Claims claims_beside(const Distribution& distribution, const std::vector<Distribution>& distributions,
                     std::string_view top_folder) {
    Claims claims;
    for (const auto& other : distributions) {
        if (other.root != distribution.root || other.metadata.name == distribution.metadata.name) continue;
        const auto record = other.record();
        for (const auto line : text::split(record, '\n')) {
            if (!line.starts_with(top_folder)) continue;
            auto row = RecordRow::parse(line);
            if (row.size) claims.emplace(std::pair(std::move(row.path), *row.size), other.metadata.name);
        }
    }
    return claims;
}

std::vector<RecordRow> rows_to_check(std::string_view record, Files files) {
    std::vector<RecordRow> rows;
    rows.reserve(std::ranges::count(record, '\n'));
    while (!record.empty()) {
        const auto line = text::take_field(record, '\n');
        const auto path = line.substr(0, line.find(','));
        if (files == Files::loadable && !path.ends_with(".py") && !is_library_name_of(path, sys::on_windows)) continue;
        auto row = RecordRow::parse(line);
        // Empty files are shared by NVIDIA's packages, and go when any of them is uninstalled.
        if (row.size.value_or(0) > 0 && row.is_payload()) rows.push_back(std::move(row));
    }
    return rows;
}

void add_file(std::optional<Damage>& damage, Damage one) {
    if (damage && damage->kind > one.kind) return;
    if (!damage || damage->kind < one.kind) {
        damage = std::move(one);
        return;
    }
    auto& files = damage->files;
    const auto& path = one.files.front();
    ++damage->count;
    if (is_library_name(path)) {
        files.insert(std::ranges::find_if_not(files, is_library_name), path);
    } else if (files.size() < most_other_files) {
        files.push_back(path);
    }
}

}  // namespace

bool has_true_record(const Distribution& distribution) {
    const auto installer = distribution.installer();
    return has(Strings{"", "pip", "uv"}, installer) || installer.starts_with("Poetry");
}

bool is_part_of_torch(const std::string& name, const Strings& torch_needs) {
    return name == "torch" || (has(torch_needs, name) && holds_gpu_libraries(name));
}

std::optional<Damage> find_damage(const Distribution& distribution, const std::vector<Distribution>& distributions,
                                  Files files) {
    const auto record = distribution.record();
    auto rows = rows_to_check(record, files);
    Strings paths;
    paths.reserve(rows.size());
    for (auto& row : rows) paths.push_back(std::move(row.path));
    const auto statuses = sys::statuses_below(distribution.root, paths);
    std::map<std::string, Claims> claims;  // by top folder, and read only for a file that differs
    std::optional<Damage> damage;
    for (size_t each = 0; each < rows.size(); ++each) {
        const auto& status = statuses[each];
        if (status && status->size == rows[each].size) continue;
        const RecordRow row{.path = paths[each], .size = rows[each].size};
        const std::string path = fs::path(distribution.root) / row.path;
        Damage one{.package = distribution.metadata.name, .kind = Kind::missing, .files = {row.path}, .count = 1};
        if (status) {
            const std::string top(text::before(row.path, "/"));
            if (!claims.contains(top)) claims[top] = claims_beside(distribution, distributions, top);
            const auto claim = claims[top].find({row.path, status->size});
            if (claim != claims[top].end()) one.overwritten_by = claim->second;
            one.kind = !one.overwritten_by.empty()                                    ? Kind::overwritten
                       : status->size < row.size && ends_abruptly(path, status->size) ? Kind::cut_short
                                                                                      : Kind::changed;
        }
        // NVIDIA's packages share some headers and notices, so only an overwritten library does harm.
        const bool is_harmless = (one.kind == Kind::changed || one.kind == Kind::overwritten) && !is_library_name(path);
        if (!is_harmless) add_file(damage, std::move(one));
    }
    return damage;
}

std::vector<Damage> find_damage(const std::vector<Distribution>& distributions, const std::vector<Dependency>& needs,
                                const Strings& torch_needs, const Strings& named, Files files, const Catalog& catalog) {
    std::vector<std::optional<Damage>> damages(distributions.size());
    sys::in_parallel(distributions.size(), distributions.size(), [&](size_t each) {
        const auto& distribution = distributions[each];
        const auto& name = distribution.metadata.name;
        const bool is_part = is_part_of_torch(name, torch_needs);
        const bool is_near = catalog.packages.has_wheels(name)
                                 ? files == Files::all || has(named, name)
                                 : files == Files::all && is_nvidias(name) && is_needed(name, needs);
        const auto* spec = catalog.packages.find(name);
        const bool adds_to_folder =
            spec != nullptr && !spec->feature.empty() && (files == Files::all || has(named, name));
        if ((!is_part && !is_near && !adds_to_folder) || find_distribution(distributions, name) != &distribution ||
            !has_true_record(distribution))
            return;
        auto damage = find_damage(distribution, distributions, is_part ? files : Files::loadable);
        if (!damage) return;
        if (adds_to_folder && has(spec->overwrites, damage->overwritten_by)) damage->lost_feature = spec->feature;
        // Outside torch, some packages overwrite another's files by design, as each OpenCV variant does.
        const bool is_by_design = damage->kind == Kind::overwritten || damage->kind == Kind::changed;
        if (!is_part && is_by_design && damage->lost_feature.empty()) return;
        damage->overwriter_is_needed = is_needed(damage->overwritten_by, needs);
        damages[each] = std::move(damage);
    });
    std::vector<Damage> found;
    for (auto& damage : damages) {
        if (damage) found.push_back(std::move(*damage));
    }
    return found;
}

std::map<std::string, std::string> find_long_paths(const std::vector<Distribution>& distributions,
                                                   const Environment& environment) {
    std::map<std::string, std::string> found;
    if (const auto system = sys::windows_system(); !system || system->allows_long_paths) return found;
    for (const auto& each : distributions) {
        const auto& name = each.metadata.name;
        for (const auto& file : name == "torch" || environment.packages.contains(name) ? each.files() : Strings()) {
            const auto path = each.root + "/" + file;
            if (windows_length(path) > longest_windows_path && path.size() > found[name].size()) found[name] = path;
        }
    }
    return found;
}

}  // namespace fa_doctor::probe
