#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "tautomer/ir/signs.hpp"
#include "tautomer/ir/size.hpp"

namespace tautomer::prove {

/// Whether `size >= 0` is known for all sizes from 1.
bool never_negative(const ir::Size& size);
inline bool always_less(const ir::Size& a, const ir::Size& b) { return never_negative(b - a - 1); }

/// The same where `facts` are not negative.
bool never_negative(const ir::Size& size, std::span<const ir::Size> facts);

using ir::Signs;

/// A rational function of sizes, such as the `1/(m + p)` of a mean. The denominator is positive. Equal ratios almost
/// always compare equal, and unequal ones never do. Arithmetic throws `Error` rather than overflow.
class Ratio {
 public:
  Ratio(int value = 0) : numerator_(value) {}
  Ratio(ir::Size value) : numerator_(std::move(value)) {}
  /// `denominator` must be positive.
  Ratio(ir::Size numerator, ir::Size denominator);

  const ir::Size& numerator() const { return numerator_; }
  const ir::Size& denominator() const { return denominator_; }

  std::optional<std::int64_t> as_integer() const;
  Signs signs() const;
  /// The sign for very large sizes: enough to choose between a ratio and its negation.
  bool leans_negative() const;
  /// Empty unless the sign is known, and not 0.
  std::optional<Ratio> reciprocal() const;

  friend Ratio operator+(const Ratio& a, const Ratio& b);
  friend Ratio operator*(const Ratio& a, const Ratio& b);
  friend Ratio operator-(const Ratio& a, const Ratio& b) { return a + -b; }
  Ratio operator-() const;
  friend bool operator==(const Ratio&, const Ratio&) = default;

 private:
  ir::Size numerator_;
  ir::Size denominator_ = 1;
};

/// The shortest decimal that reads back as `value`, if it has few enough digits to leave room for arithmetic.
std::optional<Ratio> short_decimal(double value);

}  // namespace tautomer::prove
