#include "read/kernel.hpp"

#include <cmath>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

void set_kernel(NodeContext& context, Rounding rounding, Kernel kernel) {
  for (const ir::ValueId input : context.inputs()) {
    if (input.valid() && !context.type_of(input).is_modelled()) return;
  }
  context.facts().is_exact = rounding == Rounding::none;
  context.facts().evaluate = [kernel = std::move(kernel),
                              named = context.named_outputs()](std::span<const ir::Tensor> inputs) {
    Tensors all = kernel(inputs);
    Tensors wanted;
    for (const std::size_t output : named) {
      if (output >= all.size()) throw Error("the operator has no such output");
      wanted.push_back(std::move(all[output]));
    }
    return wanted;
  };
}

void set_shaping_kernel(NodeContext& context, const Kernel& kernel) try {
  if (!context.has(0)) return;
  Tensors inputs;
  for (std::size_t i = 0; i < context.inputs().size(); ++i) {
    if (!context.has(i)) continue;
    std::optional<ir::Tensor> input = context.computed(i);
    if (!input) return;
    inputs.push_back(std::move(*input));
  }
  const Tensors results = kernel(inputs);
  for (std::size_t i = 0; i < results.size(); ++i) context.set_type(results[i].type(), i);
  set_kernel(context, Rounding::none, kernel);
} catch (const Error&) {  // The result is undefined, and its shape stays unknown.
}

std::vector<double> reals_of(const ir::Tensor& tensor) {
  std::vector<double> values(tensor.element_count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = tensor.real_at(i);
  return values;
}

Integers integers_of(const ir::Tensor& tensor) {
  if (is_float(tensor.element())) throw Error("integers are needed");
  Integers values(tensor.element_count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = tensor.integer_at(i);
  return values;
}

ir::Tensor elements_at(const ir::Tensor& tensor, std::span<const std::size_t> offsets, ir::Extents extents) {
  const std::size_t width = byte_width(tensor.element());
  std::string bytes;
  bytes.reserve(offsets.size() * width);
  for (const std::size_t offset : offsets) {
    if (offset >= tensor.element_count()) throw Error("an index is out of range");
    bytes += tensor.bytes().substr(offset * width, width);
  }
  return {tensor.element(), std::move(extents), std::move(bytes)};
}

ir::Tensor slices_at(const ir::Tensor& tensor, std::size_t axis, const Integers& positions) {
  const eval::Lanes lanes = eval::Lanes::along(tensor.extents(), axis, axis + 1);
  std::vector<std::size_t> offsets;
  for (std::size_t outer = 0; outer < lanes.outer; ++outer) {
    for (const std::int64_t position : positions) {
      const auto at = static_cast<std::size_t>(position);
      if (at >= lanes.length) throw Error("an index is out of range");
      for (std::size_t inner = 0; inner < lanes.inner; ++inner)
        offsets.push_back((((outer * lanes.length) + at) * lanes.inner) + inner);
    }
  }
  ir::Extents extents = tensor.extents();
  extents[axis] = std::ssize(positions);
  return elements_at(tensor, offsets, std::move(extents));
}

ir::Tensor index_vector(const Integers& values) {
  return ir::Tensor::of_integers(ir::ElementType::i64, {std::ssize(values)}, values);
}

bool is_element_less(const ir::Tensor& tensor, std::size_t a, std::size_t b) {
  if (is_float(tensor.element())) {
    if (std::isunordered(tensor.real_at(a), tensor.real_at(b))) throw Error("a NaN has no order");
    return tensor.real_at(a) < tensor.real_at(b);
  }
  if (!is_unsigned(tensor.element())) return tensor.integer_at(a) < tensor.integer_at(b);
  return static_cast<std::uint64_t>(tensor.integer_at(a)) < static_cast<std::uint64_t>(tensor.integer_at(b));
}

void limit_effort(double operations) {
  if (operations > 2e8) throw Error("it is too large to fold");
}

}  // namespace tautomer::onnx
