#include "simplify.hpp"

#include <algorithm>

#include "tautomer/support/random.hpp"

namespace tautomer::optimize {
namespace {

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
  } else if (!operation.is("identity") && !operation.is("reshape") && !operation.is("broadcast_to") &&
             !operation.is("cast") && !operation.is("pad")) {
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
           (graph_[operand].kind != ir::ValueKind::result || is_named(operand));
  }

  void visit(NodeId id) {
    const ir::Node& node = graph_[id];
    if (!may_be_merged(node)) return;
    std::vector<ValueId> operands = node.operands;
    for (ValueId& operand : operands)
      operand = stand_in_[operand.index()].valid() ? stand_in_[operand.index()] : operand;
    if (const std::optional<std::size_t> position = passed_operand(graph_, node, operands)) {
      const ValueId operand = operands[*position];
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

/// Notes that `size >= low`, if that bounds a single name.
void require_at_least(ir::Ranges& ranges, const ir::Size& size, std::int64_t low) {
  const ir::Size name = size - size.constant_part();
  const ir::Symbol* symbol = name.as_symbol();
  if (symbol == nullptr || symbol->kind() != ir::Symbol::Kind::named) return;
  ir::Range range = ranges.of(symbol->name());
  range.low = std::max(range.low, (low - ir::Size(size.constant_part())).constant_part());
  if (range.low <= range.high.value_or(range.low)) ranges.declared[symbol->name()] = range;
}

}  // namespace

ValueId EqualConstants::representative(const ir::Graph& graph, ValueId value) {
  const std::optional<ir::Tensor>& data = graph[value].data;
  if (!data || data->bytes().size() > most_inspected_bytes) return value;
  const auto [entry, is_new] = known_.try_emplace(value, value);
  if (!is_new) return entry->second;
  const std::size_t hash = hash_value(*data);
  // The hash reads only the first elements, so many unequal constants may share one.
  constexpr int most_compared = 16;
  int compared = 0;
  for (auto [at, end] = by_hash_.equal_range(hash); at != end; ++at, ++compared) {
    if (*graph[at->second].data == *data) return entry->second = at->second;
  }
  if (compared < most_compared) by_hash_.emplace(hash, value);
  return value;
}

std::size_t merge_redundant_nodes(ir::Graph& graph) {
  const Merger merger(graph);
  graph.replace(merger.replacements);
  return merger.removed;
}

ir::Ranges implied_ranges(const ir::Graph& graph) {
  constexpr std::int64_t largest_index = std::int64_t{1} << 40U;
  ir::Ranges ranges = graph.ranges;
  for (const NodeId id : graph.live_nodes()) {
    const ir::Node& node = graph[id];
    if (node.operation.is("gather")) {
      const std::optional<ir::Tensor>& indices = graph[node.operands[1]].data;
      if (!indices || indices->element_count() != 1) continue;
      const std::int64_t index = indices->integer_at(0);
      if (index < -largest_index || index > largest_index) continue;
      require_at_least(ranges, graph[node.operands[0]].type.shape[node.operation.axis()],
                       index < 0 ? -index : index + 1);
    } else if (node.operation.is("slice")) {
      const ir::Size& length = graph[node.operands[0]].type.shape[node.operation.axis()];
      require_at_least(ranges, node.operation.size("start"), 0);
      require_at_least(ranges, length - node.operation.size("stop"), 0);
    }
  }
  return ranges;
}

}  // namespace tautomer::optimize
