#include "tautomer/target/onnxruntime_bugs.hpp"

#include <algorithm>

#include "tautomer/support/text.hpp"
#include "tautomer/target/onnx_forms.hpp"

namespace tautomer::target {
namespace {

using ir::Shape;

bool matmul_runs(const OnnxNode& node) {
  const auto& [operation, operands, opset, ranges] = node;
  const Shape& a = operands[0].shape;
  const Shape& b = operands[1].shape;
  if (b.size() == 1) return a.size() == 1 || !may_be_empty(operands[0], ranges) || needs_einsum(node);
  if (a.size() == 1) return safe_operand_shapes({1, a[0]}, b, ranges)[0].size() == 2;
  return has_kernel("broadcast_to", operands[0].element, opset) ||
         safe_operand_shapes(a, b, ranges) == std::array{a, b};
}

/// An empty batch passes through the operators on images.
bool only_batch_may_be_zero(const OnnxNode& node) {
  const Shape& shape = node.operands[0].shape;
  return shape.size() >= 3 && !may_be_empty({node.operands[0].element, {shape.begin() + 1, shape.end()}}, node.ranges);
}

bool pool_has_kernel(const ir::Operation& operation) {
  const ir::Extents kernel = operation.integers("kernel");
  const ir::Extents pads = operation.integers("pads");
  for (std::size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return kernel.size() <= 3;
}

bool is_attention(const ir::Operation& operation) {
  return operation.is("attention") || operation.is("multi_head_attention");
}

/// A mask broadcasts along the batch and the heads alone.
bool attention_runs(const OnnxNode& node) {
  const auto length = [&](std::size_t i) { return node.operands[i].shape[node.operands[i].rank() - 2]; };
  if (may_be_zero(node.operands[0].shape.back() * node.operands[2].shape.back(), node.ranges)) return false;
  // Keys and values that come by heads must be equally wide.
  if (node.operation.is("multi_head_attention") && node.operands[1].rank() == 4 &&
      node.operands[1].shape != node.operands[2].shape)
    return false;
  if (node.operands.size() == 3) return true;
  const Shape& mask = node.operands[3].shape;
  return mask.size() == 4 && mask[2] == length(0) && mask[3] == length(1);
}

}  // namespace

bool avoids_bugs(const OnnxNode& node) {
  const auto& [operation, operands, opset, ranges] = node;
  if (operation.is("matmul")) return matmul_runs(node);
  // Before opset 11 the branches of an `If` must have one shape, and before 9 there is no `ConstantOfShape`.
  if (opset < 11 && size_to_guard(node)) return false;
  if (is_attention(operation)) return attention_runs(node);
  if (operation.is("rotary_embedding") && operands.size() == 4) {
    // A table that is shorter than the sequence is refused.
    const ir::Size rows = operands[1].shape[0];
    return rows == product(operands[3].shape) || provably_at_most(operands[3].shape[1], rows, ranges);
  }
  if (operation.is("einsum")) {
    // `Einsum` divides by zero when it transposes some empty tensors.
    const auto is_risk = [&](const ir::Type& type) { return may_be_empty(type, node.ranges); };
    return std::ranges::none_of(operands, is_risk);
  }
  if (operation.is("avg_pool") || operation.is("max_pool"))
    return pool_has_kernel(operation) && only_batch_may_be_zero(node);
  if ((operation.is("conv") || operation.is("conv_transpose")) && may_be_empty(operands[1], ranges)) return false;
  // Before opset 20 this is a `FastGelu`.
  if (operation.is("gelu") && opset < 20 && operands[0].rank() == 0) return false;
  if (operation.is("local_response_norm")) return operands[0].rank() == 4 && operation.integer("size") % 2 == 1;
  if (operation.is("instance_norm")) return operands[0].rank() > 2 && !may_be_zero(operands[0].shape[1], ranges);
  // These refuse some empty operands, and it takes many cases to say which.
  if (std::ranges::count(
          split("resize pad_from gather_nd scatter_nd argmax argmin normalize group_norm conv_transpose", ' '),
          operation.name()) > 0) {
    return std::ranges::none_of(operands, [&](const ir::Type& type) { return may_be_empty(type, node.ranges); }) ||
           ((operation.is("conv_transpose") || operation.is("pad_from")) && only_batch_may_be_zero(node));
  }
  if (operation.is("gemm") && operands.size() == 3 && operation.real("beta") != 1) {
    // `Gemm` forgets `beta` if the inner size is 0.
    return !may_be_zero(operands[0].shape[operation.flag("trans_a") ? 0 : 1], ranges);
  }
  if (operation.is("layer_norm") || operation.is("rms_norm")) {
    const Shape normalized(operands[0].shape.begin() + operation.integer("axis"), operands[0].shape.end());
    return !may_be_empty({operands[0].element, normalized}, ranges) &&
           std::ranges::all_of(operands.subspan(1), [&](const ir::Type& type) { return type.shape == normalized; });
  }
  return true;
}

std::optional<ir::Size> size_to_guard(const OnnxNode& node) {
  const bool attends = is_attention(node.operation);
  if (!attends && !(node.operation.is("rotary_embedding") && node.operands.size() == 4)) return std::nullopt;
  Shape sizes;
  for (const ir::Type& operand : node.operands.first(attends ? 2 : 1)) {
    for (const ir::Size& size : operand.shape) {
      if (may_be_zero(size, node.ranges) && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes.empty() ? std::nullopt : std::optional(product(sizes));
}

bool needs_einsum(const OnnxNode& node) {
  constexpr std::size_t letters = 26;
  const ir::Type& left = node.operands[0];
  return node.operands[1].rank() == 1 && left.rank() > 1 && left.rank() <= letters && may_be_empty(left, node.ranges) &&
         has_kernel("einsum", left.element, node.opset);
}

std::string vector_product_equation(std::size_t rank) {
  const std::string rows = std::string("abcdefghijlmnopqrstuvwxyz").substr(0, rank - 1);
  return rows + "k,k->" + rows;
}

std::array<ir::Shape, 2> safe_operand_shapes(const ir::Shape& a, const ir::Shape& b, const ir::Ranges& ranges) {
  const std::size_t rank = std::max(a.size(), b.size());
  const auto is_one = [](const ir::Size& size) { return size == 1; };
  if (b.size() <= a.size() && std::all_of(b.begin(), b.end() - 2, is_one)) return {a, b};
  const std::array given{a, b};
  std::array padded = given;
  for (ir::Shape& shape : padded) shape.insert(shape.begin(), rank - shape.size(), 1);
  const bool may_be_empty_sum = may_be_zero(a.back(), ranges);
  std::array safe = given;
  if (may_be_empty_sum) safe[0] = padded[0];
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    for (const std::size_t side : {0, 1}) {
      const ir::Size& other = padded[1 - side][axis];
      if (padded[side][axis] != 1 || !(may_be_zero(other, ranges) || (side == 0 && may_be_empty_sum))) continue;
      padded[side][axis] = other;
      safe[side] = padded[side];
    }
  }
  return safe;
}

bool misreads_transpose(const ir::Operation& operation, std::span<const ir::Type> operands) {
  return operation.is("matmul") && operands[0].rank() > 1 && operands[1].rank() == 1;
}

bool stops_transposes(const ir::Operation& operation) {
  return operation.is("matmul") || operation.is("einsum") || operation.is("conv") || operation.is("conv_transpose");
}

bool is_refused_cast(const OnnxNode& node) {
  return ir::parse_element_type(node.operation.text("to")) == node.operands[0].element;
}

bool runs_as_global_pool(const OnnxNode& node) {
  const ir::Type& input = node.operands[0];
  const ir::Axes axes = node.operation.axes();
  return node.operation.is("mean") && node.operation.flag("keepdims") && input.element == ir::ElementType::f32 &&
         axes.front() == 2 && axes.size() + 2 == input.rank() && axes.size() <= 3 &&
         !may_be_zero(input.shape[1], node.ranges);
}

}  // namespace tautomer::target
