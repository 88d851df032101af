#pragma once

#include <span>
#include <vector>

#include "search/change_log.hpp"
#include "search/verify.hpp"

namespace tautomer::optimize {

struct Applied {
  /// What puts the new nodes to use. The caller makes them.
  Replacements replacements;
  /// The nodes that each change which failed its check would have removed.
  std::vector<std::vector<NodeId>> failed;
  /// The nodes that the changes made do without.
  std::vector<NodeId> removed;
};

/// Adds the nodes of the changes that passed their checks to `graph`, and logs all changes. `checks` is as
/// `Verifier::verify` returns it.
Applied apply_changes(ir::Graph& graph, std::span<const SearchedRegion> regions, std::span<const CheckResult> checks,
                      Making making, ChangeLog& log);

}  // namespace tautomer::optimize
