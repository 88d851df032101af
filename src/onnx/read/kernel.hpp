#pragma once

// For operators that the graph lacks: a kernel computes one on constants, so that it can be folded.

#include "read/context.hpp"
#include "tautomer/eval/layout.hpp"

namespace tautomer::onnx {

using Tensors = std::vector<ir::Tensor>;
/// From the inputs that the node has to all the outputs that it may have. Throws `Error` where they are undefined.
using Kernel = std::function<Tensors(std::span<const ir::Tensor>)>;

enum class Rounding : std::uint8_t { none, some };

void set_kernel(NodeContext& context, Rounding rounding, Kernel kernel);
/// For an exact kernel whose results' shapes depend on data: also takes those from it, if the inputs are constant.
void set_shaping_kernel(NodeContext& context, const Kernel& kernel);

std::vector<double> reals_of(const ir::Tensor& tensor);
Integers integers_of(const ir::Tensor& tensor);
/// The elements at the row-major `offsets`.
ir::Tensor elements_at(const ir::Tensor& tensor, std::span<const std::size_t> offsets, ir::Extents extents);
/// The given positions along an axis.
ir::Tensor slices_at(const ir::Tensor& tensor, std::size_t axis, const Integers& positions);
ir::Tensor index_vector(const Integers& values);
/// Exact for every type. Throws `Error` for a NaN, which run-times order differently.
bool is_element_less(const ir::Tensor& tensor, std::size_t a, std::size_t b);
/// Throws `Error` if a kernel would take longer than folding is worth.
void limit_effort(double operations);

}  // namespace tautomer::onnx
