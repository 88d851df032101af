#include "passes/keep_scales.hpp"

#include <initializer_list>
#include <string_view>

namespace tautomer::optimize {

void keep_attention_scales(ir::Graph& graph, rewrite::Vocabulary& vocabulary) {
  const GraphInfo info(graph, vocabulary);
  // The node at the end of a path up the first operands; null if the operators on it are others.
  const auto up = [&](ValueId value, std::initializer_list<std::string_view> names) {
    const ir::Node* node = nullptr;
    for (const std::string_view name : names) {
      node = info.rewritable(node == nullptr ? value : node->operands.front());
      if (node == nullptr || !node->operation.is(name)) return static_cast<const ir::Node*>(nullptr);
    }
    return node;
  };
  for (const NodeId id : info.order()) {
    const ir::Node* scaling =
        info.inferred(id) != nullptr ? up(graph[id].results.front(), {"softmax", "add", "matmul", "mul"}) : nullptr;
    if (scaling == nullptr || up(scaling->operands[0], {"transpose", "reshape", "add"}) == nullptr) continue;
    const ValueId scale = scaling->operands[1];
    if (up(scale, {"sqrt"}) != nullptr && info.binding_time(scale) == BindingTime::constant)
      graph.edit(graph[scale].producer).kept = true;
  }
}

}  // namespace tautomer::optimize
