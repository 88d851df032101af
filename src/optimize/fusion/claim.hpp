#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "fusion/neighbours.hpp"
#include "tautomer/rewrite/rule.hpp"

namespace tautomer::optimize {

/// A value of a `FusionClaim` in two terms: one for the prover, and one for the graph. They differ where a constant
/// counts as the number that it rounds, or where a guess has taken a step that real numbers cannot express.
struct ClaimValue {
  std::uint32_t proved = 0;
  std::uint32_t written = 0;
};

/// Ends a guess that does not fit the graph.
struct Misfit {};

/// The guess that some nodes compute a fused operator. Building one infers nothing, so it is cheap, and equal guesses
/// have equal keys.
class FusionClaim {
 public:
  /// Reports call it `rule_name`. The nodes are those from `operands` to `result`.
  FusionClaim(const Neighbours& around, rewrite::Vocabulary& vocabulary, std::string_view rule_name, ValueId result,
              std::span<const ValueId> operands);

  /// A value of the graph, through the nodes that make it of the operands.
  ClaimValue copy(ValueId value);
  ClaimValue number(double value);
  ClaimValue call(const ir::Operation& operation, std::span<const ClaimValue> operands);
  ClaimValue call(const ir::Operation& operation, std::initializer_list<ClaimValue> operands) {
    return call(operation, std::span(operands));
  }
  ClaimValue call(std::string_view name, std::initializer_list<ClaimValue> operands) {
    return call(ir::Operation(name), operands);
  }
  ClaimValue reshape(ClaimValue value, const ir::Shape& to) {
    return call(ir::Operation("reshape", {{"shape", to}}), {value});
  }
  ClaimValue broadcast(ClaimValue value, const ir::Shape& to) {
    return call(ir::Operation("broadcast_to", {{"shape", to}}), {value});
  }
  ClaimValue transpose(ClaimValue value, const ir::Axes& order);
  /// What the prover takes for any tensor of that shape.
  ClaimValue unknown(ClaimValue value, const ir::Shape& shape);
  /// From now on, `copy(value)` gives `same`.
  void assume(ValueId value, ClaimValue same);
  /// The real number that a constant of the graph stands for, if that is a plain one, and else the constant.
  double meant(double constant) const;

  /// Each is to equal the root.
  void add_form(ClaimValue form);

  std::string_view rule;
  ValueId root;
  /// Those that `copy` has gone through, in no order.
  std::vector<NodeId> nodes;
  /// The nodes above the operands on which an assumption rests. Others may use them too.
  std::vector<NodeId> context;
  /// The only comparisons that `copy` may go through. The prover decides others as if no value were infinite or NaN.
  std::vector<ValueId> allowed_tests;
  /// Further nodes that tools look for around the pattern.
  std::vector<NodeId> fringe;

  /// These are for a claim with all of its forms.
  std::u32string key() const;
  std::size_t form_count() const { return forms_.size(); }
  rewrite::Identity identity(std::size_t form) const;
  /// A form as a graph, with an input for each of `inputs`. Throws `Error` if it is ill-formed.
  ir::Graph graph(std::size_t form) const;
  std::vector<ValueId> inputs() const;

 private:
  /// A variable has a type, and a call an operation.
  struct Part {
    rewrite::TypeId type;
    ValueId input;
    rewrite::OperationId operation;
    std::vector<std::uint32_t> operands;
    double number = 0;
  };

  std::uint32_t add(Part part);
  ClaimValue call(rewrite::OperationId operation, std::span<const ClaimValue> operands);
  bool rounds(double exact, double constant) const;
  ir::Term term(std::uint32_t root_part) const;

  const Neighbours& around_;
  rewrite::Vocabulary& vocabulary_;
  ir::ElementType element_;
  std::vector<Part> parts_;
  std::unordered_map<ValueId, ClaimValue> copies_;
  ClaimValue original_;
  std::vector<ClaimValue> forms_;
};

}  // namespace tautomer::optimize
