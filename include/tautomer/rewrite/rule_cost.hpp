#pragma once

#include <cstddef>
#include <optional>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::rewrite {

/// The cost of one side of a rule. A repeated subterm counts once, and one without variables is free. A starred name
/// appears without its star, as the product of its axes.
struct SideCost {
  ir::Size flops;
  std::size_t operators = 0;
  /// The elements of all operators' results.
  ir::Size data_moved;

  friend bool operator==(const SideCost&, const SideCost&) = default;
};

struct RuleCost {
  SideCost lhs;
  SideCost rhs;

  friend bool operator==(const RuleCost&, const RuleCost&) = default;
};

/// Empty if the FLOPs depend on more of a starred name than its product. Throws an `Error` without a place if a side
/// is ill-formed.
std::optional<RuleCost> cost_of(const Identity& identity);

/// `rule` with its FLOPs, `direction` and `cheaper_when` filled in, and its sides swapped if the left one is the better
/// at all sizes. Where `cost_of` is empty, so are these. Throws as `cost_of` does.
Rule direct_by_cost(Rule rule);

}  // namespace tautomer::rewrite
