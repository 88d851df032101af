#include "read/contents.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

using ir::ElementType;
using ir::Extents;
using ir::Function;
using ir::Size;
namespace primitive = ir::primitive;

/// Ends an evaluation whose result depends on sizes, or that ONNX leaves undefined.
struct Undecided {};

bool is_held(ElementType element) {
  using enum ElementType;
  return element == boolean || element == i32 || element == i64 || element == f32 || element == f64;
}

std::int64_t number(const Size& size) {
  if (!size.is_constant()) throw Undecided();
  return size.constant_part();
}

/// The index along each axis of the element at `offset`.
Extents index_at(std::size_t offset, const Extents& extents) {
  Extents index(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; offset /= static_cast<std::size_t>(extents[axis])) {
    index[axis] = static_cast<std::int64_t>(offset) % extents[axis];
  }
  return index;
}

/// The offset of the element that broadcasts to `index`.
std::size_t offset_of(const Extents& index, const Extents& extents) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    offset = offset * extents[axis] + (extents[axis] == 1 ? 0 : index[index.size() - extents.size() + axis]);
  }
  return static_cast<std::size_t>(offset);
}

const Size& at(const Contents& contents, const Extents& index) {
  return contents.values[offset_of(index, contents.extents)];
}

template <class Element>
std::vector<Size> tabulate(const Extents& extents, const Element& element) {
  std::vector<Size> values(ir::element_count(extents));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = element(index_at(i, extents));
  return values;
}

/// The given positions along one axis. They must be in range.
Contents take(const Contents& input, std::size_t axis, std::span<const std::int64_t> positions) {
  Contents result{input.element, input.extents};
  result.extents[axis] = std::ssize(positions);
  result.values = tabulate(result.extents, [&](Extents index) {
    index[axis] = positions[static_cast<std::size_t>(index[axis])];
    return at(input, index);
  });
  return result;
}

bool decide_less(const Size& a, const Size& b, const ir::Ranges& ranges) {
  if (a.is_constant() && b.is_constant()) return a.constant_part() < b.constant_part();
  if (ir::provably_at_most(a + 1, b, ranges)) return true;
  if (ir::provably_at_most(b, a, ranges)) return false;
  throw Undecided();
}

Size truncated_quotient(const Size& a, const Size& b, const ir::Ranges& ranges) {
  if (b == 0) throw Undecided();
  if (b == -1) return -a;
  if (a.is_constant() && b.is_constant()) return a.constant_part() / b.constant_part();
  if (std::optional<Size> exact = ir::exact_quotient(a, b)) return *exact;
  if (!ir::provably_nonnegative(a, ranges) || !ir::provably_nonnegative(b, ranges)) throw Undecided();
  return ir::floor_div(a, b);
}

Size map_integers(Function function, const Size& a, const Size& b, const ir::Ranges& ranges) {
  switch (function) {
    case Function::add: return a + b;
    case Function::sub: return a - b;
    case Function::mul: return a * b;
    case Function::div: return truncated_quotient(a, b, ranges);
    case Function::remainder: return a - (b * truncated_quotient(a, b, ranges));
    case Function::maximum: return ir::simplify(ir::maximum(a, b), ranges);
    case Function::minimum: return ir::simplify(ir::minimum(a, b), ranges);
    case Function::neg: return -a;
    case Function::abs: return 2 * ir::simplify(ir::maximum(a, 0), ranges) - a;
    case Function::less: return decide_less(a, b, ranges) ? 1 : 0;
    case Function::equal:
      if (a.is_constant() && b.is_constant()) return a == b ? 1 : 0;
      if (a == b) return 1;
      if (ir::provably_at_most(a + 1, b, ranges) || ir::provably_at_most(b + 1, a, ranges)) return 0;
      throw Undecided();
    default: throw Undecided();
  }
}

/// As exporters compute the side of a square image.
Size whole_root(double square, ElementType element) {
  const double root = std::sqrt(square);
  if (!(square < 0x1p24) || root != std::floor(root) || root * root != square) throw Undecided();
  return held_real(root, element);
}

/// Only what IEEE 754 rounds correctly, so that every run-time agrees. Rounding twice changes none of these.
Size map_reals(Function function, double a, double b, ElementType element) {
  switch (function) {
    case Function::add: return held_real(a + b, element);
    case Function::sub: return held_real(a - b, element);
    case Function::mul: return held_real(a * b, element);
    case Function::div: return held_real(a / b, element);
    case Function::neg: return held_real(-a, element);
    case Function::abs: return held_real(std::abs(a), element);
    case Function::floor: return held_real(std::floor(a), element);
    case Function::round: return held_real(std::nearbyint(a), element);
    case Function::sqrt: return whole_root(a, element);
    case Function::pow:
      if (b != 0.5) throw Undecided();
      return whole_root(a, element);
    case Function::less: return a < b ? 1 : 0;
    case Function::equal: return a == b ? 1 : 0;
    default: throw Undecided();
  }
}

Size convert(const Size& value, ElementType from, ElementType to, const ir::Ranges& ranges) {
  constexpr double exact_integers = 0x1p53;
  if (!is_float(from) && is_integer(to)) return value;
  if (!is_float(from) && to == ElementType::boolean) return 1 - map_integers(Function::equal, value, 0, ranges);
  const double real = is_float(from) ? real_of(value) : static_cast<double>(number(value));
  if (!(std::abs(real) < exact_integers)) throw Undecided();
  if (is_float(to)) return held_real(real, to);
  return to == ElementType::boolean ? Size(real != 0 ? 1 : 0) : Size(static_cast<std::int64_t>(real));
}

/// Gives the elements of one step.
struct ContentsEvaluator {
  using Values = std::vector<Size>;

  ElementType element;
  const Extents& extents;
  std::vector<const Contents*> inputs;
  const ir::Ranges& ranges;

  template <class Other>
  Values operator()(const Other& /*primitive*/) const {
    throw Undecided();
  }
  Values operator()(const primitive::Number& number) const {
    return {is_float(element) ? held_real(number.value, element)
                              : convert(held_real(number.value, ElementType::f64), ElementType::f64, element, ranges)};
  }

  Values operator()(const primitive::Sizes& sizes) const {
    Values values;
    for (const Size& value : sizes.values) values.push_back(convert(value, ElementType::i64, element, ranges));
    return values;
  }

  Values operator()(const primitive::Positions& /*positions*/) const {
    return tabulate(extents, [](const Extents& index) { return index.front(); });
  }

  Values operator()(const primitive::Reshape& /*reshape*/) const { return inputs[0]->values; }
  Values operator()(const primitive::Broadcast& /*broadcast*/) const {
    return tabulate(extents, [&](const Extents& index) { return at(*inputs[0], index); });
  }
  Values operator()(const primitive::Cast& /*cast*/) const {
    Values values;
    for (const Size& value : inputs[0]->values) values.push_back(convert(value, inputs[0]->element, element, ranges));
    return values;
  }
  Values operator()(const primitive::Map& map) const {
    return tabulate(extents, [&](const Extents& index) {
      const Size& a = at(*inputs.front(), index);
      if (map.function == Function::select) return at(*inputs[a == 0 ? 2 : 1], index);
      const Size& b = at(*inputs.back(), index);
      if (is_float(inputs[0]->element)) return map_reals(map.function, real_of(a), real_of(b), element);
      return map_integers(map.function, a, b, ranges);
    });
  }
  Values operator()(const primitive::Permute& permute) const {
    return tabulate(extents, [&](const Extents& index) {
      Extents source(index.size());
      for (std::size_t axis = 0; axis < index.size(); ++axis) source[permute.order[axis]] = index[axis];
      return at(*inputs[0], source);
    });
  }
  Values operator()(const primitive::Slice& slice) const {
    Extents positions(static_cast<std::size_t>(extents[slice.axis]));
    std::iota(positions.begin(), positions.end(), number(slice.start));
    return taken(slice.axis, positions);
  }
  Values operator()(const primitive::Gather& gather) const {
    Extents positions;
    for (const Size& index : inputs[1]->values) {
      positions.push_back(number(index) + (number(index) < 0 ? inputs[0]->extents[gather.axis] : 0));
    }
    return taken(gather.axis, positions);
  }
  Values operator()(const primitive::Concat& concat) const {
    return tabulate(extents, [&](Extents index) {
      auto part = inputs.begin();
      while (index[concat.axis] >= (*part)->extents[concat.axis]) index[concat.axis] -= (*part++)->extents[concat.axis];
      return at(**part, index);
    });
  }
  Values operator()(const primitive::Reduce& reduce) const {
    const Contents& input = *inputs[0];
    if (!is_integer(element) || input.values.empty() || ir::element_count(extents) != 1) throw Undecided();
    const Function function = reduce.fold == ir::Fold::sum    ? Function::add
                              : reduce.fold == ir::Fold::prod ? Function::mul
                              : reduce.fold == ir::Fold::max  ? Function::maximum
                                                              : Function::minimum;
    Size result = input.values.front();
    for (const Size& value : std::span(input.values).subspan(1)) {
      result = map_integers(function, result, value, ranges);
      if (!is_manageable(result)) throw Undecided();
    }
    return {result};
  }

  Values taken(std::size_t axis, const Extents& positions) const {
    const auto is_outside = [&](std::int64_t position) { return position < 0 || position >= inputs[0]->extents[axis]; };
    if (std::ranges::any_of(positions, is_outside)) throw Undecided();
    return take(*inputs[0], axis, positions).values;
  }
};

bool is_small(const Extents& extents) {
  const auto is_short = [](std::int64_t extent) { return extent <= std::int64_t{max_contents}; };
  const auto times = [](double count, std::int64_t extent) { return count * static_cast<double>(extent); };
  return std::ranges::all_of(extents, is_short) &&
         std::accumulate(extents.begin(), extents.end(), 1.0, times) <= max_contents;
}

bool fits(const Size& value, ElementType element) {
  if (!value.is_constant()) return is_manageable(value);
  return element != ElementType::i32 || value.constant_part() == static_cast<std::int32_t>(value.constant_part());
}

}  // namespace

bool Contents::is_constant() const { return std::ranges::all_of(values, &Size::is_constant); }

double real_of(const Size& value) { return std::bit_cast<double>(value.constant_part()); }

Size held_real(double value, ElementType element) {
  return std::bit_cast<std::int64_t>(element == ElementType::f32 ? double{static_cast<float>(value)} : value);
}

std::optional<Contents> contents_of(const ir::Tensor& tensor) {
  if (!is_held(tensor.element()) || !is_small(tensor.extents())) return std::nullopt;
  Contents contents{tensor.element(), tensor.extents(), std::vector<Size>(tensor.element_count())};
  for (std::size_t i = 0; i < contents.values.size(); ++i) {
    contents.values[i] =
        is_float(tensor.element()) ? held_real(tensor.real_at(i), tensor.element()) : Size(tensor.integer_at(i));
  }
  return contents;
}

ir::Tensor tensor_of(const Contents& contents) {
  return ir::Tensor::of_integers(contents.element, contents.extents, *ir::constant_extents(contents.values));
}

bool is_manageable(const Size& size) {
  constexpr std::size_t max_text = 400;
  constexpr std::size_t max_symbols = 32;
  std::size_t text = 0;
  std::size_t symbols = 0;
  for (const ir::Monomial& monomial : size.monomials()) {
    symbols += monomial.symbols.size();
    for (const ir::Symbol& symbol : monomial.symbols) {
      if (symbol.kind() != ir::Symbol::Kind::named) text += symbol.name().size();
    }
  }
  return text <= max_text && symbols <= max_symbols;
}

std::optional<Contents> evaluate(const ir::Definition& definition, std::vector<Contents> operands,
                                 const ir::Ranges& ranges) {
  std::vector<Contents> results = std::move(operands);
  for (const ir::Step& step : definition.steps().subspan(definition.operand_count())) {
    const ElementType element = step.type.element;
    const std::optional<Extents> extents = ir::constant_extents(step.type.shape);
    if (!is_held(element) || !extents || !is_small(*extents)) return std::nullopt;
    ContentsEvaluator evaluator{element, *extents, {}, ranges};
    for (const ir::StepId input : step.inputs) evaluator.inputs.push_back(&results[input.index()]);
    try {
      results.push_back({element, *extents, std::visit(evaluator, step.primitive)});
    } catch (const Undecided&) {
      return std::nullopt;
    } catch (const Overflow&) {
      return std::nullopt;
    }
    const auto fits_type = [&](const Size& value) { return fits(value, element); };
    if (!std::ranges::all_of(results.back().values, fits_type)) return std::nullopt;
  }
  return std::move(results.back());
}

}  // namespace tautomer::onnx
