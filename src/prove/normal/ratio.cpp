#include "ratio.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "tautomer/ir/ranges.hpp"

namespace tautomer::prove {
namespace {

using ir::Size;

/// The greatest monomial that divides every monomial of `a` and `b`, which are not 0.
Size common_monomial(const Size& a, const Size& b) {
  ir::Monomial common{.coefficient = std::gcd(a.constant_part(), b.constant_part())};
  bool is_first = common.coefficient == 0;
  for (const Size* size : {&a, &b}) {
    for (const ir::Monomial& monomial : size->monomials()) {
      common.coefficient = std::gcd(common.coefficient, monomial.coefficient);
      std::vector<ir::Symbol> shared;
      std::ranges::set_intersection(is_first ? monomial.symbols : common.symbols, monomial.symbols,
                                    std::back_inserter(shared));
      common.symbols = std::move(shared);
      is_first = false;
    }
  }
  return common.symbols.empty() ? Size(common.coefficient) : Size(std::vector{common});
}

}  // namespace

bool never_negative(const Size& size) {
  std::int64_t at_ones = size.constant_part();
  for (const ir::Monomial& monomial : size.monomials()) {
    const auto is_named = [](const ir::Symbol& symbol) { return symbol.kind() == ir::Symbol::Kind::named; };
    if (monomial.coefficient < 0 || !std::ranges::all_of(monomial.symbols, is_named) ||
        __builtin_add_overflow(at_ones, monomial.coefficient, &at_ones)) {
      return ir::provably_nonnegative(size, {.default_low = 1});
    }
  }
  return at_ones >= 0;
}

bool never_negative(const Size& size, std::span<const Size> facts) {
  if (never_negative(size) || std::ranges::any_of(facts, [&](const Size& fact) { return never_negative(size - fact); }))
    return true;
  // x // y + c is not negative if x + c*y is not.
  const Size quotient = size - size.constant_part();
  const ir::Symbol* symbol = quotient.as_symbol();
  return !facts.empty() && symbol != nullptr && symbol->kind() == ir::Symbol::Kind::floor_div &&
         always_less(0, symbol->right()) &&
         never_negative(symbol->left() + (symbol->right() * size.constant_part()), facts);
}

Ratio::Ratio(Size numerator, Size denominator) : numerator_(std::move(numerator)) {
  if (numerator_ == 0 || denominator == 1) return;
  // What is cancelled must be positive, so that the denominator stays so.
  const auto cancel = [&](const Size& factor) {
    if (factor == 1 || !always_less(0, factor)) return;
    const std::optional<Size> above = ir::exact_quotient(numerator_, factor);
    const std::optional<Size> below = ir::exact_quotient(denominator, factor);
    if (above && below) std::tie(numerator_, denominator) = std::pair(*above, *below);
  };
  cancel(common_monomial(numerator_, denominator));
  for (const Size* part : {&denominator, &numerator_}) {
    if (part->is_constant()) break;
    const Size primitive = ir::exact_quotient(*part, common_monomial(*part, *part)).value_or(1);
    cancel(Ratio(primitive).leans_negative() ? -primitive : primitive);
  }
  denominator_ = std::move(denominator);
}

std::optional<std::int64_t> Ratio::as_integer() const {
  return numerator_.is_constant() && denominator_ == 1 ? std::optional(numerator_.constant_part()) : std::nullopt;
}

Signs Ratio::signs() const {
  if (numerator_ == 0) return {true, true, false};
  const bool flipped = leans_negative();
  const Size magnitude = flipped ? -numerator_ : numerator_;
  const bool is_positive = always_less(0, magnitude);
  const Signs found{is_positive || never_negative(magnitude), false, is_positive};
  return flipped ? -found : found;
}

bool Ratio::leans_negative() const {
  return (numerator_.is_constant() ? numerator_.constant_part() : numerator_.monomials().front().coefficient) < 0;
}

std::optional<Ratio> Ratio::reciprocal() const {
  const Signs known = signs();
  if (!known.nonzero) return std::nullopt;
  return known.positive() ? Ratio(denominator_, numerator_) : Ratio(-denominator_, -numerator_);
}

Ratio operator+(const Ratio& a, const Ratio& b) {
  if (a.denominator_ == b.denominator_) return {a.numerator_ + b.numerator_, a.denominator_};
  const Ratio scales(b.denominator_, a.denominator_);
  return {a.numerator_ * scales.numerator_ + b.numerator_ * scales.denominator_, a.denominator_ * scales.numerator_};
}

Ratio operator*(const Ratio& a, const Ratio& b) {
  if (a.denominator_ == 1 && b.denominator_ == 1) return a.numerator_ * b.numerator_;
  const Ratio first(a.numerator_, b.denominator_);
  const Ratio second(b.numerator_, a.denominator_);
  return {first.numerator_ * second.numerator_, first.denominator_ * second.denominator_};
}

Ratio Ratio::operator-() const {
  Ratio result = *this;
  result.numerator_ = -numerator_;
  return result;
}

std::optional<Ratio> short_decimal(double value) {
  constexpr double limit = 1e9;
  for (double scale = 1; scale <= limit && std::abs(value * scale) <= limit; scale *= 10) {
    const double digits = std::round(value * scale);
    if (digits / scale == value) return Ratio(static_cast<std::int64_t>(digits), static_cast<std::int64_t>(scale));
  }
  return std::nullopt;
}

}  // namespace tautomer::prove
