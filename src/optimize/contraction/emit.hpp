#pragma once

#include <optional>

#include "cost.hpp"
#include "network.hpp"
#include "rules/site.hpp"

namespace tautomer::optimize {

/// Turns steps in index notation back into operators, with as little moving of data as it can. A step that cannot be
/// built yields a factor with an invalid id, and so does each step from there on.
class Emitter {
 public:
  Emitter(const Builder& builder, const LabelTable& labels, const Point& point, double op_cost)
      : builder_(builder), labels_(labels), point_(point), op_cost_(op_cost) {}

  double elements(const Group& group) const { return point_(labels_.size(group)); }

  /// `factor` under `layout`, which has the same labels.
  Factor arrange(const Factor& factor, const Layout& layout) const;
  /// `factor` in a form that broadcasts to `layout`, which has at least its labels.
  Factor align(const Factor& factor, const Layout& layout) const;
  /// Sums, or averages, over some of the factor's labels.
  Factor reduce(const Factor& factor, const Group& over, bool averages) const;
  /// The product of two factors, summed over the labels `over`, which both have. It is written as a `matmul`, which
  /// run-times do far faster than an `einsum`. `goal` is the layout that the result will be needed in, if known.
  Factor contract(const Factor& a, const Factor& b, const Group& over, const std::optional<Layout>& goal) const;

 private:
  double moving_cost(const Factor& factor, const Layout& layout) const;
  Factor multiply(const Factor& a, const Factor& b, const std::optional<Layout>& goal) const;

  const Builder& builder_;
  const LabelTable& labels_;
  const Point& point_;
  double op_cost_;
};

/// `layout` with each group cut wherever membership in `labels` changes.
Layout split_by(const Layout& layout, const Group& labels);
/// `layout` with only the labels that `labels` has.
Layout restricted(const Layout& layout, const Group& labels);

}  // namespace tautomer::optimize
