#include "fa_doctor/report/page.hpp"

#include <array>
#include <utility>

#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::report {
namespace {

std::string safe(std::string_view outside) { return printable(url::mask_secrets(outside)); }

}  // namespace

bool Page::has_room_for(Detail detail) {
    const bool has_room = static_cast<size_t>(detail) >= details_left_out_;
    has_left_out_ = has_left_out_ || !has_room;
    return has_room;
}

void Page::flow(std::string_view safe_words, size_t column, size_t hang) {
    for (bool first = true; !safe_words.empty(); first = false) {
        const auto word = text::take_field(safe_words, ' ');
        if (!first && style_.width != 0 && column + 1 + word.size() > style_.width && !word.empty()) {
            while (text_.ends_with(' ')) text_.pop_back();
            text_.append("\n").append(column = hang, ' ');
        } else if (!first) {
            text_ += ' ';
            ++column;
        }
        text_ += word;
        column += word.size();
    }
    while (text_.ends_with(' ')) text_.pop_back();
    text_ += '\n';
}

void Page::prose(std::string_view words, size_t indent, std::string_view lead, Ink ink) {
    constexpr std::array codes{"", "\033[1m", "\033[1;31m", "\033[1;33m", "\033[1;34m", "\033[1;32m"};
    const bool colored = style_.color && ink != Ink::plain;
    text_.append(indent, ' ')
        .append(colored ? codes.at(static_cast<size_t>(ink)) : "")
        .append(lead)
        .append(colored ? "\033[0m" : "")
        .append(lead.empty() ? "" : " ");
    flow(safe(words), indent + lead.size() + (lead.empty() ? 0 : 1), indent + (indent == 0 && lead.empty() ? 0 : 2));
}

void Page::verbatim(std::string_view line, size_t indent) { text_.append(indent, ' ').append(safe(line)).append("\n"); }

void Page::command(const Strings& words, size_t indent) {
    const auto whole = text::join(words, " ");
    // A secret may be known only by the word before it.
    if (style_.width == 0 || indent + whole.size() <= style_.width || safe(whole) != whole)
        return verbatim(whole, indent);
    std::string line(indent, ' ');
    for (bool first = true; const auto& word : words) {
        if (!first && line.size() + word.size() + std::string_view("  \\").size() > style_.width) {
            text_ += line + " \\\n";
            line.assign(indent + 1, ' ');
        }
        line += std::exchange(first, false) ? word : " " + word;
    }
    text_ += line + '\n';
}

void Page::table(const std::vector<Strings>& rows, size_t indent) {
    constexpr size_t gutter = 2;
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t column = 0; column + 1 < row.size(); ++column) {
            widths[column] = std::max(widths[column], safe(row[column]).size());
        }
    }
    for (const auto& row : rows) {
        std::string start(indent, ' ');
        for (size_t column = 0; column + 1 < row.size(); ++column) {
            auto cell = safe(row[column]);
            cell.resize(widths[column] + gutter, ' ');
            start += cell;
        }
        text_ += start;
        flow(safe(row.back()), start.size(), start.size());
    }
}

void Page::gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

size_t Page::rows() const {
    size_t rows = 0;
    for (std::string_view rest = text_; !rest.empty();) {
        const auto length = text::take_field(rest, '\n').size();
        rows += style_.width == 0 || length == 0 ? 1 : (length + style_.width - 1) / style_.width;
    }
    return rows;
}

}  // namespace fa_doctor::report
