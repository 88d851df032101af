#pragma once

#include <optional>
#include <vector>

#include "fusion/groups.hpp"

namespace tautomer::optimize {

/// How a whole graph fares at the assumed sizes, and away from them.
struct Outlook {
  /// Empty if a size is open.
  std::optional<double> seconds;
  std::optional<double> example_seconds;
  /// For each of the cost model's departures. `costs` is empty if the target chooses by time.
  std::vector<double> times;
  std::vector<double> costs;
};

/// `work` is that of the whole graph.
Outlook outlook_of(const GraphInfo& info, const Work& work, const CostModel& costs, Recognizer& recognizer,
                   const ir::SizeValues& example);

/// Fills `unmodelled` and `uncounted`.
void count_unmodelled(const GraphInfo& info, Report& report);

std::vector<Regret> regrets_between(const Outlook& before, const Outlook& after, const CostModel& costs);

}  // namespace tautomer::optimize
