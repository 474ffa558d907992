#pragma once

#include <deque>

#include "fa_doctor/cure/installed.hpp"

namespace fa_doctor::cure {

struct Move {
    Requirement requirement;
    std::string why;
    Specifier bound;  // within which a later move of the same package keeps this one's gain
};

/// Moves that are made together.
using Cure = std::vector<Move>;

struct SearchLimits {
    std::function<bool(const std::string&)> may_move;
    Cure earlier;                 // the moves that led to the failure at hand
    bool needs_evidence = false;  // no trial can show that it is mended, so nothing is moved on a date alone
};

/// The changes that may mend one failure, the likeliest and smallest first. Each is worked out only when it is asked
/// for, since that reads the index.
class Cures {
public:
    Cures(ImportTrial failed, const Installed& installed, SearchLimits limits, ReleaseReader& reader,
          const Catalog& catalog);

    std::optional<Cure> next();

private:
    using Release = index::ProjectRelease;

    void plan_search_by_date();
    bool can_move(const std::string& package) const;
    std::string label(const std::string& package) const { return installed_.environment.label_of(package); }
    Timeline timeline(const std::string& package) { return {package, installed_, reader_}; }
    bool offer(const std::string& package, const Release& release, std::string why);
    void offer_towards(const std::string& package, const Release* release, const std::string& why);
    void offer_range(const Requirement& requirement, const std::string& why);

    void meet_pins(const std::string& package);
    void find_release_with_name(const std::string& owner);
    void find_release_that_accepts();
    void go_back_in_time();
    void take_versions_in_message();
    void add_provider();
    void find_release_without_name(const std::string& caller, const std::string& owner);
    void move_to_day_of(const std::string& package, const std::string& other, bool may_stay_later);
    void close_gaps_in_time();
    void move_to_year_after(const std::string& package, const std::string& other);
    void move_to_newest(const std::string& package);
    /// Those that are more than `months` younger than it, all in one cure.
    void move_dependencies_to_day_of(const std::string& package, int months = 0);

    ImportTrial failed_;
    const Failure& failure_ = *failed_.failure;
    const Installed& installed_;
    SearchLimits limits_;
    ReleaseReader& reader_;
    const Catalog& catalog_;
    std::deque<std::function<void()>> ways_;
    std::deque<Cure> ready_;
    // Each also moves the packages whose pins are in its way, or seems to lack the missing name.
    std::deque<Cure> last_resorts_;
};

}  // namespace fa_doctor::cure
