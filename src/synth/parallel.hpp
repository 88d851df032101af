#pragma once

#include <cstddef>
#include <functional>

// Work shared between threads.
namespace tautomer::synth {

/// Runs `work` with this many threads for the loops within it.
void with_threads(int threads, const std::function<void()>& work);

/// Calls `body(index)` for each index below `count`, in any order and on any thread. If some throw an `Error`, so does
/// this, with that of the lowest index.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

void parallel_invoke(const std::function<void()>& first, const std::function<void()>& second);

}  // namespace tautomer::synth
