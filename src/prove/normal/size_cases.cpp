#include "size_cases.hpp"

#include <algorithm>

#include "elements.hpp"
#include "ratio.hpp"

// A case is a substitution whose names again range over all sizes from 1: `m > p` is `m := m + p`. So every case is a
// claim like any other, and nothing below this file needs to know of assumptions.
namespace tautomer::prove {
namespace {

using ir::Size;
using Cases = std::vector<ir::Substitution>;
using Relation = ir::Comparison::Relation;

constexpr int most_case_depth = 12;
/// Enough for each of the eight pads of an image and its kernel to be 0 or not.
constexpr int max_cases = 1200;
/// Division by a constant up to this is resolved by a case for each remainder.
constexpr std::int64_t max_modulus = 16;

Cases residue_cases(const std::string& name, std::int64_t modulus) {
  Cases cases;
  for (std::int64_t rest = 0; rest < modulus; ++rest) {
    cases.push_back({{name, Size::named(name) * modulus + rest}});
    if (rest > 0) cases.push_back({{name, rest}});
  }
  return cases;
}

/// A name of `monomial` that `other` lacks, or has to a lower power; null if there is none.
const ir::Symbol* name_beyond(const ir::Monomial& monomial, const ir::Monomial& other) {
  const auto found = std::ranges::find_if(monomial.symbols, [&](const ir::Symbol& symbol) {
    return std::ranges::count(monomial.symbols, symbol) > std::ranges::count(other.symbols, symbol);
  });
  return found == monomial.symbols.end() ? nullptr : &*found;
}

/// Cases that cover all sizes, and in which the sign of `size` is nearer to being known. Empty if there are none.
Cases cases_for(const Size& size) {
  for (const ir::Monomial& monomial : size.monomials()) {
    for (const ir::Symbol& symbol : monomial.symbols) {
      if (symbol.kind() == ir::Symbol::Kind::named) continue;
      if (symbol.kind() != ir::Symbol::Kind::floor_div) return cases_for(symbol.left() - symbol.right());
      std::vector<std::string> names;
      ir::collect_names(symbol.left(), names);
      const std::int64_t modulus = symbol.right().constant_part();
      if (names.empty() || !symbol.right().is_constant() || modulus < 2 || modulus > max_modulus) return {};
      return residue_cases(names[0], modulus);
    }
  }
  for (const ir::Monomial& above : size.monomials()) {
    for (const ir::Monomial& below : size.monomials()) {
      const ir::Symbol* x = name_beyond(above, below);
      const ir::Symbol* y = name_beyond(below, above);
      if (above.coefficient < 0 || below.coefficient > 0 || x == nullptr || y == nullptr) continue;
      const Size both = Size(*x) + Size(*y);
      return {{{x->name(), both}}, {{y->name(), both}}, {{x->name(), Size(*y)}}};
    }
  }
  if (size.is_constant()) return {};
  const ir::Symbol& name = size.monomials().front().symbols.front();
  return {{{name.name(), Size(name) + 1}}, {{name.name(), 1}}};
}

/// The one case in which `difference` is 0 or, with `or_more`, at least 0. Empty unless it can be
/// solved for a name that then is a size from 1.
Cases solved_cases(const Size& difference, bool or_more) {
  for (const ir::Monomial& monomial : difference.monomials()) {
    const ir::Symbol& symbol = monomial.symbols.front();
    if (monomial.coefficient != 1 || monomial.symbols.size() > 1 || symbol.kind() != ir::Symbol::Kind::named) continue;
    const Size least = Size(symbol) - difference;
    std::vector<std::string> names;
    ir::collect_names(least, names);
    if (std::ranges::count(names, symbol.name()) > 0 || !always_less(0, least)) continue;
    if (or_more) return {{{symbol.name(), least + Size(symbol) - 1}}};
    return {{{symbol.name(), least}}};
  }
  return {};
}

/// `right - left`, less 1 for `<`.
Size margin(const ir::Comparison& comparison) {
  return comparison.right - comparison.left - (comparison.relation == Relation::less ? 1 : 0);
}

/// Empty if it depends on the sizes.
std::optional<bool> decided(const ir::Comparison& comparison) {
  const Signs known = Ratio(margin(comparison)).signs();
  if (comparison.relation == Relation::less || comparison.relation == Relation::at_most) {
    return known.nonnegative || known.negative() ? std::optional(known.nonnegative) : std::nullopt;
  }
  if (margin(comparison) != 0 && !known.nonzero) return std::nullopt;
  return known.nonzero == (comparison.relation == Relation::not_equal);
}

/// Cases that cover the sizes at which `comparison` holds.
Cases cases_for(const ir::Comparison& comparison) {
  const Size difference = margin(comparison);
  Cases cases;
  if (comparison.relation != Relation::not_equal)
    cases = solved_cases(difference, comparison.relation != Relation::equal);
  if (cases.empty() && comparison.relation == Relation::equal) cases = solved_cases(-difference, false);
  return cases.empty() ? cases_for(difference) : cases;
}

Attempt attempt(const Claim& claim) {
  std::vector<Size> facts;
  for (const ir::Comparison& comparison : claim.when) {
    if (comparison.relation != Relation::not_equal && !never_negative(margin(comparison)))
      facts.push_back(margin(comparison));
  }
  for (const ir::Step& variable : claim.variables()) {
    for (const Size& size : variable.type.shape) {
      if (always_less(size, 0)) return {true};  // No tensor has this shape.
      if (!never_negative(size)) return {false, size};
    }
  }
  for (const Size& size : requirements(claim)) {
    if (!never_negative(size, facts)) return {false, always_less(size, 0) ? std::nullopt : std::optional(size)};
  }
  const ir::Type& left = claim.lhs.back().type;
  const ir::Type& right = claim.rhs.back().type;
  if (left == right) return compare_elements(claim, facts);
  for (std::size_t axis = 0; axis < std::min(left.rank(), right.rank()); ++axis) {
    if (left.shape[axis] != right.shape[axis]) return {false, left.shape[axis] - right.shape[axis]};
  }
  return {};
}

bool holds(const Claim& claim, int depth, int& cases_left) {
  const ir::Comparison* open = nullptr;
  for (const ir::Comparison& comparison : claim.when) {
    const std::optional<bool> known = decided(comparison);
    if (known == false) return true;
    if (!known && open == nullptr) open = &comparison;
  }
  const Attempt result = attempt(claim);
  if (result.proved) return true;
  if (depth == most_case_depth || --cases_left < 0) return false;
  Cases cases = open != nullptr ? cases_for(*open) : Cases();
  if (cases.empty() && result.wish) cases = cases_for(*result.wish);
  return !cases.empty() && std::ranges::all_of(cases, [&](const ir::Substitution& one) {
    return holds(substitute(claim, one), depth + 1, cases_left);
  });
}

}  // namespace

bool holds_in_every_case(const Claim& claim) {
  int cases_left = max_cases;
  try {
    if (holds(claim, 0, cases_left)) return true;
    // The normal form uses one bound of each variable, and another may suit it better.
    Claim reordered = claim;
    std::ranges::reverse(reordered.given);
    return claim.given.size() > 1 && holds(reordered, 0, cases_left);
  } catch (const Overflow&) {
    return false;
  }
}

}  // namespace tautomer::prove
