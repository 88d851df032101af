#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::optimize {

/// The forms that a part of a graph takes on the way to a cheaper one. They share one list of values, and each is
/// given by its results, as positions in that list.
struct Trace {
  using Positions = std::vector<std::size_t>;

  struct Value {
    /// What all forms use unchanged is an input, a parameter or a constant here, even if the graph computes it.
    ir::ValueKind kind = ir::ValueKind::result;
    ir::Type type;
    /// Of a result, or of a number that a rule brought in.
    std::optional<ir::Operation> operation;
    /// Earlier values.
    Positions operands;
  };

  /// One use of one rule.
  struct Step {
    std::string rule;
    /// Whether it went from the rule's left side to its right.
    bool forward = true;
    Positions results;
  };

  std::vector<Value> values;
  Positions before;
  Positions after;
  /// Empty if there are too many. The last one ends in `after`.
  std::optional<std::vector<Step>> steps;
};

}  // namespace tautomer::optimize
