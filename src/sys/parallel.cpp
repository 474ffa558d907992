#include "fa_doctor/sys/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::sys {

void on_threads(size_t count, size_t threads, const std::function<void(size_t)>& task) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t number = next++; number < count; number = next++) task(number);
    };
    std::vector<std::future<void>> helpers;
    // Where no thread can be had, a helper is deferred, and finds nothing left to do.
    while (helpers.size() + 1 < std::min(threads, count))
        helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
    work();
    for (auto& helper : helpers) helper.get();
}

void in_parallel(size_t count, size_t worthwhile_threads, const std::function<void(size_t)>& task) {
    constexpr size_t most_threads = 4;
    static const size_t cores = usable_cores();
    on_threads(count, std::min({worthwhile_threads, cores, most_threads}), task);
}

}  // namespace fa_doctor::sys
