#pragma once

#include <vector>

#include "tautomer/ir/definition.hpp"

namespace tautomer::eval {

/// One step of a contraction. Its inputs are numbered from 0, and each product takes the next number.
struct PairProduct {
  std::size_t left = 0;
  std::size_t right = 0;
  /// The labels that both have, and that nothing else has any more.
  ir::Labels summed;
  double elements = 1;
  double multiplications = 1;
};

struct PairwiseOrder {
  /// By input: the labels that it alone has, which are summed over first.
  std::vector<ir::Labels> own;
  std::vector<PairProduct> products;
};

/// How the interpreter does a contraction whose labels have these `extents`: from left to right, unless that is much
/// work and a greedy order is far less.
PairwiseOrder pairwise_order(const ir::primitive::Contract& contract, const ir::Extents& extents);

}  // namespace tautomer::eval
