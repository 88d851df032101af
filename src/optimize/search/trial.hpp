#pragma once

#include <optional>
#include <vector>

#include "analysis/replacements.hpp"
#include "tautomer/eval/evaluate.hpp"

namespace tautomer::optimize {

/// The old and the new values of a rewrite, with only what computes them.
struct Trial {
  ir::Graph graph;
  std::vector<ValueId> old_values;
  std::vector<ValueId> new_values;

  /// `weights` gives the inputs of `graph` that are constants.
  static Trial of(const ir::Graph& graph, const Replacements& replacements, const eval::Bindings& weights);

  /// The old values, and then the new.
  ir::Lowered lowered() const;
  /// With what depends on constants alone computed. Throws `Error` if that is undefined.
  Trial folded(const Stop& stop) const;
  /// With an input in place of each value that both forms compute. They may then differ where they were equal.
  Trial without_shared_nodes() const;
  /// With each fixed size over `most` made about that, wherever the nodes allow. `cuts_weights` takes the start of each
  /// constant; otherwise the constants pin their sizes. Empty if no size can change.
  std::optional<Trial> shrunk(std::int64_t most, bool cuts_weights) const;
};

}  // namespace tautomer::optimize
