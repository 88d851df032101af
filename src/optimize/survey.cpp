#include "survey.hpp"

#include <algorithm>
#include <numeric>

namespace tautomer::optimize {

Survey::Survey(const ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::vector<NodeId> order)
    : graph_(graph), order_(std::move(order)), inferred_(graph.node_count()), values_(graph.value_count()) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const ir::Value& value = graph[ValueId(index)];
    if (value.kind == ir::ValueKind::constant) values_[index].timing = Timing::constant;
    if (value.kind == ir::ValueKind::param) values_[index].timing = Timing::ahead_of_time;
    if (value.name_is_used) values_[graph.resolve(ValueId(index)).index()].visible = true;
  }
  for (const ir::Output& output : graph.outputs()) values_[output.value.index()].visible = true;
  for (const NodeId node : order_) visit(node, vocabulary);
  list_users();
}

void Survey::visit(NodeId id, rewrite::Vocabulary& vocabulary) {
  const ir::Node& node = graph_[id];
  Timing timing = Timing::constant;
  std::vector<rewrite::TypeId> types;
  types.reserve(node.operands.size());
  for (const ValueId operand : node.operands) {
    Facts& facts = values_[operand.index()];
    if (!facts.type.valid()) facts.type = vocabulary.intern(graph_[operand].type);
    types.push_back(facts.type);
    timing = std::max(timing, facts.timing);
  }
  const bool is_opaque = node.operation.is_opaque();
  const rewrite::Inferred* inferred = is_opaque ? nullptr : vocabulary.infer(vocabulary.intern(node.operation), types);
  if (inferred != nullptr ? inferred->reads_sizes : !is_opaque || node.operation.text("signature").empty()) {
    timing = Timing::run_time;
  }
  if (inferred != nullptr) values_[node.results.front().index()].type = inferred->type;
  if (inferred != nullptr && !node.kept) {
    inferred_[id.index()] = inferred;
  } else {
    timing = std::max(timing, Timing::ahead_of_time);  // A run-time may fold it, but we do not.
  }
  for (const ValueId result : node.results) values_[result.index()].timing = timing;
}

void Survey::list_users() {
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

const ir::Node* Survey::rewritable(ValueId value) const {
  const NodeId producer = graph_[value].producer;
  return producer.valid() && inferred(producer) != nullptr ? &graph_[producer] : nullptr;
}

Timing Survey::timing(NodeId node) const {
  return graph_[node].results.empty() ? Timing::run_time : timing(graph_[node].results.front());
}

std::span<const NodeId> Survey::users(ValueId value) const {
  return {users_.data() + first_user_[value.index()], users_.data() + first_user_[value.index() + 1]};
}

Work Survey::work(std::span<const NodeId> nodes) const {
  // Summing all at once keeps the time linear where there are many different sizes.
  std::vector<ir::Monomial> flops;
  std::vector<ir::Monomial> bytes;
  const auto append = [](std::vector<ir::Monomial>& sum, const ir::Size& size) {
    sum.insert(sum.end(), size.monomials().begin(), size.monomials().end());
    sum.push_back({{}, size.constant_part()});
  };
  std::int64_t operators = 0;
  for (const NodeId id : nodes) {
    const ir::Node& node = graph_[id];
    if (timing(id) != Timing::run_time) continue;
    operators += node.charged ? 1 : 0;
    if (node.operation.is_opaque()) continue;
    append(flops, inferred(id) != nullptr ? inferred(id)->flops : graph_.application(id).flops());
    const ir::Type& type = graph_[node.results.front()].type;
    append(bytes, product(type.shape) * static_cast<std::int64_t>(byte_width(type.element)));
  }
  return {ir::Size(std::move(flops)), operators, ir::Size(std::move(bytes))};
}

}  // namespace tautomer::optimize
