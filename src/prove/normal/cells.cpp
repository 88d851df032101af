#include "cells.hpp"

#include <algorithm>

namespace tautomer::prove {
namespace {

using ir::Size;

constexpr std::int64_t max_unrolled = 4;
constexpr std::int64_t max_mirrored = 32;

}  // namespace

struct Cells::CellSplit {
  enum class How : std::uint8_t {
    cut,     ///< Into the indices below `at`, and the others.
    factor,  ///< Into `at * outer + inner`.
  };
  Formula variable;
  How how;
  Size at;
};

void Cells::for_each(const ir::Shape& extents, const std::function<void(const Cell&)>& visit) {
  if (std::ranges::count(extents, Size(0)) > 0) return;
  const auto is_unrolled = [&](Formula variable) {
    const Size& extent = algebra_[variable].size;
    return unrolls_ && extent.is_constant() && extent.constant_part() <= max_unrolled;
  };
  std::vector<Cell> work(1);
  for (const Size& extent : extents) work[0].indices.push_back(new_variable(work[0], extent));
  while (!work.empty()) {
    const Cell cell = std::move(work.back());
    work.pop_back();
    if (const auto found = std::ranges::find_if(cell.variables, is_unrolled); found != cell.variables.end()) {
      split(cell, {*found, CellSplit::How::cut, 1}, work);
      continue;
    }
    try {
      visit(cell);
    } catch (const CellSplit& request) {
      if (std::ranges::count(cell.variables, request.variable) == 0) throw;
      split(cell, request, work);
    }
  }
}

Formula Cells::new_variable(Cell& cell, const Size& extent) {
  const Formula variable = algebra_.fresh_variable(extent);
  if (variable != Algebra::zero()) cell.variables.push_back(variable);
  return variable;
}

void Cells::split(Cell cell, const CellSplit& request, std::vector<Cell>& work) {
  const Size& extent = algebra_[request.variable].size;
  cell.variables.erase(std::ranges::find(cell.variables, request.variable));
  const auto push = [&](const Size& offset, const Size& outer, const Size& inner) {
    Cell part = cell;
    const Formula major = algebra_.scale(new_variable(part, outer), inner);
    const Formula image = shifted(algebra_, algebra_.add(major, new_variable(part, inner)), offset);
    for (Formula& index : part.indices) index = replace(algebra_, index, {{request.variable, image}});
    work.push_back(std::move(part));
  };
  if (request.how == CellSplit::How::factor) return push(0, *ir::exact_quotient(extent, request.at), request.at);
  push(request.at, 1, extent - request.at);
  push(0, 1, request.at);
}

/// The variable of `index` whose step is larger than all that the others add; invalid if there is none.
Formula Cells::leading_variable(Formula index) {
  for (const Part& term : algebra_.terms(index)) {
    if (algebra_[term.formula].kind != Kind::variable) continue;
    const Bounds others = bounds(algebra_, algebra_.subtract(index, algebra_.sum({term})));
    if (always_less(others.high - others.low, term.weight.numerator())) return term.formula;
  }
  return {};
}

std::optional<bool> Cells::is_below(Formula index, const Size& limit) {
  const Bounds range = bounds(algebra_, index);
  if (always_less(range.high, limit)) return true;
  if (never_negative(range.low - limit)) return false;
  const Formula variable = leading_variable(index);
  if (!variable.valid() && range.low != range.high) return std::nullopt;
  if (!decide(range.low - limit).has_value() || !decide(range.high - limit).has_value()) return std::nullopt;

  const Size step = algebra_.coefficient(index, variable).numerator();
  const auto [steps, rest] = divide_sizes(limit - range.low, step);
  const Size at = steps == 0 ? 1 : steps;
  if (always_less(rest, step) && decide(at - 1) == true && decide(algebra_[variable].size - at - 1) == true) {
    throw CellSplit{variable, CellSplit::How::cut, at};
  }
  return std::nullopt;
}

void Cells::ask_to_factor(Formula index, const Size& divisor) {
  for (const Part& term : algebra_.terms(index)) {
    const Node& node = algebra_[term.formula];
    if (node.kind != Kind::variable) continue;
    const std::optional<Size> inner = ir::exact_quotient(divisor, term.weight.numerator());
    const std::optional<Size> outer = inner ? ir::exact_quotient(node.size, *inner) : std::nullopt;
    if (outer && *outer != 1 && *inner != 1 && always_less(0, *outer) && always_less(0, *inner)) {
      throw CellSplit{term.formula, CellSplit::How::factor, *inner};
    }
  }
}

void Cells::ask_to_unroll_mirrored(Formula index) {
  for (const Part& term : algebra_.terms(index)) {
    const Node& node = algebra_[term.formula];
    if (node.kind == Kind::variable && term.weight.leans_negative() && node.size.is_constant() &&
        node.size.constant_part() <= max_mirrored) {
      throw CellSplit{term.formula, CellSplit::How::cut, 1};
    }
  }
}

std::optional<bool> Cells::decide(const Size& size) {
  if (never_negative(size, facts_)) return true;
  if (always_less(size, 0)) return false;
  if (!wish_) wish_ = size;
  return std::nullopt;
}

}  // namespace tautomer::prove
