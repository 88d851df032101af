#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tautomer/ir/definition.hpp"
#include "tautomer/loop/index.hpp"

namespace tautomer::loop {

struct Expression;
/// Immutable, and shared wherever it is used twice.
using Value = std::shared_ptr<const Expression>;

/// One element. Those of type `f16` and `bf16` are computed in `f32`, and rounded by a cast or a store.
struct Expression {
  enum class Kind : std::uint8_t {
    number,
    position,  ///< The one index, as an `i64`.
    load,      ///< Of the buffer `name`, at `indices`.
    call,
    cast,
    /// The first operand if the first index is less than the second, and else the other. Only that one is evaluated.
    choice,
    /// The second operand, with the one index, a variable, set to the first. That counts from the end if it is
    /// negative, and it is an error if it is out of the variable's range.
    lookup,
  };

  Kind kind = Kind::number;
  ir::ElementType type = ir::ElementType::f32;
  double number = 0;
  ir::Function function = ir::Function::add;
  std::string name;
  std::vector<Index> indices;
  std::vector<Value> operands;

  Less condition() const { return {indices[0], indices[1]}; }
  const Index::Atom& variable() const { return indices[0].terms()[0].atom; }
};

Value number(double value, ir::ElementType type);
Value position(Index index);
Value load(std::string buffer, ir::ElementType type, std::vector<Index> indices);
Value call(ir::Function function, std::vector<Value> operands);
Value cast(Value operand, ir::ElementType type);
/// One of the two, if the condition is decided.
Value choice(const Less& condition, Value if_true, Value if_false);
Value lookup(Index variable, Value index, Value body);

/// What a fold of nothing gives.
Value identity_of(ir::Fold fold, ir::ElementType type);

constexpr bool is_half(ir::ElementType type) { return type == ir::ElementType::f16 || type == ir::ElementType::bf16; }
/// What values of a type are computed in.
constexpr ir::ElementType working_type(ir::ElementType type) { return is_half(type) ? ir::ElementType::f32 : type; }

/// Each distinct node once, operands first.
std::vector<const Expression*> nodes_of(const Value& value);
/// Each distinct load once.
std::vector<const Expression*> loads_of(const Value& value);
Value substitute(const Value& value, const Substitution& substitution);
/// `image` is asked once for each distinct load of the buffer.
Value replace_loads(const Value& value, const std::string& buffer,
                    const std::function<Value(const Expression&)>& image);

}  // namespace tautomer::loop
