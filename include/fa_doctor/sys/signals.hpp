#pragma once

namespace fa_doctor::sys {

/// From here on SIGINT and SIGTERM only raise a flag, so that work can be undone before the exit.
void catch_signals();
void note_signal(int number);
bool is_interrupted();
void throw_if_interrupted();

/// Throws as soon as a signal arrives.
void sleep_for(double seconds);

/// Seconds on a clock that never jumps.
double monotonic_seconds();

}  // namespace fa_doctor::sys
