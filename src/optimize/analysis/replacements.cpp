#include "analysis/replacements.hpp"

#include <algorithm>
#include <utility>

namespace tautomer::optimize {

std::vector<ValueId> stand_ins(const ir::Graph& graph, std::span<const ir::Replacement> replacements) {
  std::vector<ValueId> stand_in;
  for (std::size_t index = 0; index < graph.value_count(); ++index) stand_in.emplace_back(index);
  for (const auto& [old_value, new_value] : replacements) stand_in[old_value.index()] = new_value;
  return stand_in;
}

std::optional<std::vector<NodeId>> nodes_after(const ir::Graph& graph, std::span<const ir::Replacement> replacements) {
  enum class State : std::uint8_t { unseen, open, done };
  const std::vector<ValueId> stand_in = stand_ins(graph, replacements);
  std::vector<State> states(graph.node_count());
  std::vector<NodeId> order;
  std::vector<std::pair<NodeId, std::size_t>> path;
  const auto enter = [&](ValueId value) {
    const NodeId node = graph[stand_in[value.index()]].producer;
    if (!node.valid() || states[node.index()] == State::done) return true;
    path.emplace_back(node, 0);
    return std::exchange(states[node.index()], State::open) == State::unseen;
  };
  for (const ir::Output& output : graph.outputs()) {
    for (enter(output.value); !path.empty();) {
      const NodeId node = path.back().first;
      if (const std::size_t next = path.back().second++; next < graph[node].operands.size()) {
        if (!enter(graph[node].operands[next])) return std::nullopt;
        continue;
      }
      states[node.index()] = State::done;
      order.push_back(node);
      path.pop_back();
    }
  }
  return order;
}

Replacements joined(Replacements first, const Replacements& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<NodeId> without(std::vector<NodeId> nodes, std::vector<NodeId> others) {
  std::ranges::sort(others);
  std::erase_if(nodes, [&](NodeId node) { return std::ranges::binary_search(others, node); });
  return nodes;
}

}  // namespace tautomer::optimize
