#pragma once

#include <optional>

#include "tautomer/target/target.hpp"

namespace tautomer::target {

/// What a node does, as polynomials or at given sizes.
template <class Number>
struct Load {
  Number flops = 0;
  Number bytes_read = 0;
  Number bytes_written = 0;
};

/// The one formula for what a node costs on a target.
class NodeCost {
 public:
  /// FLOPs alone.
  NodeCost() = default;
  /// `computes` says whether the node has FLOPs. One that is not `charged` is a part of another run-time operator.
  /// Without `operands`, the nodes that compute its sizes are not counted.
  NodeCost(const Target& target, const ir::Operation& operation, bool computes, bool charged = true,
           std::optional<std::span<const ir::Type>> operands = std::nullopt)
      : rates_(target.rates(operation)),
        nodes_(!charged ? 0 : 1 + (operands ? target.size_nodes({operation, *operands}) : 0)),
        copies_(!computes && !operation.is("reshape") && !operation.is("expand_dims")) {
    rates_.per_node *= nodes_;
  }

  const Rates& rates() const { return rates_; }
  /// The run-time nodes that it is charged for.
  std::int64_t nodes() const { return nodes_; }

  /// What a rewrite is accepted by.
  template <class Number>
  Number exact(const Load<Number>& load) const {
    const auto rate = [](std::int64_t value) { return static_cast<Number>(value); };
    return (rate(rates_.per_flop) * load.flops) + (rate(rates_.per_byte_read) * load.bytes_read) +
           (rate(rates_.per_byte_written) * load.bytes_written) + rate(rates_.per_node);
  }

  /// What a search is steered by: the exact cost, and small terms that choose among forms of nearly equal cost.
  double estimate(const Load<double>& load) const {
    return exact(load) + (write_weight * (4 + load.bytes_written)) + (copies_ ? copy_weight * load.bytes_written : 0);
  }

  /// The same for a node that is computed ahead of time. It is free, but takes room in the file.
  static double estimate_ahead_of_time(const Load<double>& load) { return constant_weight * (4 + load.bytes_written); }

 private:
  // For each byte written. Without a weight on copies, a weight would be joined to an input to save one addition.
  static constexpr double write_weight = 1e-7 / 4;
  static constexpr double copy_weight = 0.25 / 4;
  static constexpr double constant_weight = 1e-3 / 4;

  Rates rates_;
  std::int64_t nodes_ = 0;
  bool copies_ = false;
};

}  // namespace tautomer::target
