#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tautomer/ir/definition.hpp"

namespace tautomer::prove {

/// What is certain of a real number: an interval that holds it and, if it is rational, its exact residue modulo a
/// prime. The residue tells apart numbers that are too close for the interval, and the interval serves `exp` and
/// comparisons. Neither can call two equal numbers different.
struct Enclosure {
  enum class State : std::uint8_t { defined, perhaps_undefined, undefined };

  double low = 0;
  double high = 0;
  /// Modulo 2^61 - 1.
  std::optional<std::uint64_t> residue;
  State state = State::defined;
};

bool certainly_differ(const Enclosure& a, const Enclosure& b);
std::string to_string(const Enclosure& number);

/// An `eval::Arithmetic`.
struct EnclosureArithmetic {
  using Number = Enclosure;

  /// The shortest decimal that reads back as `value`.
  static Enclosure number(double value);
  static Enclosure integer(std::int64_t value);
  static Enclosure apply(ir::Function function, const Enclosure& a, const Enclosure& b, const Enclosure& c);
  static Enclosure cast(const Enclosure& x, ir::ElementType from, ir::ElementType to);
  /// Throws `Error` unless `x` is known exactly.
  static std::int64_t index(const Enclosure& x);
};

}  // namespace tautomer::prove
