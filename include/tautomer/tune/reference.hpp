#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::tune {

/// Seeded random inputs for a graph, and what the graph's interpreter makes of them.
class Reference {
 public:
  /// Throws an `Error` if the graph is undefined on all the kinds of input that are tried.
  Reference(const ir::Graph& graph, const ir::SizeValues& sizes);

  /// The graph's inputs, and then its constants, as its loop program takes them.
  const std::vector<ir::Tensor>& operands() const { return operands_; }
  const std::vector<ir::Tensor>& outputs() const { return outputs_; }
  /// How these differ from the outputs by more than rounding explains; empty if they do not.
  std::string difference(std::span<const ir::Tensor> got) const;

 private:
  std::vector<ir::Tensor> operands_;
  std::vector<ir::Tensor> outputs_;
  std::vector<std::optional<ir::Tensor>> bounds_;
  /// By output: the elements that rounding may carry across a jump.
  std::vector<std::vector<bool>> is_open_;
};

}  // namespace tautomer::tune
