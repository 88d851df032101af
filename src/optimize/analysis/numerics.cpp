#include "analysis/numerics.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tautomer::optimize {
namespace {

/// Whether the result is finite even where an operand is an infinity, as after a masked softmax.
bool absorbs_infinities(const ir::Operation& operation) {
  constexpr auto names = std::to_array<std::string_view>({"softmax", "sigmoid", "tanh", "erf", "equal", "less"});
  return std::ranges::count(names, operation.name()) != 0;
}

}  // namespace

std::vector<Laws> find_laws(const GraphInfo& info, ConstantFacts& constants, Numerics numerics) {
  const ir::Graph& graph = info.graph();
  std::vector<bool> nonfinite(graph.value_count());
  for (const NodeId id : info.order()) {
    const ir::Node& node = graph[id];
    bool any = false;
    for (const ValueId operand : node.operands) {
      if (graph[operand].data) nonfinite[operand.index()] = !constants.looks_finite(graph, operand);
      any |= nonfinite[operand.index()];
    }
    for (const ValueId result : node.results) {
      nonfinite[result.index()] = any && !absorbs_infinities(node.operation) && is_float(graph[result].type.element);
    }
  }
  std::vector<Laws> laws(graph.value_count(), Laws::real);
  for (std::size_t index = 0; index < laws.size(); ++index) {
    // Integer arithmetic keeps every bit under any ring identity.
    const bool is_exact = numerics == Numerics::exact && is_float(graph[ValueId(index)].type.element);
    if (is_exact || nonfinite[index]) laws[index] = Laws::exact;
  }
  return laws;
}

}  // namespace tautomer::optimize
