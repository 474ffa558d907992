#include "fa_doctor/binary/wheel_archive.hpp"

namespace fa_doctor::binary {
namespace {

void require_safe(std::string_view path) {
    const auto parts = text::split(path, '/');
    const bool has_control = std::any_of(path.begin(), path.end(), [](unsigned char c) { return c < 0x20; });
    if (parts.empty() || has(parts, "") || has(parts, "..") || has(parts, ".") || has_control ||
        text::contains(path, "\\")) {
        throw Malformed("it holds the unsafe path " + text::shortened(path, 200));
    }
}

WheelFile place(const ZipMember& member) {
    std::string_view rest = member.name;
    if (!text::take_field(rest, '/').ends_with(".data") || rest.empty()) return {"site", member.name, &member};
    auto scheme = text::take_field(rest, '/');
    if (scheme == "purelib" || scheme == "platlib") {
        scheme = "site";
    } else if (scheme != "scripts" && scheme != "headers" && scheme != "data") {
        throw Malformed("it holds the unknown data folder " + text::shortened(member.name, 200));
    }
    require_safe(rest);
    return {std::string(scheme), std::string(rest), &member};
}

}  // namespace

WheelArchive::WheelArchive(ByteSource& source) : source_(source), members_(read_zip_directory(source)) {
    for (const auto& member : members_) {
        if (member.name.ends_with('/')) continue;
        require_safe(member.name);
        files_.push_back(place(member));
        const auto top = text::before(member.name, "/");
        if (!top.ends_with(".dist-info") || top == dist_info_) continue;
        if (!dist_info_.empty()) throw Malformed("it holds two .dist-info folders");
        dist_info_ = top;
    }
    const auto* metadata = find(dist_info_ + "/METADATA");
    if (metadata == nullptr || find(dist_info_ + "/WHEEL") == nullptr) {
        throw Malformed("it has no .dist-info folder with METADATA and WHEEL");
    }
    metadata_ = Metadata::parse(read_member(source, *metadata));
    if (metadata_.name.empty() || !Version::parse(metadata_.version)) {
        throw Malformed("its METADATA has no name or no valid version");
    }
    add_entry_point_scripts();
    is_for_windows_ =
        std::ranges::any_of(files_, [](const WheelFile& file) { return is_library_name_of(file.path, true); }) &&
        text::contains(read_member(source, *find(dist_info_ + "/WHEEL")), "-win_");
}

const ZipMember* WheelArchive::find(const std::string& name) const {
    const auto found =
        std::find_if(members_.begin(), members_.end(), [&](const ZipMember& member) { return member.name == name; });
    return found == members_.end() ? nullptr : &*found;
}

void WheelArchive::add_entry_point_scripts() {
    const auto* entry_points = find(dist_info_ + "/entry_points.txt");
    if (entry_points == nullptr) return;
    const auto contents = read_member(source_, *entry_points);
    bool in_scripts = false;
    for (auto line : text::split(contents, '\n')) {
        line = text::trim(line);
        if (line.starts_with('[')) in_scripts = line == "[console_scripts]" || line == "[gui_scripts]";
        if (!in_scripts || !text::contains(line, "=") || line.starts_with('#')) continue;
        const auto script = text::trim(text::before(line, "="));
        require_safe(script);
        files_.push_back({"scripts", std::string(script)});
    }
}

}  // namespace fa_doctor::binary
