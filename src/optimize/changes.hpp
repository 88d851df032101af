#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cost.hpp"
#include "excerpt.hpp"

namespace tautomer::optimize {

/// A rewrite within an excerpt's graph, to which its new nodes were added.
struct Change {
  std::vector<ir::Replacement> replacements;
  /// Run-time nodes alone.
  std::vector<NodeId> removed;
  Work before;
  Work after;
  std::vector<std::string> rules;
  std::shared_ptr<const Trace> trace;
  /// For each of the trace's values: the excerpt's own that it is, if any.
  std::vector<ValueId> origins;
  /// Empty if the change is to be made.
  std::optional<Declined::Cause> declined;
};

/// By value: its replacement, or else itself.
std::vector<ValueId> stand_ins(const ir::Graph& graph, std::span<const ir::Replacement> replacements);

/// The nodes that the outputs need once `replacements` are made, operands first; empty if they would form a cycle.
std::optional<std::vector<NodeId>> nodes_after(const ir::Graph& graph, std::span<const ir::Replacement> replacements);

/// Splits a candidate into the changes that can be made apart, and says of each that is cheaper at `point` whether to
/// make it. Those to be made are improvements each alone, and also one after the other.
std::vector<Change> judge(const Excerpt& excerpt, const ir::Graph& grown, const std::vector<ir::Replacement>& candidate,
                          const CostModel& costs, const Point& point, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
