#pragma once

#include <cstddef>
#include <functional>

namespace fa_doctor::sys {

/// Calls `task` with each number below `count`, and passes on what it throws. A thread takes time to start, so the
/// caller says how many the work is worth; no more than four are used, or than there are cores.
void in_parallel(size_t count, size_t worthwhile_threads, const std::function<void(size_t)>& task);

}  // namespace fa_doctor::sys
