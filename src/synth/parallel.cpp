#include "parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "tautomer/support/error.hpp"

namespace tautomer::synth {

void with_threads(int threads, const std::function<void()>& work) {
  // Asking for more threads than there are cores would only earn a warning from the scheduler.
  tbb::task_arena arena(std::clamp(threads, 1, tbb::this_task_arena::max_concurrency()));
  arena.execute(work);
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  // Tasks differ in length by orders of magnitude, so each thread takes one at a time.
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_at = count;
  std::exception_ptr failure;
  tbb::parallel_for(0, tbb::this_task_arena::max_concurrency(), [&](int /*worker*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        body(index);
      } catch (const Error&) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index > failed_at) return;
        failed_at = index;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void parallel_invoke(const std::function<void()>& first, const std::function<void()>& second) {
  parallel_for(2, [&](std::size_t index) { (index == 0 ? first : second)(); });
}

}  // namespace tautomer::synth
