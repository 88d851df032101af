#include "regions/outline.hpp"

#include <algorithm>

namespace tautomer::optimize {

std::optional<double> Outline::scalar(ValueId value) const {
  const auto input = std::ranges::lower_bound(graph.inputs(), value);
  if (input == graph.inputs().end() || *input != value || product(graph[value].type.shape) != 1) return std::nullopt;
  const std::optional<ir::Operation>& uniform =
      inputs[static_cast<std::size_t>(input - graph.inputs().begin())].uniform;
  return uniform ? std::optional(rewrite::scalar_constant(*uniform)->real_at(0)) : std::nullopt;
}

Outline outline_region(const Placement& placement, GraphFacts& facts, const ir::Ranges& ranges) {
  const ir::Graph& graph = facts.info.graph();
  Outline outline{.spelled = placement.spelled, .borrowed = placement.borrowed};
  ir::Graph& local = outline.graph;
  for (std::size_t index = 0; index < placement.values.size(); ++index) {
    const ValueId value = placement.values[index];
    if (!placement.operands[index]) {
      const ir::Type& type = graph[value].type;
      const Laws laws = placement.is_exact ? Laws::exact : facts.guards[value.index()].laws;
      local.add_input({}, type, facts.info.is_run_time(value) ? ir::ValueKind::input : ir::ValueKind::param);
      outline.inputs.push_back({{{}, type, facts.info.binding_time(value), laws, facts.constants.signs(graph, value)},
                                facts.constants.uniform(graph, value),
                                facts.is_transposed(value)});
      continue;
    }
    if (placement.is_fence[index]) {
      local.add(fence(), *placement.operands[index]);
      outline.fusion_of.emplace_back();
      continue;
    }
    const NodeId outer = graph[value].producer;
    const ValueId result = local.add(graph[outer].operation, *placement.operands[index]);
    local.edit(local[result].producer).charged = graph[outer].charged;
    local.edit(local[result].producer).is_link = graph[outer].is_link;
    std::optional<std::size_t>& fusion = outline.fusion_of.emplace_back(facts.fusions.group_of(outer));
    if (fusion) fusion = std::ranges::find(placement.fusions, *fusion) - placement.fusions.begin();
  }
  for (const ValueId output : placement.outputs) local.add_output({}, output);
  // Only its own, since a graph may have as many ranges as regions.
  local.ranges.default_low = ranges.default_low;
  for (const std::string& name : size_names(local)) local.ranges.declared[name] = ranges.of(name);
  for (const std::size_t group : placement.fusions) outline.fusions.push_back(facts.fusions.stake(group));
  return outline;
}

}  // namespace tautomer::optimize
