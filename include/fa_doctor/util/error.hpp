#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "fa_doctor/util/command.hpp"

namespace fa_doctor {

enum class Exit { ok = 0, no = 1, usage = 2, failed = 3, sigint = 130, sigterm = 143 };

/// A failure that ends the command. `code` is stable and appears in JSON.
class Error : public std::runtime_error {
public:
    Error(Exit exit, std::string code, const std::string& message)
        : std::runtime_error(message), exit(exit), code(std::move(code)) {}

    /// The message then ends in words that lead up to the command.
    Error with(Command next) const {
        auto error = *this;
        error.command = std::move(next);
        return error;
    }

    Exit exit;
    std::string code;
    std::optional<Command> command;
};

inline Error usage_error(const std::string& message) { return {Exit::usage, "usage", message}; }
inline Error input_error(const std::string& message) { return {Exit::usage, "input", message}; }

/// Bytes that are not the archive or library they claim to be.
class Malformed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Not an Error, so that no fallback or retry swallows it.
class Interrupted : public std::runtime_error {
public:
    explicit Interrupted(Exit exit) : std::runtime_error("interrupted"), exit(exit) {}

    Exit exit;
};

}  // namespace fa_doctor
