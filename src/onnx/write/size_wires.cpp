#include "write/size_wires.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

using ir::Size;
using ir::Symbol;

void SizeWires::offer(WireId wire, const ir::Shape& shape) {
  bool is_new = false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // What a subgraph can measure outside is shared with the other scopes.
    if (shape[axis].is_constant() || places_.contains(nearest(shape[axis]))) continue;
    is_new = true;
    places_.emplace(shape[axis], MeasuredAxis{measured_.size(), static_cast<std::int64_t>(axis)});
  }
  if (is_new) measured_.push_back({wire, shape});
}

Size SizeWires::nearest(const Size& size) const {
  if (origin_.outer_sizes.empty() || size.is_constant() || places_.contains(size)) return size;
  bool is_known_outside = true;
  const Size outer = map_names(size, [&](const Symbol& symbol) {
    const auto found = origin_.outer_sizes.find(symbol);
    is_known_outside &= found != origin_.outer_sizes.end();
    return is_known_outside ? found->second : Size(symbol);
  });
  return is_known_outside ? nearest(outer) : size;
}

WireId SizeWires::node(const char* op, std::vector<WireId> inputs, std::vector<DraftAttribute> attributes) {
  Integers numbers;
  for (const DraftAttribute& attribute : attributes) numbers.push_back(std::get<std::int64_t>(attribute.second));
  WireId& wire = nodes_[{op, inputs, numbers}];
  if (!wire.valid()) wire = draft_.add_node(op, std::move(inputs), std::move(attributes));
  return wire;
}

WireId SizeWires::measure(WireId tensor, const Integers& axes) {
  // The `start` and `end` of a `Shape` would do, but the shape inference of ONNX Runtime's tools ignores them.
  return node("Gather", {node("Shape", {tensor}), draft_.add_list(axes)});
}

WireId SizeWires::take_run(std::span<const Size>& sizes) {
  const auto first = places_.find(sizes.front());
  Integers axes;
  if (first != places_.end()) {
    const auto& [wire, shape] = measured_[first->second.tensor];
    if (shape.size() <= sizes.size() && std::ranges::equal(shape, sizes.first(shape.size()))) {
      sizes = sizes.subspan(shape.size());
      return node("Shape", {wire});
    }
    for (const Size& size : sizes) {
      const auto place = places_.find(size);
      if (place == places_.end() || place->second.tensor != first->second.tensor) break;
      axes.push_back(place->second.axis);
    }
  }
  const std::span<const Size> run = sizes.first(std::max<std::size_t>(axes.size(), 1));
  const bool is_measured =
      std::ranges::all_of(run, [&](const Size& size) { return elements_[Rank::vector].contains(size); });
  if (run.size() > 1 && !is_measured) {
    sizes = sizes.subspan(run.size());
    return measure(measured_[first->second.tensor].wire, axes);
  }
  sizes = sizes.subspan(1);
  return element(run.front(), Rank::vector);
}

WireId SizeWires::vector(std::vector<Size> sizes) {
  for (Size& size : sizes) size = nearest(size);
  WireId& known = vectors_[sizes];
  if (known.valid()) return known;
  std::vector<WireId> parts;
  for (std::span<const Size> rest = sizes; !rest.empty() || parts.empty();) {
    Integers numbers;
    for (; !rest.empty() && rest.front().is_constant(); rest = rest.subspan(1))
      numbers.push_back(rest.front().constant_part());
    parts.push_back(numbers.empty() && !rest.empty() ? take_run(rest) : draft_.add_list(numbers));
  }
  return known = parts.size() == 1 ? parts.front() : node("Concat", parts, {{"axis", std::int64_t{0}}});
}

WireId SizeWires::element(const Size& size, Rank rank) {
  const Size near = nearest(size);
  WireId& wire = elements_[rank][near];
  if (!wire.valid()) wire = compute(near, rank);
  return wire;
}

WireId SizeWires::compute(const Size& size, Rank rank) {
  const bool is_scalar = rank == Rank::scalar;
  if (size.is_constant())
    return is_scalar ? draft_.add_scalar(size.constant_part()) : draft_.add_list({size.constant_part()});
  const auto& others = elements_[is_scalar ? Rank::vector : Rank::scalar];
  if (const auto other = others.find(size); other != others.end() && other->second.valid()) {
    return is_scalar ? node("Gather", {other->second, element(0, rank)})
                     : node("Reshape", {other->second, draft_.add_list({1})});
  }
  if (const auto place = places_.find(size); place != places_.end()) {
    const WireId tensor = measured_[place->second.tensor].wire;
    return is_scalar ? node("Gather", {node("Shape", {tensor}), element(place->second.axis, rank)})
                     : measure(tensor, {place->second.axis});
  }
  const Symbol* symbol = size.as_symbol();
  if (symbol == nullptr) return polynomial(size, rank);
  return symbol->kind() == Symbol::Kind::named ? solve_for(*symbol, rank) : function(*symbol, rank);
}

/// Splits off the last term or factor, so that what is left is shared with other sizes.
WireId SizeWires::polynomial(const Size& size, Rank rank) {
  const ir::Monomial& last = size.monomials().back();
  const Size term = size.constant_part() != 0 ? size.constant_part() : Size(std::vector{last});
  if (term != size) {
    const bool subtracts = !term.is_constant() && last.coefficient < 0;
    return node(subtracts ? "Sub" : "Add", {element(size - term, rank), element(subtracts ? -term : term, rank)});
  }
  const Size factor = last.coefficient != 1 ? last.coefficient : Size(last.symbols.back());
  return node("Mul", {element(*exact_quotient(size, factor), rank), element(factor, rank)});
}

WireId SizeWires::function(const Symbol& symbol, Rank rank) {
  const Size& a = symbol.left();
  const Size& b = symbol.right();
  const auto of = [&](const Size& size) { return element(size, rank); };
  if (symbol.kind() == Symbol::Kind::floor_div) {
    // Subgraphs share these nodes, which then run where the model did not divide.
    Size divisor = b;
    if (origin_.scopes.size() > 1 && !ir::provably_at_most(1, b, ranges_))
      divisor = ir::provably_nonnegative(b, ranges_) ? ir::maximum(b, 1) : b + 1 - ir::minimum(ir::maximum(b, -b), 1);
    const auto quotient = [&](WireId dividend) { return node("Div", {dividend, of(b.is_constant() ? b : divisor)}); };
    if (ir::provably_nonnegative(a, ranges_) && ir::provably_nonnegative(b, ranges_)) return quotient(of(a));
    // `Div` truncates, so lift the quotient above 0 by |a| first.
    const WireId lift = node("Abs", {of(a)});
    return node("Sub", {quotient(node("Add", {of(a), node("Mul", {lift, of(b)})})), lift});
  }
  const bool is_max = symbol.kind() == Symbol::Kind::max;
  if (origin_.opset >= 12) return node(is_max ? "Max" : "Min", {of(a), of(b)});
  const WireId distance = node("Abs", {of(a - b)});
  return node("Div", {node(is_max ? "Add" : "Sub", {of(a + b), distance}), of(2)});
}

/// A text graph may have a name only as part of a size, as `n` is of `m + 2*n`.
WireId SizeWires::solve_for(const Symbol& name, Rank rank) {
  for (const auto& [size, place] : places_) {
    const Size rest = ir::substitute(size, {{name.name(), 0}});
    const std::optional<Size> factor = ir::exact_quotient(size - rest, Size(name));
    std::vector<std::string> others;
    ir::collect_names(rest, others);
    const auto is_known = [&](const std::string& other) { return is_offered(other); };
    if (!factor || !factor->is_constant() || *factor == 0 || !std::ranges::all_of(others, is_known)) continue;
    const WireId multiple = rest == 0 ? element(size, rank) : node("Sub", {element(size, rank), element(rest, rank)});
    return *factor == 1 ? multiple : node("Div", {multiple, element(*factor, rank)});
  }
  throw Error(fmt::format("the size {} cannot be worked out from the shapes of the inputs", quote(name.name())));
}

}  // namespace tautomer::onnx
