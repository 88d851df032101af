#pragma once

#include <algorithm>
#include <cstdint>

#include "tautomer/support/stop.hpp"

namespace tautomer::extract {

/// An allowance of work, whose unit is about one visit to a node or an edge. A request to stop uses it up.
class Budget {
 public:
  /// Raising `cancelled` counts as such a request.
  Budget(std::int64_t work, const Stop& stop, const std::atomic<bool>* cancelled = nullptr)
      : left_(work), next_poll_(work), stop_(stop), cancelled_(cancelled) {}
  /// Up to `work` of what `whole` has left. What is spent here is charged to `whole` on destruction.
  Budget(std::int64_t work, Budget& whole) : Budget(std::min(work, whole.left()), whole.stop_, whole.cancelled_) {
    whole_ = &whole;
    granted_ = left_;
  }
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget() {
    if (whole_ != nullptr) whole_->left_ -= granted_ - left_;
  }

  void spend(std::size_t work) { left_ -= static_cast<std::int64_t>(work); }
  std::int64_t left() const { return left_; }

  bool exhausted() {
    if (left_ <= next_poll_) {
      next_poll_ = left_ - work_between_polls;
      if (stop_.requested() || (cancelled_ != nullptr && *cancelled_)) left_ = std::min<std::int64_t>(left_, 0);
    }
    return left_ <= 0;
  }

 private:
  static constexpr std::int64_t work_between_polls = 50'000;

  std::int64_t left_;
  std::int64_t next_poll_;
  Stop stop_;
  const std::atomic<bool>* cancelled_;
  Budget* whole_ = nullptr;
  std::int64_t granted_ = 0;
};

}  // namespace tautomer::extract
