#include "fa_doctor/sys/path.hpp"

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::fs {

path::path(std::string_view text) : text_(text) {
    std::ranges::replace(text_, '\\', '/');
    if (text_.starts_with("//?/UNC/")) text_.erase(1, 6);
    if (text_.starts_with("//?/")) text_.erase(0, 4);
    if (text_.size() == 2 && text::has_drive(text_ + '/')) text_ += '/';
}

size_t path::root_size() const {
    if (text::has_drive(text_)) return 3;
    if (!text_.starts_with("//")) return text_.starts_with('/') ? 1 : 0;
    const size_t share = text_.find('/', 2);
    return share == text_.npos ? text_.size() : std::min(text_.find('/', share + 1), text_.size() - 1) + 1;
}

path path::parent_path() const {
    const size_t end = text_.rfind('/');
    return text_.substr(0, std::max(root_size(), end == text_.npos ? 0 : end));
}

path path::filename() const { return has_relative_path() ? text::file_name(text_) : ""; }

path path::extension() const {
    const auto name = filename().text_;
    const size_t dot = name.rfind('.');
    return dot == name.npos || dot == 0 || name == ".." ? "" : name.substr(dot);
}

path path::stem() const {
    const auto name = filename().text_;
    return name.substr(0, name.size() - extension().text_.size());
}

path path::lexically_relative(const path& base) const {
    const auto parts = text::split(text::trim(text_, "/"), '/');
    const auto base_parts = text::split(text::trim(base.text_, "/"), '/');
    const auto [own, others] = std::ranges::mismatch(parts, base_parts, {}, text::lower, text::lower);
    if (own == parts.begin() && is_absolute()) return {};
    Strings steps(base_parts.end() - others, "..");
    append(steps, Strings(own, parts.end()));
    return steps.empty() ? "." : text::join(steps, "/");
}

path& path::operator/=(const path& more) {
    if (more.root_size() > 0 || empty()) return *this = more;
    text_ += text_.ends_with('/') ? more.text_ : '/' + more.text_;
    return *this;
}

}  // namespace fa_doctor::fs
