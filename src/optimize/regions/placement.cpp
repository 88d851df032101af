#include "regions/placement.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::optimize {
namespace {

/// How many nodes deep a placement follows a constant subgraph.
constexpr int deepest_constant = 8;

/// Numbers a region's values, and writes into the key all that its outline will hold: a letter for each item, and then
/// numbers.
class Placer {
 public:
  Placer(GraphFacts& facts, rewrite::Vocabulary& vocabulary)
      : facts_(facts), info_(facts.info), graph_(facts.info.graph()), vocabulary_(vocabulary) {}

  Placement place(const Recognized& group) {
    for (const NodeId id : group.context) {
      add_node(id, 0);
      placement_.outputs.push_back(locals_.at(graph_[id].results.front()));
    }
    placement_.borrowed = placement_.values.size();
    add_region(group.nodes);
    placement_.spelled = {group.spelling, locals_.at(group.root)};
    placement_.key += {U's', static_cast<char32_t>(group.spelling->number), static_cast<char32_t>(placement_.borrowed),
                       placement_.spelled.root.index()};
    for (const ValueId input : group.inputs)
      placement_.key += placement_.spelled.inputs.emplace_back(local(input, 0)).index();
    return std::move(placement_);
  }

  Placement place(const Region& region) {
    add_region(region);
    return std::move(placement_);
  }

 private:
  void add_region(const Region& region) {
    placement_.is_exact = facts_.guards[graph_[region.front()].results.front().index()].is_exact();
    placement_.key += placement_.is_exact ? U'e' : U'r';
    for (const NodeId id : region) add_node(id, 0);
    const std::unordered_set<NodeId> members(region.begin(), region.end());
    const auto is_inside = [&](NodeId user) { return members.contains(user); };
    for (const NodeId id : region) {
      const ValueId result = graph_[id].results.front();
      if (!info_.is_visible(result) && std::ranges::all_of(info_.users(result), is_inside)) continue;
      placement_.outputs.push_back(locals_.at(result));
      placement_.key += {U'o', locals_.at(result).index()};
    }
  }

  ValueId local(ValueId value, int depth) {
    if (const auto found = locals_.find(value); found != locals_.end()) return found->second;
    if (!info_.is_run_time(value) && info_.rewritable(value) != nullptr && depth < deepest_constant) {
      add_node(graph_[value].producer, depth + 1);
      return locals_.at(value);
    }
    const auto [entry, is_new] =
        locals_.try_emplace(facts_.constants.equal.representative(graph_, value), placement_.values.size());
    if (is_new) add_input(value);
    return entry->second;
  }

  /// What a node of the region reads for `value`.
  ValueId operand_for(ValueId value, int depth) {
    const ValueId plain = local(value, depth);
    if (!placement_.operands[plain.index()] || !facts_.guards[value.index()].is_fenced() || placement_.is_exact)
      return plain;
    const auto [entry, is_new] = fences_.try_emplace(value, placement_.values.size());
    if (is_new) {
      append(value, std::vector{plain}, true);
      placement_.key += {U'|', plain.index()};
    }
    return entry->second;
  }

  void append(ValueId value, std::optional<std::vector<ValueId>> operands, bool is_fence = false) {
    placement_.values.push_back(value);
    placement_.operands.push_back(std::move(operands));
    placement_.is_fence.push_back(is_fence);
  }

  void add_input(ValueId value) {
    append(value, std::nullopt);
    const std::optional<ir::Operation>& uniform = facts_.constants.uniform(graph_, value);
    placement_.key +=
        {facts_.is_transposed(value) ? U't' : U'i', info_.type(value).index(),
         static_cast<char32_t>(info_.binding_time(value)), static_cast<char32_t>(facts_.guards[value.index()].laws),
         (uniform ? vocabulary_.intern(*uniform) : rewrite::OperationId()).index()};
    const ir::Signs signs = facts_.constants.signs(graph_, value);
    placement_.key += {signs.nonnegative, signs.nonpositive, signs.nonzero};
  }

  void add_node(NodeId id, int depth) {
    const ir::Node& node = graph_[id];
    std::vector<ValueId> operands;
    for (const ValueId operand : node.operands) operands.push_back(operand_for(operand, depth));
    placement_.key += {node.is_link ? U'l' : (node.charged ? U'n' : U'f'), info_.inferred(id)->operation.index(),
                       static_cast<char32_t>(operands.size())};
    for (const ValueId operand : operands) placement_.key += operand.index();
    if (const std::optional<std::size_t> group = facts_.fusions.group_of(id)) add_fusion(*group);
    locals_[node.results.front()] = ValueId(placement_.values.size());
    append(node.results.front(), std::move(operands));
  }

  void add_fusion(std::size_t group) {
    const auto position = std::ranges::find(placement_.fusions, group) - placement_.fusions.begin();
    if (position == std::ssize(placement_.fusions)) placement_.fusions.push_back(group);
    // The vocabulary numbers types, so the stake poses as a shape.
    const FusionStake& stake = facts_.fusions.stake(group);
    const ir::Type as_shape{
        ir::ElementType::other,
        {stake.cost, std::bit_cast<std::int64_t>(stake.seconds), std::bit_cast<std::int64_t>(stake.penalty)}};
    placement_.key += {U'p', static_cast<char32_t>(position), vocabulary_.intern(as_shape).index()};
  }

  GraphFacts& facts_;
  const GraphInfo& info_;
  const ir::Graph& graph_;
  rewrite::Vocabulary& vocabulary_;
  Placement placement_;
  std::unordered_map<ValueId, ValueId> locals_;
  std::unordered_map<ValueId, ValueId> fences_;
};

}  // namespace

bool GraphFacts::is_transposed(ValueId value) {
  if (transposed.empty()) {
    transposed.resize(info.graph().value_count());
    for (const NodeId id : info.order()) {
      const ir::Node& node = info.graph()[id];
      if (!info.is_run_time(id) || target::stops_transposes(node.operation)) continue;
      const bool is_reached =
          node.operation.is("transpose") ||
          std::ranges::any_of(node.operands, [&](ValueId operand) { return transposed[operand.index()]; });
      for (const ValueId result : node.results) transposed[result.index()] = is_reached;
    }
  }
  return transposed[value.index()];
}

Placement place_region(const Region& region, GraphFacts& facts, rewrite::Vocabulary& vocabulary) {
  return Placer(facts, vocabulary).place(region);
}

Placement place_fusion(const Recognized& group, GraphFacts& facts, rewrite::Vocabulary& vocabulary) {
  return Placer(facts, vocabulary).place(group);
}

}  // namespace tautomer::optimize
