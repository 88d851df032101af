#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::ir {

/// Gives each value a name of its own: that of the first output that it is, else the one it has, else letters.
class ValueNames {
 public:
  ValueNames(const Graph& graph, const std::vector<NodeId>& nodes);

  const std::string& raw(ValueId value);
  /// In quotes unless it is an identifier.
  std::string text(ValueId value);
  /// Whether operand `position` is a plain number that would get its element type back from its siblings.
  bool is_inline(const Node& node, std::size_t position) const;

 private:
  void claim(ValueId value, const std::string& name);

  const Graph& graph_;
  std::vector<std::string> names_;
  std::unordered_set<std::string> taken_;
  std::size_t letters_used_ = 0;
};

}  // namespace tautomer::ir
