#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "analysis/cost.hpp"
#include "regions/outline.hpp"
#include "rules/contraction/contraction.hpp"

namespace tautomer::optimize {

using rewrite::ClassId;

/// An outline in an e-graph, with all the forms of it that the rules found.
class SaturatedRegion {
 public:
  /// `points` are where costs will be compared. `budget` is the number of e-nodes that the rules may add.
  SaturatedRegion(const Outline& outline, const Rules::Compiled& rules, const CostModel& costs,
                  const std::vector<SizePoint>& points, std::size_t budget, const Stop& stop);

  rewrite::Vocabulary vocabulary;
  rewrite::TensorEGraph graph;
  /// The id of the exact term of each of the outline's values.
  std::vector<ClassId> classes;
  MemoryLimit memory;
  /// Whether some class has tensors that `memory` does not allow.
  bool has_oversized = false;

 private:
  void load(const Outline& outline);

  void order_contractions(const ir::Graph& source, const ContractionSetting& setting);
};

}  // namespace tautomer::optimize
