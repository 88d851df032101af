#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tautomer::ir {

class Size;

/// An indeterminate of a `Size`: a name, or a function of sizes that is no polynomial. Equal names mean equal symbols.
class Symbol {
 public:
  enum class Kind : std::uint8_t { named, floor_div, min, max };

  explicit Symbol(std::string name);
  /// One of several sizes that are called `name`. They share a range and are evaluated alike, but as polynomials they
  /// differ, since nothing makes them equal at run time. The plain name is instance 0.
  Symbol(std::string name, std::uint32_t instance);
  Symbol(Kind kind, const Size& left, const Size& right);

  Kind kind() const;
  /// For a function, its text.
  const std::string& name() const;
  std::uint32_t instance() const;
  /// The operands of a function.
  const Size& left() const;
  const Size& right() const;

  friend bool operator==(const Symbol& a, const Symbol& b) { return (a <=> b) == 0; }
  friend std::strong_ordering operator<=>(const Symbol& a, const Symbol& b);

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

struct Monomial {
  /// Sorted, with a symbol repeated for each power.
  std::vector<Symbol> symbols;
  std::int64_t coefficient = 0;

  friend auto operator<=>(const Monomial&, const Monomial&) = default;
};

/// A polynomial with integer coefficients, in normal form: an axis length, an offset or a FLOP count.
/// Constants allocate nothing. Arithmetic throws `Error` rather than overflow.
class Size {
 public:
  Size(std::int64_t value = 0) : constant_(value) {}
  Size(int value) : constant_(value) {}
  explicit Size(const Symbol& symbol);
  /// The sum of `monomials`, which may be in any order, and may repeat or be constant.
  explicit Size(std::vector<Monomial> monomials);
  static Size named(std::string name) { return Size(Symbol(std::move(name))); }

  bool is_constant() const { return monomials_ == nullptr; }
  std::int64_t constant_part() const { return constant_; }
  /// The monomials that are not constant, highest degree first.
  std::span<const Monomial> monomials() const { return monomials_ ? *monomials_ : std::span<const Monomial>(); }
  /// The symbol that this size consists of, or null.
  const Symbol* as_symbol() const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  Size operator-() const { return Size() - *this; }
  Size& operator+=(const Size& other) { return *this = *this + other; }
  Size& operator*=(const Size& other) { return *this = *this * other; }

  /// Equality as polynomials. There is no `<`: see ranges.hpp for magnitudes, and `SizeOrder` for sorting.
  friend bool operator==(const Size& a, const Size& b) {
    return a.constant_ == b.constant_ && (a.monomials_ == b.monomials_ || same_monomials(a, b));
  }
  friend std::size_t hash_value(const Size& size);

 private:
  static bool same_monomials(const Size& a, const Size& b);

  std::int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Monomial>> monomials_;
};

/// An arbitrary total order that is the same in every run.
struct SizeOrder {
  bool operator()(const Size& a, const Size& b) const;
};

using SizeValues = std::map<std::string, std::int64_t, std::less<>>;
using Substitution = std::map<std::string, Size, std::less<>>;

/// `dividend / divisor` if that is a polynomial with integer coefficients.
std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor);
/// Rounds toward minus infinity. Throws `Error` for a divisor of 0.
Size floor_div(const Size& dividend, const Size& divisor);
Size minimum(const Size& a, const Size& b);
Size maximum(const Size& a, const Size& b);
Size product(std::span<const Size> sizes);
/// Takes near-linear time, where adding many different sizes one by one is quadratic.
Size sum_of(std::span<const Size> sizes);

/// Replaces each symbol of the polynomial by its image. Does not look inside functions.
Size map_symbols(const Size& size, const std::function<Size(const Symbol&)>& image);
/// Replaces each named symbol by its image, inside functions too.
Size map_names(const Size& size, const std::function<Size(const Symbol&)>& image);
/// With every name as its instance 0.
Size merge_instances(const Size& size);
/// Replaces names, inside functions too. Names that are not listed stay.
Size substitute(const Size& size, const Substitution& substitution);
/// Throws `Error` if a name has no value.
std::int64_t evaluate(const Size& size, const SizeValues& values);
/// Appends the names in `size` that `names` lacks.
void collect_names(const Size& size, std::vector<std::string>& names);

/// A Python expression, such as `2*m*n + k`. A name that is no identifier is put in double quotes.
std::string to_string(const Size& size);
/// The same with the factor common to all monomials pulled out, as in `2*m*(k + n)`.
std::string to_factored_string(const Size& size);

}  // namespace tautomer::ir
