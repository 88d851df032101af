#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tautomer/rewrite/tensor_egraph.hpp"

// Tensors in index notation. Transposes and reshapes vanish in it: they only rearrange labels.
namespace tautomer::optimize {

/// An index, as a letter of an einsum is one.
using Label = std::size_t;
/// The labels that one axis runs over, outermost first. An axis of size 1 has none.
using LabelGroup = std::vector<Label>;
/// A group for each axis.
using AxisLabels = std::vector<LabelGroup>;

/// The size of each label. A reshape that splits an axis splits its label, which stands for both parts from then on.
class LabelTable {
 public:
  /// A new label, or none for size 1.
  LabelGroup fresh(const ir::Size& size);
  /// In terms of labels that have not been split.
  LabelGroup resolved(const LabelGroup& group) const;
  AxisLabels resolved(const AxisLabels& layout) const;
  /// The same labels in the same order, grouped into axes of `shape`; empty if they do not divide that way.
  std::optional<AxisLabels> regroup(const AxisLabels& layout, const ir::Shape& shape);

  const ir::Size& size(Label label) const { return sizes_[label]; }
  ir::Size size(const LabelGroup& group) const;
  ir::Shape shape(const AxisLabels& layout) const;
  std::size_t count() const { return sizes_.size(); }

 private:
  std::vector<ir::Size> sizes_;
  std::vector<LabelGroup> parts_;
};

LabelGroup flattened(const AxisLabels& layout);
bool contains(const LabelGroup& group, Label label);

/// A tensor of the e-graph, with a label for each index.
struct Factor {
  rewrite::ClassId id;
  AxisLabels layout;
};

/// With repeats.
LabelGroup labels_of(const std::vector<Factor>& factors);

/// `numerator / denominator` times the product of the factors, summed over the labels in `summed`.
struct Product {
  std::vector<Factor> factors;
  LabelGroup summed;
  ir::Size numerator = 1;
  ir::Size denominator = 1;
};

using Sum = std::vector<Product>;

}  // namespace tautomer::optimize
