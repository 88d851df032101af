#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/replacements.hpp"
#include "tautomer/optimize/rules.hpp"
#include "tautomer/optimize/trace.hpp"

namespace tautomer::optimize {

/// The scalar that each constant among a graph's new values stands for.
using NewScalars = std::map<ValueId, rewrite::OperationId>;

/// For each of `entries`, whose operands are earlier ones, whether `roots` reach it without passing through one that
/// `stops` holds for.
template <class Entry, class Stops>
std::vector<bool> reached(const std::vector<Entry>& entries, const Trace::Positions& roots, const Stops& stops) {
  std::vector<bool> seen(entries.size());
  for (const std::size_t root : roots) seen[root] = true;
  for (std::size_t at = entries.size(); at-- > 0;) {
    if (!seen[at] || stops(at)) continue;
    for (const std::size_t operand : entries[at].operands) seen[operand] = true;
  }
  return seen;
}

/// A graph with new nodes, and the e-graph that they were extracted from.
struct Extracted {
  const ir::Graph& graph;
  rewrite::TensorEGraph& egraph;
  /// The id of the exact term of each value that is not new.
  const std::vector<rewrite::ClassId>& classes;
  const NewScalars& scalars;
};

struct Explanation {
  /// Those that together prove a rewrite.
  std::vector<std::string> rules;
  std::shared_ptr<const Trace> trace;
  /// For each of the trace's values: the graph's own that it is, if any.
  std::vector<ValueId> origins;
  /// The rules with a step that the prover did not show.
  std::vector<std::string> tested;
};

/// One for each rewrite. Where `proves` says so, each step by a rule that is not proved once and for all is proved.
std::vector<Explanation> explain(std::span<const Replacements> rewrites, const std::vector<bool>& proves,
                                 const Extracted& extracted, const Rules::Compiled& rules);

}  // namespace tautomer::optimize
