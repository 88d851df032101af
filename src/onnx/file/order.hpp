#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace tautomer::onnx {

struct TopologicalOrder {
  std::vector<std::size_t> items;
  /// If so, the last of `items` is on the cycle.
  bool has_cycle = false;
};

/// `roots` and all that they need, each after what it needs, and otherwise as in `roots`. Items index `needs`.
inline TopologicalOrder needed_first(std::span<const std::size_t> roots,
                                     const std::vector<std::vector<std::size_t>>& needs) {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(needs.size());
  std::vector<std::pair<std::size_t, std::size_t>> path;  // Each item, and how many of its needs are met.
  TopologicalOrder order;
  for (const std::size_t root : roots) {
    if (states[root] == State::unseen) path.emplace_back(root, 0);
    while (!path.empty()) {
      const auto [item, met] = path.back();
      states[item] = State::open;
      if (met == needs[item].size()) {
        states[item] = State::done;
        order.items.push_back(item);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const std::size_t next = needs[item][met];
      if (states[next] == State::open) return {{next}, true};
      if (states[next] == State::unseen) path.emplace_back(next, 0);
    }
  }
  return order;
}

}  // namespace tautomer::onnx
