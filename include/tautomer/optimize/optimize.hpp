#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/graph.hpp"
#include "tautomer/optimize/rules.hpp"
#include "tautomer/optimize/trace.hpp"
#include "tautomer/support/progress.hpp"
#include "tautomer/support/stop.hpp"

namespace tautomer::target {
class Target;
}

namespace tautomer::optimize {

enum class Numerics : std::uint8_t {
  real,   ///< Identities of the real numbers, where they keep the result within its own rounding error.
  exact,  ///< Only what keeps every bit.
};

struct Options {
  /// Typical sizes. They guide cost alone.
  ir::SizeValues assumed;
  /// FLOPs charged for each run-time operator.
  std::int64_t op_cost = 1024;
  Numerics numerics = Numerics::real;
  /// The bytes by which folding may enlarge the constants.
  std::uint64_t growth_allowance = 4096;

  /// The result does not depend on it.
  int threads = 1;
  Stop stop;
  Progress progress;
  /// If null, the portable target with `op_cost`, which any other ignores.
  const target::Target* target = nullptr;
  /// Where no form wins at every size, keeps two under an opaque node that only the ONNX writer knows. `assumed` then
  /// decides nothing.
  bool dispatch = false;
};

/// The run-time work of some nodes. Shared nodes count once, constant subgraphs are free, and an opaque node counts as
/// an operator, with the FLOPs that its facts give.
struct Work {
  ir::Size flops;
  std::int64_t operators = 0;
  /// The bytes of all results.
  ir::Size bytes;
};

/// One part of the graph and a cheaper form of it.
struct Rewrite {
  /// The names of the nodes, or of their results, that the cheaper form does without.
  std::vector<std::string> nodes;
  Work before;
  Work after;
  /// The rules that together prove it.
  std::vector<std::string> rules;
  /// Never null. Repeated layers share one.
  std::shared_ptr<const Trace> trace;
  /// For each of the trace's values: its name in the graph, if it has one.
  std::vector<std::string> value_names;
  /// Not empty if the old form stays, for the sizes at which this does not hold.
  ir::Condition dispatched_when;
  /// Of one that was made: those of its rules that were only tested here. Each use of the others is proved.
  std::vector<std::string> tested_rules;
  /// What it does, as a sentence without its full stop. Rewrites that do the same have the same words.
  std::string effect;
  /// Estimated at the assumed sizes, and at large ones for the rest.
  double seconds_saved = 0;
};

struct Declined {
  enum class Cause : std::uint8_t {
    sizes,     ///< It is dearer at some sizes.
    fusion,    ///< It saves too little to break up a pattern that run-times fuse.
    check,     ///< It gave other values than the original.
    numerics,  ///< It could change floating-point results by more than rounding.
    time,      ///< It is estimated to take longer.
    memory,    ///< It needs a far larger tensor than any that the original has.
  };

  Rewrite rewrite;
  Cause cause = Cause::sizes;
  /// For `sizes`: where it is cheaper.
  ir::Condition cheaper_when;
  /// For `check`: how the values differ. For `numerics`: which value is at stake, and why. For `time`: how much longer.
  /// For `memory`: the type of that tensor. For `fusion`: the fused operators.
  std::string detail;
  /// What the target charges for each form.
  ir::Size cost_before;
  ir::Size cost_after;
};

/// Sizes other than the assumed ones, at which the result is dearer than the graph was.
struct Regret {
  /// Those that differ.
  ir::SizeValues sizes;
  double factor = 1;
};

/// A generated kernel in the place of some nodes.
struct KernelUse {
  std::string name;
  std::vector<std::string> nodes;
  /// At the typical sizes: the estimate for those nodes, and what was measured of the kernel.
  double seconds_before = 0;
  double seconds_after = 0;
};

/// What was saved outside of single rewrites. `operators` counts nodes here, those that run ahead of time too.
struct SideSavings {
  Work merged;
  Work folded;
  /// Nodes that lost their last reader.
  Work dead;
  /// In the place of the rewrites that keep their old form too, and so never positive.
  Work dispatched;
};

/// Sizes to assume, at which forms that were declined for their sizes would pay.
struct Advice {
  ir::SizeValues assumed;
  /// Positions in `Report::declined`, the largest saving first. No two remove the same node.
  std::vector<std::size_t> declined;
  /// Of the result's FLOPs, at those sizes.
  double share = 0;
};

/// A rule as people read it: an equation with its shapes and conditions, or the summary of a computed one.
struct RuleText {
  std::string lhs;
  std::string rhs;
  std::string shapes;
  std::string when;
  std::string summary;
};

struct Report {
  /// Empty if a count does not fit in 64 bits.
  std::optional<Work> before;
  std::optional<Work> after;
  std::vector<Rewrite> applied;
  std::vector<Declined> declined;
  /// Nodes that repeated another, or did nothing.
  std::size_t merged = 0;
  /// Values that became constants.
  std::size_t folded = 0;
  /// Values that did not, for the sake of the growth limit.
  std::size_t too_large_to_fold = 0;
  std::vector<std::string> warnings;
  /// False if `Options::stop` cut the search short. The graph is then still right, and no dearer.
  bool finished = true;
  /// Estimated for one thread. Empty if a size is neither fixed nor assumed, or the target has no profile.
  std::optional<double> seconds_before;
  std::optional<double> seconds_after;
  /// Those by over 10%, the worst first.
  std::vector<Regret> regrets;
  std::vector<KernelUse> kernels;
  /// How many fewer nodes the kernels leave.
  std::int64_t nodes_saved_by_kernels = 0;
  /// With the savings of `applied`, they make up the difference of `before` and `after`. Empty past 64 bits.
  std::optional<SideSavings> side_savings;
  /// A value for every named size: the assumed or pinned one, or else an example.
  ir::SizeValues example;
  /// Estimated at `example`. Empty if the target has no profile.
  std::optional<double> example_seconds_before;
  std::optional<double> example_seconds_after;
  std::optional<Advice> advice;
  /// The run-time nodes of the result that are not modelled, by operator, and those of them without a FLOP count.
  std::map<std::string, std::size_t> unmodelled;
  std::map<std::string, std::size_t> uncounted;
  /// Of every rule in `applied` and `declined`.
  std::map<std::string, RuleText> rule_texts;
};

/// Rewrites `graph` into an equivalent one. Each rewrite is never dearer within the graph's ranges and cheaper
/// somewhere, or is cheaper at the assumed sizes, or is estimated to be faster. It ends where no rewrite is left.
Report optimize(ir::Graph& graph, const Rules& rules, const Options& options = {});

/// The live nodes of a graph, with the parts of one run-time operator counted once.
std::int64_t count_nodes(const ir::Graph& graph);

}  // namespace tautomer::optimize
