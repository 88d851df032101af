#include "tautomer/ir/lower.hpp"

#include <cmath>
#include <numeric>

#include "tautomer/support/error.hpp"

namespace tautomer::ir {
namespace {

Primitive scalar_primitive(const Tensor& scalar) {
  const double value = scalar.real_at(0);
  if (is_float(scalar.element()) || std::abs(value) < 0x1p53) return primitive::Number{value};
  return primitive::Sizes{{scalar.integer_at(0)}};
}

}  // namespace

Lowered lower(const Graph& graph, std::span<const ValueId> roots) {
  Lowered lowered;
  std::vector<StepId>& step_of = lowered.step_of;
  step_of.resize(graph.value_count());
  const auto append = [&](Step step) {
    lowered.program.push_back(std::move(step));
    return StepId(lowered.program.size() - 1);
  };
  const auto add_operand = [&](ValueId value) {
    const bool is_operand = graph[value].data ? graph[value].type.rank() > 0 : !graph[value].producer.valid();
    if (!is_operand || step_of[value.index()].valid()) return;
    step_of[value.index()] = append({primitive::Operand{}, {}, graph[value].type});
    lowered.operands.push_back(value);
  };
  const std::vector<NodeId> nodes = graph.nodes_for(roots);
  for (const ValueId input : graph.inputs()) add_operand(input);
  for (const NodeId node : nodes) {
    for (const ValueId operand : graph[node].operands) add_operand(operand);
  }
  for (const ValueId root : roots) add_operand(root);

  const auto step_for = [&](ValueId value) {
    StepId& step = step_of[value.index()];
    if (!step.valid()) step = append({scalar_primitive(*graph[value].data), {}, graph[value].type});
    return step;
  };
  for (const NodeId node : nodes) {
    if (graph[node].operation.is_opaque()) {
      throw Error(quote(display_name(graph, node)),
                  "cannot lower " + quote(graph[node].operation.text("label")) + ", an operator of unknown meaning");
    }
    const Application application = graph.application(node);
    std::vector<StepId> local;
    for (const ValueId operand : graph[node].operands) local.push_back(step_for(operand));
    for (Step step : application.definition.steps().subspan(local.size())) {
      for (StepId& input : step.inputs) input = local[input.index()];
      local.push_back(append(std::move(step)));
    }
    step_of[graph[node].results.front().index()] = local.back();
  }
  for (const ValueId root : roots) {
    StepId& result = lowered.results.emplace_back(step_for(root));
    if (graph[root].producer.valid()) continue;
    Axes unchanged(graph[root].type.rank());
    std::iota(unchanged.begin(), unchanged.end(), 0);
    result = append({primitive::Permute{std::move(unchanged)}, {result}, graph[root].type});
  }
  return lowered;
}

Program substitute(Program program, const Substitution& substitution) {
  const auto change = [&](Shape& sizes) { sizes = substitute(sizes, substitution); };
  for (Step& step : program) {
    change(step.type.shape);
    if (auto* sizes = std::get_if<primitive::Sizes>(&step.primitive)) change(sizes->values);
    if (auto* contract = std::get_if<primitive::Contract>(&step.primitive)) change(contract->sizes);
    if (auto* slice = std::get_if<primitive::Slice>(&step.primitive)) {
      slice->start = substitute(slice->start, substitution);
    }
    if (auto* windows = std::get_if<primitive::Windows>(&step.primitive)) {
      *windows = {windows->axis, substitute(windows->stride, substitution),
                  substitute(windows->dilation, substitution)};
    }
  }
  return program;
}

std::optional<Size> window_slack(const Program& program, const Step& step) {
  const auto* windows = std::get_if<primitive::Windows>(&step.primitive);
  if (windows == nullptr) return std::nullopt;
  return program[step.inputs[0].index()].type.shape[windows->axis] -
         (windows->dilation * (step.type.shape.back() - 1)) - 1;
}

}  // namespace tautomer::ir
