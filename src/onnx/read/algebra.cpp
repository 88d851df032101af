// Products of matrices.
#include <algorithm>
#include <cctype>
#include <cmath>

#include "read/chain.hpp"
#include "read/kernel.hpp"
#include "read/readers.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Operation;
using ir::Shape;
using ir::Size;

/// The operands before they were expanded to their safe shapes, if they were.
std::vector<ir::ValueId> plain_operands(NodeContext& context) {
  const std::array plain{context.before("broadcast_to", 0), context.before("broadcast_to", 1)};
  for (const std::vector<ir::ValueId>& operands :
       {std::vector{plain[0], plain[1]}, {plain[0], context.input(1)}, {context.input(0), plain[1]}}) {
    if (!operands[0].valid() || !operands[1].valid()) continue;
    const Shape a = context.type_of(operands[0]).shape;
    const Shape b = context.type_of(operands[1]).shape;
    if (a.size() < 2 || b.size() < 2) continue;
    if (target::safe_operand_shapes(a, b, context.ranges()) == std::array{context.shape(0), context.shape(1)})
      return operands;
  }
  return context.inputs();
}

/// The operands with the sizes that the product gives their batch axes, and needs of their inner ones.
std::vector<ir::ValueId> conformed_operands(NodeContext& context) {
  std::array shapes{context.shape(0), context.shape(1)};
  auto& [a, b] = shapes;
  Size& inner = b[b.size() > 1 ? b.size() - 2 : 0];
  inner = a.back() = common_size(context, a.back(), inner);
  for (std::size_t from_end = 3; from_end <= std::min(a.size(), b.size()); ++from_end) {
    a[a.size() - from_end] = b[b.size() - from_end] =
        context.broadcast_size(a[a.size() - from_end], b[b.size() - from_end]);
  }
  return {context.stretched(context.input(0), a), context.stretched(context.input(1), b)};
}

void matmul(NodeContext& context) {
  static const Operation operation("matmul");
  if (context.yield(operation, plain_operands(context))) return;
  describe_product(context, context.shape(0), context.shape(1));
  context.yield(operation, conformed_operands(context));
}

void integer_matmul(NodeContext& context) {
  context.set_element(ElementType::i32);
  describe_product(context, context.shape(0), context.shape(1));
  if (!context.has_constant_inputs()) return;
  const auto centred = [&](std::size_t index) {
    const Term wide = input_term(context, index).cast(ElementType::i32);
    if (!context.has(index + 2)) return wide;
    if (ir::product(context.shape(index + 2)) != 1 && index == 0) throw Unknown();
    return wide - input_term(context, index + 2).cast(ElementType::i32);
  };
  const Term left = centred(0);
  yield_whole(context, left.matmul(centred(1)));
}

/// By elimination with partial pivoting.
double determinant(std::span<double> matrix, std::size_t order) {
  double result = 1;
  for (std::size_t step = 0; step < order && result != 0; ++step) {
    const auto row = [&](std::size_t index) { return matrix.subspan(index * order, order); };
    std::size_t pivot = step;
    for (std::size_t i = step; i < order; ++i) pivot = std::abs(row(i)[step]) > std::abs(row(pivot)[step]) ? i : pivot;
    if (pivot != step) std::ranges::swap_ranges(row(pivot), row(step));
    result *= pivot != step ? -row(step)[step] : row(step)[step];
    for (std::size_t i = step + 1; i < order && result != 0; ++i) {
      const double factor = row(i)[step] / row(step)[step];
      for (std::size_t k = step; k < order; ++k) row(i)[k] -= factor * row(step)[k];
    }
  }
  return result;
}

void det(NodeContext& context) {
  const Shape shape = context.shape(0);
  if (shape.size() < 2 || shape.back() != shape[shape.size() - 2]) return;
  context.set_shape({shape.begin(), shape.end() - 2});
  context.count_flops(shape.back() * shape.back() * shape.back());
  set_kernel(context, Rounding::some, [](std::span<const ir::Tensor> inputs) -> Tensors {
    const auto order = static_cast<std::size_t>(inputs[0].extents().back());
    const ir::Extents batch(inputs[0].extents().begin(), inputs[0].extents().end() - 2);
    limit_effort(static_cast<double>(inputs[0].element_count() * order));
    std::vector<double> matrices = reals_of(inputs[0]);
    std::vector<double> results(ir::element_count(batch));
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = determinant(std::span(matrices).subspan(i * order * order), order);
    return {ir::Tensor::of_reals(inputs[0].element(), batch, results)};
  });
}

void gemm(NodeContext& context) {
  const bool trans_a = context.integer("transA").value_or(0) != 0;
  const bool trans_b = context.integer("transB").value_or(0) != 0;
  const Operation operation("gemm", {{"alpha", context.real("alpha").value_or(1)},
                                     {"beta", context.real("beta").value_or(1)},
                                     {"trans_a", as_flag(trans_a)},
                                     {"trans_b", as_flag(trans_b)}});
  // As in BLAS, C is not read if beta is 0, so that a NaN in it does no harm.
  std::vector<ir::ValueId> operands = context.inputs();
  if (operands.size() == 3 && operation.real("beta") == 0 && context.opset() >= 11) operands.pop_back();
  const bool is_plain = is_float(context.element(0)) && (operands.size() == 2 || operation.real("beta") != 0);
  if (is_plain && context.yield(operation, operands)) return;
  describe_gemm(context, 1);
}

void einsum(NodeContext& context) {
  const std::string equation = context.text("equation").value_or("");
  const auto has = [&](auto is_letter) {
    return std::ranges::any_of(equation, [&](unsigned char c) { return is_letter(c) != 0; });
  };
  // Run-times disagree on which case comes first in an implicit result.
  if (equation.find("->") == std::string::npos && has(::isupper) && has(::islower)) return;
  const bool is_product = context.inputs().size() == 2 && context.shape(0).size() > 1 &&
                          equation == target::vector_product_equation(context.shape(0).size());
  if (is_product && context.yield(Operation("matmul"), context.inputs())) return;
  context.yield(Operation("einsum", {{"equation", equation}}), context.inputs());
}

}  // namespace

void describe_product(NodeContext& context, Shape a, Shape b) {
  if (a.empty() || b.empty()) context.reject("a scalar is no matrix");
  Shape tail;
  if (a.size() > 1) tail.push_back(a[a.size() - 2]);
  if (b.size() > 1) tail.push_back(b.back());
  const Size inner = common_size(context, a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  for (Shape* batch : {&a, &b}) batch->resize(std::max<std::size_t>(batch->size(), 2) - 2);
  Shape shape = broadcast_shape(context, a, b);
  shape.insert(shape.end(), tail.begin(), tail.end());
  context.set_shape(std::move(shape));
  context.count_flops(2 * inner);
}

void describe_gemm(NodeContext& context, std::size_t second) {
  Shape a = context.is_ranked(0) ? context.shape(0) : context.unknown_shape(2);
  Shape b = context.is_ranked(second) ? context.shape(second) : context.unknown_shape(2);
  if (a.size() != 2 || b.size() != 2) context.reject("it needs two matrices");
  if (context.integer("transA").value_or(0) != 0) std::swap(a[0], a[1]);
  if (context.integer("transB").value_or(0) != 0) std::swap(b[0], b[1]);
  describe_product(context, std::move(a), std::move(b));
}

std::vector<Reader> algebra_readers() {
  return {{"MatMul", matmul}, {"Gemm", gemm}, {"Einsum", einsum}, {"MatMulInteger", integer_matmul}, {"Det", det}};
}

}  // namespace tautomer::onnx
