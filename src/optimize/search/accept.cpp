#include "search/accept.hpp"

#include <algorithm>
#include <set>

#include "search/split.hpp"
#include "tautomer/support/union_find.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::optimize {
namespace {

std::vector<NodeId> all_nodes(const ir::Graph& graph) {
  std::vector<NodeId> nodes;
  for (std::size_t index = 0; index < graph.node_count(); ++index) nodes.emplace_back(index);
  return nodes;
}

class ChangeCoster {
 public:
  ChangeCoster(const Outline& outline, const ir::Graph& grown, const CostModel& costs,
               std::span<const SizePoint> points, rewrite::Vocabulary& vocabulary)
      : outline_(outline),
        graph_(grown),
        costs_(costs),
        points_(points),
        info_(grown, vocabulary, all_nodes(grown)),
        original_(grown.live_nodes()) {}

  /// What `replacements` change once those `earlier` are made; empty if they cannot be made.
  std::optional<Change> effect(const Replacements& earlier, const Replacements& replacements) const {
    const Replacements all = joined(earlier, replacements);
    const std::optional<std::vector<NodeId>> before = earlier.empty() ? original_ : nodes_after(graph_, earlier);
    const std::optional<std::vector<NodeId>> after = nodes_after(graph_, all);
    if (!before || !after) return std::nullopt;
    Change change{replacements, without(*before, *after)};
    std::erase_if(change.removed,
                  [&](NodeId node) { return !info_.is_run_time(node) || is_fence(graph_[node].operation); });
    const std::vector<NodeId> added = without(*after, *before);
    change.costs = {costs_.cost(info_, change.removed), costs_.cost(info_, added),
                    kernel_count(added) - kernel_count(change.removed)};
    // The writer makes the vector of each a column, and the product a vector again.
    const std::ptrdiff_t reshapes =
        2 * std::max<std::ptrdiff_t>(unwritable_pairs(*after, all) - unwritable_pairs(*before, earlier), 0);
    change.costs.after.work.operators += reshapes;
    if (reshapes > 0) change.costs.after.total += reshapes * costs_.target().rates(ir::Operation("identity")).per_node;
    std::vector<NodeId> newly_timed = added;
    for (const NodeId link : without(loose_links(*after, all), loose_links(*before, earlier))) {
      if (is_inner_slice(graph_[link])) newly_timed.push_back(link);
      ++change.costs.after.work.operators;
      change.costs.after.total += costs_.target().rates(graph_[link].operation).per_node;
    }
    if (costs_.target().profile() != nullptr) {
      const Timer timer_before = timer(*before, earlier);
      const Timer timer_after = timer(*after, all);
      std::vector<NodeId> timed_before = change.removed;
      // A transpose that stays takes another time if its neighbour comes or goes.
      for (const NodeId id : without(*after, added)) {
        if (!graph_[id].operation.is("transpose") || timer_before.is_in_chain(id) == timer_after.is_in_chain(id))
          continue;
        timed_before.push_back(id);
        newly_timed.push_back(id);
      }
      change.costs.time_before = timer_before.times(timed_before, points_);
      change.costs.time_after = timer_after.times(newly_timed, points_, true);
      if (const std::optional<SizePoint>& far = costs_.far()) {
        change.costs.is_slower_far_off = timer_after.times(newly_timed, {&*far, 1}, true)
                                             .front()
                                             .is_clearly_above(timer_before.time(timed_before, *far));
      }
    }
    const auto is_fused = [&](NodeId node) { return is_fused_operator(graph_[node].operation); };
    if (outline_.spelled.spelling != nullptr && std::ranges::any_of(added, is_fused)) {
      change.costs.fuses = outline_.spelled.spelling->fusing;
    } else {
      change.costs.stake = stake_of(change, *before, earlier);
    }
    change.declined = objection(change.costs, costs_);
    if (change.declined) change.dispatch_margin = dispatch_margin(change.costs, costs_, points_);
    return change;
  }

 private:
  bool is_new(NodeId node) const { return node.index() >= outline_.graph.node_count(); }

  ValueId behind_fence(ValueId value, const std::vector<ValueId>& stand_in) const {
    value = stand_in[value.index()];
    const NodeId producer = graph_[value].producer;
    return producer.valid() && is_fence(graph_[producer].operation)
               ? behind_fence(graph_[producer].operands.front(), stand_in)
               : value;
  }

  /// The links among `nodes` whose run-time operator has been taken apart, and that are now operators of their own.
  std::vector<NodeId> loose_links(const std::vector<NodeId>& nodes, const Replacements& replacements) const {
    const auto is_link = [&](NodeId node) { return node.valid() && graph_[node].is_link; };
    if (std::ranges::none_of(original_, is_link)) return {};
    const std::vector<ValueId> stand_in = stand_ins(graph_, replacements);
    const std::vector<ValueId> unchanged = stand_ins(graph_, {});
    UnionFind<NodeId> chains(graph_.node_count());
    std::vector<NodeId> broken = without(original_, nodes);
    for (const NodeId user : all_nodes(graph_)) {
      if (is_fence(graph_[user].operation)) continue;
      for (const ValueId operand : graph_[user].operands) {
        const NodeId link = graph_[behind_fence(operand, is_new(user) ? stand_in : unchanged)].producer;
        if (is_link(link) && !is_new(user)) chains.unite(link, user);
        if (is_link(link) && is_new(user) && std::ranges::count(nodes, user) != 0) broken.push_back(link);
      }
    }
    for (const auto& [old_value, new_value] : replacements) {
      if (is_link(graph_[new_value].producer)) broken.push_back(graph_[new_value].producer);
    }
    for (NodeId& node : broken) node = chains.find(node);
    std::vector<NodeId> loose;
    std::ranges::copy_if(nodes, std::back_inserter(loose), [&](NodeId node) {
      return is_link(node) && std::ranges::count(broken, chains.find(node)) != 0;
    });
    return loose;
  }

  /// Extraction has asked the target about each node alone. This counts those that it refuses after a `transpose`.
  std::ptrdiff_t unwritable_pairs(const std::vector<NodeId>& nodes, const Replacements& replacements) const {
    const std::vector<ValueId> stand_in = stand_ins(graph_, replacements);
    return std::ranges::count_if(nodes, [&](NodeId id) {
      const ir::Node& node = graph_[id];
      if (!node.operation.is("matmul")) return false;
      const std::vector<ir::Type> types = graph_.types(node.operands);
      return !costs_.target().can_write({node.operation, types, true}) &&
             costs_.target().can_write({node.operation, types, false}) &&
             is_transposed(node.operands.front(), stand_in);
    });
  }

  bool is_transposed(ValueId start, const std::vector<ValueId>& stand_in) const {
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending{start}; !pending.empty();) {
      const ValueId value = behind_fence(pending.back(), stand_in);
      pending.pop_back();
      if (graph_[value].data || !seen.insert(value).second) continue;
      if (!graph_[value].producer.valid()) {
        const auto position = std::ranges::find(graph_.inputs(), value) - graph_.inputs().begin();
        if (outline_.inputs[static_cast<std::size_t>(position)].is_transposed) return true;
        continue;
      }
      const ir::Node& node = graph_[graph_[value].producer];
      if (node.operation.is("transpose")) return true;
      if (!target::stops_transposes(node.operation))
        pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
    return false;
  }

  std::ptrdiff_t kernel_count(const std::vector<NodeId>& nodes) const {
    return std::ranges::count_if(nodes, [&](NodeId id) {
      const ir::Operation& operation = graph_[id].operation;
      return info_.is_run_time(id) && !is_fence(operation) && !operation.is("reshape") && !operation.is("expand_dims");
    });
  }

  /// For the nodes that are `live` after `replacements`.
  Timer timer(const std::vector<NodeId>& live, const Replacements& replacements) const {
    return {costs_.target(), info_, live, stand_ins(graph_, replacements),
            [this](ValueId value) { return outline_.scalar(value); }};
  }

  std::optional<FusionStake> stake_of(const Change& change, const std::vector<NodeId>& live,
                                      const Replacements& earlier) const {
    std::set<std::size_t> broken;
    std::vector<NodeId> others;
    for (const NodeId node : change.removed) {
      if (!is_new(node) && outline_.fusion_of[node.index()]) {
        broken.insert(*outline_.fusion_of[node.index()]);
      } else {
        others.push_back(node);
      }
    }
    if (broken.empty()) return std::nullopt;
    FusionStake stake{costs_.cost(info_, others).total};
    if (costs_.target().profile() != nullptr)
      stake.seconds = timer(live, earlier).time(others, points_.front()).total();
    for (const std::size_t fusion : broken) {
      stake.cost += outline_.fusions[fusion].cost;
      stake.seconds += outline_.fusions[fusion].seconds;
      stake.penalty += outline_.fusions[fusion].penalty;
      stake.operators.insert(outline_.fusions[fusion].operators.begin(), outline_.fusions[fusion].operators.end());
    }
    return stake;
  }

  const Outline& outline_;
  const ir::Graph& graph_;
  const CostModel& costs_;
  std::span<const SizePoint> points_;
  GraphInfo info_;
  std::vector<NodeId> original_;
};

}  // namespace

std::vector<Change> accept_changes(const Outline& outline, const ir::Graph& grown, const Replacements& candidate,
                                   const CostModel& costs, std::span<const SizePoint> points, std::size_t extracted_at,
                                   rewrite::Vocabulary& vocabulary) {
  const ChangeCoster coster(outline, grown, costs, points, vocabulary);
  const std::vector<Replacements> parts = split_candidate(grown, candidate);
  std::vector<Change> changes;
  Replacements accepted;
  const auto consider = [&](const Replacements& part) {
    std::optional<Change> change = coster.effect({}, part);
    if (change && !change->declined && !accepted.empty()) change = coster.effect(accepted, part);
    if (!change) return;
    if (!change->declined) accepted = joined(std::move(accepted), part);
    if (!change->declined || points[extracted_at](change->costs.before.total - change->costs.after.total) > 0)
      changes.push_back(std::move(*change));
  };
  std::ranges::for_each(parts, consider);
  if (changes.empty() && parts.size() > 1) consider(candidate);
  return changes;
}

}  // namespace tautomer::optimize
