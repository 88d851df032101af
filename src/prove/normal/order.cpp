#include <algorithm>

#include "forms.hpp"

namespace tautomer::prove {
namespace {

constexpr Signs positive{.nonnegative = true, .nonzero = true};
constexpr Signs nonnegative{.nonnegative = true};

Signs signs_of_atom(Algebra& algebra, Formula atom) {
  const Node& node = algebra[atom];
  if (is_indicator(node.kind) || node.kind == Kind::maximum) return nonnegative;
  if (node.kind == Kind::slack || node.kind == Kind::constant) return positive;
  if (node.kind == Kind::element) return coded_signs(node.size);
  if (node.kind == Kind::function) {
    const auto function = static_cast<ir::Function>(node.tag);
    if (function == ir::Function::exp) return positive;
    if (function == ir::Function::tanh || function == ir::Function::erf) return signs(algebra, node.parts[0].formula);
    if (function != ir::Function::sqrt) return {};
    return {.nonnegative = true, .nonzero = signs(algebra, node.parts[0].formula).nonzero};
  }
  if (!is_binder(node.kind) && node.kind != Kind::power && node.kind != Kind::inverse) return {};
  if (const auto found = algebra.atom_signs.find(atom); found != algebra.atom_signs.end()) return found->second;

  Formulas variables;
  const Signs inner = signs(algebra, is_binder(node.kind) ? open(algebra, atom, variables) : node.parts[0].formula);
  const bool multiplies = node.kind == Kind::prod_over || node.kind == Kind::power;
  const Signs result = multiplies ? Signs{inner.nonnegative, false, inner.nonzero} : inner + inner;
  return algebra.atom_signs[atom] = result;
}

/// What the signs of the terms show, one by one.
Signs termwise_signs(Algebra& algebra, Formula value) {
  const Parts terms = algebra.terms(value);
  Signs total{true, true, false};
  for (const Part& term : terms) {
    Signs own = term.weight.signs();
    for (const Part& factor : algebra.factors(term.formula)) {
      const Signs sign = signs_of_atom(algebra, factor.formula);
      own = own * (exponent_of(factor) % 2 == 0 ? Signs{true, false, sign.nonzero} : sign);
    }
    if (terms.size() == 1) return own;
    total = total + own;
  }
  return total;
}

/// Proves values nonnegative by putting, for a maximum or a sum, one of the things that it ranges over.
class LowerBound {
 public:
  explicit LowerBound(Algebra& algebra) : algebra_(algebra) {}

  bool is_nonnegative(Formula value) {
    if (termwise_signs(algebra_, value).nonnegative) return true;
    if (algebra_.terms(value).size() < 2 || ++steps_ > max_steps) return false;
    const Few<Occurrence> occurrences = linear_occurrences(value);
    // Steps that must hold for every choice come first: they name the indices that the other steps then choose from.
    for (const Occurrence& occurrence : occurrences) {
      if (!occurrence.only_helps && algebra_[occurrence.atom].kind != Kind::sum_over) return for_every(occurrence);
    }
    const bool has_maximum = std::ranges::any_of(occurrences, &Occurrence::only_helps);
    for (const Occurrence& occurrence : occurrences) {
      if (has_maximum && !occurrence.only_helps) return for_every(occurrence);
    }
    return std::ranges::any_of(occurrences, [&](const Occurrence& one) { return one.only_helps && for_some(one); });
  }

 private:
  static constexpr int max_steps = 48;

  /// The value as `rest + multiple * atom`.
  struct Occurrence {
    Formula atom;
    Formula multiple;
    Formula rest;
    /// The atom is a maximum and its multiple is not negative, so anything it ranges over gives a lower bound.
    bool only_helps = false;
  };

  Few<Occurrence> linear_occurrences(Formula value) {
    Few<Occurrence> found;
    for (const Part& term : algebra_.terms(value)) {
      for (const Part& factor : algebra_.factors(term.formula)) {
        const Kind kind = algebra_[factor.formula].kind;
        if (factor.weight != 1 || (kind != Kind::maximum && kind != Kind::max_over && kind != Kind::sum_over)) continue;
        auto entry = std::ranges::find(found, factor.formula, &Occurrence::atom);
        if (entry == found.end()) entry = found.insert(entry, {factor.formula, Algebra::zero(), value});
        entry->multiple = algebra_.add(entry->multiple, algebra_.without(algebra_.sum({term}), {factor}));
        entry->rest = algebra_.subtract(entry->rest, algebra_.sum({term}));
      }
    }
    for (Occurrence& entry : found) {
      entry.only_helps =
          algebra_[entry.atom].kind != Kind::sum_over && termwise_signs(algebra_, entry.multiple).nonnegative;
    }
    return found;
  }

  bool holds_with(const Occurrence& occurrence, Formula value) {
    return is_nonnegative(algebra_.add(occurrence.rest, algebra_.multiply(occurrence.multiple, value)));
  }

  /// A maximum is one of the things that it ranges over, and a sum is their mean times their number.
  bool for_every(const Occurrence& occurrence) {
    const Node& node = algebra_[occurrence.atom];
    if (node.kind == Kind::maximum) {
      return std::ranges::all_of(node.parts, [&](const Part& part) { return holds_with(occurrence, part.formula); });
    }
    Formulas variables;
    Formula body = open(algebra_, occurrence.atom, variables);
    for (const Formula variable : variables) {
      if (node.kind == Kind::sum_over) body = algebra_.scale(body, algebra_[variable].size);
    }
    return holds_with(occurrence, body);
  }

  bool for_some(const Occurrence& occurrence) {
    const Node& node = algebra_[occurrence.atom];
    if (node.kind == Kind::maximum) {
      return std::ranges::any_of(node.parts, [&](const Part& part) { return holds_with(occurrence, part.formula); });
    }
    Formulas variables;
    const Formula body = open(algebra_, occurrence.atom, variables);
    return for_some_indices(occurrence, body, variables);
  }

  /// Tries each of `variables` as it is, which is some index, and as each index of the rest that is in its range.
  bool for_some_indices(const Occurrence& occurrence, Formula body, Formulas variables) {
    if (variables.empty()) return holds_with(occurrence, body);
    const Formula variable = variables.back();
    variables.pop_back();
    for (const Formula index : indices_of(occurrence.rest, algebra_[variable].size)) {
      if (steps_ > max_steps) return false;
      if (for_some_indices(occurrence, replace(algebra_, body, {{variable, index}}), variables)) return true;
    }
    return for_some_indices(occurrence, body, variables);
  }

  Formulas indices_of(Formula value, const ir::Size& extent) {
    Formulas indices = algebra_[value].free;
    for (const Part& term : algebra_.terms(value)) {
      for (const Part& factor : algebra_.factors(term.formula)) {
        const Node& node = algebra_[factor.formula];
        if (node.kind == Kind::element && std::ranges::count(indices, node.parts[0].formula) == 0) {
          indices.push_back(node.parts[0].formula);
        }
      }
    }
    const auto strays = [&](Formula index) { return is_within(algebra_, index, extent) != Algebra::one(); };
    indices.erase(std::remove_if(indices.begin(), indices.end(), strays), indices.end());
    return indices;
  }

  Algebra& algebra_;
  int steps_ = 0;
};

/// Follows only an origin whose operands are older than `asked`, which is `value` or its negation.
Signs signs_by_origin(Algebra& algebra, Formula value, Formula asked) {
  const Provenance* known = algebra.origin(value);
  if (known == nullptr || std::max(known->first, known->second) >= asked) return {};
  const Provenance origin = *known;
  const Signs first = signs(algebra, origin.first);
  if (origin.step == Provenance::Step::fold) return first + first;
  if (origin.step == Provenance::Step::product && origin.first == origin.second) return {true, false, first.nonzero};
  if (!first.nonnegative && !first.nonpositive && !first.nonzero) return {};
  const Signs second = signs(algebra, origin.second);
  if (origin.step == Provenance::Step::difference) return first + -second;
  return origin.step == Provenance::Step::sum ? first + second : first * second;
}

/// Drops repeated values, and those that another is known to reach.
void drop_dominated(Algebra& algebra, Formulas& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = i + 1; j < values.size();) {
      const Signs gap = signs(algebra, algebra.subtract(values[j], values[i]));
      if (!gap.nonnegative && !gap.nonpositive) {
        ++j;
        continue;
      }
      if (gap.nonnegative) values[i] = values[j];
      values.erase(values.begin() + static_cast<std::ptrdiff_t>(j));
      j = i + 1;
    }
  }
}

/// If a maximum is a term of some values, takes out enough of it to leave no negative multiple, and spreads each value
/// over its operands. Empty if there is none.
std::optional<Formula> flatten(Algebra& algebra, const Formulas& values) {
  for (const Formula holder : values) {
    for (const Part& term : algebra.terms(holder)) {
      const Node& node = algebra[term.formula];
      if (node.kind != Kind::maximum) continue;
      Ratio least = term.weight;
      for (const Formula value : values) {
        const Ratio weight = algebra.coefficient(value, term.formula);
        if ((weight - least).leans_negative()) least = weight;
      }
      Formulas spread;
      for (const Formula value : values) {
        const Ratio weight = algebra.coefficient(value, term.formula);
        if (!(weight - least).signs().nonnegative) return std::nullopt;
        const Formula rest = algebra.subtract(value, algebra.scale(term.formula, weight));
        for (const Part& part : node.parts) {
          spread.push_back(algebra.add(rest, algebra.scale(part.formula, weight - least)));
        }
      }
      return algebra.add(algebra.scale(term.formula, least), maximum(algebra, spread));
    }
  }
  return std::nullopt;
}

/// The factors that all of `values` share and that are not negative.
Parts common_scale(Algebra& algebra, const Formulas& values) {
  Formulas monomials;
  for (const Formula value : values) {
    for (const Part& term : algebra.terms(value)) monomials.push_back(term.formula);
  }
  Parts scale;
  for (const Part& factor : algebra.common_factors(span_of(monomials))) {
    std::int64_t exponent = exponent_of(factor);
    if (!signs_of_atom(algebra, factor.formula).nonnegative) exponent -= exponent % 2;
    if (exponent != 0) scale.push_back({factor.formula, ir::Size(exponent)});
  }
  return scale;
}

/// `value` scaled by a positive ratio, so that it leads with 1 or -1 if it can.
Formula unit_scaled(Algebra& algebra, Formula value) {
  const Ratio factor = algebra.leading_coefficient(value).reciprocal().value_or(1);
  return algebra.scale(value, factor.leans_negative() ? -factor : factor);
}

}  // namespace

Signs signs(Algebra& algebra, Formula value) {
  const Algebra::Nesting nesting(algebra);
  Signs known = termwise_signs(algebra, value);
  if (known.nonnegative || known.nonpositive || algebra.terms(value).size() < 2) return known;
  const Formula negated = algebra.negate(value);
  known = signs_by_origin(algebra, value, value);
  if (!known.nonnegative && !known.nonpositive) known = known | -signs_by_origin(algebra, negated, value);
  if (known.nonnegative || known.nonpositive) return known;
  known.nonnegative = LowerBound(algebra).is_nonnegative(value);
  known.nonpositive = !known.nonnegative && LowerBound(algebra).is_nonnegative(negated);
  return known;
}

Formula maximum(Algebra& algebra, Formulas values) {
  const Algebra::Nesting nesting(algebra);
  drop_dominated(algebra, values);
  if (values.size() == 1) return values[0];
  if (const std::optional<Formula> flat = flatten(algebra, values)) return *flat;

  // Adding one value to all does not change which comes first in this order.
  const auto precedes = [&](Formula a, Formula b) {
    return algebra.leading_coefficient(algebra.subtract(a, b)).leans_negative();
  };
  const Formula base = *std::ranges::min_element(values, precedes);
  for (Formula& value : values) value = algebra.subtract(value, base);
  if (const Parts scale = common_scale(algebra, values); !scale.empty()) {
    for (Formula& value : values) value = algebra.without(value, scale);
    return algebra.add(base, algebra.multiply(algebra.product(scale), maximum(algebra, values)));
  }
  const Ratio unit = algebra.leading_coefficient(*std::ranges::max_element(values, precedes));
  const Ratio factor = unit.signs().positive() ? unit : 1;
  for (Formula& value : values) value = algebra.scale(value, *factor.reciprocal());
  std::sort(values.begin(), values.end());
  return algebra.add(base, algebra.scale(algebra.atom(Kind::maximum, span_of(values)), factor));
}

Formula minimum(Algebra& algebra, Formulas values) {
  for (Formula& value : values) value = algebra.negate(value);
  return algebra.negate(maximum(algebra, std::move(values)));
}

Formula is_positive(Algebra& algebra, Formula value) {
  const Signs known = signs(algebra, value);
  if (known.positive() || known.nonpositive) return known.nonpositive ? Algebra::zero() : Algebra::one();
  return algebra.atom(Kind::is_positive, unit_scaled(algebra, value));
}

Formula is_zero(Algebra& algebra, Formula value) {
  if (value == Algebra::zero()) return Algebra::one();
  if (signs(algebra, value).nonzero) return Algebra::zero();
  const Formula unit = unit_scaled(algebra, value);
  return algebra.atom(Kind::is_zero, algebra.leading_coefficient(unit).leans_negative() ? algebra.negate(unit) : unit);
}

}  // namespace tautomer::prove
