#include "tautomer/loop/index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tautomer/ir/ranges.hpp"

namespace tautomer::loop {
namespace {

using Atom = Index::Atom;
using Kind = Atom::Kind;

int compare_sizes(const Size& a, const Size& b) { return a == b ? 0 : ir::SizeOrder()(a, b) ? -1 : 1; }

int compare_indices(const Index& a, const Index& b);

int compare_atoms(const Atom& a, const Atom& b) {
  if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
  if (a.kind == Kind::variable) return a.name.compare(b.name);
  const int by_divisor = compare_sizes(a.size, b.size);
  return by_divisor != 0 ? by_divisor : compare_indices(*a.dividend, *b.dividend);
}

int compare_indices(const Index& a, const Index& b) {
  if (a.terms().size() != b.terms().size()) return a.terms().size() < b.terms().size() ? -1 : 1;
  for (std::size_t at = 0; at < a.terms().size(); ++at) {
    if (const int order = compare_atoms(a.terms()[at].atom, b.terms()[at].atom)) return order;
    if (const int order = compare_sizes(a.terms()[at].factor, b.terms()[at].factor)) return order;
  }
  return compare_sizes(a.offset(), b.offset());
}

bool is_at_least_zero(const Size& size) {
  return size.is_constant() ? size.constant_part() >= 0 : ir::provably_nonnegative(size, {});
}

bool lies_below(const Index& index, const Size& limit) {
  return is_nonnegative(index) && Less{index, limit}.is_always();
}

/// `index` as `divisor * quotient + rest`, where the quotient takes every term that the divisor divides.
struct Division {
  Index quotient;
  Index rest;

  Division(const Index& index, const Size& divisor) {
    for (const auto& [atom, factor] : index.terms()) {
      const std::optional<Size> share = exact_quotient(factor, divisor);
      Index& part = share ? quotient : rest;
      part = part + Index::of(atom) * share.value_or(factor);
    }
    const Size& offset = index.offset();
    const Size whole = offset.is_constant() && divisor.is_constant() ? ir::floor_div(offset, divisor)
                                                                     : exact_quotient(offset, divisor).value_or(0);
    quotient = quotient + whole;
    rest = rest + (offset - whole * divisor);
  }
};

/// A divisor of `divisor` by which `index` splits into a multiple and a rest below it, so that the rest does not
/// matter.
std::optional<Size> common_step(const Index& index, const Size& divisor) {
  for (const Index::Term& term : index.terms()) {
    Size step = term.factor;
    if (step.is_constant() && divisor.is_constant()) step = std::gcd(step.constant_part(), divisor.constant_part());
    if (step == 1 || step == divisor || !is_at_least_zero(step) || !exact_quotient(divisor, step)) continue;
    if (lies_below(Division(index, step).rest, step)) return step;
  }
  return std::nullopt;
}

const Atom* as_atom(const Index& index, Kind kind) {
  const bool is_one = index.terms().size() == 1 && index.terms()[0].factor == 1 && index.offset() == 0;
  return is_one && index.terms()[0].atom.kind == kind ? &index.terms()[0].atom : nullptr;
}

std::string parenthesized(const std::string& text) {
  return text.find_first_of(" */%-") == std::string::npos ? text : "(" + text + ")";
}

}  // namespace

Index Index::of(Atom atom) {
  Index index;
  index.terms_.push_back({std::move(atom), 1});
  return index;
}

Index Index::variable(std::string name, Size extent) {
  return of({Kind::variable, std::move(name), std::move(extent)});
}

Index operator+(const Index& a, const Index& b) {
  Index sum(a.offset_ + b.offset_);
  auto left = a.terms_.begin();
  auto right = b.terms_.begin();
  while (left != a.terms_.end() || right != b.terms_.end()) {
    const int order = left == a.terms_.end()    ? 1
                      : right == b.terms_.end() ? -1
                                                : compare_atoms(left->atom, right->atom);
    Index::Term term = order <= 0 ? *left++ : *right++;
    if (order == 0) term.factor += (right++)->factor;
    if (term.factor != 0) sum.terms_.push_back(std::move(term));
  }
  return a.is_size() || b.is_size() ? sum : sum.recombined();
}

Index Index::recombined() const {
  for (const Term& term : terms_) {
    if (term.atom.kind != Kind::remainder) continue;
    const Index quotient = floor_div(*term.atom.dividend, term.atom.size);
    const Atom* partner = as_atom(quotient, Kind::quotient);
    const auto is_partner = [&](const Term& other) {
      return partner != nullptr && compare_atoms(other.atom, *partner) == 0 &&
             other.factor == term.factor * term.atom.size;
    };
    if (std::ranges::none_of(terms_, is_partner)) continue;
    Index rest(offset_);
    std::ranges::copy_if(terms_, std::back_inserter(rest.terms_),
                         [&](const Term& other) { return &other != &term && !is_partner(other); });
    return rest + *term.atom.dividend * term.factor;
  }
  return *this;
}

Index operator*(const Index& index, const Size& factor) {
  if (factor == 0) return {};
  Index product = index;
  product.offset_ *= factor;
  for (Index::Term& term : product.terms_) term.factor *= factor;
  return product;
}

Index floor_div(const Index& index, const Size& divisor) {
  if (divisor == 1 || divisor == 0) return index;
  const auto [quotient, rest] = Division(index, divisor);
  if (lies_below(rest, divisor)) return quotient;
  if (rest.is_size()) return quotient + ir::floor_div(rest.offset(), divisor);
  if (const Atom* inner = as_atom(rest, Kind::quotient))
    return quotient + floor_div(*inner->dividend, inner->size * divisor);
  if (const std::optional<Size> step = common_step(rest, divisor))
    return quotient + floor_div(Division(rest, *step).quotient, *exact_quotient(divisor, *step));
  return quotient + Index::of({Kind::quotient, {}, divisor, std::make_shared<Index>(rest)});
}

Index floor_mod(const Index& index, const Size& divisor) {
  if (divisor == 1 || divisor == 0) return {};
  const Index rest = Division(index, divisor).rest;
  if (lies_below(rest, divisor)) return rest;
  if (rest.is_size()) return rest.offset() - divisor * ir::floor_div(rest.offset(), divisor);
  if (const Atom* inner = as_atom(rest, Kind::remainder); inner != nullptr && exact_quotient(inner->size, divisor))
    return floor_mod(*inner->dividend, divisor);
  if (const std::optional<Size> step = common_step(rest, divisor)) {
    const Division parts(rest, *step);
    return floor_mod(parts.quotient, *exact_quotient(divisor, *step)) * *step + parts.rest;
  }
  return Index::of({Kind::remainder, {}, divisor, std::make_shared<Index>(rest)});
}

bool operator==(const Index& a, const Index& b) { return compare_indices(a, b) == 0; }

Index substitute(const Index& index, const Substitution& substitution) {
  Index result(index.offset());
  for (const auto& [atom, factor] : index.terms()) {
    if (atom.kind == Kind::variable) {
      const auto found = substitution.find(atom.name);
      result = result + (found == substitution.end() ? Index::of(atom) : found->second) * factor;
    } else {
      const Index dividend = substitute(*atom.dividend, substitution);
      result = result +
               (atom.kind == Kind::quotient ? floor_div(dividend, atom.size) : floor_mod(dividend, atom.size)) * factor;
    }
  }
  return result;
}

Less substitute(const Less& condition, const Substitution& substitution) {
  return {substitute(condition.left, substitution), substitute(condition.right, substitution)};
}

bool depends_on(const Index& index, const VariableTest& is_meant) {
  return std::ranges::any_of(index.terms(), [&](const Index::Term& term) {
    return term.atom.kind == Kind::variable ? is_meant(term.atom.name) : depends_on(*term.atom.dividend, is_meant);
  });
}

bool depends_on(const Index& index, const std::string& variable) {
  return depends_on(index, [&](const std::string& name) { return name == variable; });
}

std::optional<Size> stride_of(const Index& index, const std::string& variable) {
  Size stride;
  for (const auto& [atom, factor] : index.terms()) {
    if (atom.kind != Kind::variable && depends_on(*atom.dividend, variable)) return std::nullopt;
    if (atom.name == variable) stride = factor;
  }
  return stride;
}

std::optional<Interval> bounds(const Index& index, const VariableTest& varies) {
  Interval total{index.offset(), index.offset()};
  for (const auto& [atom, factor] : index.terms()) {
    Interval own{Index::of(atom), Index::of(atom)};
    if (depends_on(own.low, varies)) {
      own = {0, atom.size - 1};
      if (atom.kind == Kind::quotient) {
        const std::optional<Interval> inner = bounds(*atom.dividend, varies);
        if (!inner) return std::nullopt;
        own = {floor_div(inner->low, atom.size), floor_div(inner->high, atom.size)};
      }
      if (!is_at_least_zero(factor)) {
        if (!is_at_least_zero(-factor)) return std::nullopt;
        std::swap(own.low, own.high);
      }
    }
    total = {total.low + own.low * factor, total.high + own.high * factor};
  }
  return total;
}

bool is_nonnegative(const Index& index) {
  const std::optional<Interval> range = bounds(index, [](const std::string&) { return true; });
  return range && is_at_least_zero(range->low.offset());
}

Index flatten(std::span<const Index> indices, std::span<const Size> shape) {
  Index position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + indices[axis];
  return position;
}

std::vector<Index> unflatten(const Index& position, std::span<const Size> shape) {
  std::vector<Index> indices(shape.size());
  Index rest = position;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const bool is_first = std::ranges::all_of(shape.first(axis), [](const Size& size) { return size == 1; });
    indices[axis] = shape[axis] == 1 ? Index() : is_first ? rest : floor_mod(rest, shape[axis]);
    rest = floor_div(rest, shape[axis]);
  }
  return indices;
}

std::int64_t evaluate(const Index& index, const ir::SizeValues& values) {
  std::int64_t sum = ir::evaluate(index.offset(), values);
  for (const auto& [atom, factor] : index.terms()) {
    std::int64_t value = atom.kind == Kind::variable ? values.at(atom.name) : evaluate(*atom.dividend, values);
    if (atom.kind != Kind::variable) {
      const std::int64_t divisor = ir::evaluate(atom.size, values);
      const std::int64_t quotient = ir::floor_div(value, divisor).constant_part();
      value = atom.kind == Kind::quotient ? quotient : value - (quotient * divisor);
    }
    sum += value * ir::evaluate(factor, values);
  }
  return sum;
}

std::string to_string(const Index& index) {
  if (index.is_size()) return to_string(index.offset());
  std::vector<Index::Term> terms(index.terms().begin(), index.terms().end());
  std::ranges::stable_sort(terms, std::greater(), [](const Index::Term& term) {
    return std::pair(!term.factor.is_constant(), term.factor.constant_part());
  });
  std::string text;
  const auto is_negative = [](const Size& size) { return size.is_constant() && size.constant_part() < 0; };
  for (const auto& [atom, factor] : terms) {
    const Size magnitude = is_negative(factor) ? -factor : factor;
    std::string own = atom.name;
    if (atom.kind != Kind::variable) {
      own = fmt::format("{} {} {}", parenthesized(to_string(*atom.dividend)), atom.kind == Kind::quotient ? "//" : "%",
                        parenthesized(to_string(atom.size)));
    }
    if (factor != 1) own = parenthesized(own);
    text += is_negative(factor) ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += magnitude == 1 ? own : own + "*" + parenthesized(to_string(magnitude));
  }
  if (index.offset() == 0) return text;
  const std::string offset = to_string(index.offset());
  return text + (is_negative(index.offset()) ? " - " + offset.substr(1) : " + " + parenthesized(offset));
}

}  // namespace tautomer::loop
