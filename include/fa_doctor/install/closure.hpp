#pragma once

#include <functional>
#include <set>

#include "fa_doctor/install/resolver.hpp"
#include "fa_doctor/model/finding.hpp"

// Working out all that a set of packages needs, while the installer fetches it.
namespace fa_doctor::install {

/// Two needs that no version meets together, or that only a release from years ago does.
class Clash : public std::runtime_error {
public:
    Clash(Finding finding, std::vector<Limit> limits)
        : std::runtime_error(finding.summary), finding(std::move(finding)), limits(std::move(limits)) {}

    Finding finding;
    std::vector<Limit> limits;
};

/// Gets packages, each in the newest version that its wish allows and without its needs.
struct Fetcher {
    std::function<std::vector<Metadata>(const std::vector<plan::RequestItem>&)> fetch;
    std::function<Pins(const Question&)> resolve;
};

struct ClosureRules {
    bool may_replace = false;                         // installed packages, within the ranges of those that stay
    std::function<bool(const std::string&)> is_held;  // its version is ours to choose, and never the installer's
    std::vector<Limit> constraints;
    bool lists_every_hash = false;
};

/// The packages to add to an environment. The newest of each need nearly always go together, and finding that out
/// takes no resolver; it is asked only when they do not. A copy remembers a state to go back to.
class Closure {
public:
    struct Added {
        Metadata metadata;
        std::string why;
        bool is_fixed = false;  // no other version would do
    };

    /// `installed` need only hold the packages' requirements where they may be replaced.
    Closure(const Environment& environment, const std::vector<Metadata>& installed, Fetcher fetcher,
            ClosureRules rules);

    /// Those that name one very build are fetched at once, and the others by `settle`.
    void want(const std::vector<plan::RequestItem>& wishes);

    /// A package that is at hand already.
    void put(Metadata metadata, std::string why);
    void remove(const std::string& name);

    /// Takes back the removal of an installed package.
    void keep(const std::string& name) { removed_.erase(name); }

    /// It differs after any change.
    std::string state() const;

    enum class OtherTorch { is_a_clash, is_returned };

    /// Fetches until every need is met. Returns the unmet needs of held packages, which are the caller's to meet.
    /// Throws a Clash, or an InstallerError.
    std::vector<Limit> settle(OtherTorch other_torch);

    /// In the order in which they came.
    const std::vector<Added>& added() const { return added_; }
    const Added* find_added(const std::string& name) const;
    const std::set<std::string>& removed() const { return removed_; }
    std::string label_of(const std::string& name) const;

private:
    struct Need {
        Limit limit;
        std::string url;
    };

    /// What one round found to do.
    struct Round {
        std::vector<plan::RequestItem> to_fetch;
        std::vector<Limit> of_held;
        std::vector<Limit> clashing;
    };

    const Metadata* current(const std::string& name) const;
    bool is_met(const Limit& limit) const;
    bool may_move(const std::string& asker) const;
    std::vector<Need> follow_needs();
    std::vector<Limit> ranges_of_staying() const;
    Round look(OtherTorch other_torch);
    plan::RequestItem wish_for(const std::vector<Limit>& limits, const std::vector<Need>& needs) const;
    void fetch(const std::vector<plan::RequestItem>& wishes, bool are_fixed);
    void add(Added package);
    Question question();
    void ask_resolver(const std::vector<Limit>& clashing, const InstallerError* failure);
    Clash clash_of(const std::vector<Limit>& limits, const std::string& more = "") const;

    const Environment* environment_;
    std::map<std::string, Metadata> installed_;
    Fetcher fetcher_;
    ClosureRules rules_;
    MarkerValues markers_;
    std::vector<plan::RequestItem> roots_;
    std::vector<Added> added_;
    std::set<std::string> removed_;
    std::optional<Pins> resolved_;
    uint64_t additions_ = 0;
};

}  // namespace fa_doctor::install
