#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "tautomer/target/onnx_support.hpp"

// Valid ONNX that ONNX Runtime 1.26 refuses or computes wrongly, and the forms that get round it. The writer uses these
// forms, and the reader takes them for the plain node again.
namespace tautomer::target {

/// Whether the node meets no bug at any size, once it is written in the forms below.
bool avoids_bugs(const OnnxNode& node);

/// The kernels for attention refuse empty operands, or end the process, and so does the own `RotaryEmbedding`. Such a
/// node goes under an `If` on this size, and gives zeros where that is 0. Empty if it needs none.
std::optional<ir::Size> size_to_guard(const OnnxNode& node);

/// `MatMul` fails on an empty tensor times a vector, so such a `matmul` is written as `Einsum`.
bool needs_einsum(const OnnxNode& node);
/// Its equation, for a tensor of rank 1 to 26.
std::string vector_product_equation(std::size_t rank);

/// `MatMul` fails, or leaves its result unwritten, if a batch axis broadcasts to size 0, or the left operand broadcasts
/// while the inner size is 0. These are the shapes to which two matrices or stacks of them must be expanded first.
std::array<ir::Shape, 2> safe_operand_shapes(const ir::Shape& a, const ir::Shape& b, const ir::Ranges& ranges);

/// A `Transpose` is fused into a product with a vector on its right, which is then computed wrongly. Where a
/// `transpose` can reach the left operand of such a node, the vector must be made a column.
bool misreads_transpose(const ir::Operation& operation, std::span<const ir::Type> operands);
/// Before it fuses, ONNX Runtime moves a `Transpose` down past most operators. It never passes these.
bool stops_transposes(const ir::Operation& operation);

/// In opset 10, the shape inference of `Slice` keeps the name of an axis that it cuts, and ONNX Runtime then reuses a
/// buffer of the wrong size. The shape of such a result must be declared.
inline bool misinfers_shape(std::string_view op, std::int64_t opset) { return opset == 10 && op == "Slice"; }

/// A model that casts f16 to f16 may be refused, so a cast that changes nothing is written as `Identity`.
bool is_refused_cast(const OnnxNode& node);

/// Whether a `mean` can be a `GlobalAveragePool`, which is faster, but fails without channels or past three axes.
bool runs_as_global_pool(const OnnxNode& node);

}  // namespace tautomer::target
