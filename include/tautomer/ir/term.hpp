#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tautomer/ir/graph.hpp"
#include "tautomer/support/error.hpp"

// The notation of rules and of the command line. In a shape, or an attribute that is one, the size named "*B" stands
// for any number of axes; the size named "B" is then their product.
namespace tautomer::ir {

/// A term as written, before any shape is known.
struct Term {
  struct Variable {
    std::string name;
    friend bool operator==(const Variable&, const Variable&) = default;
  };
  struct Call {
    Operation operation;
    /// Positions of earlier nodes.
    std::vector<std::size_t> operands;
    friend bool operator==(const Call&, const Call&) = default;
  };
  /// A `Size` is a scalar: a whole number or a polynomial of size names. A `double` is any other number.
  using Node = std::variant<Variable, Size, double, Call>;

  /// Operands come first, and the last node is the root.
  std::vector<Node> nodes;

  friend bool operator==(const Term&, const Term&) = default;
};

/// `a=[*B,m,k]`, or a name that only attributes and conditions use.
struct Declaration {
  enum class Kind : std::uint8_t {
    tensor,
    size,         ///< `s>=1` or `*B`. Its shape is that size alone.
    offset,       ///< `p>=0`: a size that may be 0, in any shape too. Its shape is that size alone.
    permutation,  ///< `q=perm(B)`: an order of the axes of `*B`, which is its shape.
  };

  std::string name;
  Shape shape;
  Kind kind = Kind::tensor;
  /// `f64` stands for the numbers that the rule meets, `i64` for indices of any integer type, and `boolean` for itself.
  ElementType element = ElementType::f64;

  bool is_tensor() const { return kind == Kind::tensor; }
  friend bool operator==(const Declaration&, const Declaration&) = default;
};
using Declarations = std::vector<Declaration>;

/// `a > 0`, `c != 0` or `low <= high`, at every element.
struct ValueCondition {
  enum class Relation : std::uint8_t { not_equal, less, at_most, greater, at_least };

  std::string variable;
  Relation relation = Relation::not_equal;
  /// A number, or a variable that is a scalar or has the same shape.
  std::variant<double, std::string> bound;

  friend bool operator==(const ValueCondition&, const ValueCondition&) = default;
};

inline constexpr std::size_t max_nesting = 10'000;

// The parsers throw an `Error` located relative to `start`, the place where `text` begins.

/// `a=[*B,m,k] b=[k,n+p] s=[]`
Declarations parse_declarations(std::string_view text, const Location& start);
/// Every name must be one of `declarations`. Terms with commas between them are the outputs of one.
Term parse_term(std::string_view text, const Declarations& declarations, const Location& start,
                const OperatorTable& operators = builtin_operators());
/// Integers, names, `+ - * // % **`, `min`, `max` and parentheses.
Size parse_size(std::string_view text, const Location& start);
/// `true`, or comparisons of sizes joined by `and`.
Condition parse_condition(std::string_view text, const Location& start);
/// The same, among which those that start with a tensor of `declarations` are appended to `on_values` instead.
Condition parse_condition(std::string_view text, const Location& start, const Declarations& declarations,
                          std::vector<ValueCondition>& on_values);

/// The names that `graph`, which was read from `text`, has for each `None` after the first.
std::vector<std::string> made_up_sizes(const Graph& graph, std::string_view text);

/// These read back through the parsers.
std::string to_string(const Term& term);
std::string to_string(const Declarations& declarations);
std::string to_string(const Condition& on_sizes, std::span<const ValueCondition> on_values);

/// The root of a term that has several outputs, which are its operands. It is no operator of any table.
const Operation& several_outputs();
/// The terms that `term` lists, or else itself.
std::vector<Term> outputs_of(const Term& term);
/// The part of `term` under `root`, in a fixed order. With `share`, equal subterms are one node, and else none are.
Term subterm(const Term& term, std::size_t root, bool share = true);

/// The names that appear with a star, without it, in order of appearance.
std::vector<std::string> starred_names(const Declarations& declarations);

/// The axes that each starred name stands for, by its name without the star.
using StarAxes = std::map<std::string, Shape, std::less<>>;
/// The substitution of each starred name, without its star, by the product of its axes.
Substitution star_products(const StarAxes& stars);
Shape expand_stars(const Shape& shape, const StarAxes& stars);

/// Adds the nodes of `term` to `graph` and returns its value. `lookup` gives the value of a variable. Numbers become
/// constants and symbolic scalars `sizes` nodes; they take the element type of their sibling operands, or else
/// `element`. Throws an `Error` without a place if the shapes do not fit.
ValueId add_term(Graph& graph, const Term& term, const std::function<ValueId(const std::string&)>& lookup,
                 ElementType element, const StarAxes& stars = {});

/// The term that computes `root`, with the graph's named leaves as its variables. Shared values share a node.
Term term_of(const Graph& graph, ValueId root);

}  // namespace tautomer::ir
