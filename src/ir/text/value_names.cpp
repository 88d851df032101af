#include "value_names.hpp"

#include <algorithm>

#include "notation.hpp"

namespace tautomer::ir {
namespace {

/// A, B, ... Z, AA, AB, ...
std::string letter_name(std::size_t index) {
  std::string name;
  for (++index; index > 0; index = (index - 1) / 26) name.insert(0, 1, static_cast<char>('A' + ((index - 1) % 26)));
  return name;
}

}  // namespace

ValueNames::ValueNames(const Graph& graph, const std::vector<NodeId>& nodes)
    : graph_(graph), names_(graph.value_count()) {
  for (const ValueId input : graph.inputs()) claim(input, graph[input].name);
  for (const Output& output : graph.outputs()) {
    claim(output.value, output.name);
    taken_.insert(output.name);
  }
  // A value would hide a size of the same name.
  for (const std::string& size : input_size_names(graph)) taken_.insert(size);
  for (const NodeId node : nodes) {
    for (const ValueId value : graph[node].operands) claim(value, graph[value].name);
    for (const ValueId value : graph[node].results) claim(value, graph[value].name);
  }
}

const std::string& ValueNames::raw(ValueId value) {
  while (names_[value.index()].empty()) claim(value, letter_name(letters_used_++));
  return names_[value.index()];
}

std::string ValueNames::text(ValueId value) { return name_text(raw(value)); }

bool ValueNames::is_inline(const Node& node, std::size_t position) const {
  const auto is_number = [&](ValueId id) {
    const Value& value = graph_[id];
    return value.kind == ValueKind::constant && value.type.rank() == 0 && names_[id.index()].empty() &&
           is_float(value.type.element);
  };
  const ValueId operand = node.operands[position];
  const auto is_alike = [&](ValueId id) { return graph_[id].type.element == graph_[operand].type.element; };
  return is_number(operand) && !node.operation.is_opaque() && std::ranges::all_of(node.operands, is_alike) &&
         !std::ranges::all_of(node.operands, is_number);
}

void ValueNames::claim(ValueId value, const std::string& name) {
  if (names_[value.index()].empty() && !name.empty() && taken_.insert(name).second) names_[value.index()] = name;
}

}  // namespace tautomer::ir
