#pragma once

#include <cstddef>
#include <functional>

namespace tautomer {

/// Calls `task` on each number below `count`, in any order, on up to `threads` threads of which this is one. It starts
/// the others anew, so it suits tasks of a millisecond or more. If tasks throw, so does this, once all have ended.
void run_tasks(std::size_t count, int threads, const std::function<void(std::size_t)>& task);

}  // namespace tautomer
