#include "read/state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

/// No name of a model starts with a question mark, and none of a result with two.
constexpr std::string_view unknown_prefix = "??";

}  // namespace

bool is_unknown(const ir::Size& size) {
  std::vector<std::string> names;
  ir::collect_names(size, names);
  return std::ranges::any_of(names, [](const std::string& name) { return name.starts_with(unknown_prefix); });
}

ir::Size ImportState::unknown_size() { return ir::Size::named(fmt::format("{}{}", unknown_prefix, ++unknown_sizes)); }

std::optional<Contents> ImportState::contents_of(ir::ValueId value) const {
  if (graph[value].data) return onnx::contents_of(*graph[value].data);
  const auto found = contents.find(value);
  return found == contents.end() ? std::nullopt : std::optional(found->second);
}

bool ImportState::is_constant(ir::ValueId value) const {
  return graph[value].data || (value.index() < is_derived.size() && is_derived[value.index()]);
}

std::optional<ir::Tensor> ImportState::compute(ir::ValueId value) const try {
  constexpr double most_elements = 1 << 20;
  constexpr std::size_t most_nodes = 64;
  if (graph[value].data || !is_constant(value)) return graph[value].data;
  std::vector pending{value};
  for (std::size_t at = 0; at < pending.size(); ++at) {
    const ir::NodeId id = graph[pending[at]].producer;
    if (!id.valid()) continue;
    if (graph[id].operation.is_opaque() || pending.size() > most_nodes) return std::nullopt;
    const ir::Application applied = graph.application(id);
    const bool rounds = is_float(applied.type().element) && applied.flops() != 0;
    if (rounds || eval::effort_of(applied.definition.steps(), {}).peak_elements > most_elements) return std::nullopt;
    pending.insert(pending.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  return eval::evaluate(graph, std::span(&value, 1), {}, {}).front();
} catch (const Error&) {
  return std::nullopt;
}

void ImportState::settle_nodes(std::size_t first) {
  is_derived.resize(graph.value_count());
  for (std::size_t index = first; index < graph.node_count(); ++index) {
    ir::Node& node = graph.edit(ir::NodeId(index));
    node.scope = scope.index();
    if (!std::ranges::all_of(node.operands, [&](ir::ValueId operand) { return is_constant(operand); })) continue;
    const bool can_evaluate =
        node.operation.is_opaque() ? node.facts && node.facts->evaluate : !reads_named_sizes(node.operation);
    for (const ir::ValueId result : node.results) {
      is_derived[result.index()] = can_evaluate && ir::constant_extents(graph[result].type.shape);
    }
  }
}

}  // namespace tautomer::onnx
