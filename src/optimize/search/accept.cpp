#include "search/accept.hpp"

#include <algorithm>
#include <set>

#include "search/split.hpp"

namespace tautomer::optimize {
namespace {

std::vector<NodeId> all_nodes(const ir::Graph& graph) {
  std::vector<NodeId> nodes;
  for (std::size_t index = 0; index < graph.node_count(); ++index) nodes.emplace_back(index);
  return nodes;
}

class ChangeCoster {
 public:
  ChangeCoster(const Outline& outline, const ir::Graph& grown, const CostModel& costs, rewrite::Vocabulary& vocabulary)
      : outline_(outline),
        graph_(grown),
        costs_(costs),
        info_(grown, vocabulary, all_nodes(grown)),
        original_(grown.live_nodes()) {}

  /// What `replacements` change once those `earlier` are made; empty if they cannot be made.
  std::optional<Change> effect(const Replacements& earlier, const Replacements& replacements) const {
    const Replacements all = joined(earlier, replacements);
    const std::optional<std::vector<NodeId>> before = earlier.empty() ? original_ : nodes_after(graph_, earlier);
    const std::optional<std::vector<NodeId>> after = nodes_after(graph_, all);
    if (!before || !after || unwritable_pairs(*after, all) > unwritable_pairs(*before, earlier)) return std::nullopt;
    Change change{replacements, without(*before, *after)};
    std::erase_if(change.removed, [&](NodeId node) { return !info_.is_run_time(node); });
    change.before = costs_.cost(info_, change.removed);
    change.after = costs_.cost(info_, without(*after, *before));
    if (!is_worth_lost_fusions(change)) {
      change.declined = Declined::Cause::fusion;
    } else if (!costs_.improves(change.before, change.after)) {
      change.declined = Declined::Cause::sizes;
    }
    return change;
  }

 private:
  bool is_new(NodeId node) const { return node.index() >= outline_.graph.node_count(); }

  /// Extraction has asked the target about each node alone. This counts those that it refuses after a `transpose`.
  std::ptrdiff_t unwritable_pairs(const std::vector<NodeId>& nodes, const Replacements& replacements) const {
    const std::vector<ValueId> stand_in = stand_ins(graph_, replacements);
    const auto reads_transpose = [&](NodeId id) {
      const ValueId first = stand_in[graph_[id].operands.front().index()];
      if (graph_[first].producer.valid()) return graph_[graph_[first].producer].operation.is("transpose");
      if (!is_new(id) || graph_[first].data) return false;
      const auto position = std::ranges::find(graph_.inputs(), first) - graph_.inputs().begin();
      return outline_.inputs[static_cast<std::size_t>(position)].is_transposed;
    };
    return std::ranges::count_if(nodes, [&](NodeId id) {
      const ir::Node& node = graph_[id];
      if (node.operands.empty() || !reads_transpose(id)) return false;
      const std::vector<ir::Type> types = graph_.types(node.operands);
      return !costs_.target().can_write({node.operation, types, true}) &&
             costs_.target().can_write({node.operation, types, false});
    });
  }

  bool is_worth_lost_fusions(const Change& change) const {
    std::set<std::size_t> broken;
    std::vector<NodeId> others;
    for (const NodeId node : change.removed) {
      if (!is_new(node) && outline_.fusion_of[node.index()]) {
        broken.insert(*outline_.fusion_of[node.index()]);
      } else {
        others.push_back(node);
      }
    }
    if (broken.empty()) return true;
    ir::Size touched = costs_.cost(info_, others).total;
    std::int64_t margin_percent = 0;
    for (const std::size_t fusion : broken) {
      touched += outline_.fusions[fusion].cost;
      margin_percent = std::max(margin_percent, outline_.fusions[fusion].margin_percent);
    }
    return costs_.saves_over(change.before.total - change.after.total, touched, margin_percent);
  }

  const Outline& outline_;
  const ir::Graph& graph_;
  const CostModel& costs_;
  GraphInfo info_;
  std::vector<NodeId> original_;
};

}  // namespace

std::vector<Change> accept_changes(const Outline& outline, const ir::Graph& grown, const Replacements& candidate,
                                   const CostModel& costs, const SizePoint& point, rewrite::Vocabulary& vocabulary) {
  const ChangeCoster coster(outline, grown, costs, vocabulary);
  const std::vector<Replacements> parts = split_candidate(grown, candidate);
  std::vector<Change> changes;
  Replacements accepted;
  const auto consider = [&](const Replacements& part) {
    std::optional<Change> change = coster.effect({}, part);
    if (change && !change->declined && !accepted.empty()) change = coster.effect(accepted, part);
    if (!change) return;
    if (!change->declined) accepted = joined(std::move(accepted), part);
    if (!change->declined || point(change->before.total - change->after.total) > 0)
      changes.push_back(std::move(*change));
  };
  std::ranges::for_each(parts, consider);
  if (changes.empty() && parts.size() > 1) consider(candidate);
  return changes;
}

}  // namespace tautomer::optimize
