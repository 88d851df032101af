#include "analysis/graph_info.hpp"

#include <algorithm>
#include <numeric>

namespace tautomer::optimize {

GraphInfo::GraphInfo(const ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::vector<NodeId> order)
    : graph_(graph), order_(std::move(order)), inferred_(graph.node_count()), values_(graph.value_count()) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const ir::Value& value = graph[ValueId(index)];
    if (value.kind == ir::ValueKind::constant) values_[index].binding_time = BindingTime::constant;
    if (value.kind == ir::ValueKind::param) values_[index].binding_time = BindingTime::ahead_of_time;
    if (value.name_is_used) values_[graph.resolve(ValueId(index)).index()].visible = true;
  }
  for (const ir::Output& output : graph.outputs()) values_[output.value.index()].visible = true;
  for (const NodeId node : order_) visit(node, vocabulary);
  list_users();
}

void GraphInfo::visit(NodeId id, rewrite::Vocabulary& vocabulary) {
  const ir::Node& node = graph_[id];
  BindingTime binding_time = BindingTime::constant;
  std::vector<rewrite::TypeId> types;
  types.reserve(node.operands.size());
  for (const ValueId operand : node.operands) {
    ValueInfo& facts = values_[operand.index()];
    if (!facts.type.valid()) facts.type = vocabulary.intern(graph_[operand].type);
    types.push_back(facts.type);
    binding_time = later(binding_time, facts.binding_time);
  }
  const bool is_opaque = node.operation.is_opaque();
  const rewrite::Inferred* inferred = is_opaque ? nullptr : vocabulary.infer(vocabulary.intern(node.operation), types);
  if (inferred != nullptr ? inferred->reads_sizes : !is_opaque || node.operation.text("signature").empty()) {
    binding_time = BindingTime::run_time;
  }
  if (inferred != nullptr) values_[node.results.front().index()].type = inferred->type;
  if (inferred != nullptr && !node.kept) {
    inferred_[id.index()] = inferred;
  } else {
    binding_time = later(binding_time, BindingTime::ahead_of_time);  // A run-time may fold it, but we do not.
  }
  for (const ValueId result : node.results) values_[result.index()].binding_time = binding_time;
}

void GraphInfo::list_users() {
  first_user_.assign(values_.size() + 1, 0);
  for (const NodeId node : order_) {
    for (const ValueId operand : graph_[node].operands) ++first_user_[operand.index()];
  }
  std::partial_sum(first_user_.begin(), first_user_.end(), first_user_.begin());
  users_.resize(first_user_.back());
  for (std::size_t at = order_.size(); at-- > 0;) {
    for (const ValueId operand : graph_[order_[at]].operands) users_[--first_user_[operand.index()]] = order_[at];
  }
}

const ir::Node* GraphInfo::rewritable(ValueId value) const {
  const NodeId producer = graph_[value].producer;
  return producer.valid() && inferred(producer) != nullptr ? &graph_[producer] : nullptr;
}

BindingTime GraphInfo::binding_time(NodeId node) const {
  return graph_[node].results.empty() ? BindingTime::run_time : binding_time(graph_[node].results.front());
}

std::span<const NodeId> GraphInfo::users(ValueId value) const {
  return {users_.data() + first_user_[value.index()], users_.data() + first_user_[value.index() + 1]};
}

}  // namespace tautomer::optimize
