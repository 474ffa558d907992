#pragma once

#include <cstddef>
#include <functional>

namespace fa_doctor::sys {

/// Calls `task` with each number below `count`, on at most `threads` threads, and passes on what it throws.
void on_threads(size_t count, size_t threads, const std::function<void(size_t)>& task);

/// The same for work that keeps a core busy. A thread takes time to start, so the caller says how many the work is
/// worth; no more than four are used, or than there are cores.
void in_parallel(size_t count, size_t worthwhile_threads, const std::function<void(size_t)>& task);

}  // namespace fa_doctor::sys
