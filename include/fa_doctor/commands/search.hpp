#pragma once

#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/cure/cures.hpp"

namespace fa_doctor::commands {

/// A failure to mend.
struct Trouble {
    /// Tries it again in a changed environment, given the packages that were moved. Gives nothing where it is mended.
    using Proof = std::function<std::optional<ImportTrial>(const probe::Machine&, Environment&, const Strings&)>;

    TriedImport tried;
    Proof proof;
    bool needs_evidence = false;  // the proof shows little, so only a release that has the name is tried
    std::function<bool()> can_prove = [] { return true; };
};

Trouble::Proof import_proof(const ImportTarget& target, const Catalog& catalog);

/// Tries one cure after another, each in a transaction of its own. Where one only uncovers another fault, it is undone,
/// and tried again together with that fault's cures. So nothing is kept until the proof and the import test pass.
class Search {
public:
    static constexpr int most_trials = 24;  // in one `fix`

    /// What each cure is added to.
    struct Base {
        plan::Request request;
        Selector selector;
        std::function<bool(const std::string&)> may_move;
    };

    /// What is tried before any release is looked into.
    struct First {
        std::vector<cure::Cure> cures;
        bool are_all;
    };

    /// `trials_left` is shared by all the searches of a command.
    Search(Pipeline& pipeline, Base base, Judges judges, int& trials_left, const Catalog& catalog, Result& result);

    /// Ends as `done`, as `planned` under --dry-run, or as `declined`; with nothing where no cure was found. A cure
    /// that works and that the project's judge holds back ends as `undone`, and is part of every later one.
    std::optional<Progress> mend(const Trouble& trouble, const cure::Installed& installed, const First& first = {});

    Strings tried;  // in vain, each as "NAME VERSION"

private:
    /// A failure on the way, with the moves that led to it.
    struct Node {
        ImportTrial failed;
        cure::Installed installed;
        cure::Cure moves;
        Strings causes;  // of this failure and of those before it
    };
    struct Attempt {
        std::optional<Progress> end;
        std::optional<Node> next;
        bool is_large = false;  // so it was put off
    };

    std::optional<Progress> explore(const Node& node, const Trouble& trouble, int trials, const First& first = {});
    Attempt attempt(const Node& node, const cure::Cure& cure, const Trouble& trouble, bool may_be_large);

    Pipeline& pipeline_;
    Base base_;
    Judges judges_;
    int& trials_left_;
    const Catalog& catalog_;
    Result& result_;
    cure::ReleaseReader reader_;
    Strings plans_tried_;
    cure::Cure held_;
    const Environment* start_ = nullptr;  // in which the trouble was seen
};

}  // namespace fa_doctor::commands
