#include "changes.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "disjoint_sets.hpp"

namespace tautomer::optimize {
namespace {

using Replacements = std::vector<ir::Replacement>;

std::vector<NodeId> without(std::vector<NodeId> nodes, std::vector<NodeId> others) {
  std::ranges::sort(others);
  std::erase_if(nodes, [&](NodeId node) { return std::ranges::binary_search(others, node); });
  return nodes;
}

std::vector<NodeId> all_nodes(const ir::Graph& graph) {
  std::vector<NodeId> nodes;
  for (std::size_t index = 0; index < graph.node_count(); ++index) nodes.emplace_back(index);
  return nodes;
}

class Judge {
 public:
  Judge(const Excerpt& excerpt, const ir::Graph& grown, const CostModel& costs, rewrite::Vocabulary& vocabulary)
      : excerpt_(excerpt),
        graph_(grown),
        costs_(costs),
        survey_(grown, vocabulary, all_nodes(grown)),
        original_(grown.live_nodes()) {}

  /// Replacements belong together if the nodes that they remove or add touch.
  std::vector<Replacements> split(const Replacements& candidate) const {
    const std::vector<NodeId> kept = nodes_after(graph_, candidate).value_or(original_);
    std::vector<bool> differs(graph_.value_count());
    for (const auto& nodes : {without(original_, kept), without(kept, original_)}) {
      for (const NodeId node : nodes) differs[graph_[node].results.front().index()] = true;
    }
    DisjointSets touching(graph_.value_count());
    for (std::size_t index = 0; index < differs.size(); ++index) {
      if (!differs[index]) continue;
      for (const ValueId operand : graph_[graph_[ValueId(index)].producer].operands) {
        if (differs[operand.index()]) touching.unite(index, operand.index());
      }
    }
    for (const auto& [old_value, new_value] : candidate) {
      if (differs[new_value.index()]) touching.unite(old_value.index(), new_value.index());
    }
    return touching.partition(candidate, [](const ir::Replacement& one) { return one.old_value.index(); });
  }

  /// What `replacements` change once those `earlier` are made; empty if they cannot be made.
  std::optional<Change> effect(const Replacements& earlier, const Replacements& replacements) const {
    Replacements all = earlier;
    all.insert(all.end(), replacements.begin(), replacements.end());
    const std::optional<std::vector<NodeId>> before = earlier.empty() ? original_ : nodes_after(graph_, earlier);
    const std::optional<std::vector<NodeId>> after = nodes_after(graph_, all);
    if (!before || !after || transposed_vector_products(*after, all) > transposed_vector_products(*before, earlier)) {
      return std::nullopt;
    }
    Change change{replacements, without(*before, *after)};
    std::erase_if(change.removed, [&](NodeId node) { return survey_.timing(node) != Timing::run_time; });
    change.before = survey_.work(change.removed);
    change.after = survey_.work(without(*after, *before));
    if (!is_worth_lost_fusions(change)) {
      change.declined = Declined::Cause::fusion;
    } else if (!costs_.improves(change.before, change.after)) {
      change.declined = Declined::Cause::sizes;
    }
    return change;
  }

 private:
  /// ONNX Runtime 1.26 fuses a transpose into a product with a vector on its right, and then computes it wrongly.
  std::size_t transposed_vector_products(const std::vector<NodeId>& nodes, const Replacements& replacements) const {
    const std::vector<ValueId> stand_in = stand_ins(graph_, replacements);
    return static_cast<std::size_t>(std::ranges::count_if(nodes, [&](NodeId id) {
      const ir::Node& node = graph_[id];
      if (!node.operation.is("matmul") || graph_[node.operands[1]].type.rank() != 1) return false;
      const ValueId left = stand_in[node.operands[0].index()];
      const NodeId producer = graph_[left].producer;
      if (producer.valid()) return graph_[producer].operation.is("transpose");
      const auto position = std::ranges::find(graph_.inputs(), left) - graph_.inputs().begin();
      const bool is_input = std::cmp_less(position, excerpt_.inputs.size());
      return is_input && excerpt_.inputs[static_cast<std::size_t>(position)].is_transposed &&
             id.index() >= excerpt_.graph.node_count();
    }));
  }

  bool is_worth_lost_fusions(const Change& change) const {
    std::set<std::size_t> broken;
    std::vector<NodeId> others;
    for (const NodeId node : change.removed) {
      const bool is_original = node.index() < excerpt_.pattern_of.size();
      if (is_original && excerpt_.pattern_of[node.index()]) {
        broken.insert(*excerpt_.pattern_of[node.index()]);
      } else {
        others.push_back(node);
      }
    }
    if (broken.empty()) return true;
    ir::Size touched = costs_.total(survey_.work(others));
    for (const std::size_t pattern : broken) touched += costs_.total(excerpt_.pattern_work[pattern]);
    return costs_.saves_over(costs_.total(change.before) - costs_.total(change.after), touched, fusion_margin_percent);
  }

  const Excerpt& excerpt_;
  const ir::Graph& graph_;
  const CostModel& costs_;
  Survey survey_;
  std::vector<NodeId> original_;
};

}  // namespace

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

std::vector<Change> judge(const Excerpt& excerpt, const ir::Graph& grown, const Replacements& candidate,
                          const CostModel& costs, const Point& point, rewrite::Vocabulary& vocabulary) {
  const Judge judge(excerpt, grown, costs, vocabulary);
  const std::vector<Replacements> parts = judge.split(candidate);
  std::vector<Change> changes;
  Replacements made;
  const auto consider = [&](const Replacements& part) {
    std::optional<Change> change = judge.effect({}, part);
    if (change && !change->declined && !made.empty()) change = judge.effect(made, part);
    if (!change) return;
    if (!change->declined) made.insert(made.end(), part.begin(), part.end());
    if (!change->declined || point(costs.total(change->before) - costs.total(change->after)) > 0) {
      changes.push_back(std::move(*change));
    }
  };
  std::ranges::for_each(parts, consider);
  if (changes.empty() && parts.size() > 1) consider(candidate);
  return changes;
}

}  // namespace tautomer::optimize
