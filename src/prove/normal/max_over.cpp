#include <algorithm>

#include "binders.hpp"

namespace tautomer::prove {
namespace {

/// The maximum of `rest + weight * atom` with `atom`, a maximum itself, taken apart; empty if that does not help.
std::optional<Formula> max_through(Algebra& algebra, Formulas variables, Formula body, const Part& term) {
  const Node& node = algebra[term.formula];
  const Signs sign = term.weight.signs();
  const auto with = [&](Formula value) {
    return algebra.add(body, algebra.scale(algebra.subtract(value, term.formula), term.weight));
  };
  if (node.kind == Kind::max_over && sign.positive()) {
    const Formula inner = open(algebra, term.formula, variables);
    return max_over(algebra, variables, with(inner));
  }
  if (node.kind != Kind::maximum || !sign.nonzero) return std::nullopt;
  Formulas choices;
  for (const Part& part : node.parts) choices.push_back(with(part.formula));
  // A minimum commutes with the fold only if all but one of its operands stay the same.
  const auto varies = [&](Formula choice) { return algebra.depends_on(choice, variables); };
  if (sign.negative() && std::ranges::count_if(choices, varies) > 1) return std::nullopt;
  for (Formula& choice : choices) choice = max_over(algebra, variables, choice);
  return sign.positive() ? maximum(algebra, choices) : minimum(algebra, choices);
}

/// Writes `body` as `scale * rest`, where `scale` is not negative and does not depend on `variables`.
std::pair<Formula, Formula> split_scale(Algebra& algebra, const Formulas& variables, Formula body) {
  // Each monomial in the variables, with the polynomial that multiplies it.
  Few<std::pair<Formula, Formula>> multiples;
  for (const Part& term : algebra.terms(body)) {
    const Parts fixed = connected(algebra, variables, algebra.factors(term.formula))[0];
    const Formula varying = algebra.without(term.formula, fixed);
    auto found = std::ranges::find(multiples, varying, &std::pair<Formula, Formula>::first);
    if (found == multiples.end()) found = multiples.insert(found, {varying, Algebra::zero()});
    found->second = algebra.add(found->second, algebra.scale(algebra.product(fixed), term.weight));
  }
  const auto normalized = [&](Formula value) {
    return algebra.scale(value, algebra.leading_coefficient(value).reciprocal().value_or(1));
  };
  Formula scale = normalized(multiples[0].second);
  Formula rest = Algebra::zero();
  for (const auto& [varying, multiple] : multiples) {
    const Ratio leading = algebra.leading_coefficient(multiple);
    if (algebra.scale(scale, leading) != multiple) scale = Formula();
    if (!scale.valid()) break;
    rest = algebra.add(rest, algebra.scale(varying, leading));
  }
  const Signs sign = scale.valid() ? signs(algebra, scale) : Signs();
  if (!sign.nonnegative && !sign.nonpositive) std::tie(scale, rest) = std::pair(Algebra::one(), body);

  const Ratio leading = algebra.leading_coefficient(rest);
  const Ratio flip = sign.nonpositive ? -1 : 1;
  const Ratio magnitude = flip * (leading.reciprocal() ? (leading.leans_negative() ? -leading : leading) : 1);
  return {algebra.scale(scale, magnitude), algebra.scale(rest, *magnitude.reciprocal())};
}

bool is_increasing(ir::Function function) {
  using enum ir::Function;
  return function == exp || function == log || function == sqrt || function == tanh || function == erf;
}

/// Collects the atoms through which `formula` depends on `variables`. False if it divides by one.
bool collect_leaves(Algebra& algebra, Formula formula, const Formulas& variables, Formulas& leaves) {
  algebra.spend(1);
  const Node& node = algebra[formula];
  if (node.kind != Kind::sum && node.kind != Kind::product && node.kind != Kind::maximum) {
    if (std::ranges::count(leaves, formula) == 0) leaves.push_back(formula);
    return true;
  }
  return std::ranges::all_of(node.parts, [&](const Part& part) {
    if (!algebra.depends_on(part.formula, variables)) return true;
    const bool divides = node.kind == Kind::product && part.weight.leans_negative();
    return !divides && collect_leaves(algebra, part.formula, variables, leaves);
  });
}

/// The maximum of `value` if `sign` is 1, and its minimum if that is -1.
Formula extreme(Algebra& algebra, const Formulas& variables, Formula value, int sign) {
  return algebra.scale(max_over(algebra, variables, algebra.scale(value, sign)), sign);
}

/// The maximum of a multiple of an increasing function, or of a power of `exp`, taken within the function.
std::optional<Formula> max_of_function(Algebra& algebra, const Formulas& variables, const Part& term) {
  const Parts factors = algebra.factors(term.formula);
  const Node& node = algebra[factors[0].formula];
  const auto function = static_cast<ir::Function>(node.tag);
  const std::int64_t exponent = exponent_of(factors[0]);
  if (factors.size() > 1 || node.kind != Kind::function || !is_increasing(function)) return std::nullopt;
  if (!term.weight.signs().nonzero || (exponent != 1 && function != ir::Function::exp)) return std::nullopt;
  const int sign = term.weight.leans_negative() == (exponent < 0) ? 1 : -1;
  const Formula value = apply(algebra, function, extreme(algebra, variables, node.parts[0].formula, sign), {}, {});
  return algebra.scale(algebra.raise(value, exponent), term.weight);
}

/// The maximum of a monotone function of one value is that function of the value's maximum or minimum.
std::optional<Formula> max_of_monotone(Algebra& algebra, const Formulas& variables, Formula body) {
  const Parts terms = algebra.terms(body);
  if (terms.size() == 1) {
    const std::optional<Formula> within = max_of_function(algebra, variables, terms[0]);
    const Kind kind = algebra[terms[0].formula].kind;
    if (within || (kind != Kind::product && kind != Kind::maximum)) return within;
  }
  Formulas leaves;
  if (!collect_leaves(algebra, body, variables, leaves) || leaves.size() != 1) return std::nullopt;
  const Formula leaf = leaves[0];
  const Formula raised = replace(algebra, body, {{leaf, algebra.add(leaf, algebra.fresh_slack())}});
  for (const int sign : {1, -1}) {
    const Formula rise = algebra.scale(algebra.subtract(raised, body), sign);
    if (vanishes(algebra, minimum(algebra, {rise, Algebra::zero()}))) {
      return replace(algebra, body, {{leaf, extreme(algebra, variables, leaf, sign)}});
    }
  }
  return std::nullopt;
}

/// `body` depends on all of `variables`, in terms that cannot be maximized apart.
Formula max_connected(Algebra& algebra, const Formulas& variables, Formula body) {
  const auto [scale, rest] = split_scale(algebra, variables, body);
  for (const Part& term : algebra.terms(rest)) {
    if (const std::optional<Formula> simpler = max_through(algebra, variables, rest, term)) {
      return algebra.multiply(scale, *simpler);
    }
  }
  const std::optional<Formula> monotone = max_of_monotone(algebra, variables, rest);
  return algebra.multiply(scale, monotone ? *monotone : bind(algebra, Kind::max_over, variables, rest));
}

}  // namespace

Formula max_over(Algebra& algebra, const Formulas& variables, Formula body) {
  const Algebra::Nesting nesting(algebra);
  const Few<Parts> groups = connected(algebra, variables, algebra.terms(body));
  Formula total = algebra.sum(groups[0]);
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const Formula group = algebra.sum(groups[i]);
    total = algebra.add(total, max_connected(algebra, used(algebra, variables, group), group));
  }
  return total;
}

}  // namespace tautomer::prove
