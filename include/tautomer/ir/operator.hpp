#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tautomer/ir/definition.hpp"

namespace tautomer::ir {

/// What an attribute stands for. Parsing, canonical forms and the attribute search of synthesis go by this.
enum class AttributeKind : std::uint8_t {
  // Held as a `Size`.
  flag,      ///< 0 or 1, written `false` and `true`.
  integer,   ///< Any constant.
  axis,      ///< An axis of the first operand; a negative one counts from the end.
  new_axis,  ///< The same, of a result that has one more axis.
  start,     ///< An offset along the operator's `axis`, included.
  stop,      ///< The same, excluded.
  // Held as a `std::vector<Size>`.
  integers,     ///< Any constants.
  axes,         ///< Distinct axes of the first operand; one is written without brackets. Unset: all of them.
  permutation,  ///< An order of the first operand's axes. Unset: reversed.
  shape,        ///< Any sizes.
  // Held as a `double` and a `std::string`.
  real,
  text,
  // Numbers in a graph, and any sizes in a rule. The first is held as a `Size`, and the others as lists.
  count,    ///< From 1.
  lengths,  ///< From 1.
  padding,  ///< From 0.
};

/// `std::monostate` is an attribute that was not given.
using Attribute = std::variant<std::monostate, Size, std::vector<Size>, double, std::string>;

struct AttributeSpec {
  std::string name;
  AttributeKind kind;
  bool required = true;
  /// The value of an optional attribute that was not given.
  Attribute fallback;
};

class Operation;

inline constexpr std::size_t any_count = std::numeric_limits<std::size_t>::max();

/// All that is known of an operator. It must outlive the operations made from it.
struct Operator {
  std::string name;
  std::size_t min_operands = 1;
  std::size_t max_operands = 1;
  std::vector<AttributeSpec> attributes;
  /// Appends the steps for a canonical operation, and returns the result. Empty for the opaque operator alone.
  std::function<StepId(Definition&, const Operation&)> define;
  /// If empty, the steps are counted: 1 for each mapped result or reduced element, 2 for each multiply-add.
  std::function<Size(const Definition&, const Operation&)> flops;
  /// If not empty, picks one spelling among those that mean the same, possibly of another operator.
  std::function<Operation(const Operation&, std::span<const Type> operands)> respell;
  /// The position of an operand that holds indices, so that a number written there is an integer.
  std::size_t index_operand = any_count;
  /// For a built-in operator that the first release lacked: programs may have an operator of their own by its name.
  bool yields_its_name = false;
};

/// A set of operators, by name.
class OperatorTable {
 public:
  /// Throws `Error` if the name is taken, unless by an operator that yields it.
  void add(const Operator& op);
  /// Null for an unknown name.
  const Operator* find(std::string_view name) const;
  /// Throws an `Error` with a suggestion for an unknown name.
  const Operator& at(std::string_view name) const;
  /// In the order added.
  std::span<const Operator* const> all() const { return in_order_; }

 private:
  std::vector<const Operator*> in_order_;
  std::vector<const Operator*> by_name_;
};

/// Copy it to add operators of your own.
const OperatorTable& builtin_operators();

/// An operator with its attributes. Ask only for the attributes that it has, and as their own kinds.
class Operation {
 public:
  using NamedAttribute = std::pair<std::string_view, Attribute>;

  /// Throws an `Error` without a place for an attribute that is unknown, repeated, missing or of the wrong kind.
  explicit Operation(const Operator& op, std::span<const NamedAttribute> attributes = {});
  /// A built-in operator: `Operation("sum", {{"axis", Size(0)}, {"keepdims", Size(1)}})`.
  explicit Operation(std::string_view name, std::initializer_list<NamedAttribute> attributes = {});

  const Operator& op() const { return *op_; }
  const std::string& name() const { return op_->name; }
  bool is(std::string_view name) const { return op_->name == name; }
  bool is_opaque() const { return !op_->define; }
  /// In the order of `op().attributes`.
  std::span<const Attribute> attributes() const { return attributes_; }

  const Attribute& attribute(std::string_view name) const;
  const Size& size(std::string_view name) const;
  const std::vector<Size>& sizes(std::string_view name) const;
  std::int64_t integer(std::string_view name) const { return size(name).constant_part(); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  std::vector<std::int64_t> integers(std::string_view name) const;
  double real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  /// For canonical operations, whose axes are not negative.
  std::size_t axis(std::string_view name = "axis") const { return static_cast<std::size_t>(integer(name)); }
  Axes axes(std::string_view name = "axis") const;

  /// A copy with one attribute changed.
  Operation with(std::string_view name, Attribute value) const;

  friend bool operator==(const Operation&, const Operation&) = default;
  friend std::size_t hash_value(const Operation& operation);

 private:
  std::size_t position(std::string_view name) const;
  void set(std::size_t position, Attribute value);

  const Operator* op_;
  std::vector<Attribute> attributes_;
};

/// A list attribute made of plain numbers.
template <class Integer>
std::vector<Size> size_list(const std::vector<Integer>& values) {
  std::vector<Size> sizes;
  sizes.reserve(values.size());
  for (const Integer value : values) sizes.emplace_back(static_cast<std::int64_t>(value));
  return sizes;
}

/// A copy with `change` applied to each size in an attribute of kind `start`, `stop` or `shape`, and to those that are
/// no numbers in a `count`, `lengths` or `padding`.
Operation map_sizes(const Operation& operation, const std::function<Size(const Size&)>& change);
/// Whether a size in any attribute is no number.
bool reads_named_sizes(const Operation& operation);
/// Whether a graph can have it: each attribute that must be made of numbers there is.
bool suits_graphs(const Operation& operation);

/// An operation applied to operands of known types.
struct Application {
  /// Canonical: axes count from the front and are sorted, defaults are filled in, and `swapaxes` is a `transpose`.
  Operation operation;
  Definition definition;

  const Type& type() const { return definition.result_type(); }
  /// A multiply-add counts 2, an elementwise result or a reduced element 1, and moving data 0.
  Size flops() const;
};

/// Checks the operands and infers the result. Throws an `Error` without a place that names the operator and the shapes.
Application apply(const Operation& operation, std::span<const Type> operands);

}  // namespace tautomer::ir
