#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::ir {

/// Primitive steps with no operators left between them. The `Operand` steps come first.
using Program = std::vector<Step>;

struct Lowered {
  Program program;
  /// The value of each `Operand` step: the graph's inputs in order, and then the constants that are no scalars.
  std::vector<ValueId> operands;
  /// The step of each root. With one root it is the last.
  std::vector<StepId> results;
  /// By value: its step, if it has one.
  std::vector<StepId> step_of;
};

/// What computes `roots`, as one program. Throws `Error` if it needs an opaque node.
Lowered lower(const Graph& graph, std::span<const ValueId> roots);

Program substitute(Program program, const Substitution& substitution);

/// By how much the axis that `step` slides over is longer than its window. Empty if it is no `Windows` step.
std::optional<Size> window_slack(const Program& program, const Step& step);

}  // namespace tautomer::ir
