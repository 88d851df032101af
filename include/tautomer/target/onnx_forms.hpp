#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tautomer/target/onnx_support.hpp"

// How ONNX spells shapes and offsets that depend on named sizes, with numbers wherever those are right at every size.
namespace tautomer::target {

bool may_be_zero(const ir::Size& size, const ir::Ranges& ranges);
bool may_be_empty(const ir::Type& type, const ir::Ranges& ranges);
/// Whether `other` is certainly 0 wherever `size` is.
bool zero_implies_zero(const ir::Size& size, const ir::Size& other);

/// How to write a `reshape`.
struct ReshapeForm {
  /// "Reshape", or "Squeeze" or "Unsqueeze" with `sizes` as the axes.
  std::string_view op;
  std::vector<ir::Size> sizes;
  bool allows_zero = false;
  bool is_right_at_zero = true;
};
ReshapeForm reshape_form(const OnnxNode& node);

struct SliceBounds {
  ir::Size start;
  ir::Size stop;

  bool are_numbers() const { return start.is_constant() && stop.is_constant(); }
};

/// The bounds of a `slice` as a `Slice` takes them.
SliceBounds slice_bounds(const OnnxNode& node);
/// The other way: where those of a forward `Slice` fall on an axis.
SliceBounds forward_bounds(const SliceBounds& given, const ir::Size& length, const ir::Ranges& ranges);
/// Those of a `strided_slice`; empty if it runs backwards and they would have to be computed.
std::optional<SliceBounds> strided_bounds(const OnnxNode& node);

/// The input of an `Expand`, in which 1 keeps a size.
ir::Shape expansion(const ir::Shape& from, ir::Shape to);

/// The nodes that compute the sizes which a node takes as an input. Measurements are shared, so this counts one for
/// the list, or none if that is a constant, and two for each minimum, maximum or quotient in the bounds of a slice.
std::int64_t size_node_count(const OnnxNode& node);

}  // namespace tautomer::target
