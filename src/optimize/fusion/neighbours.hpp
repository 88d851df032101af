#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/graph_info.hpp"

namespace tautomer::optimize {

using Names = std::initializer_list<std::string_view>;

/// Short walks around a node, from which the operands of a fused operator are guessed.
class Neighbours {
 public:
  explicit Neighbours(const GraphInfo& info);

  const GraphInfo& info() const { return info_; }
  const ir::Shape& shape(ValueId value) const { return graph_[value].type.shape; }
  /// For a value that a node makes.
  const ir::Node& maker(ValueId value) const { return graph_[graph_[value].producer]; }
  /// Whether a run-time node that may be rewritten makes it, with one of these operators.
  bool is(ValueId value, Names names) const;
  bool is_arithmetic(ValueId value) const { return is(value, {"add", "sub", "mul", "div", "neg", "pow", "sqrt"}); }
  bool is_reshape(ValueId value) const { return is(value, {"reshape", "expand_dims"}); }
  bool is_layout(ValueId value) const { return is_reshape(value) || is(value, {"transpose"}); }
  /// The value of a floating-point constant with one element.
  std::optional<double> scalar(ValueId value) const;
  /// The value of a floating-point constant whose elements are all equal.
  std::optional<double> uniform(ValueId value) const;
  std::size_t position(NodeId node) const { return positions_[node.index()]; }

  using Passes = std::function<bool(ValueId)>;
  /// `start`, and the run-time values up to `depth` nodes above it, the nearest first. It goes on from those that
  /// `passes` holds for.
  std::vector<ValueId> above(ValueId start, int depth, const Passes& passes) const;
  /// `start`, and the values up to `depth` nodes below it that `passes` holds for, the nearest first.
  std::vector<ValueId> below(ValueId start, int depth, const Passes& passes) const;
  /// What else `root` reads on its ways from `source` through values that `passes` holds for, scalars left out. Empty
  /// if there is no such way.
  std::optional<std::vector<ValueId>> side_inputs(ValueId root, ValueId source, const Passes& passes) const;

 private:
  const GraphInfo& info_;
  const ir::Graph& graph_;
  /// By node, in the graph's order.
  std::vector<std::size_t> positions_;
};

}  // namespace tautomer::optimize
