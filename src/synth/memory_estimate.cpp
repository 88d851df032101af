#include "memory_estimate.hpp"

#include <algorithm>
#include <cmath>

namespace tautomer::synth {

double estimate_memory(const TermStore& store, double planned, double growth, std::size_t ranks) {
  // These are set a little above what the default workload takes at size 4.
  constexpr double base = 64 << 20;
  constexpr double per_last_candidate = 132;
  constexpr double per_stored_candidate = 256;
  constexpr double per_production = 2048;
  constexpr double production_growth = 4;
  const auto levels_left = static_cast<double>(store.workload().max_ops - store.level_count());
  const double last = planned * std::pow(growth, levels_left);
  const double productions =
      static_cast<double>(store.grammar().size()) * std::pow(std::min(growth, production_growth), levels_left);
  return base + last * (per_last_candidate / static_cast<double>(ranks) + per_stored_candidate / growth) +
         productions * per_production;
}

}  // namespace tautomer::synth
