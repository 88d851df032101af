#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "read/context.hpp"

namespace tautomer::onnx {

/// What is known of some ONNX operators.
struct Reader {
  /// Separated by spaces. One outside the default domain is `DOMAIN.NAME`.
  std::string_view operators;
  std::function<void(NodeContext&)> read;
  /// Two such nodes with equal inputs and attributes may become one.
  bool can_merge = true;
};

std::vector<Reader> elementwise_readers();
std::vector<Reader> shape_readers();
std::vector<Reader> slicing_readers();
std::vector<Reader> indexing_readers();
std::vector<Reader> selection_readers();
std::vector<Reader> algebra_readers();
std::vector<Reader> reduction_readers();
std::vector<Reader> window_readers();
std::vector<Reader> sampling_readers();
std::vector<Reader> signal_readers();
std::vector<Reader> layer_readers();

inline ir::Size as_size(std::size_t count) { return static_cast<std::int64_t>(count); }
inline ir::Size as_flag(bool value) { return value ? 1 : 0; }

/// Gives the first output the shape of the first input.
inline void keep_shape(NodeContext& context) { context.set_shape(context.shape(0)); }
/// The same, and counts a FLOP for each element.
inline void keep_shape_and_count(NodeContext& context) {
  keep_shape(context);
  context.count_flops();
}

/// The axes from `first` to the last.
Integers axes_from(std::int64_t first, std::size_t rank);
/// `shape` with `middle` in place of the axes from `first` to before `last`.
ir::Shape spliced(const ir::Shape& shape, std::size_t first, std::size_t last, std::span<const ir::Size> middle);
/// Sets the shape and FLOPs of the product of two tensors of these shapes.
void describe_product(NodeContext& context, ir::Shape a, ir::Shape b);
/// The same for a convolution of the first input with input `weights`.
void describe_convolution(NodeContext& context, std::size_t weights);
/// The same for a `Gemm` of the first input and input `second`.
void describe_gemm(NodeContext& context, std::size_t second);
/// The shape of a pooling's result, which it also sets.
void describe_pool(NodeContext& context);

}  // namespace tautomer::onnx
