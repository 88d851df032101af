#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/ir/size.hpp"

namespace tautomer::ir {

/// Both ends are included.
struct Range {
  std::int64_t low = 0;
  std::optional<std::int64_t> high;

  friend bool operator==(const Range&, const Range&) = default;
};

/// What is known of named sizes.
struct Ranges {
  std::map<std::string, Range, std::less<>> declared;
  /// Where the range of every other name starts: 0 for users' graphs, 1 for rules and for comparing costs.
  std::int64_t default_low = 0;

  Range of(std::string_view name) const;
};

/// Whether `size >= 0` throughout `ranges` can be proved. Exact where no monomial repeats a name and there are no
/// functions, up to a dozen names; otherwise false may also mean unknown.
bool provably_nonnegative(const Size& size, const Ranges& ranges);
inline bool provably_at_most(const Size& a, const Size& b, const Ranges& ranges) {
  return provably_nonnegative(b - a, ranges);
}

/// Resolves each `min` and `max` that `ranges` decide.
Size simplify(const Size& size, const Ranges& ranges);

struct Comparison {
  enum class Relation : std::uint8_t { equal, not_equal, less, at_most };
  Size left;
  Relation relation = Relation::equal;
  Size right;

  friend bool operator==(const Comparison&, const Comparison&) = default;
};

/// Holds where all of its comparisons do.
using Condition = std::vector<Comparison>;

bool provably_holds(const Condition& condition, const Ranges& ranges);
bool holds(const Condition& condition, const SizeValues& values);
Condition substitute(const Condition& condition, const Substitution& substitution);
/// `left < right` in lowest terms, for positive sizes: nothing on both sides, and no common factor.
Comparison reduced_less(const Size& left, const Size& right);
/// A Python expression; `true` for the empty condition.
std::string to_string(const Condition& condition);

}  // namespace tautomer::ir
