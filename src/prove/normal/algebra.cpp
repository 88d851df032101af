#include "algebra.hpp"

#include <algorithm>

#include "tautomer/ir/definition.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::prove {
namespace {

/// In parts of formulas made. A rule of three operators a side takes a few hundred.
constexpr std::size_t work_budget = 400'000;
constexpr int max_depth = 200;

std::uint64_t hash_of(const Ratio& ratio) {
  return mix(hash_value(ratio.numerator()), hash_value(ratio.denominator()));
}

/// Sorts `parts`, adds up the weights of equal formulas, and drops those of weight 0.
void collect(Parts& parts) {
  std::sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.formula < b.formula; });
  std::size_t kept = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (kept > 0 && parts[kept - 1].formula == parts[i].formula) {
      parts[kept - 1].weight = parts[kept - 1].weight + parts[i].weight;
    } else if (kept++ != i) {
      parts[kept - 1] = std::move(parts[i]);
    }
    if (parts[kept - 1].weight == 0) --kept;
  }
  parts.resize(kept);
}

Ratio weight_in(const Parts& parts, Formula formula) {
  const auto found = std::ranges::find(parts, formula, &Part::formula);
  return found == parts.end() ? Ratio() : found->weight;
}

}  // namespace

Algebra::Algebra() {
  by_hash_.reserve(128);
  intern({.kind = Kind::sum});
  intern({.kind = Kind::product});
}

void Algebra::spend(std::size_t work) {
  if ((work_ += work) > work_budget) throw GiveUp();
}

Algebra::Nesting::Nesting(Algebra& algebra) : depth_(algebra.depth_) {
  algebra.spend(1);
  if (depth_ == max_depth) throw GiveUp();
  ++depth_;
}

Formula Algebra::intern(Node node) {
  spend(1 + node.parts.size());
  std::uint64_t hash = mix(mix(static_cast<std::uint64_t>(node.kind), node.tag), hash_value(node.size));
  for (const Part& part : node.parts) hash = mix(mix(hash, part.formula.index()), hash_of(part.weight));
  for (;; ++hash) {
    const auto [slot, is_new] = by_hash_.emplace(hash, Formula(nodes_.size()));
    if (is_new) break;
    const Node& known = (*this)[slot->second];
    if (known.kind == node.kind && known.tag == node.tag && known.size == node.size && known.parts == node.parts) {
      return slot->second;
    }
  }
  derive_facts(nodes_.emplace_back(std::move(node)));
  return Formula(nodes_.size() - 1);
}

void Algebra::derive_facts(Node& node) const {
  const bool is_variable = node.kind == Kind::variable;
  node.color = mix(mix(static_cast<std::uint64_t>(node.kind), is_variable ? 0 : node.tag), hash_value(node.size));
  if (is_variable) node.free.emplace_back(nodes_.size() - 1);
  for (const Part& part : node.parts) {
    const Node& child = (*this)[part.formula];
    node.color += mix(child.color, hash_of(part.weight));
    node.height = std::max(node.height, child.height);
    node.free.insert(node.free.end(), child.free.begin(), child.free.end());
  }
  std::sort(node.free.begin(), node.free.end());
  node.free.erase(std::unique(node.free.begin(), node.free.end()), node.free.end());
  if (!is_binder(node.kind)) return;
  ++node.height;
  for (std::size_t i = 1; i < node.parts.size(); ++i) {
    node.free.erase(std::ranges::find(node.free, node.parts[i].formula));
  }
}

Formula Algebra::atom(Kind kind, std::span<const Formula> parts, std::int64_t tag, ir::Size size) {
  Node node{kind, tag, std::move(size)};
  for (const Formula part : parts) node.parts.push_back({part});
  return intern(std::move(node));
}

Formula Algebra::fresh_variable(const ir::Size& extent) {
  return extent == 1 ? zero() : intern({Kind::variable, ++fresh_count_, extent});
}

Formula Algebra::sum(Parts terms) {
  collect(terms);
  if (terms.size() == 1 && terms[0].weight == 1) return terms[0].formula;
  return intern({.kind = Kind::sum, .parts = std::move(terms)});
}

Formula Algebra::product(Parts factors) {
  collect(factors);
  for (Part& factor : factors) {
    const std::int64_t exponent = exponent_of(factor);
    if (exponent < 2) continue;
    const Node& node = (*this)[factor.formula];
    // Some atoms have a simpler square.
    Formula square;
    if (is_indicator(node.kind)) {
      square = factor.formula;
    } else if (node.kind == Kind::maximum && node.parts.size() == 2) {
      square = multiply(node.parts[1].formula, factor.formula);
    } else if (node.kind == Kind::function && node.tag == static_cast<std::int64_t>(ir::Function::sqrt)) {
      square = node.parts[0].formula;
    } else if (node.kind == Kind::function && node.tag == static_cast<std::int64_t>(ir::Function::cos)) {
      const Formula sine = atom(Kind::function, node.parts[0].formula, static_cast<std::int64_t>(ir::Function::sin));
      square = subtract(one(), multiply(sine, sine));
    } else if (node.kind == Kind::power && as_constant(node.parts[0].formula) == Ratio(-1)) {
      square = one();
    } else {
      continue;
    }
    factor.weight = ir::Size(exponent % 2);
    return multiply(product(std::move(factors)), raise(square, exponent / 2));
  }
  if (factors.size() == 1 && factors[0].weight == 1) return factors[0].formula;
  return intern({.kind = Kind::product, .parts = std::move(factors)});
}

Formula Algebra::add(Formula a, Formula b) {
  if (a == zero() || b == zero()) return a == zero() ? b : a;
  Parts all = terms(a);
  for (Part& term : terms(b)) all.push_back(std::move(term));
  return sum(std::move(all));
}

Formula Algebra::scale(Formula a, const Ratio& factor) {
  if (factor == 1 || a == zero()) return a;
  Parts scaled = terms(a);
  for (Part& term : scaled) term.weight = term.weight * factor;
  return sum(std::move(scaled));
}

Formula Algebra::multiply(Formula a, Formula b) {
  if (a == one() || b == one()) return a == one() ? b : a;
  const Parts right = terms(b);
  Parts all;
  for (const Part& x : terms(a)) {
    for (const Part& y : right) {
      Parts both = factors(x.formula);
      for (Part& factor : factors(y.formula)) both.push_back(std::move(factor));
      const Ratio weight = x.weight * y.weight;
      for (const Part& term : terms(product(std::move(both)))) all.push_back({term.formula, term.weight * weight});
    }
  }
  return sum(std::move(all));
}

Formula Algebra::raise(Formula a, std::int64_t exponent) {
  if (exponent < 0) return raise(invert(a), -exponent);
  if (exponent <= 1) return exponent == 0 ? one() : a;
  const Formula half = raise(a, exponent / 2);
  return multiply(multiply(half, half), raise(a, exponent % 2));
}

Formula Algebra::invert(Formula polynomial) {
  if (polynomial == zero()) throw GiveUp();
  const Factored parts = factor(polynomial);
  Formula result = constant(*parts.coefficient.reciprocal());
  if (parts.primitive != one()) result = multiply(result, atom(Kind::inverse, parts.primitive));
  for (const Part& factor : factors(parts.monomial)) {
    const Node& node = (*this)[factor.formula];
    result = multiply(result, node.kind == Kind::inverse ? raise(node.parts[0].formula, exponent_of(factor))
                                                         : product({{factor.formula, -factor.weight}}));
  }
  return result;
}

Parts Algebra::terms(Formula polynomial) const {
  const Node& node = (*this)[polynomial];
  return node.kind == Kind::sum ? node.parts : Parts{{polynomial}};
}

Parts Algebra::factors(Formula monomial) const {
  const Node& node = (*this)[monomial];
  return node.kind == Kind::product ? node.parts : Parts{{monomial}};
}

Ratio Algebra::coefficient(Formula polynomial, Formula monomial) const {
  const Node& node = (*this)[polynomial];
  return node.kind == Kind::sum ? weight_in(node.parts, monomial) : Ratio(polynomial == monomial ? 1 : 0);
}

std::optional<Ratio> Algebra::as_constant(Formula polynomial) const {
  const Parts all = terms(polynomial);
  if (all.empty()) return Ratio();
  return all.size() == 1 && all[0].formula == one() ? std::optional(all[0].weight) : std::nullopt;
}

Ratio Algebra::leading_coefficient(Formula polynomial) const {
  const Parts all = terms(polynomial);
  if (all.empty()) return 0;
  return std::ranges::min_element(all, {}, [&](const Part& term) { return (*this)[term.formula].color; })->weight;
}

Parts Algebra::common_factors(std::span<const Formula> monomials) const {
  Parts common = factors(monomials[0]);
  for (const Formula monomial : monomials.subspan(1)) {
    const Parts own = factors(monomial);
    for (const Part& factor : own) {
      if (weight_in(common, factor.formula) == 0) common.push_back({factor.formula, 0});
    }
    for (Part& factor : common) {
      factor.weight = ir::Size(std::min(exponent_of(factor), *weight_in(own, factor.formula).as_integer()));
    }
    collect(common);
  }
  return common;
}

Formula Algebra::without(Formula polynomial, const Parts& removed) {
  if (removed.empty()) return polynomial;
  Formula result = zero();
  for (const Part& term : terms(polynomial)) {
    Parts rest = factors(term.formula);
    for (const Part& factor : removed) rest.push_back({factor.formula, -factor.weight});
    result = add(result, scale(product(std::move(rest)), term.weight));
  }
  return result;
}

Factored Algebra::factor(Formula polynomial) {
  Formulas monomials;
  for (const Part& term : terms(polynomial)) monomials.push_back(term.formula);
  const Parts common = common_factors(span_of(monomials));
  const Formula rest = without(polynomial, common);
  const Ratio leading = leading_coefficient(rest);
  const std::optional<Ratio> reciprocal = leading.reciprocal();
  if (!reciprocal) return {1, product(common), rest};
  return {leading, product(common), scale(rest, *reciprocal)};
}

bool Algebra::depends_on(Formula formula, const Formulas& variables) const {
  const Formulas& free = (*this)[formula].free;
  return std::ranges::find_first_of(free, variables) != free.end();
}

void Algebra::remember(Formula value, const Provenance& origin) {
  if (origin.first < value && origin.second < value) origins_.emplace(value, origin);
}

const Provenance* Algebra::origin(Formula value) const {
  const auto found = origins_.find(value);
  return found == origins_.end() ? nullptr : &found->second;
}

}  // namespace tautomer::prove
