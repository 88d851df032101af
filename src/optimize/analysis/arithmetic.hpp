#pragma once

#include <optional>
#include <span>

#include "tautomer/ir/definition.hpp"
#include "tautomer/ir/signs.hpp"

namespace tautomer::optimize {

/// What kind of arithmetic an operation does, read from its definition.
class Arithmetic {
 public:
  explicit Arithmetic(ir::Definition definition);

  /// The function that it applies to its operands, if that is all it does.
  std::optional<ir::Function> function() const { return function_; }
  bool is(ir::Function wanted) const { return function_ == wanted; }
  bool only_moves() const { return only_moves_; }
  /// In its first operand, with the others held fixed.
  bool is_affine() const { return is_affine_; }
  /// Whether it sums products.
  bool contracts() const { return depth_.has_value(); }
  /// Whether it may sum so many that run-times differ in the last bits.
  bool has_long_sums() const;
  /// Whether a change in the last bit of a float can change the result by a whole step.
  bool is_discontinuous() const { return is_discontinuous_; }
  /// The operand at whose 0 the result has a pole or ends, if there is one.
  std::optional<std::size_t> singular_operand() const;

  ir::Signs signs(std::span<const ir::Signs> operands) const { return signs_of(definition_, operands, true); }

 private:
  ir::Definition definition_;
  std::optional<ir::Function> function_;
  bool only_moves_ = true;
  bool is_affine_ = false;
  bool is_discontinuous_ = false;
  /// The terms of each of its sums of products, which are infinitely many if a named size counts them.
  std::optional<double> depth_;
};

}  // namespace tautomer::optimize
