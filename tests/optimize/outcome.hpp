#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "tautomer/optimize/optimize.hpp"

namespace tautomer::testing {

const optimize::Rules& both_sets();

/// Parses a graph, and makes each parameter whose name starts with a capital a constant of random values.
ir::Graph parse(const std::string& text);

struct Outcome {
  ir::Graph graph;
  optimize::Report report;

  /// That of the first output.
  std::string term() const;
  std::string flops() const { return to_string(report.after->flops); }
  bool is_unchanged() const { return report.applied.empty() && report.merged + report.folded == 0; }
};

Outcome optimized(ir::Graph graph, const optimize::Options& options = {}, const optimize::Rules& rules = both_sets());
Outcome optimized(const std::string& text, const optimize::Options& options = {},
                  const optimize::Rules& rules = both_sets());

/// The first and last seed of a property test. `TAUTOMER_RANDOM_GRAPHS=FIRST..LAST` chooses others, for a long run.
std::pair<std::uint64_t, std::uint64_t> seeds(std::uint64_t count);

}  // namespace tautomer::testing
