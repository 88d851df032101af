#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/arithmetic.hpp"
#include "analysis/constants.hpp"

namespace tautomer::optimize {

/// How a value came about, as far as that bears on its rounding.
struct Provenance {
  /// That of its node. Null for a leaf, and for a node that is opaque or kept.
  const Arithmetic* arithmetic = nullptr;
  /// The value of which it is a rearrangement, or else itself.
  ValueId source;
  /// A value whose sign it has wherever that is not 0, or else itself.
  ValueId sign;
  bool is_nonnegative = false;
  /// An infinite or NaN constant flows into it.
  bool is_nonfinite = false;
  /// It is, or is made of, a constant far from 1.
  bool is_extreme = false;
  /// The power of 2 to which such constants take it, if all other leaves are near 1.
  float exponent = 0;
  /// The profile of the constant that it rearranges, if any.
  const ConstantProfile* constant = nullptr;

  // These pass through affine operators.
  /// Adding it is a subtraction.
  bool is_negated = false;
  /// It carries the rounding error of a sum of products, which is in proportion to those products.
  bool is_rounded = false;
  /// It depends on trained weights, so it is a round number or equal to another only by chance.
  bool is_noisy = false;
  /// It holds a sum that may be multiplied out.
  bool has_open_sum = false;
  /// It holds an elementwise product or quotient of two values whose magnitudes are unknown.
  bool is_rescaled = false;
  /// It is a sum whose terms may cancel, and the author may count on that being exact.
  bool is_difference = false;
};

/// Finds provenances. It remembers what it has read of operators and constants from round to round.
class ProvenanceFinder {
 public:
  explicit ProvenanceFinder(ConstantFacts& constants) : constants_(constants) {}

  /// By value. They last as long as the finder.
  std::vector<Provenance> find(const GraphInfo& info);

 private:
  Provenance of_leaf(const ir::Graph& graph, ValueId value);
  const Arithmetic* arithmetic_of(const GraphInfo& info, NodeId node);

  ConstantFacts& constants_;
  std::unordered_map<const rewrite::Inferred*, Arithmetic> arithmetic_;
};

}  // namespace tautomer::optimize
