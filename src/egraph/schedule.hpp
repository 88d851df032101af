#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "matcher.hpp"
#include "program.hpp"
#include "tautomer/egraph/scheduler.hpp"

namespace tautomer::egraph {

/// Holds the rules to a scheduler's quotas, and knows which matches of each an iteration wants.
class Schedule {
 public:
  Schedule(const Program& program, RuleScheduler& scheduler)
      : program_(program),
        scheduler_(scheduler),
        left_(program.rules.size()),
        demands_(program.rules.size(), Demand::none) {}

  std::span<const Demand> demands() const { return demands_; }
  /// What is left of a rule's quota.
  const Quota& left(std::size_t rule) const { return left_[rule]; }
  /// These two speak of the quotas that the iteration began with.
  bool may_cut_off() const { return may_cut_off_; }
  bool limits_matches() const { return limits_matches_; }
  /// Whether any rule misses matches in this iteration.
  bool holds_back() const { return std::ranges::find(demands_, Demand::none) != demands_.end(); }

  void begin_iteration(std::size_t iteration) {
    iteration_ = iteration;
    may_cut_off_ = limits_matches_ = false;
    for (std::size_t rule = 0; rule < left_.size(); ++rule) {
      left_[rule] = scheduler_.quota(iteration, rule);
      if (left_[rule].applications == 0) {
        demands_[rule] = Demand::none;
        continue;
      }

      may_cut_off_ |= left_[rule].applications != unlimited;
      limits_matches_ |= left_[rule].matches != unlimited;
      // Old matches may be skipped only if the rule saw every one of them, and would do the same again.

      demands_[rule] =
          program_.is_repeatable[rule] != 0 && demands_[rule] != Demand::none ? Demand::fresh : Demand::all;
    }
  }

  /// These two count against the quota of a rule that is in demand, and stop it if that is exceeded.
  void count_matches(std::size_t rule, std::size_t count) {
    count > left_[rule].matches ? stop(rule) : void(left_[rule].matches -= count);
  }
  void count_applications(std::size_t rule, std::size_t count) {
    left_[rule].applications -= count;
    if (left_[rule].applications == 0) stop(rule);
  }

 private:
  void stop(std::size_t rule) {
    demands_[rule] = Demand::none;
    scheduler_.exceeded(iteration_, rule);
  }

  const Program& program_;
  RuleScheduler& scheduler_;
  std::size_t iteration_ = 0;
  std::vector<Quota> left_;
  std::vector<Demand> demands_;
  bool may_cut_off_ = false;
  bool limits_matches_ = false;
};

}  // namespace tautomer::egraph
