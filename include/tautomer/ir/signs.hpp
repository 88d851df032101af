#pragma once

#include <span>

#include "tautomer/ir/definition.hpp"

namespace tautomer::ir {

/// What is known of the sign of a number, or of every element of a tensor.
struct Signs {
  bool nonnegative = false;
  bool nonpositive = false;
  bool nonzero = false;

  /// Of the numbers from `low` to `high`.
  static Signs between(double low, double high) { return {low >= 0, high <= 0, low > 0 || high < 0}; }

  bool positive() const { return nonnegative && nonzero; }
  bool negative() const { return nonpositive && nonzero; }
  bool implies(const Signs& other) const { return (*this | other) == *this; }

  Signs operator-() const { return {nonpositive, nonnegative, nonzero}; }
  friend Signs operator+(const Signs& a, const Signs& b);
  friend Signs operator*(const Signs& a, const Signs& b);
  /// Both are known of one value.
  friend Signs operator|(const Signs& a, const Signs& b);
  friend bool operator==(const Signs&, const Signs&) = default;
};

/// The signs of an operator's result, wherever it is a number. With `rounds`, products and the like may underflow to 0.
Signs signs_of(const Definition& definition, std::span<const Signs> operands, bool rounds);

}  // namespace tautomer::ir
