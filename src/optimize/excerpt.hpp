#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fusable.hpp"
#include "regions.hpp"
#include "simplify.hpp"

namespace tautomer::optimize {

/// A region as a graph of its own, together with the constant subgraphs that feed it. Its outputs are the values that
/// the rest of the graph uses. Weights are parameters here: a search must not depend on their data.
struct Excerpt {
  struct Input {
    rewrite::Leaf leaf;
    /// The scalar that all elements are, if it is such a constant.
    std::optional<ir::Operation> uniform;
    /// Whether a `transpose` outside the region makes it.
    bool is_transposed = false;
  };

  ir::Graph graph;
  /// In the order of the graph's inputs.
  std::vector<Input> inputs;
  /// By node: the fusable pattern that it is part of.
  std::vector<std::optional<std::size_t>> pattern_of;
  /// The work of each whole pattern, inside the region or not.
  std::vector<Work> pattern_work;
};

/// Where an excerpt lies in the graph.
struct Placement {
  /// The graph's value for each of the excerpt's, by index.
  std::vector<ValueId> values;
  /// For each value that a node of the excerpt makes, the indices of its operands.
  std::vector<std::optional<std::vector<ValueId>>> operands;
  /// Indices too.
  std::vector<ValueId> outputs;
  std::vector<std::size_t> patterns;
  /// Equal for regions that have the same excerpt, such as repeated layers.
  std::u32string signature;
};

/// What is known of each constant. It lasts from one survey to the next, so that each is read once.
class ConstantFacts {
 public:
  /// The scalar that all elements are, if the value is a constant of one element, or is filled with 0, 1 or -1.
  const std::optional<ir::Operation>& uniform(const ir::Graph& graph, ValueId value);
  bool looks_finite(const ir::Graph& graph, ValueId constant);

  EqualConstants equal;

 private:
  std::unordered_map<ValueId, std::optional<ir::Operation>> uniform_;
  std::unordered_map<ValueId, bool> finite_;
};

class Excerpter {
 public:
  Excerpter(const Survey& survey, const FusablePatterns& patterns, rewrite::Vocabulary& vocabulary,
            ConstantFacts& constants, Numerics numerics);

  Placement place(const Region& region);
  Excerpt excerpt(const Placement& placement, const ir::Ranges& ranges);

 private:
  void find_laws(Numerics numerics);
  char32_t local(ValueId value, Placement& placement, int depth);
  void add_node(NodeId id, Placement& placement, int depth);
  Excerpt::Input input(ValueId value);
  const Work& pattern_work(std::size_t pattern);

  const Survey& survey_;
  const ir::Graph& graph_;
  const FusablePatterns& patterns_;
  rewrite::Vocabulary& vocabulary_;
  ConstantFacts& constants_;
  std::vector<Laws> laws_;
  std::vector<std::optional<Work>> pattern_work_;
  // Of the region being placed.
  std::unordered_map<ValueId, char32_t> locals_;
};

}  // namespace tautomer::optimize
