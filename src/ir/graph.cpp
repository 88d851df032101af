#include "tautomer/ir/graph.hpp"

#include <cassert>
#include <unordered_set>
#include <utility>

namespace tautomer::ir {
namespace {

const Operator& opaque_operator() {
  static const Operator op{
      "opaque", 0, any_count, {{"label", AttributeKind::text}, {"signature", AttributeKind::text}}};
  return op;
}

}  // namespace

ValueId Graph::add_value(Value value) {
  values_.push_back(std::move(value));
  replaced_by_.emplace_back();
  return ValueId(values_.size() - 1);
}

ValueId Graph::add_input(std::string name, Type type, ValueKind kind) {
  assert(kind == ValueKind::input || kind == ValueKind::param);
  return inputs_.emplace_back(add_value({std::move(name), std::move(type), kind}));
}

ValueId Graph::add_constant(std::string name, Tensor data) {
  Type type = data.type();
  return add_value({std::move(name), std::move(type), ValueKind::constant, {}, std::move(data)});
}

ValueId Graph::add(const Operation& operation, std::vector<ValueId> operands, std::string name) {
  for (ValueId& operand : operands) operand = resolve(operand);
  Application application = ir::apply(operation, types(operands));
  const ValueId result = add_value({std::move(name), application.type(), ValueKind::result, NodeId(nodes_.size())});
  std::uint32_t scope = 0;
  for (const ValueId operand : operands) {
    if ((*this)[operand].producer.valid()) scope = std::max(scope, (*this)[(*this)[operand].producer].scope);
  }
  nodes_.push_back({.operation = std::move(application.operation),
                    .operands = std::move(operands),
                    .results = {result},
                    .scope = scope});
  return result;
}

NodeId Graph::add_opaque(std::string label, std::vector<ValueId> operands, std::vector<Value> results,
                         std::string signature) {
  for (ValueId& operand : operands) operand = resolve(operand);
  const NodeId id(nodes_.size());
  const std::vector<Operation::NamedAttribute> attributes{{"label", std::move(label)},
                                                          {"signature", std::move(signature)}};
  Node node{Operation(opaque_operator(), attributes), std::move(operands), {}};
  for (Value& result : results) {
    node.results.push_back(add_value({std::move(result.name), std::move(result.type), ValueKind::result, id}));
  }
  nodes_.push_back(std::move(node));
  return id;
}

void Graph::add_output(std::string name, ValueId value) { outputs_.push_back({std::move(name), resolve(value)}); }

void Graph::replace(std::span<const Replacement> replacements) {
  if (replacements.empty()) return;
  for (const auto& [old_value, new_value] : replacements) {
    const ValueId from = resolve(old_value);
    const ValueId to = resolve(new_value);
    if (from == to) continue;
    assert((*this)[from].type == (*this)[to].type);
    replaced_by_[from.index()] = to;
    if ((*this)[to].name.empty()) edit(to).name = (*this)[from].name;
  }
  // Shortening every chain keeps `resolve` a single step.
  for (ValueId& link : replaced_by_) {
    if (!link.valid()) continue;
    const ValueId end = resolve(link);
    for (ValueId at = std::exchange(link, end); at != end;) at = std::exchange(replaced_by_[at.index()], end);
  }
  for (Node& node : nodes_) {
    for (ValueId& operand : node.operands) operand = resolve(operand);
  }
  for (Output& output : outputs_) output.value = resolve(output.value);
}

ValueId Graph::resolve(ValueId value) const {
  while (replaced_by_[value.index()].valid()) value = replaced_by_[value.index()];
  return value;
}

std::vector<NodeId> Graph::live_nodes() const {
  std::vector<ValueId> roots;
  roots.reserve(outputs_.size());
  for (const Output& output : outputs_) roots.push_back(output.value);
  return nodes_for(roots);
}

std::vector<NodeId> Graph::nodes_for(std::span<const ValueId> roots) const {
  std::vector<NodeId> order;
  std::vector<bool> seen(nodes_.size());
  std::vector<std::pair<NodeId, std::size_t>> path;  // Each node with the number of its operands visited.
  const auto visit = [&](ValueId value) {
    const NodeId producer = (*this)[value].producer;
    if (!producer.valid() || seen[producer.index()]) return;
    seen[producer.index()] = true;
    path.emplace_back(producer, 0);
  };
  for (const ValueId root : roots) {
    visit(resolve(root));
    while (!path.empty()) {
      const auto [node, visited] = path.back();
      if (visited < (*this)[node].operands.size()) {
        ++path.back().second;
        visit((*this)[node].operands[visited]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

std::vector<Type> Graph::types(std::span<const ValueId> values) const {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const ValueId value : values) types.push_back((*this)[value].type);
  return types;
}

Application Graph::application(NodeId node) const {
  return ir::apply((*this)[node].operation, types((*this)[node].operands));
}

const std::string& display_name(const Graph& graph, NodeId node) {
  const Node& named = graph[node];
  return named.name.empty() && !named.results.empty() ? graph[named.results.front()].name : named.name;
}

std::vector<std::string> input_size_names(const Graph& graph) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (const ValueId input : graph.inputs()) {
    std::vector<std::string> own;
    for (const Size& size : graph[input].type.shape) collect_names(size, own);
    for (std::string& name : own) {
      if (seen.insert(name).second) names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace tautomer::ir
