#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/report/report.hpp"

namespace fa_doctor::report {

enum class Ink { plain, bold, red, yellow, blue, green };

/// What a report that is too long leaves to -v, in the order in which it goes.
enum class Detail { of_notes, background, notes, of_warnings, of_other_ways, fixes_of_warnings, other_ways };
inline constexpr size_t kinds_of_detail = 7;

/// Lines of text for a person. Everything written passes through here, and is made safe to show.
class Page {
public:
    explicit Page(const Style& style, size_t details_left_out = 0)
        : style_(style), details_left_out_(details_left_out) {}

    /// Asked before such a detail is written. The page remembers if it said no.
    bool has_room_for(Detail detail);
    bool has_left_out() const { return has_left_out_; }

    /// Wrapped; `lead` opens the first line in colour, and later lines hang below it.
    void prose(std::string_view words, size_t indent = 0, std::string_view lead = "", Ink ink = Ink::plain);

    /// Never wrapped, so that it can be copied.
    void verbatim(std::string_view line, size_t indent = 0);

    /// Broken only between its words, and with a backslash, so that it still works when pasted.
    void command(const Strings& words, size_t indent);

    /// Columns padded to their widest cell; only the last is wrapped.
    void table(const std::vector<Strings>& rows, size_t indent = 0);

    /// One empty line, unless the page is empty or ends with one.
    void gap();

    /// How many a terminal of the style's width shows it in.
    size_t rows() const;

    const Style& style() const { return style_; }
    const std::string& text() const { return text_; }

private:
    void flow(std::string_view safe_words, size_t column, size_t hang);

    Style style_;
    size_t details_left_out_;
    bool has_left_out_ = false;
    std::string text_;
};

void write_command(Page& page, const Command& command, const Environment& machine, const Launch& launch, size_t indent);
void write_fix(Page& page, const plan::Fix& fix, const Environment& machine, const Launch& launch, size_t indent,
               std::string_view lead);

/// `next` is the step that the report ends with, if any. What that step does is not said twice.
void write_findings(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next);
void write_choice(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next);
void write_environment(Page& page, const std::vector<Environment>& nodes);
void write_history(Page& page, const std::vector<HistoryEntry>& entries);
void write_judgement(Page& page, const diagnose::Judgement& judgement);
void write_verdict(Page& page, const commands::Result& result, const Launch& launch);
void write_plan(Page& page, const Plan& plan, const Environment& machine, const Launch& launch);
void write_plan_ending(Page& page, const commands::PlanEnding& ending, const commands::Result& result,
                       const Launch& launch);

}  // namespace fa_doctor::report
