#include "size_solver.hpp"

#include <algorithm>
#include <numeric>

namespace tautomer::rewrite {

using ir::Size;

SizeSolver::SizeSolver(std::vector<Size> patterns) : patterns_(std::move(patterns)), checks_(patterns_.size()) {
  std::iota(checks_.begin(), checks_.end(), 0);
  while (std::erase_if(checks_, [&](std::size_t pattern) { return take_step(pattern); }) != 0) {
  }
  std::vector<std::string> all = names_;
  for (const std::size_t pattern : checks_) collect_names(patterns_[pattern], all);
  complete_ = all.size() == names_.size();
}

bool SizeSolver::take_step(std::size_t pattern) {
  const Size& size = patterns_[pattern];
  if (size.is_constant()) return false;
  std::vector<std::string> all = names_;
  collect_names(size, all);
  if (all.size() != names_.size() + 1) return false;
  Step step{pattern, 1, 0};
  if (size.as_symbol() == nullptr || size.as_symbol()->kind() != ir::Symbol::Kind::named) {
    step.rest = ir::substitute(size, {{all.back(), 0}});
    step.slope = ir::substitute(size, {{all.back(), 1}}) - step.rest;
    if (step.slope * Size::named(all.back()) + step.rest != size) return false;
  }
  names_ = std::move(all);
  steps_.push_back(std::move(step));
  return true;
}

Size SizeSolver::substitute(const Size& size, std::span<const Size> values) const {
  if (size.is_constant()) return size;
  return map_symbols(size, [&](const ir::Symbol& symbol) {
    if (symbol.kind() == ir::Symbol::Kind::named) {
      return values[static_cast<std::size_t>(std::ranges::find(names_, symbol.name()) - names_.begin())];
    }
    ir::Substitution known;
    for (std::size_t i = 0; i < values.size(); ++i) known.emplace(names_[i], values[i]);
    return ir::substitute(Size(symbol), known);
  });
}

std::optional<std::vector<Size>> SizeSolver::solve(std::span<const Size* const> sizes) const {
  const auto differs_at_once = [&](std::size_t at) {
    return patterns_[at].is_constant() && patterns_[at] != *sizes[at];
  };
  if (std::ranges::any_of(checks_, differs_at_once)) return std::nullopt;
  std::vector<Size> values;
  values.reserve(steps_.size());
  for (const Step& step : steps_) {
    if (step.rest == 0 && step.slope == 1) {
      values.push_back(*sizes[step.pattern]);
      continue;
    }
    std::optional<Size> value =
        exact_quotient(*sizes[step.pattern] - substitute(step.rest, values), substitute(step.slope, values));
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  const auto agrees = [&](std::size_t at) { return substitute(patterns_[at], values) == *sizes[at]; };
  return std::ranges::all_of(checks_, agrees) ? std::optional(std::move(values)) : std::nullopt;
}

}  // namespace tautomer::rewrite
