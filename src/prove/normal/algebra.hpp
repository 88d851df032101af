#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "ratio.hpp"
#include "tautomer/support/id.hpp"

// The normal form of one element of a tensor: a polynomial in atoms, with ratios of sizes as coefficients. An index is
// such a polynomial too, linear in index atoms. Formulas are shared, so equal forms have equal ids. Every constructor
// keeps the value, at all sizes from 1 and wherever nothing is divided by 0; none has to be complete.
namespace tautomer::prove {

using Formula = Id<struct FormulaTag>;

template <class T>
using Few = boost::container::small_vector<T, 4>;
using Formulas = Few<Formula>;

enum class Kind : std::uint8_t {
  sum,      ///< Of monomials, times their weights. Empty: 0.
  product,  ///< Of atoms, to the power of their whole weights. Empty: 1.
  // Index atoms, from 0.
  variable,   ///< Below `size`.
  quotient,   ///< Of an index by `size`.
  remainder,  ///< Likewise.
  lookup,     ///< The position that a value names on an axis of length `size`.
  // Value atoms.
  element,    ///< Of the variable `tag`, at a row-major index. `size` is the `sign_code` of what is assumed of it.
  constant,   ///< The positive number whose bits are `tag`.
  slack,      ///< An unknown positive number.
  function,   ///< The uninterpreted `ir::Function` `tag`, of its parts.
  cast,       ///< To the element type `tag`.
  guarded,    ///< The second part where the first is 1, and 0 where that is 0 and the second may be undefined.
  inverse,    ///< Of a polynomial.
  power,      ///< To the exponent `size`.
  maximum,    ///< Of its parts, one of which is 0.
  sum_over,   ///< Of the first part, over the variables that follow. No extent is 0.
  max_over,   ///< Likewise.
  prod_over,  ///< Likewise.
  // Atoms that are 1 or 0.
  is_positive,
  is_zero,
  is_within,  ///< Whether an index lies in [0, `size`).
  is_pole,    ///< Whether the `ir::Function` `tag` is undefined at its parts.
  is_stray,   ///< Whether a `lookup` or `cast` is out of range.
};

constexpr bool is_index_atom(Kind kind) { return kind >= Kind::variable && kind <= Kind::lookup; }
constexpr bool is_binder(Kind kind) {
  return kind == Kind::sum_over || kind == Kind::max_over || kind == Kind::prod_over;
}
constexpr bool is_indicator(Kind kind) {
  return kind == Kind::is_positive || kind == Kind::is_zero || kind == Kind::is_within || kind == Kind::is_pole ||
         kind == Kind::is_stray;
}

inline ir::Size sign_code(const Signs& signs) {
  return (signs.nonnegative ? 1 : 0) + (signs.nonpositive ? 2 : 0) + (signs.nonzero ? 4 : 0);
}
inline Signs coded_signs(const ir::Size& code) {
  const auto bits = static_cast<unsigned>(code.constant_part());
  return {(bits & 1U) != 0, (bits & 2U) != 0, (bits & 4U) != 0};
}

struct Part {
  Formula formula;
  Ratio weight = 1;

  friend bool operator==(const Part&, const Part&) = default;
};
using Parts = Few<Part>;

/// Of a part of a product.
inline std::int64_t exponent_of(const Part& factor) { return factor.weight.numerator().constant_part(); }

struct Node {
  Kind kind = Kind::sum;
  std::int64_t tag = 0;
  ir::Size size;
  Parts parts;

  // These follow from the above.
  /// A hash that ignores the names of variables, so that choices made by it survive renaming.
  std::uint64_t color = 0;
  /// The free index variables, sorted.
  Formulas free;
  /// How deep binders nest in it.
  std::int64_t height = 0;
};

/// Thrown where the normal form cannot go on, or has used up its budget.
struct GiveUp {};

/// `coefficient * monomial * primitive`, where `primitive` has no common factor and, if possible, leads with 1.
struct Factored {
  Ratio coefficient;
  Formula monomial;
  Formula primitive;
};

/// How a value was computed. Expanding a product hides its sign and its factors; this remembers them.
struct Provenance {
  enum class Step : std::uint8_t { sum, difference, product, quotient, fold };
  Step step;
  Formula first;
  Formula second;
};

/// Holds the formulas of one proof, and does their ring arithmetic.
class Algebra {
 public:
  Algebra();

  /// References stay valid.
  const Node& operator[](Formula formula) const { return nodes_[formula.index()]; }
  static Formula zero() { return Formula(0); }
  static Formula one() { return Formula(1); }

  Formula constant(const Ratio& value) { return sum({{one(), value}}); }
  /// An atom as it stands.
  Formula atom(Kind kind, std::span<const Formula> parts, std::int64_t tag = 0, ir::Size size = 0);
  Formula atom(Kind kind, Formula part, std::int64_t tag = 0, ir::Size size = 0) {
    return atom(kind, {&part, 1}, tag, std::move(size));
  }
  /// An index variable that is in no formula yet, or 0 if `extent` is 1.
  Formula fresh_variable(const ir::Size& extent);
  Formula fresh_slack() { return atom(Kind::slack, std::span<const Formula>(), ++fresh_count_); }

  /// Weighted monomials, in any order.
  Formula sum(Parts terms);
  /// Powers of atoms, in any order. The result need not be a monomial.
  Formula product(Parts factors);
  Formula add(Formula a, Formula b);
  Formula scale(Formula a, const Ratio& factor);
  Formula negate(Formula a) { return scale(a, -1); }
  Formula subtract(Formula a, Formula b) { return add(a, negate(b)); }
  Formula multiply(Formula a, Formula b);
  /// A negative exponent divides.
  Formula raise(Formula a, std::int64_t exponent);

  Parts terms(Formula polynomial) const;
  Parts factors(Formula monomial) const;
  /// The weight of one monomial.
  Ratio coefficient(Formula polynomial, Formula monomial) const;
  std::optional<Ratio> as_constant(Formula polynomial) const;
  /// The weight of the first term in an order that ignores the names of variables.
  Ratio leading_coefficient(Formula polynomial) const;
  /// The atoms that all `monomials` share, each to its lowest power.
  Parts common_factors(std::span<const Formula> monomials) const;
  /// Takes the factors `removed` out of each term.
  Formula without(Formula polynomial, const Parts& removed);
  /// Of a polynomial that is not 0.
  Factored factor(Formula polynomial);
  bool depends_on(Formula formula, const Formulas& variables) const;

  /// Keeps an origin whose operands are older than `value`, so that following origins ends.
  void remember(Formula value, const Provenance& origin);
  const Provenance* origin(Formula value) const;

  /// Counts work, and throws `GiveUp` past the budget.
  void spend(std::size_t work);

  /// Counts a level of the constructors' recursion while it lives, and throws `GiveUp` before the stack would end.
  class Nesting {
   public:
    explicit Nesting(Algebra& algebra);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  /// The signs of atoms, once worked out.
  boost::unordered_flat_map<Formula, Signs> atom_signs;

 private:
  Formula intern(Node node);
  void derive_facts(Node& node) const;
  Formula invert(Formula polynomial);

  std::deque<Node> nodes_;
  boost::unordered_flat_map<std::uint64_t, Formula> by_hash_;
  boost::unordered_flat_map<Formula, Provenance> origins_;
  std::int64_t fresh_count_ = 0;
  std::size_t work_ = 0;
  int depth_ = 0;
};

inline std::span<const Formula> span_of(const Formulas& formulas) { return {formulas.data(), formulas.size()}; }

}  // namespace tautomer::prove
