#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/provenance.hpp"
#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

/// Why the way in which a value is computed must be kept.
enum class Hazard : std::uint8_t {
  none,
  cancellation,   ///< It is a difference that may be exact or small, or a term of one.
  magnitude,      ///< Moving its factors apart could overflow or underflow.
  product,        ///< Multiplying it out would square a cancellation.
  discontinuity,  ///< Its last bit may decide a comparison, a rounding, or the sign before a root or a logarithm.
  failed_check,
};

/// For a report, after the value's name.
std::string_view describe(Hazard hazard);

/// What the search may do with one value.
struct Guard {
  /// For all that is computed from it.
  Laws laws = Laws::real;
  /// If set, its users see it through a fence: it may be computed in another way, but no rule reaches into it.
  Hazard fence = Hazard::none;
  /// If set, its node takes part only in rewrites that keep every bit.
  Hazard exact = Hazard::none;

  bool is_fenced() const { return fence != Hazard::none; }
  bool is_exact() const { return exact != Hazard::none; }
};
/// By value.
using Guards = std::vector<Guard>;

/// The identity, as an operation that no algebraic rule mentions. It exists only in outlines, and costs nothing. Rules
/// that only move data pass it as they do any elementwise operator.
const ir::Operation& fence();
inline bool is_fence(const ir::Operation& operation) { return &operation.op() == &fence().op(); }

/// Keeps forms that would change floating-point results out of the search. docs/cost.md gives the reasoning.
class NumericsAnalysis {
 public:
  NumericsAnalysis(ConstantFacts& constants, Numerics numerics) : provenance_(constants), numerics_(numerics) {}

  Numerics numerics() const { return numerics_; }
  Guards guards(const GraphInfo& info);

  /// After a rewrite of these nodes failed its check: guards them more closely than before, so that the next search
  /// finds the next best form. False if nothing is left to guard.
  bool tighten(const ir::Graph& graph, std::span<const NodeId> nodes);
  /// Forgets what `tighten` added, and returns whether there was anything.
  bool relax() { return !std::exchange(learned_, {}).empty(); }

 private:
  ProvenanceFinder provenance_;
  Numerics numerics_;
  std::map<ValueId, Guard> learned_;
};

}  // namespace tautomer::optimize
