#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

// The part of oneTBB that Tautomer uses, on plain threads, for `./dev sanitize`. ThreadSanitizer cannot see the
// synchronization inside the packaged library, and would take every loop for a race.
namespace tbb {
namespace detail {

inline thread_local int concurrency = 4;

}  // namespace detail

namespace info {
inline int default_concurrency() { return 4; }
}  // namespace info

namespace this_task_arena {
inline int max_concurrency() { return detail::concurrency; }
}  // namespace this_task_arena

class task_arena {
 public:
  explicit task_arena(int threads = 1) : threads_(threads) {}
  void initialize(int threads) { threads_ = threads; }

  template <class Work>
  void execute(const Work& work) const {
    const Scope scope(threads_);
    work();
  }

 private:
  struct Scope {
    explicit Scope(int threads) { detail::concurrency = threads; }
    ~Scope() { detail::concurrency = outer; }
    int outer = detail::concurrency;
  };

  int threads_;
};

struct simple_partitioner {};

/// A loop within a loop runs on its caller's thread.
template <class Index, class Body>
void parallel_for(Index first, Index last, const Body& body, simple_partitioner /*partitioner*/ = {}) {
  // Relaxed, so that taking an index orders nothing and hides no race.
  std::atomic<Index> next = first;
  const auto work = [&] {
    task_arena(1).execute([&] {
      for (Index index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < last;) body(index);
    });
  };
  std::vector<std::future<void>> helpers;
  for (int count = 1; count < detail::concurrency; ++count) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

template <class Value>
class enumerable_thread_specific {
 public:
  template <class Argument>
  explicit enumerable_thread_specific(Argument argument)
      : make_([argument] { return std::make_unique<Value>(argument); }) {}

  Value& local() {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Value>& value = values_[std::this_thread::get_id()];
    if (!value) value = make_();
    return *value;
  }

 private:
  std::function<std::unique_ptr<Value>()> make_;
  std::mutex mutex_;
  std::map<std::thread::id, std::unique_ptr<Value>> values_;
};

}  // namespace tbb
