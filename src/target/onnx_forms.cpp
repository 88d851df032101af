#include "tautomer/target/onnx_forms.hpp"

#include <algorithm>
#include <limits>

namespace tautomer::target {
namespace {

using ir::Shape;
using ir::Size;

/// The axes of size 1 that `longer` has and `shorter` lacks, if they are all that tells the two apart.
std::optional<Shape> unit_axes(const Shape& longer, const Shape& shorter) {
  Shape axes;
  std::size_t matched = 0;
  for (std::size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.emplace_back(static_cast<std::int64_t>(axis));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() && !axes.empty() ? std::optional(axes) : std::nullopt;
}

/// The new shape in numbers: 0 copies a size, and -1 is the rest, which no other size may leave undetermined by being
/// 0.
std::optional<Shape> shape_in_numbers(const Shape& from, const Shape& to, const ir::Ranges& ranges) {
  Shape sizes;
  bool has_zero = false;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_positive_number = to[axis].is_constant() && to[axis] != 0;
    const bool is_copied = !is_positive_number && axis < from.size() && from[axis] == to[axis];
    sizes.push_back(is_positive_number ? to[axis] : is_copied ? 0 : -1);
    has_zero |= is_copied && may_be_zero(to[axis], ranges);
  }
  const auto open = std::ranges::count(sizes, Size(-1));
  return open == 0 || (open == 1 && !has_zero) ? std::optional(sizes) : std::nullopt;
}

/// Where a bound of a forward `Slice` falls on an axis: a negative one counts from the end, and both are clamped.
Size clamped_offset(const Size& bound, const Size& length, const ir::Ranges& ranges) {
  // Exporters spell "to the end" as the largest number of 32 or of 64 bits.
  constexpr std::int64_t endless = std::numeric_limits<std::int32_t>::max();
  if (bound.is_constant() && !length.is_constant()) {
    if (bound.constant_part() >= endless) return length;
    if (bound.constant_part() <= -endless) return ir::Size(0);
  }
  if (bound == length || bound == 0) return bound;
  if (ir::provably_nonnegative(bound, ranges)) return ir::simplify(ir::minimum(bound, length), ranges);
  const Size from_end = ir::simplify(ir::maximum(length + bound, 0), ranges);
  if (bound.is_constant() || ir::provably_at_most(bound, -1, ranges)) return from_end;
  // `x[-n:]` is all of `x` where `n` is 0.
  const Size is_negative = ir::minimum(ir::maximum(-bound, 0), 1);
  return ir::simplify((is_negative * from_end) + ir::minimum(ir::maximum(bound, 0), length), ranges);
}

/// `Slice` clamps its bounds itself.
Size unclamped(const Size& offset, const Size& length, const ir::Ranges& ranges) {
  const ir::Symbol* clamp = offset.as_symbol();
  if (clamp == nullptr || clamp->kind() != ir::Symbol::Kind::min ||
      (clamp->left() != length && clamp->right() != length))
    return offset;
  const Size& bound = clamp->left() == length ? clamp->right() : clamp->left();
  return provably_nonnegative(bound, ranges) ? bound : offset;
}

/// The numbers that could be a bound which gives `offset`.
void collect_bounds(const Size& offset, const Size& length, std::vector<std::int64_t>& bounds) {
  if (offset == length) bounds.push_back(std::numeric_limits<std::int64_t>::max());
  if (offset.is_constant()) bounds.push_back(offset.constant_part());
  if (const Size back = offset - length; back.is_constant() && back.constant_part() < 0)
    bounds.push_back(back.constant_part());
  if (const ir::Symbol* clamp = offset.as_symbol(); clamp != nullptr && clamp->kind() != ir::Symbol::Kind::named) {
    collect_bounds(clamp->left(), length, bounds);
    collect_bounds(clamp->right(), length, bounds);
  }
}

/// Appends the minima, maxima and quotients in `size` that `functions` lacks.
void collect_functions(const Size& size, std::vector<ir::Symbol>& functions) {
  for (const ir::Monomial& monomial : size.monomials()) {
    for (const ir::Symbol& symbol : monomial.symbols) {
      if (symbol.kind() == ir::Symbol::Kind::named || std::ranges::count(functions, symbol) > 0) continue;
      functions.push_back(symbol);
      collect_functions(symbol.left(), functions);
      collect_functions(symbol.right(), functions);
    }
  }
}

}  // namespace

bool may_be_zero(const ir::Size& size, const ir::Ranges& ranges) {
  return size.is_constant() ? size == 0 : !ir::provably_at_most(1, size, ranges);
}

bool may_be_empty(const ir::Type& type, const ir::Ranges& ranges) {
  return std::ranges::any_of(type.shape, [&](const Size& size) { return may_be_zero(size, ranges); });
}

ReshapeForm reshape_form(const OnnxNode& node) {
  const Shape& from = node.operands[0].shape;
  const Shape& to = node.operation.sizes("shape");
  if (std::optional<Shape> sizes = shape_in_numbers(from, to, node.ranges)) return {"Reshape", std::move(*sizes)};
  if (std::optional<Shape> axes = unit_axes(from, to)) return {"Squeeze", std::move(*axes)};
  if (std::optional<Shape> axes = unit_axes(to, from)) return {"Unsqueeze", std::move(*axes)};
  if (node.opset >= 14) return {"Reshape", to, true};
  // Here a size that turns out 0 is copied from the input, which is right only if that is 0 too.
  ReshapeForm form{"Reshape", to};
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    form.is_right_at_zero &=
        !may_be_zero(to[axis], node.ranges) || (axis < from.size() && zero_implies_zero(to[axis], from[axis]));
  }
  return form;
}

bool zero_implies_zero(const Size& size, const Size& other) {
  if (size.is_constant()) return size != 0 || other == 0;
  if (ir::exact_quotient(other, size)) return true;
  if (size.monomials().size() != 1 || size.constant_part() != 0) return false;
  return std::ranges::all_of(size.monomials().front().symbols, [&](const ir::Symbol& factor) {
    if (ir::exact_quotient(other, Size(factor))) return true;
    return factor.kind() == ir::Symbol::Kind::min && zero_implies_zero(factor.left(), other) &&
           zero_implies_zero(factor.right(), other);
  });
}

SliceBounds forward_bounds(const SliceBounds& given, const Size& length, const ir::Ranges& ranges) {
  const Size start = clamped_offset(given.start, length, ranges);
  const Size stop = clamped_offset(given.stop, length, ranges);
  if (start == 0 || stop == length) return {start, stop};
  const auto at_most = [&](const Size& a, const Size& b) {
    return a.is_constant() && b.is_constant() ? a.constant_part() <= b.constant_part() : provably_at_most(a, b, ranges);
  };
  const bool from_same_end = at_most(0, given.start) || at_most(given.stop, -1);
  if (from_same_end && at_most(given.start, given.stop)) return {start, stop};
  return {start, ir::simplify(ir::maximum(start, stop), ranges)};
}

SliceBounds slice_bounds(const OnnxNode& node) {
  const Size& length = node.operands[0].shape[node.operation.axis()];
  const auto as_number = [&](const Size& offset, const auto& gives_offset) {
    std::vector<std::int64_t> numbers;
    collect_bounds(offset, length, numbers);
    const bool is_plain = offset.is_constant() || (offset - length).is_constant();
    const auto found = is_plain ? numbers.begin() : std::ranges::find_if(numbers, gives_offset);
    return found == numbers.end() ? unclamped(offset, length, node.ranges) : Size(*found);
  };
  const Size& start = node.operation.size("start");
  const Size& stop = node.operation.size("stop");
  const Size first =
      as_number(start, [&](std::int64_t bound) { return clamped_offset(bound, length, node.ranges) == start; });
  return {first, as_number(stop, [&](std::int64_t bound) {
            return clamped_offset(bound, length, node.ranges) == stop ||
                   forward_bounds({first, bound}, length, node.ranges).stop == stop;
          })};
}

std::optional<SliceBounds> strided_bounds(const OnnxNode& node) {
  if (node.operation.integer("step") > 0) return slice_bounds(node);
  const Size& start = node.operation.size("start");
  const Size& stop = node.operation.size("stop");
  const Size before_start = start == 0 ? -std::numeric_limits<std::int64_t>::max() : start - 1;
  if (start == 0 && stop == node.operands[0].shape[node.operation.axis()]) return SliceBounds{-1, before_start};
  if (!start.is_constant() || !stop.is_constant() || start == stop) return std::nullopt;
  return SliceBounds{stop - 1, before_start};
}

std::int64_t size_node_count(const OnnxNode& node) {
  const ir::Operation& operation = node.operation;
  std::vector<Size> computed;
  std::vector<ir::Symbol> functions;
  if (operation.is("reshape")) {
    computed = reshape_form(node).sizes;
  } else if (operation.is("slice") || operation.is("strided_slice")) {
    const SliceBounds bounds = slice_bounds(node);
    computed = {bounds.start, bounds.stop};
    for (const Size& bound : computed) collect_functions(bound, functions);
  } else if (operation.is("broadcast_to") || operation.is("stretch")) {
    computed = expansion(node.operands[0].shape, operation.sizes("shape"));
  } else if (!operation.is("resize") || node.operands.size() == 1) {
    ir::map_sizes(operation, [&](const Size& size) { return computed.emplace_back(size); });
  }
  return ir::constant_extents(computed) ? 0 : 1 + (2 * std::ssize(functions));
}

Shape expansion(const Shape& from, Shape to) {
  for (std::size_t from_end = 1; from_end <= from.size(); ++from_end) {
    Size& size = to[to.size() - from_end];
    if (!size.is_constant() && size == from[from.size() - from_end]) size = 1;
  }
  return to;
}

}  // namespace tautomer::target
