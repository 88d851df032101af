#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

using ir::Size;

/// Bound variables are named by the height of their binder and their place in it, with tags below 0.
constexpr std::int64_t max_bound_variables = 64;
/// Beyond this many orders of the variables, a binder's form may depend on how it was reached.
constexpr int max_orders = 120;

std::int64_t exponent_of(const Part& factor) { return *factor.weight.as_integer(); }

/// Every index within `formula` that depends on `variables`.
Formulas indices_in(const Algebra& algebra, Formula formula, const Formulas& variables) {
  Formulas indices;
  boost::unordered_flat_set<Formula> seen;
  for (Formulas work{formula}; !work.empty();) {
    const Node& node = algebra[work.back()];
    work.pop_back();
    const bool of_index = node.kind == Kind::element || node.kind == Kind::quotient || node.kind == Kind::remainder ||
                          node.kind == Kind::is_within;
    for (const Part& part : node.parts) {
      if (!algebra.depends_on(part.formula, variables)) continue;
      if (of_index) indices.push_back(part.formula);
      if (seen.insert(part.formula).second) work.push_back(part.formula);
    }
  }
  return indices;
}

/// Joins two variables that occur only as `n*i + j`, with `j` below `n`, into one. False if there are none.
bool join_variables(Algebra& algebra, Formulas& variables, Formula& body) {
  if (variables.size() < 2) return false;
  const Formulas indices = indices_in(algebra, body, variables);
  for (Formula& outer : variables) {
    for (const Formula inner : variables) {
      const Size& extent = algebra[inner].size;
      const auto fits = [&](Formula index) {
        return algebra.coefficient(index, outer) == algebra.coefficient(index, inner) * extent;
      };
      if (outer == inner || !std::ranges::all_of(indices, fits)) continue;
      const Formula joined = algebra.fresh_variable(algebra[outer].size * extent);
      body = replace(algebra, body, {{outer, Algebra::zero()}, {inner, joined}});
      outer = joined;
      variables.erase(std::ranges::find(variables, inner));
      return true;
    }
  }
  return false;
}

/// Steps through the orders of `variables` that keep them sorted by extent. False after the last.
bool next_order(const Algebra& algebra, Formulas& variables) {
  for (auto first = variables.begin(); first != variables.end();) {
    const auto end = std::find_if(first, variables.end(),
                                  [&](Formula other) { return algebra[other].size != algebra[*first].size; });
    if (std::next_permutation(first, end)) return true;
    first = end;
  }
  return false;
}

/// The binder whose variables have canonical names, so that it is the same atom however they were named or ordered.
Formula bind(Algebra& algebra, Kind kind, Formulas variables, Formula body) {
  while (join_variables(algebra, variables, body)) {
  }
  if (std::ssize(variables) > max_bound_variables) throw GiveUp();
  std::sort(variables.begin(), variables.end(), [&](Formula a, Formula b) {
    return algebra[a].size == algebra[b].size ? a < b : ir::SizeOrder()(algebra[a].size, algebra[b].size);
  });
  std::int64_t height = algebra[body].height + 1;
  const auto captures = [&](Formula free) { return -algebra[free].tag / max_bound_variables == height; };
  while (std::ranges::any_of(algebra[body].free, captures)) ++height;

  Formulas parts{Formula()};
  for (const Formula variable : variables) {
    const std::int64_t name = height * max_bound_variables + std::ssize(parts) - 1;
    parts.push_back(algebra.atom(Kind::variable, std::span<const Formula>(), -name, algebra[variable].size));
  }
  int orders = 0;
  do {
    Replacements names;
    for (std::size_t i = 0; i < variables.size(); ++i) names.emplace_back(variables[i], parts[i + 1]);
    parts[0] = std::min(parts[0], replace(algebra, body, names));
  } while (++orders < max_orders && next_order(algebra, variables));
  return algebra.atom(kind, span_of(parts));
}

/// Those of `variables` that `formula` depends on.
Formulas used(const Algebra& algebra, const Formulas& variables, Formula formula) {
  Formulas result;
  for (const Formula variable : variables) {
    if (algebra.depends_on(formula, {variable})) result.push_back(variable);
  }
  return result;
}

/// How often a fold over `variables` meets each value of `formula`.
Size repeats(const Algebra& algebra, const Formulas& variables, Formula formula) {
  Size count = 1;
  for (const Formula variable : variables) {
    if (!algebra.depends_on(formula, {variable})) count *= algebra[variable].size;
  }
  return count;
}

/// Groups `parts` so that no two groups share one of `variables`. The first group has those that depend on none.
Few<Parts> connected(const Algebra& algebra, const Formulas& variables, const Parts& parts) {
  Few<Parts> groups(1);
  for (const Part& part : parts) {
    const Formulas own = used(algebra, variables, part.formula);
    if (own.empty()) {
      groups[0].push_back(part);
      continue;
    }
    Parts joined{part};
    for (auto group = groups.end() - 1; group != groups.begin(); --group) {
      if (std::ranges::none_of(*group, [&](const Part& other) { return algebra.depends_on(other.formula, own); })) {
        continue;
      }
      joined.insert(joined.end(), group->begin(), group->end());
      group = groups.erase(group);
    }
    groups.push_back(std::move(joined));
  }
  return groups;
}

Formula sum_monomial(Algebra& algebra, Formulas variables, Formula monomial) {
  const Parts factors = algebra.factors(monomial);
  for (const Part& factor : factors) {
    if (algebra[factor.formula].kind == Kind::sum_over && exponent_of(factor) > 0 &&
        algebra.depends_on(factor.formula, variables)) {
      const Formula inner = open(algebra, factor.formula, variables);
      return sum_over(algebra, variables, algebra.multiply(algebra.without(monomial, {{factor.formula}}), inner));
    }
  }
  Few<Parts> groups = connected(algebra, variables, factors);
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const Formula body = algebra.product(groups[i]);
    groups[0].push_back({bind(algebra, Kind::sum_over, used(algebra, variables, body), body)});
  }
  return algebra.scale(algebra.product(groups[0]), repeats(algebra, variables, monomial));
}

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

/// `body` depends on all of `variables`, in terms that cannot be maximized apart.
Formula max_connected(Algebra& algebra, const Formulas& variables, Formula body) {
  const auto [scale, rest] = split_scale(algebra, variables, body);
  for (const Part& term : algebra.terms(rest)) {
    if (const std::optional<Formula> simpler = max_through(algebra, variables, rest, term)) {
      return algebra.multiply(scale, *simpler);
    }
  }
  return algebra.multiply(scale, bind(algebra, Kind::max_over, variables, rest));
}

/// `factor` is an atom or a primitive polynomial.
Formula prod_factor(Algebra& algebra, const Formulas& variables, Formula factor) {
  const Node& node = algebra[factor];
  Formulas own = used(algebra, variables, factor);
  Formula once;
  if (own.empty()) {
    once = factor;
  } else if (node.kind == Kind::power) {
    once = power(algebra, prod_over(algebra, own, node.parts[0].formula), node.size);
  } else if (node.kind == Kind::inverse) {
    once = algebra.raise(prod_over(algebra, own, node.parts[0].formula), -1);
  } else if (node.kind == Kind::prod_over) {
    const Formula inner = open(algebra, factor, own);
    once = prod_over(algebra, own, inner);
  } else {
    once = bind(algebra, Kind::prod_over, own, factor);
  }
  return power(algebra, once, repeats(algebra, variables, factor));
}

/// `base` is an atom, a primitive polynomial, a prime or -1.
Formula power_factor(Algebra& algebra, Formula base, const Size& exponent) {
  const Node& node = algebra[base];
  if (base == Algebra::one() || is_indicator(node.kind)) return base;
  if (node.kind == Kind::power) return power_factor(algebra, node.parts[0].formula, node.size * exponent);
  // Splitting `2*m - 1` would divide by a base that may be 0.
  const auto is_plain = [](const ir::Monomial& monomial) {
    return monomial.coefficient > 0 && std::ranges::all_of(monomial.symbols, [](const ir::Symbol& symbol) {
             return symbol.kind() == ir::Symbol::Kind::named;
           });
  };
  if (exponent.constant_part() < 0 || !std::ranges::all_of(exponent.monomials(), is_plain)) {
    return algebra.atom(Kind::power, base, 0, exponent);
  }
  Formula result = algebra.raise(base, exponent.constant_part());
  for (const ir::Monomial& monomial : exponent.monomials()) {
    const Formula atom = algebra.atom(Kind::power, base, 0, Size(std::vector<ir::Monomial>{{monomial.symbols, 1}}));
    result = algebra.multiply(result, algebra.raise(atom, monomial.coefficient));
  }
  return result;
}

/// Of a positive size, with its small prime factors apart.
Formula power_size(Algebra& algebra, Size base, const Size& exponent) {
  Formula result = Algebra::one();
  for (const int prime : {2, 3, 5, 7}) {
    while (const std::optional<Size> rest = ir::exact_quotient(base, prime)) {
      base = *rest;
      result = algebra.multiply(result, power_factor(algebra, algebra.constant(prime), exponent));
    }
  }
  return algebra.multiply(result, power_factor(algebra, algebra.constant(base), exponent));
}

/// Applies a function that distributes over products to `value`. It raises a constant to the power `count`.
template <class OfFactor>
Formula multiplicatively(Algebra& algebra, Formula value, const Size& count, const OfFactor& of_factor) {
  if (value == Algebra::zero()) return value;
  const Factored parts = algebra.factor(value);
  const bool negative = parts.coefficient.leans_negative();
  const Ratio magnitude = negative ? -parts.coefficient : parts.coefficient;
  Formula result = algebra.multiply(power_size(algebra, magnitude.numerator(), count),
                                    algebra.raise(power_size(algebra, magnitude.denominator(), count), -1));
  if (negative) result = algebra.multiply(result, power_factor(algebra, algebra.constant(-1), count));
  for (const Part& factor : algebra.factors(parts.monomial)) {
    result = algebra.multiply(result, algebra.raise(of_factor(factor.formula), exponent_of(factor)));
  }
  return algebra.multiply(result, of_factor(parts.primitive));
}

}  // namespace

Formula open(Algebra& algebra, Formula binder, Formulas& variables) {
  const Parts& parts = algebra[binder].parts;
  Replacements names;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    variables.push_back(algebra.fresh_variable(algebra[parts[i].formula].size));
    names.emplace_back(parts[i].formula, variables.back());
  }
  return replace(algebra, parts[0].formula, names);
}

Formula sum_over(Algebra& algebra, const Formulas& variables, Formula body) {
  if (variables.empty()) return body;
  Formula total = Algebra::zero();
  for (const Part& term : algebra.terms(body)) {
    total = algebra.add(total, algebra.scale(sum_monomial(algebra, variables, term.formula), term.weight));
  }
  return total;
}

Formula max_over(Algebra& algebra, const Formulas& variables, Formula body) {
  const Few<Parts> groups = connected(algebra, variables, algebra.terms(body));
  Formula total = algebra.sum(groups[0]);
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const Formula group = algebra.sum(groups[i]);
    total = algebra.add(total, max_connected(algebra, used(algebra, variables, group), group));
  }
  return total;
}

Formula prod_over(Algebra& algebra, const Formulas& variables, Formula body) {
  if (variables.empty()) return body;
  const Origin* known = algebra.origin(body);
  if (known != nullptr && known->step == Origin::Step::product && algebra.terms(body).size() > 1) {
    const Origin origin = *known;
    return algebra.multiply(prod_over(algebra, variables, origin.first), prod_over(algebra, variables, origin.second));
  }
  return multiplicatively(algebra, body, repeats(algebra, variables, Algebra::one()),
                          [&](Formula factor) { return prod_factor(algebra, variables, factor); });
}

Formula power(Algebra& algebra, Formula base, const Size& exponent) {
  if (exponent == 1) return base;
  return multiplicatively(algebra, base, exponent,
                          [&](Formula factor) { return power_factor(algebra, factor, exponent); });
}

}  // namespace tautomer::prove
