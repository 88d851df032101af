#include "tautomer/ir/size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <iterator>
#include <tuple>

#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::ir {
namespace {

// A few operations can double a size's text or square its length, so growth is capped far above any real model's.
constexpr std::size_t most_monomials = 100'000;
constexpr std::size_t highest_degree = 256;
constexpr std::size_t longest_function = 4096;

[[noreturn]] void overflow() { throw Overflow("a size is too large: it does not fit in 64 bits"); }
[[noreturn]] void too_complex(std::size_t limit, std::string_view unit) {
  throw Overflow(fmt::format("a size expression is too complex: it has over {} {}", limit, unit));
}

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

std::int64_t checked_mul(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == -1) return checked_mul(a, -1);
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Graded lexicographic order, which multiplication preserves.
bool precedes(const Monomial& a, const Monomial& b) {
  return a.symbols.size() != b.symbols.size() ? a.symbols.size() > b.symbols.size() : a.symbols < b.symbols;
}

std::vector<Monomial> all_monomials(const Size& size) {
  std::vector<Monomial> monomials(size.monomials().begin(), size.monomials().end());
  if (size.constant_part() != 0) monomials.push_back({{}, size.constant_part()});
  return monomials;
}

Monomial leading(const Size& size) {
  return size.is_constant() ? Monomial{{}, size.constant_part()} : size.monomials().front();
}

std::optional<Monomial> divided(const Monomial& term, const Monomial& by) {
  Monomial quotient{{}, floor_quotient(term.coefficient, by.coefficient)};
  if (checked_mul(quotient.coefficient, by.coefficient) != term.coefficient) return std::nullopt;
  if (!std::ranges::includes(term.symbols, by.symbols)) return std::nullopt;
  std::ranges::set_difference(term.symbols, by.symbols, std::back_inserter(quotient.symbols));
  return quotient;
}

Size apply_function(Symbol::Kind kind, const Size& left, const Size& right) {
  if (kind == Symbol::Kind::floor_div) return floor_div(left, right);
  return kind == Symbol::Kind::min ? minimum(left, right) : maximum(left, right);
}

Size extremum(Symbol::Kind kind, const Size& a, const Size& b) {
  if (const Size difference = a - b; difference.is_constant()) {
    return (difference.constant_part() < 0) == (kind == Symbol::Kind::min) ? a : b;
  }
  return Size(SizeOrder()(a, b) ? Symbol(kind, b, a) : Symbol(kind, a, b));
}

bool has_instances(const Size& size) {
  return std::ranges::any_of(size.monomials(), [](const Monomial& monomial) {
    return std::ranges::any_of(monomial.symbols, [](const Symbol& symbol) { return symbol.instance() != 0; });
  });
}

std::string function_text(Symbol::Kind kind, const Size& left, const Size& right) {
  if (kind != Symbol::Kind::floor_div) {
    return (kind == Symbol::Kind::min ? "min(" : "max(") + to_string(left) + ", " + to_string(right) + ")";
  }
  const auto operand = [](const Size& size) {
    const Symbol* symbol = size.as_symbol();
    const bool plain = symbol != nullptr ? symbol->kind() != Symbol::Kind::floor_div : size.is_constant();
    return plain ? to_string(size) : "(" + to_string(size) + ")";
  };
  return operand(left) + "//" + operand(right);
}

}  // namespace

struct Symbol::Data {
  Kind kind;
  std::string name;
  Size left;
  Size right;
  /// For a function, 1 if it holds any instance but 0.
  std::uint32_t instance = 0;
};

Symbol::Symbol(std::string name) : Symbol(std::move(name), 0) {}

Symbol::Symbol(std::string name, std::uint32_t instance)
    : data_(std::make_shared<const Data>(Data{Kind::named, std::move(name), {}, {}, instance})) {}

Symbol::Symbol(Kind kind, const Size& left, const Size& right)
    : data_(std::make_shared<const Data>(Data{kind, function_text(kind, left, right), left, right,
                                              has_instances(left) || has_instances(right) ? 1U : 0U})) {
  assert(kind != Kind::named);
  if (data_->name.size() > longest_function) too_complex(longest_function, "characters in one division, min or max");
}

Symbol::Kind Symbol::kind() const { return data_->kind; }
const std::string& Symbol::name() const { return data_->name; }
std::uint32_t Symbol::instance() const { return data_->instance; }
const Size& Symbol::left() const { return data_->left; }
const Size& Symbol::right() const { return data_->right; }

std::strong_ordering operator<=>(const Symbol& a, const Symbol& b) {
  if (a.data_ == b.data_) return std::strong_ordering::equal;
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  if (const auto by_name = a.name() <=> b.name(); by_name != 0) return by_name;
  if (a.instance() != b.instance() || a.instance() == 0 || a.kind() == Symbol::Kind::named)
    return a.instance() <=> b.instance();
  const auto [first, second] = a.left() != b.left() ? std::tie(a.left(), b.left()) : std::tie(a.right(), b.right());
  if (first == second) return std::strong_ordering::equal;
  return SizeOrder()(first, second) ? std::strong_ordering::less : std::strong_ordering::greater;
}

Size::Size(const Symbol& symbol)
    : monomials_(std::make_shared<const std::vector<Monomial>>(1, Monomial{{symbol}, 1})) {}

Size::Size(std::vector<Monomial> monomials) {
  for (Monomial& monomial : monomials) std::ranges::sort(monomial.symbols);
  std::ranges::sort(monomials, precedes);
  std::vector<Monomial> merged;
  merged.reserve(monomials.size());
  for (Monomial& monomial : monomials) {
    if (monomial.symbols.empty()) {
      constant_ = checked_add(constant_, monomial.coefficient);
    } else if (!merged.empty() && merged.back().symbols == monomial.symbols) {
      merged.back().coefficient = checked_add(merged.back().coefficient, monomial.coefficient);
    } else {
      merged.push_back(std::move(monomial));
    }
  }
  std::erase_if(merged, [](const Monomial& monomial) { return monomial.coefficient == 0; });
  if (merged.empty()) return;
  if (merged.size() > most_monomials) too_complex(most_monomials, "terms");
  if (merged.front().symbols.size() > highest_degree) too_complex(highest_degree, "factors in a term");
  monomials_ = std::make_shared<const std::vector<Monomial>>(std::move(merged));
}

const Symbol* Size::as_symbol() const {
  if (constant_ != 0 || monomials().size() != 1) return nullptr;
  const Monomial& only = monomials().front();
  return only.coefficient == 1 && only.symbols.size() == 1 ? only.symbols.data() : nullptr;
}

bool Size::same_monomials(const Size& a, const Size& b) { return std::ranges::equal(a.monomials(), b.monomials()); }

Size operator+(const Size& a, const Size& b) {
  Size sum = a.is_constant() ? b : a;
  if (!a.is_constant() && !b.is_constant()) {
    std::vector<Monomial> both(a.monomials().begin(), a.monomials().end());
    both.insert(both.end(), b.monomials().begin(), b.monomials().end());
    sum = Size(std::move(both));
  }
  sum.constant_ = checked_add(a.constant_, b.constant_);
  return sum;
}

Size operator-(const Size& a, const Size& b) { return a == b ? Size() : a + b * -1; }

Size operator*(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.constant_, b.constant_);
  if (a == 1) return b;
  if (b == 1) return a;
  if (a == 0 || b == 0) return 0;
  if (b.is_constant()) return b * a;
  if (a.is_constant()) {
    // Scaling keeps the order of the monomials.
    Size scaled = checked_mul(a.constant_, b.constant_);
    std::vector<Monomial> monomials = *b.monomials_;
    for (Monomial& monomial : monomials) monomial.coefficient = checked_mul(monomial.coefficient, a.constant_);
    scaled.monomials_ = std::make_shared<const std::vector<Monomial>>(std::move(monomials));
    return scaled;
  }
  if (a.monomials().size() * b.monomials().size() > most_monomials) too_complex(most_monomials, "terms");
  const std::vector<Monomial> right = all_monomials(b);
  std::vector<Monomial> products;
  for (const Monomial& x : all_monomials(a)) {
    for (const Monomial& y : right) {
      Monomial& product = products.emplace_back(Monomial{x.symbols, checked_mul(x.coefficient, y.coefficient)});
      product.symbols.insert(product.symbols.end(), y.symbols.begin(), y.symbols.end());
    }
  }
  return Size(std::move(products));
}

std::size_t hash_value(const Size& size) {
  auto hash = static_cast<std::uint64_t>(size.constant_);
  for (const Monomial& monomial : size.monomials()) {
    hash = mix(hash, static_cast<std::uint64_t>(monomial.coefficient));
    for (const Symbol& symbol : monomial.symbols) hash = mix(hash, std::hash<std::string>()(symbol.name()));
  }
  return hash;
}

bool SizeOrder::operator()(const Size& a, const Size& b) const {
  const auto order = std::lexicographical_compare_three_way(a.monomials().begin(), a.monomials().end(),
                                                            b.monomials().begin(), b.monomials().end());
  return order != 0 ? order < 0 : a.constant_part() < b.constant_part();
}

std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor) {
  if (divisor == 0) return std::nullopt;
  if (divisor == 1 || divisor == -1) return dividend * divisor;
  if (dividend.is_constant() && divisor.is_constant()) {
    if (dividend.constant_part() % divisor.constant_part() != 0) return std::nullopt;
    return Size(dividend.constant_part() / divisor.constant_part());
  }
  const Monomial unit = leading(divisor);
  std::vector<Monomial> quotient;
  if (all_monomials(divisor).size() == 1) {
    for (const Monomial& term : all_monomials(dividend)) {
      std::optional<Monomial> step = divided(term, unit);
      if (!step) return std::nullopt;
      quotient.push_back(std::move(*step));
    }
    return Size(std::move(quotient));
  }
  for (Size rest = dividend; rest != 0;) {
    const std::optional<Monomial> step = divided(leading(rest), unit);
    if (!step) return std::nullopt;
    if (quotient.size() > most_monomials) too_complex(most_monomials, "terms");
    quotient.push_back(*step);
    rest = rest - Size(std::vector{*step}) * divisor;
  }
  return Size(std::move(quotient));
}

Size floor_div(const Size& dividend, const Size& divisor) {
  if (divisor == 0) throw Overflow("a size is divided by zero");
  if (!divisor.is_constant()) {
    return exact_quotient(dividend, divisor).value_or(Size(Symbol(Symbol::Kind::floor_div, dividend, divisor)));
  }
  const std::int64_t by = divisor.constant_part();
  if (by < 0) return floor_div(-dividend, -divisor);
  const Size variable_part = dividend - dividend.constant_part();
  if (const std::optional<Size> whole = exact_quotient(variable_part, divisor)) {
    return *whole + floor_quotient(dividend.constant_part(), by);
  }
  // (x//a + c)//b is (x + a*c)//(a*b), which keeps a stack of strided windows one division deep.
  if (const Symbol* inner = variable_part.as_symbol();
      inner != nullptr && inner->kind() == Symbol::Kind::floor_div && inner->right().is_constant()) {
    return floor_div(inner->left() + inner->right() * dividend.constant_part(), inner->right() * divisor);
  }
  return Size(Symbol(Symbol::Kind::floor_div, dividend, divisor));
}

Size minimum(const Size& a, const Size& b) { return extremum(Symbol::Kind::min, a, b); }
Size maximum(const Size& a, const Size& b) { return extremum(Symbol::Kind::max, a, b); }

Size sum_of(std::span<const Size> sizes) {
  if (sizes.size() < 2) return sizes.empty() ? Size() : sizes.front();
  return sum_of(sizes.first(sizes.size() / 2)) + sum_of(sizes.subspan(sizes.size() / 2));
}

Size product(std::span<const Size> sizes) {
  // Most sizes are one term, and their product is then built at once.
  Monomial term{{}, 1};
  Size rest = 1;
  for (const Size& size : sizes) {
    if (size.is_constant()) {
      term.coefficient = checked_mul(term.coefficient, size.constant_part());
    } else if (size.constant_part() == 0 && size.monomials().size() == 1) {
      const Monomial& factor = size.monomials().front();
      term.coefficient = checked_mul(term.coefficient, factor.coefficient);
      term.symbols.insert(term.symbols.end(), factor.symbols.begin(), factor.symbols.end());
    } else {
      rest *= size;
    }
  }
  if (term.symbols.empty()) return rest * term.coefficient;
  std::vector<Monomial> only;
  only.push_back(std::move(term));
  return rest * Size(std::move(only));
}

Size map_symbols(const Size& size, const std::function<Size(const Symbol&)>& image) {
  if (const Symbol* symbol = size.as_symbol()) return image(*symbol);
  Size constant = size.constant_part();
  std::vector<Size> terms;
  for (const Monomial& monomial : size.monomials()) {
    Size mapped = monomial.coefficient;
    for (const Symbol& symbol : monomial.symbols) mapped *= image(symbol);
    if (mapped.is_constant()) {
      constant += mapped;
    } else {
      terms.push_back(std::move(mapped));
    }
  }
  return sum_of(terms) + constant;
}

Size map_names(const Size& size, const std::function<Size(const Symbol&)>& image) {
  return map_symbols(size, [&](const Symbol& symbol) {
    if (symbol.kind() == Symbol::Kind::named) return image(symbol);
    return apply_function(symbol.kind(), map_names(symbol.left(), image), map_names(symbol.right(), image));
  });
}

Size merge_instances(const Size& size) {
  return has_instances(size) ? map_names(size, [](const Symbol& symbol) { return Size::named(symbol.name()); }) : size;
}

Size substitute(const Size& size, const Substitution& substitution) {
  if (size.is_constant() || substitution.empty()) return size;
  return map_names(size, [&](const Symbol& symbol) {
    const auto found = substitution.find(symbol.name());
    return found == substitution.end() ? Size(symbol) : found->second;
  });
}

std::int64_t evaluate(const Size& size, const SizeValues& values) {
  if (size.is_constant()) return size.constant_part();
  const auto value_of = [&](const Symbol& symbol) -> Size {
    if (symbol.kind() != Symbol::Kind::named) {
      return apply_function(symbol.kind(), evaluate(symbol.left(), values), evaluate(symbol.right(), values));
    }
    const auto found = values.find(symbol.name());
    if (found == values.end()) throw Error("the size " + quote(symbol.name()) + " has no value");
    return found->second;
  };
  return map_symbols(size, value_of).constant_part();
}

void collect_names(const Size& size, std::vector<std::string>& names) {
  for (const Monomial& monomial : size.monomials()) {
    for (const Symbol& symbol : monomial.symbols) {
      if (symbol.kind() != Symbol::Kind::named) {
        collect_names(symbol.left(), names);
        collect_names(symbol.right(), names);
      } else if (std::ranges::find(names, symbol.name()) == names.end()) {
        names.push_back(symbol.name());
      }
    }
  }
}

}  // namespace tautomer::ir
