#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace tautomer::egraph {

/// A team of threads, which costs nothing until it is first needed.
class Workers {
 public:
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Calls `task` with each number below `count`, in any order and perhaps at once.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  struct Arena;

  int threads_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace tautomer::egraph
