#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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
  /// If set, says which new nodes the output format can hold. Any thread may call it.
  std::function<bool(const ir::Operation&, std::span<const ir::Type> operands)> can_write;
  /// The result does not depend on it.
  int threads = 1;
  Stop stop;
  Progress progress;
  /// If null, the portable target with `op_cost`, which any other ignores. `can_write` restricts either further.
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
  /// For `memory`: the type of that tensor.
  std::string detail;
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
};

/// Rewrites `graph` into an equivalent one. Each rewrite is never dearer within the graph's ranges and cheaper
/// somewhere, or is cheaper at the assumed sizes. It ends where no rewrite is left, so a second call changes nothing.
Report optimize(ir::Graph& graph, const Rules& rules, const Options& options = {});

}  // namespace tautomer::optimize
