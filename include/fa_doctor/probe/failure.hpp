#pragma once

#include "fa_doctor/explain/traceback.hpp"
#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/probe/owners.hpp"

namespace fa_doctor::probe {

/// Reads tracebacks against the packages that are installed now.
class FailureReader {
public:
    /// `command` is the user's, whose words may hold the program itself, as after `python -c`.
    explicit FailureReader(const Machine& machine, Strings command = {})
        : machine_(machine), command_(std::move(command)), owners_(machine.distributions) {}

    /// `package` is the one that was being imported, if any. A hidden copy, a damaged file or an unmet pin that
    /// explains the failure is added to `environment`. For the user's own program, `working_folder` is where it ran.
    Failure read(const explain::Traceback& traceback, const std::string& package, Environment& environment,
                 const std::string& working_folder = "") const;

private:
    struct OwnedFrame {
        const explain::Frame* frame = nullptr;
        std::string package;  // empty for the user's code
        std::string path;     // relative to site-packages
    };
    using OwnedFrames = std::vector<OwnedFrame>;

    OwnedFrames frames_outside_python(const explain::Traceback& traceback, Failure& failure) const;
    std::string builtin_base_of(const std::string& exception) const;
    const Distribution* find_holder(MissingName& missing, const OwnedFrames& frames) const;
    void name_packages(Failure& failure, const OwnedFrames& frames) const;
    std::optional<Refusal> refusal_in(const Failure& failure, const OwnedFrames& frames) const;
    std::string users_code(const OwnedFrames& frames) const;
    void name_callee(Failure& failure, const explain::Traceback& traceback, const OwnedFrames& frames) const;
    bool blame_hidden_copy(Failure& failure, const OwnedFrames& frames, const std::string& working_folder,
                           Environment& environment) const;
    bool blame_damage(Failure& failure, Environment& environment) const;
    void blame_pin(Failure& failure, Environment& environment) const;

    const Machine& machine_;
    Strings command_;
    Owners owners_;
};

}  // namespace fa_doctor::probe
