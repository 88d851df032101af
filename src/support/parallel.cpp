#include "tautomer/support/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace tautomer {

void parallel_for(std::size_t count, const Task& task) {
  // Tasks differ in length by orders of magnitude, so each thread takes one at a time.
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t failed_at = count;
  std::exception_ptr failure;
  tbb::parallel_for(0, tbb::this_task_arena::max_concurrency(), [&](int /*thread*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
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

struct ThreadPool::Arena {
  tbb::task_arena arena;
};

// Asking for more threads than there are cores would only earn a warning from the scheduler.
ThreadPool::ThreadPool(int threads) : threads_(threads > 1 ? std::min(threads, tbb::info::default_concurrency()) : 1) {}
ThreadPool::~ThreadPool() = default;

void ThreadPool::run(const std::function<void()>& work) {
  if (!arena_) {
    arena_ = std::make_unique<Arena>();
    arena_->arena.initialize(threads_);
  }
  arena_->arena.execute(work);
}

void ThreadPool::for_each(std::size_t count, const Task& task) {
  if (threads_ > 1 && count > 1) return run([&] { parallel_for(count, task); });
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace tautomer
