#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "matcher.hpp"
#include "program.hpp"
#include "tautomer/egraph/runner.hpp"

namespace tautomer::egraph {

/// Decides which matches of each rule an iteration wants.
class Schedule {
 public:
  Schedule(const Program& program, const RunOptions& options)
      : program_(program),
        rules_(program.rules.size(), {.allowance = options.scheduler == Scheduler::backoff
                                                       ? std::max<std::size_t>(options.backoff.applications, 1)
                                                       : unlimited,
                                      .next_rest = options.backoff.iterations}),
        demands_(program.rules.size(), Demand::none) {}

  std::span<const Demand> demands() const { return demands_; }

  /// Whether a rule is back from a rest in this iteration.
  bool catching_up() const { return catching_up_; }

  void begin_iteration() {
    catching_up_ = false;
    for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
      State& state = rules_[rule];
      state.applications = 0;
      if (state.rest_left > 0) {
        --state.rest_left;
        demands_[rule] = Demand::none;
        continue;
      }
      catching_up_ |= std::exchange(state.cut_off, false);
      // Old matches may be skipped only if the rule saw every one of them, and would do the same again.
      const bool repeatable = !program_.actions[rule].has_callback || program_.rules[rule].depends_on_match_alone;
      demands_[rule] = repeatable && demands_[rule] != Demand::none ? Demand::fresh : Demand::all;
    }
  }

  /// Counts a match that changed the e-graph, and cuts the rule off if it has had its allowance.
  void count_application(std::size_t rule) {
    State& state = rules_[rule];
    if (++state.applications < state.allowance) return;
    demands_[rule] = Demand::none;
    state.cut_off = true;
    state.rest_left = state.next_rest;
    state.allowance = doubled(state.allowance);
    state.next_rest = doubled(state.next_rest);
  }

  /// Ends every rest, and says whether any rule missed matches in this iteration.
  bool wake_all() {
    for (State& state : rules_) state.rest_left = 0;
    return std::ranges::find(demands_, Demand::none) != demands_.end();
  }

 private:
  struct State {
    std::size_t allowance;
    std::size_t next_rest;
    std::size_t rest_left = 0;
    std::size_t applications = 0;
    bool cut_off = false;
  };

  static std::size_t doubled(std::size_t value) { return std::min(value, unlimited / 2) * 2; }

  const Program& program_;
  std::vector<State> rules_;
  std::vector<Demand> demands_;
  bool catching_up_ = false;
};

}  // namespace tautomer::egraph
