#include "passes/cse.hpp"

#include <algorithm>
#include <array>

#include "analysis/constants.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::optimize {
namespace {

/// These do nothing if their result has the type of their operand.
constexpr auto idle_at_same_type = std::to_array<std::string_view>(
    {"identity", "reshape", "broadcast_to", "stretch", "tile", "cast", "pad", "pad_with", "pad_from", "resize"});

/// The position of an operand that is the node's result unchanged, if there is one.
std::optional<std::size_t> passed_operand(const ir::Graph& graph, const ir::Node& node,
                                          std::span<const ValueId> operands) {
  const ir::Operation& operation = node.operation;
  std::size_t position = 0;
  if (operation.is("where")) {
    const std::optional<ir::Tensor>& condition = graph[operands[0]].data;
    if (!condition || !condition->is_uniform()) return std::nullopt;
    position = condition->integer_at(0) != 0 ? 1 : 2;
  } else if (operation.is("transpose")) {
    if (!std::ranges::is_sorted(operation.axes("perm"))) return std::nullopt;
  } else if (operation.is("slice")) {
    if (operation.size("start") != 0) return std::nullopt;
  } else if (operation.is("concat")) {
    if (operands.size() != 1) return std::nullopt;
  } else if (std::ranges::count(idle_at_same_type, operation.name()) == 0) {
    return std::nullopt;
  }
  return graph[operands[position]].type == graph[node.results.front()].type ? std::optional(position) : std::nullopt;
}

bool may_be_merged(const ir::Node& node) {
  return !node.kept && (!node.operation.is_opaque() || !node.operation.text("signature").empty());
}

class Merger {
 public:
  explicit Merger(const ir::Graph& graph)
      : graph_(graph), stand_in_(graph.value_count()), is_output_(graph.value_count()) {
    for (const ir::Output& output : graph.outputs()) is_output_[output.value.index()] = true;
    for (const NodeId node : graph.live_nodes()) visit(node);
  }

  std::vector<ir::Replacement> replacements;
  std::size_t removed = 0;

 private:
  struct Seen {
    NodeId node;
    std::vector<ValueId> operands;
  };

  void replace(ValueId old_value, ValueId new_value) {
    stand_in_[old_value.index()] = new_value;
    replacements.push_back({old_value, new_value});
  }

  /// An `identity` is how a format gives a value a second name, so removing this one would only bring it back.
  bool only_renames(const ir::Node& node, ValueId operand) const {
    const auto is_named = [&](ValueId value) { return is_output_[value.index()] || graph_[value].name_is_used; };
    return node.operation.is("identity") && is_named(node.results.front()) &&
           (is_given(operand) || is_named(operand) || graph_[graph_[operand].producer].scope != node.scope);
  }

  /// An input or a constant, or what stands for one.
  bool is_given(ValueId value) const {
    const NodeId producer = graph_[value].producer;
    return !producer.valid() || (graph_[producer].operation.is_opaque() && !graph_[producer].charged);
  }

  /// The value that a `concat` puts together again from its slices, if it does.
  std::optional<ValueId> rejoined(const ir::Node& node, std::span<const ValueId> operands) const {
    if (!node.operation.is("concat")) return std::nullopt;
    ValueId whole;
    ir::Size offset;
    for (const ValueId part : operands) {
      const ir::Node* slice = graph_[part].producer.valid() ? &graph_[graph_[part].producer] : nullptr;
      if (slice == nullptr || slice->kept || !slice->operation.is("slice") ||
          slice->operation.axis() != node.operation.axis() || slice->operation.size("start") != offset ||
          (whole.valid() && current(slice->operands.front()) != whole)) {
        return std::nullopt;
      }
      whole = current(slice->operands.front());
      offset = slice->operation.size("stop");
    }
    return graph_[whole].type == graph_[node.results.front()].type && !is_link(whole) ? std::optional(whole)
                                                                                      : std::nullopt;
  }

  /// A node that two subgraphs share runs even if neither does. Sizes may divide, and a writer shares them by itself.
  bool may_run_anywhere(NodeId id) const {
    const ir::Node& node = graph_[id];
    return !node.operation.is_opaque() && !node.operands.empty() &&
           !may_fail_on_values(graph_.application(id).definition);
  }

  ValueId current(ValueId value) const { return stand_in_[value.index()].valid() ? stand_in_[value.index()] : value; }
  bool is_link(ValueId value) const { return graph_[value].producer.valid() && graph_[graph_[value].producer].is_link; }

  void visit(NodeId id) {
    const ir::Node& node = graph_[id];
    if (!may_be_merged(node)) return;
    std::vector<ValueId> operands = node.operands;
    for (ValueId& operand : operands) operand = current(operand);
    const bool is_in_chain =
        node.is_link || std::ranges::any_of(node.operands, [&](ValueId value) { return is_link(value); });
    const std::optional<std::size_t> position = passed_operand(graph_, node, operands);
    if (const std::optional<ValueId> same = position ? operands[*position] : rejoined(node, operands);
        same && !is_in_chain) {
      const ValueId operand = *same;
      if (only_renames(node, operand)) return;
      if (is_output_[node.results.front().index()]) is_output_[operand.index()] = true;
      replace(node.results.front(), operand);
      ++removed;
      return;
    }
    for (ValueId& operand : operands) operand = constants_.representative(graph_, operand);
    if (node.operation.is("add") || node.operation.is("mul")) std::ranges::sort(operands);
    std::uint64_t hash = hash_value(node.operation);
    for (const ValueId operand : operands) hash = mix(hash, operand.index());
    for (auto [at, end] = seen_.equal_range(hash); at != end; ++at) {
      const ir::Node& twin = graph_[at->second.node];
      if (at->second.operands != operands || twin.operation != node.operation) continue;
      if (graph_.types(twin.results) != graph_.types(node.results)) continue;
      if (twin.is_link != node.is_link) continue;
      if (twin.scope != node.scope && !may_run_anywhere(id)) continue;
      if (node.is_link) {
        // A chain is merged whole, at its last node, or not at all.
        stand_in_[node.results.front().index()] = twin.results.front();
        return;
      }
      for (std::size_t i = 0; i < node.results.size(); ++i) replace(node.results[i], twin.results[i]);
      ++removed;
      return;
    }
    seen_.emplace(hash, Seen{id, std::move(operands)});
  }

  const ir::Graph& graph_;
  std::vector<ValueId> stand_in_;
  std::vector<bool> is_output_;
  EqualConstants constants_;
  std::unordered_multimap<std::uint64_t, Seen> seen_;
};

}  // namespace

std::size_t merge_redundant_nodes(ir::Graph& graph) {
  const Merger merger(graph);
  graph.replace(merger.replacements);
  return merger.removed;
}

}  // namespace tautomer::optimize
