#pragma once

#include <atomic>
#include <chrono>
#include <optional>

namespace tautomer {

/// Tells a search to stop early and return its best so far: at a deadline, or when a flag is raised.
/// The default never stops. Copies share the deadline, and any thread may ask.
class Stop {
 public:
  Stop() = default;
  /// `seconds` count from now. `interrupt` must outlive every copy.
  explicit Stop(std::optional<double> seconds, const std::atomic<bool>* interrupt = nullptr) : interrupt_(interrupt) {
    if (seconds) deadline_ = now() + *seconds;
  }

  bool interrupted() const { return interrupt_ != nullptr && interrupt_->load(std::memory_order_relaxed); }
  /// Reads the clock if there is a deadline, so inner loops should ask only now and then.
  bool timed_out() const { return deadline_ && now() >= *deadline_; }
  bool requested() const { return interrupted() || timed_out(); }
  std::optional<double> seconds_left() const { return deadline_ ? std::optional(*deadline_ - now()) : std::nullopt; }

 private:
  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  std::optional<double> deadline_;
  const std::atomic<bool>* interrupt_ = nullptr;
};

}  // namespace tautomer
