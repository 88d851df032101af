#pragma once

#include <cstddef>
#include <vector>

#include "rules/contraction/order_methods.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::optimize {

/// An order of contraction that can be grown and improved. Until it is complete it is a forest.
class ContractionTree {
 public:
  /// Makes the joins of `start`, which may be incomplete. `problem` must outlive the tree.
  explicit ContractionTree(const OrderProblem& problem, const ContractionOrder& start = {});

  /// Joins the adjacent pair whose result is smallest against `weight` times its operands, until one tensor is left.
  /// With `noise`, each pair's result counts as up to four times as large.
  void complete_greedily(double weight = 1, Random* noise = nullptr);
  /// Orders small subtrees of a complete tree exactly, until none improves.
  void reconfigure();

  /// Of a complete tree.
  double cost() const;
  ContractionOrder order() const;

 private:
  /// A label that a tensor still has, and how many of the operands under it have that label.
  struct OpenLabel {
    Label label = 0;
    std::size_t holders = 0;
  };

  struct Tensor {
    /// Ascending.
    std::vector<OpenLabel> labels;
    double elements = 1;
    bool is_known_early = false;
    /// Of the join that makes it, if it is no operand.
    std::size_t left = 0;
    std::size_t right = 0;
    double cost = 0;
  };

  bool is_operand(std::size_t tensor) const { return tensor < problem_->operands.size(); }
  LabelGroup open_labels(std::size_t tensor) const;
  Tensor joined(std::size_t left, std::size_t right) const;
  std::vector<std::size_t> unjoined() const;
  /// Operands' makers first.
  std::vector<std::size_t> joins() const;
  bool reconfigure_below(std::size_t top);

  const OrderProblem* problem_;
  /// By label: its holders, and one more if it is kept.
  std::vector<std::size_t> uses_;
  /// The operands, and then the results. Those that a reconfiguration has replaced stay, unused.
  std::vector<Tensor> tensors_;
  std::size_t root_ = 0;
};

}  // namespace tautomer::optimize
