#include <algorithm>
#include <array>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

class Replacer {
 public:
  Replacer(Algebra& algebra, const Replacements& replacements)
      : algebra_(algebra), replacements_(replacements), done_(replacements.begin(), replacements.end()) {
    for (const auto& [atom, image] : replacements) {
      atoms_.push_back(atom);
      only_variables_ = only_variables_ && algebra[atom].kind == Kind::variable;
    }
  }

  Formula operator()(Formula formula) {
    if (only_variables_ && !algebra_.depends_on(formula, atoms_)) return formula;
    if (const auto found = done_.find(formula); found != done_.end()) return found->second;
    const Formula result = algebra_[formula].parts.empty() ? formula : rebuild(algebra_[formula]);
    done_.emplace(formula, result);
    return result;
  }

 private:
  Formula rebuild(const Node& node) {
    const Algebra::Nesting nesting(algebra_);
    if (is_binder(node.kind)) return rebuild_binder(node);
    if (node.kind == Kind::guarded && (*this)(node.parts[0].formula) == Algebra::zero()) return Algebra::zero();
    Formulas parts;
    for (const Part& part : node.parts) parts.push_back((*this)(part.formula));
    switch (node.kind) {
      case Kind::sum: return weighted_sum(node, parts);
      case Kind::product: return weighted_product(node, parts);
      case Kind::quotient: return divide_index(algebra_, parts[0], node.size).quotient;
      case Kind::remainder: return divide_index(algebra_, parts[0], node.size).remainder;
      case Kind::element: return algebra_.atom(node.kind, recombine(algebra_, parts[0]), node.tag, node.size);
      case Kind::function: return apply(algebra_, static_cast<ir::Function>(node.tag), parts[0], parts.back(), {});
      case Kind::guarded: return guarded(algebra_, parts[0], parts[1]);
      case Kind::inverse: return algebra_.raise(parts[0], -1);
      case Kind::power: return power(algebra_, parts[0], node.size);
      case Kind::maximum: return maximum(algebra_, parts);
      case Kind::is_positive: return is_positive(algebra_, parts[0]);
      case Kind::is_zero: return is_zero(algebra_, parts[0]);
      case Kind::is_within: return is_within(algebra_, parts[0], node.size);
      default: return algebra_.atom(node.kind, span_of(parts), node.tag, node.size);
    }
  }

  Formula weighted_sum(const Node& node, const Formulas& parts) {
    Parts terms;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const Part& term : algebra_.terms(parts[i])) {
        terms.push_back({term.formula, term.weight * node.parts[i].weight});
      }
    }
    return algebra_.sum(std::move(terms));
  }

  Formula weighted_product(const Node& node, const Formulas& parts) {
    Formula result = Algebra::one();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      result = algebra_.multiply(result, algebra_.raise(parts[i], exponent_of(node.parts[i])));
    }
    return result;
  }

  /// The bound variables get fresh names, so that they capture nothing.
  Formula rebuild_binder(const Node& node) {
    Replacements inner;
    Formulas bound;
    Formulas variables;
    for (std::size_t i = 1; i < node.parts.size(); ++i) {
      bound.push_back(node.parts[i].formula);
      variables.push_back(algebra_.fresh_variable(algebra_[bound.back()].size));
      inner.emplace_back(bound.back(), variables.back());
    }
    for (const auto& replacement : replacements_) {
      if (!algebra_.depends_on(replacement.first, bound)) inner.push_back(replacement);
    }
    const Formula body = replace(algebra_, node.parts[0].formula, inner);
    if (node.kind == Kind::sum_over) return sum_over(algebra_, variables, body);
    return node.kind == Kind::max_over ? max_over(algebra_, variables, body) : prod_over(algebra_, variables, body);
  }

  Algebra& algebra_;
  const Replacements& replacements_;
  boost::unordered_flat_map<Formula, Formula> done_;
  Formulas atoms_;
  bool only_variables_ = true;
};

/// Each split has three cases.
constexpr int max_split_depth = 6;

/// A value whose sign decides an innermost maximum or comparison outside all binders; invalid if there is none.
Formula find_discriminant(Algebra& algebra, Formula formula) {
  algebra.spend(1);
  const Node& node = algebra[formula];
  if (is_binder(node.kind) || node.kind == Kind::element) return {};
  if (node.kind == Kind::guarded) return find_discriminant(algebra, node.parts[0].formula);
  for (const Part& part : node.parts) {
    if (const Formula inner = find_discriminant(algebra, part.formula); inner.valid()) return inner;
  }
  const bool is_piecewise = node.kind == Kind::maximum || node.kind == Kind::is_positive || node.kind == Kind::is_zero;
  return is_piecewise ? node.parts.back().formula : Formula();
}

/// Replacements that between them cover all values, and tell more of the sign of `discriminant` than is known now.
Replacements split_cases(Algebra& algebra, Formula discriminant) {
  const Formula gap = algebra.fresh_slack();
  const auto around = [&](Formula atom, Formula centre) -> Replacements {
    const Signs known = signs(algebra, algebra.subtract(atom, centre));
    Replacements cases;
    if (!known.nonpositive) cases.emplace_back(atom, algebra.add(centre, gap));
    if (!known.nonnegative) cases.emplace_back(atom, algebra.subtract(centre, gap));
    if (!known.nonzero) cases.emplace_back(atom, centre);
    return cases;
  };
  const Parts terms = algebra.terms(discriminant);
  for (const Part& term : terms) {
    const Kind kind = algebra[term.formula].kind;
    // An index must stay a whole number in its range.
    if (kind == Kind::product || kind == Kind::slack || is_index_atom(kind) || !term.weight.reciprocal()) continue;
    return around(term.formula, algebra.subtract(term.formula, algebra.scale(discriminant, *term.weight.reciprocal())));
  }
  std::array<Formula, 2> slack_by_sign;
  for (const Part& term : terms) {
    for (const Part& factor : algebra.factors(term.formula)) {
      if (is_index_atom(algebra[factor.formula].kind)) continue;
      if (algebra[factor.formula].kind != Kind::slack) return around(factor.formula, Algebra::zero());
      const std::size_t side = term.weight.leans_negative() ? 1 : 0;
      if (factor.formula != slack_by_sign[1 - side]) slack_by_sign[side] = factor.formula;
    }
  }
  const auto [x, y] = slack_by_sign;
  if (!x.valid() || !y.valid()) return {};
  // Scaled so that their terms cancel where they are equal.
  const Ratio x_weight = algebra.coefficient(discriminant, x);
  const Ratio y_weight = -algebra.coefficient(discriminant, y);
  const bool is_linear = x_weight.signs().positive() && y_weight.signs().positive();
  const Ratio ratio = is_linear ? y_weight * *x_weight.reciprocal() : 1;
  const Formula level = algebra.scale(y, ratio);
  return {{x, algebra.add(level, gap)}, {y, algebra.add(algebra.scale(x, *ratio.reciprocal()), gap)}, {x, level}};
}

bool vanishes_within(Algebra& algebra, Formula value, int depth) {
  if (value == Algebra::zero()) return true;
  const Formula discriminant = depth > 0 ? find_discriminant(algebra, value) : Formula();
  if (!discriminant.valid()) return false;
  const Replacements cases = split_cases(algebra, discriminant);
  return !cases.empty() && std::ranges::all_of(cases, [&](const auto& one) {
    return vanishes_within(algebra, replace(algebra, value, {one}), depth - 1);
  });
}

}  // namespace

Formula replace(Algebra& algebra, Formula formula, const Replacements& replacements) {
  return Replacer(algebra, replacements)(formula);
}

bool vanishes(Algebra& algebra, Formula value) { return vanishes_within(algebra, value, max_split_depth); }

}  // namespace tautomer::prove
