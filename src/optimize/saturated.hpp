#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "cost.hpp"
#include "excerpt.hpp"

namespace tautomer::optimize {

using rewrite::ClassId;

/// An excerpt in an e-graph, with all the forms of it that the rules found.
class Saturated {
 public:
  /// `points` are where costs will be compared. `budget` is the number of e-nodes that the rules may add.
  Saturated(const Excerpt& excerpt, const Rules::Compiled& rules, const CostModel& costs,
            const std::vector<Point>& points, std::size_t budget, const Stop& stop);

  rewrite::Vocabulary vocabulary;
  rewrite::TensorEGraph graph;
  /// The id of the exact term of each of the excerpt's values.
  std::vector<ClassId> classes;

 private:
  void load(const Excerpt& excerpt);
  void bound_sizes(const Excerpt& excerpt, const std::vector<Point>& points);
};

}  // namespace tautomer::optimize
