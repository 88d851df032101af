#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "regions/placement.hpp"

namespace tautomer::optimize {

/// A region as a graph of its own. Its outputs are the values that the rest of the graph uses. Weights are parameters
/// here: a search must not depend on their data.
struct Outline {
  struct Input {
    rewrite::Leaf leaf;
    /// The scalar that all elements are, if it is such a constant.
    std::optional<ir::Operation> uniform;
    /// Whether a `transpose` outside the region can reach it.
    bool is_transposed = false;
  };

  ir::Graph graph;
  /// In the order of the graph's inputs.
  std::vector<Input> inputs;
  /// By node: the position in `fusions` of the fused group that it is part of.
  std::vector<std::optional<std::size_t>> fusion_of;
  std::vector<FusionStake> fusions;
  /// As in `Placement`.
  Recognized spelled;
  std::size_t borrowed = 0;

  /// The value of an input that is a constant with one element.
  std::optional<double> scalar(ValueId value) const;
};

Outline outline_region(const Placement& placement, GraphFacts& facts, const ir::Ranges& ranges);

}  // namespace tautomer::optimize
