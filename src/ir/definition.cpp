#include "tautomer/ir/definition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "tautomer/support/error.hpp"

namespace tautomer::ir {
namespace {

bool is_negative(const Size& size) { return size.is_constant() && size.constant_part() < 0; }

void require_numbers(ElementType element) {
  if (element == ElementType::boolean) throw Error("needs numbers, not bool");
}

void require_floats(ElementType element) {
  if (!is_float(element)) throw Error(fmt::format("needs floating-point numbers, not {}", to_string(element)));
}

}  // namespace

bool is_approximated(Function function) {
  switch (function) {
    using enum Function;
    case pow:
    case exp:
    case log:
    case sqrt:
    case tanh:
    case erf:
    case sin:
    case cos: return true;
    case add:
    case sub:
    case mul:
    case div:
    case maximum:
    case minimum:
    case equal:
    case less:
    case select:
    case neg:
    case abs:
    case floor:
    case round:
    case remainder: break;
  }
  return false;
}

bool is_rounding(Function function) {
  return function == Function::floor || function == Function::round || function == Function::remainder;
}

bool is_ring_operation(Function function) {
  return function == Function::add || function == Function::sub || function == Function::mul ||
         function == Function::neg;
}

Definition::Definition(std::span<const Type> operands) : operand_count_(operands.size()) {
  steps_.reserve(operands.size() + 2);
  for (const Type& type : operands) {
    if (!type.is_modelled()) throw Error("an operand's rank or element type is unknown");
    steps_.push_back({primitive::Operand{}, {}, type});
  }
}

StepId Definition::append(Primitive primitive, std::vector<StepId> inputs, Type type) {
  if (type.rank() > max_rank) throw Error(fmt::format("a tensor may have at most {} axes", max_rank));
  if (std::ranges::any_of(type.shape, is_negative)) {
    throw Error(fmt::format("the shape {} has a negative size", to_string(type.shape)));
  }
  steps_.push_back({std::move(primitive), std::move(inputs), std::move(type)});
  return StepId(steps_.size() - 1);
}

ElementType Definition::common_element(std::span<const StepId> inputs) const {
  for (const StepId input : inputs) {
    if (element(input) != element(inputs.front())) throw Error("the element types differ");
  }
  return element(inputs.front());
}

StepId Definition::number(double value, StepId like) {
  if (value != std::trunc(value)) require_floats(element(like));
  return append(primitive::Number{value}, {}, {element(like), {}});
}

StepId Definition::sizes(std::vector<Size> values, Type type) {
  if (product(type.shape) != static_cast<std::int64_t>(values.size()) || !constant_extents(type.shape)) {
    throw Error(fmt::format("{} values do not fill the shape {}", values.size(), to_string(type.shape)));
  }
  return append(primitive::Sizes{std::move(values)}, {}, std::move(type));
}

StepId Definition::map(Function function, std::vector<StepId> inputs) {
  const bool selects = function == Function::select;
  if (selects && element(inputs.front()) != ElementType::boolean) throw Error("the condition must be bool");
  Type type{common_element(std::span(inputs).subspan(selects ? 1 : 0)), {}};
  if (!selects && function != Function::equal) require_numbers(type.element);
  if (is_approximated(function) || function == Function::floor || function == Function::round)
    require_floats(type.element);
  if (function == Function::equal || function == Function::less) type.element = ElementType::boolean;
  for (const StepId input : inputs) {
    std::optional<Shape> joined = ir::broadcast(type.shape, steps_[input.index()].type.shape);
    if (!joined) throw Error("the shapes do not broadcast together");
    type.shape = std::move(*joined);
  }
  return append(primitive::Map{function}, std::move(inputs), std::move(type));
}

StepId Definition::cast(StepId input, ElementType element) {
  return append(primitive::Cast{}, {input}, {element, shape(input)});
}

StepId Definition::reduce(Fold fold, StepId input, Axes axes, bool keep_axes) {
  require_numbers(element(input));
  std::ranges::sort(axes);
  Shape kept = shape(input);
  Shape remaining;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      kept[axis] = 1;
    } else {
      remaining.push_back(kept[axis]);
    }
  }
  const StepId folded = append(primitive::Reduce{fold, std::move(axes)}, {input}, {element(input), remaining});
  return keep_axes ? reshape(folded, std::move(kept)) : folded;
}

StepId Definition::mean(StepId input, const Axes& axes, bool keep_axes) {
  require_floats(element(input));
  Size count = 1;
  for (const std::size_t axis : axes) count *= steps_[input.index()].type.shape[axis];
  const StepId total = reduce(Fold::sum, input, axes, keep_axes);
  return map(Function::div, {total, sizes({count}, {element(input), {}})});
}

StepId Definition::contract(std::vector<StepId> inputs, std::vector<Labels> input_labels, Labels result_labels) {
  Type type{common_element(inputs), {}};
  require_numbers(type.element);
  Shape sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& input = steps_[inputs[i].index()].type.shape;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const std::size_t label = input_labels[i][axis];
      sizes.resize(std::max(sizes.size(), label + 1), 1);
      const auto first = std::ranges::find(input_labels[i], label) - input_labels[i].begin();
      const bool square = input[static_cast<std::size_t>(first)] == input[axis];
      if (sizes[label] == 1) sizes[label] = input[axis];
      if (!square || (input[axis] != 1 && input[axis] != sizes[label])) {
        throw Error(fmt::format("the sizes {} and {} must agree", to_string(square ? sizes[label] : input[first]),
                                to_string(input[axis])));
      }
    }
  }
  for (const std::size_t label : result_labels) type.shape.push_back(sizes[label]);
  return append(primitive::Contract{std::move(input_labels), std::move(result_labels), std::move(sizes)},
                std::move(inputs), std::move(type));
}

StepId Definition::permute(StepId input, Axes order) {
  Type type{element(input), {}};
  for (const std::size_t axis : order) type.shape.push_back(steps_[input.index()].type.shape[axis]);
  return append(primitive::Permute{std::move(order)}, {input}, std::move(type));
}

StepId Definition::reshape(StepId input, Shape shape) {
  if (product(shape) != product(steps_[input.index()].type.shape)) {
    throw Error(fmt::format("the shape {} has another number of elements", to_string(shape)));
  }
  return append(primitive::Reshape{}, {input}, {element(input), std::move(shape)});
}

StepId Definition::broadcast(StepId input, Shape shape) {
  if (ir::broadcast(steps_[input.index()].type.shape, shape) != shape) {
    throw Error(fmt::format("it does not broadcast to {}", to_string(shape)));
  }
  return append(primitive::Broadcast{}, {input}, {element(input), std::move(shape)});
}

StepId Definition::slice(StepId input, std::size_t axis, const Size& start, const Size& stop) {
  Type type = steps_[input.index()].type;
  if (axis >= type.rank()) throw Error(fmt::format("{} has no axis {}", to_string(type), axis));
  if (is_negative(start) || is_negative(stop - start) || is_negative(type.shape[axis] - stop)) {
    throw Error(fmt::format("{}..{} is no part of an axis of size {}", to_string(start), to_string(stop),
                            to_string(type.shape[axis])));
  }
  type.shape[axis] = stop - start;
  return append(primitive::Slice{axis, start}, {input}, std::move(type));
}

StepId Definition::concat(std::vector<StepId> inputs, std::size_t axis) {
  Type type{common_element(inputs), shape(inputs.front())};
  Shape lengths;
  for (const StepId input : inputs) {
    Shape part = shape(input);
    if (part.size() != type.rank()) throw Error("the ranks differ");
    lengths.push_back(std::exchange(part[axis], type.shape[axis]));
    if (part != type.shape) throw Error(fmt::format("the shapes differ on an axis other than {}", axis));
  }
  type.shape[axis] = sum_of(lengths);
  return append(primitive::Concat{axis}, std::move(inputs), std::move(type));
}

StepId Definition::pad_with_zeros(StepId input, std::size_t axis, const Size& before, const Size& after) {
  if (before == 0 && after == 0) return input;
  const auto zeros = [&](const Size& length) {
    Shape border = shape(input);
    border[axis] = length;
    return broadcast(number(0, input), std::move(border));
  };
  std::vector<StepId> parts;
  if (before != 0) parts.push_back(zeros(before));
  parts.push_back(input);
  if (after != 0) parts.push_back(zeros(after));
  return concat(std::move(parts), axis);
}

StepId Definition::gather(StepId input, StepId indices, std::size_t axis) {
  if (!is_integer(element(indices))) throw Error("the indices must be integers");
  Type type = steps_[input.index()].type;
  const Shape& inserted = steps_[indices.index()].type.shape;
  const auto place = type.shape.erase(type.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  type.shape.insert(place, inserted.begin(), inserted.end());
  return append(primitive::Gather{axis}, {input, indices}, std::move(type));
}

StepId Definition::windows(StepId input, std::size_t axis, const Size& width, const Size& stride,
                           const Size& dilation) {
  if (is_negative(width - 1) || is_negative(stride - 1) || is_negative(dilation - 1))
    throw Error("kernel sizes, strides and dilations must be positive");
  Type type = steps_[input.index()].type;
  const Size slack = type.shape[axis] - (dilation * (width - 1) + 1);
  if (is_negative(slack)) throw Error("the kernel is larger than the padded input");
  type.shape[axis] = floor_div(slack + stride, stride);
  type.shape.emplace_back(width);
  return append(primitive::Windows{axis, stride, dilation}, {input}, std::move(type));
}

StepId Definition::positions(const Size& length) {
  return append(primitive::Positions{}, {}, {ElementType::i64, {length}});
}

StepId Definition::scatter(StepId input, StepId indices, StepId rows, std::optional<Fold> fold) {
  Type type{common_element(std::array{input, rows}), shape(input)};
  if (fold) require_numbers(type.element);
  if (!is_integer(element(indices)) || rank(indices) != 1) throw Error("the indices must be a vector of integers");
  Shape wanted = type.shape;
  if (!wanted.empty()) wanted.front() = shape(indices).front();
  if (wanted.empty() || shape(rows) != wanted) throw Error("the updates do not fit the indices and the input");
  return append(primitive::Scatter{fold}, {input, indices, rows}, std::move(type));
}

void Definition::finish(StepId result) {
  if (result.index() + 1 == steps_.size() && result.index() >= operand_count_) return;
  Axes unchanged(rank(result));
  std::iota(unchanged.begin(), unchanged.end(), 0);
  permute(result, std::move(unchanged));
}

bool may_fail_on_values(const Definition& definition) {
  return std::ranges::any_of(definition.steps(), [](const Step& step) {
    const auto* map = std::get_if<primitive::Map>(&step.primitive);
    const bool divides = map != nullptr && (map->function == Function::div || map->function == Function::remainder);
    return divides ? !is_float(step.type.element) : step.is_one_of<primitive::Gather, primitive::Scatter>();
  });
}

}  // namespace tautomer::ir
