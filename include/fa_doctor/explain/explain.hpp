#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "fa_doctor/explain/log_catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::explain {

struct Explanation {
    Findings findings;                  // the root cause first
    Environment machine;                // that wrote the log: what was known of it, and what the log adds
    std::optional<Python> interpreter;  // where its paths show one; it has no version
    uint64_t lines = 0;
};

/// Reads a log of any size in pieces, in bounded memory and linear time.
class LogReader {
public:
    explicit LogReader(const LogCatalog& tables);
    ~LogReader();
    LogReader(const LogReader&) = delete;
    LogReader& operator=(const LogReader&) = delete;

    /// Raw bytes, cut anywhere.
    void feed(std::string_view bytes);

    /// `known` holds what --python or --env told, and is otherwise empty.
    Explanation finish(const Environment& known);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace fa_doctor::explain
