#include "write/size_wires.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {

using ir::Size;
using ir::Symbol;

void SizeWires::offer(WireId wire, const ir::Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_constant())
      places_.try_emplace(shape[axis], MeasuredAxis{wire, static_cast<std::int64_t>(axis)});
  }
}

WireId SizeWires::vector(const std::vector<Size>& sizes) {
  std::vector<WireId> parts;
  Integers numbers;
  for (const Size& size : sizes) {
    if (size.is_constant()) {
      numbers.push_back(size.constant_part());
      continue;
    }
    if (!numbers.empty()) parts.push_back(draft_.add_list(std::exchange(numbers, {})));
    parts.push_back(element(size));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(draft_.add_list(numbers));
  if (parts.size() == 1) return parts.front();
  WireId& wire = vectors_[parts];
  if (!wire.valid()) wire = draft_.add_node("Concat", parts, {{"axis", std::int64_t{0}}});
  return wire;
}

WireId SizeWires::element(const Size& size) {
  if (size.is_constant()) return draft_.add_list({size.constant_part()});
  WireId& wire = elements_[size];
  if (!wire.valid()) wire = compute(size);
  return wire;
}

WireId SizeWires::compute(const Size& size) {
  if (const auto place = places_.find(size); place != places_.end()) {
    const auto [wire, axis] = place->second;
    if (opset_ >= 15) return draft_.add_node("Shape", {wire}, {{"end", axis + 1}, {"start", axis}});
    WireId& shape = shapes_[wire];
    if (!shape.valid()) shape = draft_.add_node("Shape", {wire});
    return draft_.add_node("Gather", {shape, draft_.add_list({axis})});
  }
  const Symbol* symbol = size.as_symbol();
  if (symbol == nullptr) return polynomial(size);
  return symbol->kind() == Symbol::Kind::named ? solve_for(*symbol) : function(*symbol);
}

WireId SizeWires::polynomial(const Size& size) {
  WireId sum;
  const auto combine = [&](const char* op, WireId& total, WireId part) {
    total = total.valid() ? draft_.add_node(op, {total, part}) : part;
  };
  for (const ir::Monomial& monomial : size.monomials()) {
    WireId product;
    for (const Symbol& symbol : monomial.symbols) combine("Mul", product, element(Size(symbol)));
    if (monomial.coefficient != 1) combine("Mul", product, element(monomial.coefficient));
    combine("Add", sum, product);
  }
  if (size.constant_part() != 0) combine("Add", sum, element(size.constant_part()));
  return sum;
}

WireId SizeWires::function(const Symbol& symbol) {
  const Size& a = symbol.left();
  const Size& b = symbol.right();
  if (symbol.kind() == Symbol::Kind::floor_div) {
    if (ir::provably_nonnegative(a, ranges_) && ir::provably_nonnegative(b, ranges_)) {
      return draft_.add_node("Div", {element(a), element(b)});
    }
    // `Div` truncates, so lift the quotient above 0 by |a| first.
    const WireId lift = draft_.add_node("Abs", {element(a)});
    const WireId lifted = draft_.add_node("Add", {element(a), draft_.add_node("Mul", {lift, element(b)})});
    return draft_.add_node("Sub", {draft_.add_node("Div", {lifted, element(b)}), lift});
  }
  const bool is_max = symbol.kind() == Symbol::Kind::max;
  if (opset_ >= 12) return draft_.add_node(is_max ? "Max" : "Min", {element(a), element(b)});
  const WireId distance = draft_.add_node("Abs", {element(a - b)});
  return draft_.add_node("Div", {draft_.add_node(is_max ? "Add" : "Sub", {element(a + b), distance}), element(2)});
}

/// A text graph may have a name only as part of a size, as `n` is of `m + 2*n`.
WireId SizeWires::solve_for(const Symbol& name) {
  for (const auto& [size, place] : places_) {
    const Size rest = ir::substitute(size, {{name.name(), 0}});
    const std::optional<Size> factor = ir::exact_quotient(size - rest, Size(name));
    std::vector<std::string> others;
    ir::collect_names(rest, others);
    const auto is_known = [&](const std::string& other) { return is_offered(other); };
    if (!factor || !factor->is_constant() || *factor == 0 || !std::ranges::all_of(others, is_known)) continue;
    const WireId multiple = rest == 0 ? element(size) : draft_.add_node("Sub", {element(size), element(rest)});
    return *factor == 1 ? multiple : draft_.add_node("Div", {multiple, element(*factor)});
  }
  throw Error(fmt::format("the size {} cannot be worked out from the shapes of the inputs", quote(name.name())));
}

}  // namespace tautomer::onnx
