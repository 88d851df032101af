#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace tautomer {

using Task = std::function<void(std::size_t)>;

/// Calls `task` with each number below `count`, in any order, on the threads of the enclosing `ThreadPool::run`. If
/// tasks throw, so does this, with the exception of the lowest number.
void parallel_for(std::size_t count, const Task& task);

/// A bound on the threads that loops use. It costs nothing until it is first needed.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// How many can work at once.
  std::size_t threads() const { return static_cast<std::size_t>(threads_); }
  /// Runs `work`, whose loops share this pool, nested ones included.
  void run(const std::function<void()>& work);
  /// One `parallel_for` on this pool.
  void for_each(std::size_t count, const Task& task);

 private:
  struct Arena;

  int threads_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace tautomer
