#pragma once

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/install/installer.hpp"

// What the commands that choose a whole stack share.
namespace fa_doctor::commands {

/// Whether it is one package with wheels, one wheel or one source tree, for the torch that is there.
bool is_one_package(const Wanted& wanted, const WheelOptions& options, const Knowledge& knowledge);

/// Whether a package is the installer's to choose: it has no spec with wheels, and either no added source has a wheel
/// of it, or there is no torch for one to fit.
bool is_ordinary(const std::string& package, const Environment& environment, const match::WheelSupply& wheels,
                 const Knowledge& knowledge);

/// The requirements of a command, read before anything is probed or locked.
class StackRequest {
public:
    StackRequest(const Wanted& wanted, WheelOptions wheels, net::Settings network, const Knowledge& knowledge);

    /// Also the wish for another torch, where the present one cannot run on a node.
    plan::Request wishes_for(const std::vector<Environment>& nodes) const;

    /// torch may change if that was allowed, or if it is named and the present one will not do.
    plan::TorchPolicy policy_for(const plan::Request& wishes, const std::vector<Environment>& nodes) const;

    /// The `install` that asks for the same.
    Strings install_words(bool with_change_torch) const;

    /// The same, with this torch in the place of any that was asked for.
    Strings install_words(const plan::SelectedTorch& torch, bool with_change_torch) const;

    WheelOptions wheels;    // with the files' indexes and folders
    net::Settings network;  // with their logins
    install::FileSettings from_files;

private:
    const Wanted& wanted_;
    index::SourceOptions added_sources_;  // on the command line
    const Knowledge& knowledge_;
    RequirementList list_;
};

/// The wheels for the nodes' own torch, and for the recent ones that they could run.
class StackSources {
public:
    /// `network` must outlive it, and gets the logins of the installer's indexes.
    StackSources(const WheelOptions& options, net::Settings& network, const std::vector<Environment>& nodes,
                 const index::IndexFinder& find_indexes, const install::FileSettings& from_files,
                 const Knowledge& knowledge);

    /// Fetches the lists that the wishes need, side by side, and others when they are first asked about.
    void refresh(const plan::Request& wishes, index::Refresh refresh);

    /// Keeps to the torches whose index answers; offline, to the torches and wheels at hand, where there are any.
    void keep_to_what_is_at_hand(plan::Request& wishes);

    Findings findings() const;

    index::Sources sources;
    match::WheelSupply wheels;

private:
    bool reaches_folder(const std::string& folder);

    const net::Settings& network_;
    std::map<std::string, std::string> folder_failures_;  // empty for one that answered
};

/// Reports the findings with fixes that are all for the stack's torch, and the stack as the plan.
void report_stack(const plan::Selection& stack, const Findings& findings, const match::WheelSupply& wheels,
                  const Knowledge& knowledge, Result& result);

}  // namespace fa_doctor::commands
