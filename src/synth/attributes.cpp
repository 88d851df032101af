#include "attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernel.hpp"
#include "tautomer/ir/ranges.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::synth {
namespace {

using ir::AttributeKind;
using ir::Shape;
using ir::Size;
using Assignment = std::vector<ir::Operation::NamedAttribute>;

template <class T>
void add_new(std::vector<T>& list, T item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(std::move(item));
}

Shape numbers_below(std::size_t count) {
  Shape numbers;
  for (std::size_t number = 0; number < count; ++number) numbers.emplace_back(static_cast<std::int64_t>(number));
  return numbers;
}

/// The places where an axis can be cut at symbolic sizes: the sums of some of its length's summands. Of a long sum,
/// only its beginnings.
std::vector<Size> cuts(const Size& length) {
  constexpr std::size_t most_places = 32;
  std::vector<Size> places = {0};
  for (const Size& summand : summands(length)) {
    const std::vector<Size> earlier(places.size() < most_places ? places.begin() : places.end() - 1, places.end());
    for (const Size& place : earlier) add_new(places, place + summand);
  }
  return places;
}

std::vector<Shape> permutations(std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Shape> all = {ir::size_list(order)};
  while (std::ranges::next_permutation(order).found) all.push_back(ir::size_list(order));
  return all;
}

/// `shape` with each pair of neighbouring axes joined in turn.
void add_joins(const Shape& shape, std::vector<Shape>& found) {
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    Shape joined = shape;
    joined[axis] *= joined[axis + 1];
    joined.erase(joined.begin() + static_cast<std::ptrdiff_t>(axis) + 1);
    add_new(found, std::move(joined));
  }
}

/// `shape` with each axis that is a product split in two in turn.
std::vector<Shape> splits(const Shape& shape) {
  std::vector<Shape> found;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::string> names;
    ir::collect_names(shape[axis], names);
    for (const std::string& name : names) {
      const Size factor = Size::named(name);
      const std::optional<Size> rest = ir::exact_quotient(shape[axis], factor);
      if (!rest || rest->is_constant()) continue;
      for (const auto& [outer, inner] : {std::pair(factor, *rest), std::pair(*rest, factor)}) {
        Shape split = shape;
        split[axis] = inner;
        split.insert(split.begin() + static_cast<std::ptrdiff_t>(axis), outer);
        add_new(found, std::move(split));
      }
    }
  }
  return found;
}

/// Shapes with as many elements as `shape`: itself, flat, with axes joined or split or both, or with its axes of size
/// 1 changed.
std::vector<Shape> regroupings(const Shape& shape) {
  std::vector<Shape> found = {shape};
  add_new(found, Shape{ir::product(shape)});
  add_joins(shape, found);
  for (const Shape& split : splits(shape)) {
    add_new(found, split);
    add_joins(split, found);
  }
  Shape squeezed = shape;
  std::erase(squeezed, Size(1));
  add_new(found, squeezed);
  for (std::ptrdiff_t axis = 0; axis <= std::ssize(squeezed); ++axis) {
    Shape expanded = squeezed;
    expanded.insert(expanded.begin() + axis, Size(1));
    add_new(found, std::move(expanded));
  }
  return found;
}

/// The value chosen for the first attribute of this kind; 0 if there is none so far.
Size chosen(const ir::Operator& op, const Assignment& choice, AttributeKind kind) {
  for (const auto& [name, value] : choice) {
    if (std::ranges::find(op.attributes, name, &ir::AttributeSpec::name)->kind == kind) return std::get<Size>(value);
  }
  return 0;
}

std::vector<Size> offsets(const ir::Operator& op, AttributeKind kind, const Shape& operand, const Assignment& choice) {
  if (operand.empty()) return {};
  const auto axis = static_cast<std::size_t>(chosen(op, choice, AttributeKind::axis).constant_part());
  std::vector<Size> places = cuts(operand[axis]);
  const ir::Ranges from_one{.default_low = 1};
  const Size start = chosen(op, choice, AttributeKind::start);
  std::erase_if(places, [&](const Size& place) {
    return kind == AttributeKind::start ? place == operand[axis] : !ir::provably_at_most(start + 1, place, from_one);
  });
  return places;
}

std::vector<Shape> axis_sets(std::size_t rank) {
  std::vector<Shape> sets;
  for (const Size& axis : numbers_below(rank)) sets.push_back({axis});
  if (rank > 1) sets.push_back(numbers_below(rank));
  return sets;
}

/// Lists for all axes or for those after a batch and a channel, of which the operator will take one kind. What is
/// optional is the same on each axis, and rules are generalized from there.
std::vector<Shape> paddings(std::size_t rank, bool is_required) {
  if (!is_required)
    return rank > 2 ? std::vector{Shape(2 * (rank - 2), 0), Shape(2 * (rank - 2), 1)} : std::vector<Shape>();
  std::vector<Shape> found{Shape(2 * rank, 0)};
  const auto add = [&](std::initializer_list<std::size_t> places) {
    Shape& pads = found.emplace_back(2 * rank, 0);
    for (const std::size_t place : places) pads[place] = 1;
  };
  if (rank > 2) {
    add({rank - 2, rank - 1, (2 * rank) - 2, (2 * rank) - 1});
    return found;
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    add({axis});
    add({rank + axis});
    add({axis, rank + axis});
  }
  return found;
}

template <class T>
std::vector<ir::Attribute> as_attributes(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

/// The values to try for one attribute, given those chosen for the earlier ones.
std::vector<ir::Attribute> values_of(const ir::Operator& op, const ir::AttributeSpec& spec, const Shape& operand,
                                     std::span<const Shape> targets, const Assignment& choice) {
  switch (spec.kind) {
    case AttributeKind::flag: return as_attributes(numbers_below(2));
    case AttributeKind::axis: return as_attributes(numbers_below(operand.size()));
    case AttributeKind::new_axis: return as_attributes(numbers_below(operand.size() + 1));
    case AttributeKind::start:
    case AttributeKind::stop: return as_attributes(offsets(op, spec.kind, operand, choice));
    case AttributeKind::axes: return as_attributes(axis_sets(operand.size()));
    case AttributeKind::permutation: return as_attributes(permutations(operand.size()));
    case AttributeKind::shape: {
      std::vector<Shape> shapes = regroupings(operand);
      for (const Shape& target : targets) add_new(shapes, target);
      return as_attributes(shapes);
    }
    case AttributeKind::integer: return as_attributes(Shape{1, 2});
    case AttributeKind::count: {
      const bool has_channels = operand.size() > 1 && operand[1].is_constant() && operand[1] != 1;
      return as_attributes(has_channels ? Shape{1, operand[1]} : Shape{1});
    }
    case AttributeKind::lengths:
      return as_attributes(
          std::vector<Shape>(operand.size() > 2 ? 1 : 0, Shape(std::max<std::size_t>(operand.size(), 2) - 2, 3)));
    case AttributeKind::padding: return as_attributes(paddings(operand.size(), spec.required));
    case AttributeKind::integers:
    case AttributeKind::real:
    case AttributeKind::text: break;
  }
  return {};
}

/// An attribute of any other kind keeps its default.
bool is_searched(const ir::AttributeSpec& spec) {
  if (spec.kind == AttributeKind::integer || spec.kind == AttributeKind::lengths) return spec.required;
  return spec.kind != AttributeKind::integers && spec.kind != AttributeKind::real && spec.kind != AttributeKind::text;
}

}  // namespace

std::size_t searched_arity(const ir::Operator& op) {
  if (!op.define || op.min_operands > most_operands || op.max_operands == 0) {
    throw Error(fmt::format("cannot search {}: it must take one, two or three operands", quote(op.name)));
  }
  for (const ir::AttributeSpec& spec : op.attributes) {
    if (spec.required && !is_searched(spec)) {
      throw Error(fmt::format("cannot search {}: no values are known for {}", quote(op.name), quote(spec.name)));
    }
  }
  return std::clamp<std::size_t>(2, op.min_operands, op.max_operands);
}

std::vector<ir::Operation> search_attributes(const ir::Operator& op, const Shape& operand,
                                             std::span<const Shape> targets) {
  std::vector<Assignment> choices(1);
  for (const ir::AttributeSpec& spec : op.attributes) {
    if (!is_searched(spec)) continue;
    std::vector<Assignment> longer;
    for (const Assignment& choice : choices) {
      for (ir::Attribute& value : values_of(op, spec, operand, targets, choice)) {
        longer.push_back(choice);
        longer.back().emplace_back(spec.name, std::move(value));
      }
    }
    choices = std::move(longer);
  }
  std::vector<ir::Operation> operations;
  operations.reserve(choices.size());
  for (const Assignment& choice : choices) operations.emplace_back(op, choice);
  return operations;
}

bool is_compound(const ir::Operation& operation) {
  return std::ranges::any_of(operation.op().attributes, [&](const ir::AttributeSpec& spec) {
    return (spec.kind == AttributeKind::flag && operation.flag(spec.name)) ||
           (spec.kind == AttributeKind::axes && operation.sizes(spec.name).size() > 1) ||
           (spec.kind == AttributeKind::shape && std::ranges::count(operation.sizes(spec.name), Size(1)) != 0);
  });
}

std::optional<ir::Application> try_apply(const ir::Operation& operation, std::span<const ir::Type> operands) {
  try {
    return ir::apply(operation, operands);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Size> summands(const Size& size) {
  constexpr std::int64_t most_repeats = 4;
  std::vector<Size> parts;
  const auto add = [&](const Size& unit, std::int64_t coefficient) {
    if (coefficient >= 0 && coefficient <= most_repeats) {
      parts.insert(parts.end(), static_cast<std::size_t>(coefficient), unit);
    } else {
      parts.push_back(unit * coefficient);
    }
  };
  for (const ir::Monomial& monomial : size.monomials()) {
    add(Size(std::vector<ir::Monomial>{{monomial.symbols, 1}}), monomial.coefficient);
  }
  add(1, size.constant_part());
  return parts;
}

}  // namespace tautomer::synth
