#include "fa_doctor/transaction/history_file.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::transaction {
namespace {

using nlohmann::json;

constexpr std::string_view history_format = "fa-doctor-history 1";
constexpr std::array<std::string_view, 4> source_names{"index", "archive", "git", "folder"};

/// Calls `use` with the key and the member of each field that is stored only where it is set.
template <class Package, class Use>
void each_field(Package& package, const Use& use) {
    use("name", package.name);
    use("version", package.version);
    use("url", package.url);
    use("sha256", package.sha256);
    use("subdirectory", package.subdirectory);
    use("editable", package.is_editable);
    use("requested", package.is_requested);
    use("conda", package.is_condas);
    use("contents", package.contents);
    use("stamp", package.stamp);
    use("edits", package.edits);
}

json stored(const std::optional<RecordedPackage>& package) {
    if (!package) return nullptr;
    json fields{{"source", source_names.at(static_cast<size_t>(package->source))}};
    each_field(*package, [&]<class Value>(const char* key, const Value& value) {
        if (value != Value()) fields[key] = value;
    });
    return fields;
}

std::optional<RecordedPackage> package_in(const json& fields) {
    if (fields.is_null()) return std::nullopt;
    RecordedPackage package;
    each_field(package, [&](const char* key, auto& value) {
        if (const auto found = fields.find(key); found != fields.end()) found->get_to(value);
    });
    const auto* source = std::ranges::find(source_names, fields.at("source").get<std::string>());
    if (source == source_names.end() || package.name.empty()) throw Malformed("a package has no name or source");
    package.source = static_cast<LockedPackage::Source>(source - source_names.begin());
    return package;
}

json stored(const HistoryEntry& entry) {
    auto changes = json::array();
    for (const auto& change : entry.changes)
        changes.push_back({{"from", stored(change.from)}, {"to", stored(change.to)}});
    return {
        {"time", entry.time},         {"command", entry.command},
        {"changes", changes},         {"imports_passed", entry.imports_passed ? json(*entry.imports_passed) : json()},
        {"imported", entry.imported}, {"failed_before", entry.failed_before}};
}

HistoryEntry entry_in(const json& fields) {
    HistoryEntry entry{.time = fields.at("time"),
                       .command = fields.at("command"),
                       .imported = fields.at("imported").get<Strings>(),
                       .failed_before = fields.at("failed_before")};
    if (!fields.at("imports_passed").is_null()) entry.imports_passed = fields.at("imports_passed").get<bool>();
    for (const auto& each : fields.at("changes")) {
        entry.changes.push_back({.from = package_in(each.at("from")), .to = package_in(each.at("to"))});
        if (!entry.changes.back().from && !entry.changes.back().to) throw Malformed("a change has no package");
    }
    return entry;
}

/// Stays the same for as long as the environment lives, also where it is copied into an image's layer.
std::string birth_of(const probe::Interpreter& interpreter) {
    const auto& python = interpreter.python;
    if (const auto stamp = sys::birth_stamp(python.site_packages)) return std::to_string(*stamp);
    if (python.prefix == interpreter.base_prefix)
        return std::string(
            text::before(sys::read_file(fs::path(python.prefix) / "conda-meta/history", 100).value_or(""), "\n"));
    // In a virtual environment, that folder gains no entry after site-packages.
    return std::to_string(sys::write_stamp(fs::path(python.site_packages).parent_path()));
}

}  // namespace

fs::path state_folder() {
    const auto state = sys::state_folder_of("fa-doctor");
    if (!state) throw Error(Exit::failed, "disk", "there is no state folder; set HOME or XDG_STATE_HOME");
    return *state;
}

fs::path history_folder(const probe::Interpreter& interpreter) {
    const auto identity = sys::real_path(interpreter.python.site_packages) + "\n" + birth_of(interpreter);
    return state_folder() / "history" / sys::sha256_of_text(identity).substr(0, 16);
}

std::optional<History> read_history(const fs::path& folder) {
    const auto path = folder / "history";
    if (!sys::exists(path)) return std::nullopt;
    const auto file = sys::File::open(path);
    std::string contents(file.size(), '\0');
    contents.resize(file.read_at(0, contents.data(), contents.size()));
    try {
        const auto lines = text::split(text::trim(contents), '\n');
        if (lines.size() < 2 || lines.front() != history_format)
            throw Malformed(fmt::format("it does not start with '{}'", history_format));
        History history;
        for (const auto& fields : json::parse(lines[1])) {
            auto package = package_in(fields).value_or(RecordedPackage());
            history.latest[package.name] = package;
        }
        for (size_t at = 2; at < lines.size(); ++at) history.entries.push_back(entry_in(json::parse(lines[at])));
        return history;
    } catch (const std::exception& cause) {
        throw input_error(fmt::format("{} is damaged, or a later release's; move it away to start afresh ({})",
                                      path.string(), text::shortened(cause.what(), 200)));
    }
}

void write_history(const fs::path& folder, const History& history) {
    const auto line = [](const json& value) {
        return value.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
    };
    auto packages = json::array();
    for (const auto& [name, package] : history.latest) packages.push_back(stored(package));
    auto contents = fmt::format("{}\n{}", history_format, line(packages));
    for (const auto& entry : history.entries) contents += line(stored(entry));
    sys::write_atomically(folder / "history", contents);
}

}  // namespace fa_doctor::transaction
