#include "tautomer/ir/ranges.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "common_factor.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::ir {
namespace {

/// The subproblems that one question may raise before its answer is "unknown".
constexpr int work_limit = 20'000;
/// How often a range is halved for a polynomial of higher degree.
constexpr int deepest_split = 12;

__extension__ using Wide = __int128;
[[noreturn]] void too_wide() { throw Overflow("a coefficient does not fit in 128 bits"); }

Wide times(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) too_wide();
  return product;
}

/// Coefficients by sorted variable numbers. Every variable ranges from 0.
using Polynomial = std::map<std::vector<std::size_t>, Wide>;

void add_scaled(Polynomial& sum, const Polynomial& part, Wide scale) {
  for (const auto& [variables, coefficient] : part) {
    Wide& entry = sum[variables];
    if (__builtin_add_overflow(entry, times(coefficient, scale), &entry)) too_wide();
    if (entry == 0) sum.erase(variables);
  }
}

/// The coefficients of each power of `variable`.
std::vector<Polynomial> by_powers(const Polynomial& polynomial, std::size_t variable) {
  std::vector<Polynomial> powers(1);
  for (const auto& [variables, coefficient] : polynomial) {
    std::vector<std::size_t> others = variables;
    const std::size_t power = std::erase(others, variable);
    powers.resize(std::max(powers.size(), power + 1));
    powers[power].emplace(std::move(others), coefficient);
  }
  return powers;
}

/// Turns the coefficients of p(x) into those of p(x + offset).
void shift(std::vector<Polynomial>& powers, Wide offset) {
  for (std::size_t done = 0; done + 1 < powers.size(); ++done) {
    for (std::size_t k = powers.size() - 1; k > done; --k) add_scaled(powers[k - 1], powers[k], offset);
  }
}

Polynomial shifted(const Polynomial& polynomial, std::size_t variable, Wide offset) {
  std::vector<Polynomial> powers = by_powers(polynomial, variable);
  shift(powers, offset);
  Polynomial result;
  for (std::size_t power = 0; power < powers.size(); ++power) {
    for (const auto& [others, coefficient] : powers[power]) {
      std::vector<std::size_t> variables = others;
      variables.insert(std::ranges::lower_bound(variables, variable), power, variable);
      result.emplace(std::move(variables), coefficient);
    }
  }
  return result;
}

/// The Bernstein coefficients on [0, width], times positive numbers. For degree 1 they are the values at both ends.
std::vector<Polynomial> bernstein(const std::vector<Polynomial>& powers, Wide width) {
  std::vector<Polynomial> result(powers.size());
  Wide scale = 1;
  for (std::size_t k = 0; k < powers.size(); ++k) {
    if (k > 0) scale = times(scale, width);
    add_scaled(result[powers.size() - 1 - k], powers[k], scale);
  }
  shift(result, 1);
  return result;
}

const Symbol* first_function(const Size& size) {
  for (const Monomial& monomial : size.monomials()) {
    if (monomial.symbols.back().kind() != Symbol::Kind::named) return &monomial.symbols.back();
  }
  return nullptr;
}

Size with_symbol(const Size& size, const Symbol& symbol, const Size& image) {
  return map_symbols(size, [&](const Symbol& other) { return other == symbol ? image : Size(other); });
}

/// The value of `size` at one of a few points within `ranges`. Empty if it has none there, or a huge one.
std::optional<Wide> value_at(const Size& size, const Ranges& ranges, std::uint64_t point) {
  const auto is_huge = [](Wide value) { return value > Wide(1) << 62U || value < -(Wide(1) << 62U); };
  Wide total = size.constant_part();
  for (const Monomial& monomial : size.monomials()) {
    Wide term = monomial.coefficient;
    for (const Symbol& symbol : monomial.symbols) {
      if (is_huge(term)) return std::nullopt;
      if (symbol.kind() == Symbol::Kind::named) {
        const Range range = ranges.of(symbol.name());
        const std::uint64_t draw =
            point == 0 ? 0 : mix(mix(point, symbol.instance()), std::hash<std::string>()(symbol.name())) >> 32U;
        const Wide value = Wide(range.low) + (draw % 2 == 0 ? 0 : draw % 1009);
        term *= range.high ? std::min<Wide>(value, *range.high) : value;
        continue;
      }
      const std::optional<Wide> a = value_at(symbol.left(), ranges, point);
      const std::optional<Wide> b = value_at(symbol.right(), ranges, point);
      if (!a || !b || (symbol.kind() == Symbol::Kind::floor_div && (*a < 0 || *b <= 0))) return std::nullopt;
      term *= symbol.kind() == Symbol::Kind::floor_div ? *a / *b
              : symbol.kind() == Symbol::Kind::min     ? std::min(*a, *b)
                                                       : std::max(*a, *b);
    }
    total += term;
    if (is_huge(total)) return std::nullopt;
  }
  return total;
}

bool is_negative_at(const Size& size, const Ranges& ranges, std::uint64_t point) {
  return value_at(size, ranges, point).value_or(0) < 0;
}

class SignProver {
 public:
  explicit SignProver(const Ranges& ranges) : ranges_(ranges) {}

  bool nonnegative(const Size& size) {
    if (size.is_constant()) return size.constant_part() >= 0;
    if (--work_left_ < 0 || is_negative_at(size, ranges_, 0)) return false;
    const Symbol* function = first_function(size);
    if (function == nullptr) return nonnegative_with_free_symbols(size);
    if (const auto known = known_.find(size); known != known_.end()) return known->second;
    // Most claims are false, and a proof by cases takes long to fail.
    constexpr std::uint64_t points = 6;
    for (std::uint64_t point = 1; point < points; ++point) {
      if (is_negative_at(size, ranges_, point)) return false;
    }
    const bool holds = nonnegative_with_free_symbols(size) || nonnegative_by_cases(size, *function);
    return known_[size] = holds;
  }

 private:
  using Widths = std::vector<std::optional<Wide>>;

  std::optional<Range> range_of(const Symbol& symbol) {
    if (symbol.kind() == Symbol::Kind::named) return ranges_.of(symbol.name());
    for (const int low : {1, 0}) {
      const auto reaches = [&](const Size& operand) { return nonnegative(operand - low); };
      const Size& left = symbol.left();
      const Size& right = symbol.right();
      if ((symbol.kind() == Symbol::Kind::min && reaches(left) && reaches(right)) ||
          (symbol.kind() == Symbol::Kind::max && (reaches(left) || reaches(right))) ||
          (symbol.kind() == Symbol::Kind::floor_div && nonnegative(right) && nonnegative(left - right * low))) {
        return Range{low, std::nullopt};
      }
    }
    return std::nullopt;
  }

  /// Treats each symbol, functions included, as free within its range.
  bool nonnegative_with_free_symbols(const Size& size) {
    std::map<Symbol, std::size_t> numbers;
    std::vector<Range> ranges;
    Polynomial polynomial{{{}, size.constant_part()}};
    for (const Monomial& monomial : size.monomials()) {
      std::vector<std::size_t> variables;
      for (const Symbol& symbol : monomial.symbols) {
        const auto [entry, is_new] = numbers.emplace(symbol, numbers.size());
        if (is_new) {
          const std::optional<Range> range = range_of(symbol);
          if (!range) return false;
          ranges.push_back(*range);
        }
        variables.push_back(entry->second);
      }
      std::ranges::sort(variables);
      polynomial.emplace(std::move(variables), monomial.coefficient);
    }
    Widths widths;
    for (const Range& range : ranges) {
      if (all_coefficients_nonnegative(polynomial) && std::ranges::min(ranges, {}, &Range::low).low >= 0) return true;
      if (range.low != 0) polynomial = shifted(polynomial, widths.size(), range.low);
      if (polynomial.size() > work_limit) return false;
      widths.push_back(range.high ? std::optional(Wide(*range.high) - range.low) : std::nullopt);
    }
    return nonnegative(polynomial, widths);
  }

  static bool all_coefficients_nonnegative(const Polynomial& polynomial) {
    return std::ranges::all_of(polynomial, [](const auto& entry) { return entry.second >= 0; });
  }

  bool nonnegative(const Polynomial& polynomial, const Widths& widths) {
    const auto negative = std::ranges::find_if(polynomial, [](const auto& entry) { return entry.second < 0; });
    if (negative == polynomial.end()) return true;
    if (negative->first.empty() || --work_left_ < 0) return false;
    const std::size_t variable = negative->first.front();
    return nonnegative_along(by_powers(polynomial, variable), widths[variable], widths, 0);
  }

  bool nonnegative_along(std::vector<Polynomial> powers, std::optional<Wide> width, const Widths& widths, int depth) {
    const auto holds = [&](const Polynomial& coefficient) { return nonnegative(coefficient, widths); };
    if (std::ranges::all_of(width ? bernstein(powers, *width) : powers, holds)) return true;
    if (powers.size() <= 2 || depth == deepest_split || --work_left_ < 0 || !holds(powers.front())) return false;
    const Wide half = width ? *width / 2 : Wide(1) << depth;
    if (!nonnegative_along(powers, half, widths, depth + 1)) return false;
    shift(powers, half + 1);
    return nonnegative_along(powers, width ? std::optional(*width - half - 1) : std::nullopt, widths, depth + 1);
  }

  /// Removes `function` from `size` by what is known of its value.
  bool nonnegative_by_cases(const Size& size, const Symbol& function) {
    const Size rest = with_symbol(size, function, 0);
    const Size slope = with_symbol(size, function, 1) - rest;
    const bool linear = rest + slope * Size(function) == size;
    if (function.kind() == Symbol::Kind::floor_div) {
      // With n = d*q + r, an integer rest + slope*q is not negative if d times it, plus d - 1, is not, for each r.
      const Size& d = function.right();
      if (!linear || !d.is_constant()) return false;
      const Size exact = (rest * d) + (slope * function.left()) + (d - 1);
      return nonnegative(exact) && nonnegative(exact - slope * (d - 1));
    }
    const bool left_holds = nonnegative(with_symbol(size, function, function.left()));
    const bool either_suffices = linear && nonnegative(function.kind() == Symbol::Kind::max ? slope : -slope);
    if (left_holds == either_suffices) return left_holds;
    return nonnegative(with_symbol(size, function, function.right()));
  }

  const Ranges& ranges_;
  int work_left_ = work_limit;
  std::map<Size, bool, SizeOrder> known_;
};

bool provably_holds(const Comparison& comparison, const Ranges& ranges) {
  const Size gap = comparison.right - comparison.left;
  switch (comparison.relation) {
    case Comparison::Relation::equal: return provably_nonnegative(gap, ranges) && provably_nonnegative(-gap, ranges);
    case Comparison::Relation::not_equal: return provably_at_most(1, gap, ranges) || provably_at_most(gap, -1, ranges);
    case Comparison::Relation::less: return provably_at_most(1, gap, ranges);
    case Comparison::Relation::at_most: break;
  }
  return provably_nonnegative(gap, ranges);
}

}  // namespace

Range Ranges::of(std::string_view name) const {
  const auto found = declared.find(name);
  return found == declared.end() ? Range{default_low, std::nullopt} : found->second;
}

bool provably_nonnegative(const Size& size, const Ranges& ranges) {
  if (size.is_constant()) return size.constant_part() >= 0;
  // A polynomial in which nothing is subtracted from the names is least where they all are.
  const auto only_grows = [&](const Monomial& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.symbols, [&](const Symbol& symbol) {
             return symbol.kind() == Symbol::Kind::named && ranges.of(symbol.name()).low >= 0;
           });
  };
  const std::optional<Wide> at_low_end = value_at(size, ranges, 0);
  if (at_low_end && (*at_low_end < 0 || std::ranges::all_of(size.monomials(), only_grows))) return *at_low_end >= 0;
  try {
    return SignProver(ranges).nonnegative(simplify(size, ranges));
  } catch (const Overflow&) {
    return false;
  }
}

Size simplify(const Size& size, const Ranges& ranges) {
  if (first_function(size) == nullptr) return size;
  return map_symbols(size, [&](const Symbol& symbol) {
    if (symbol.kind() == Symbol::Kind::named) return Size(symbol);
    const Size left = simplify(symbol.left(), ranges);
    const Size right = simplify(symbol.right(), ranges);
    if (symbol.kind() == Symbol::Kind::floor_div) return floor_div(left, right);
    const bool is_min = symbol.kind() == Symbol::Kind::min;
    try {
      if (SignProver(ranges).nonnegative(right - left)) return is_min ? left : right;
      if (SignProver(ranges).nonnegative(left - right)) return is_min ? right : left;
    } catch (const Overflow&) {
      return Size(symbol);
    }
    return is_min ? minimum(left, right) : maximum(left, right);
  });
}

bool provably_holds(const Condition& condition, const Ranges& ranges) {
  return std::ranges::all_of(condition, [&](const Comparison& part) { return provably_holds(part, ranges); });
}

bool holds(const Condition& condition, const SizeValues& values) {
  return std::ranges::all_of(condition, [&](const Comparison& part) {
    return provably_holds({evaluate(part.left, values), part.relation, evaluate(part.right, values)}, {});
  });
}

Condition substitute(const Condition& condition, const Substitution& substitution) {
  Condition result;
  for (const Comparison& part : condition) {
    result.push_back({substitute(part.left, substitution), part.relation, substitute(part.right, substitution)});
  }
  return result;
}

Comparison reduced_less(const Size& left, const Size& right) {
  const Size gap = *exact_quotient(right - left, common_factor(right - left));
  std::vector<Monomial> gains{{{}, std::max<std::int64_t>(gap.constant_part(), 0)}};
  std::ranges::copy_if(gap.monomials(), std::back_inserter(gains),
                       [](const Monomial& monomial) { return monomial.coefficient > 0; });
  const Size larger(std::move(gains));
  return {larger - gap, Comparison::Relation::less, larger};
}

}  // namespace tautomer::ir
