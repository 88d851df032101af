// Whether a rewrite gives a function with a pole or an unbounded slope an argument that it did not have before. Both
// sides are evaluated on one input, so values are recognized however they were moved or regrouped.

#include <algorithm>
#include <cmath>
#include <map>

#include "rule_traits.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::rewrite {
namespace {

using ir::Function;

/// The input of a step whose range matters to it.
std::optional<ir::StepId> delicate_input(const ir::Step& step) {
  const auto* map = std::get_if<ir::primitive::Map>(&step.primitive);
  if (map == nullptr) return std::nullopt;
  if (map->function == Function::div) return step.inputs.back();
  const bool is_delicate = map->function == Function::exp || map->function == Function::log ||
                           map->function == Function::sqrt || map->function == Function::pow;
  return is_delicate ? std::optional(step.inputs.front()) : std::nullopt;
}

bool maps(const ir::Program& program, bool (*test)(Function)) {
  return std::ranges::any_of(program, [&](const ir::Step& step) {
    const auto* map = std::get_if<ir::primitive::Map>(&step.primitive);
    return map != nullptr && test(map->function);
  });
}

bool is_comparison(Function function) { return function == Function::less || function == Function::equal; }

/// A node with such steps.
struct DelicateNode {
  /// Whether it is more than one step, as `softmax` is. Run-times compute such an operator well on any operand.
  bool is_compound = false;
  ir::StepId operand;
  std::vector<std::pair<Function, ir::StepId>> arguments;
};

/// One side of an instance.
class DelicateSide {
 public:
  DelicateSide(const Instance& instance, ir::ValueId root) : lowered(ir::lower(instance.graph, {&root, 1})) {
    const ir::Program& program = lowered.program;
    std::vector<bool> varies;
    for (const ir::Step& step : program) {
      varies.push_back(step.is_one_of<ir::primitive::Operand>() ||
                       std::ranges::any_of(step.inputs, [&](ir::StepId input) { return varies[input.index()]; }));
    }
    for (const ir::NodeId id : instance.graph.nodes_for({&root, 1})) {
      const ir::Node& node = instance.graph[id];
      const std::size_t steps = instance.graph.application(id).definition.steps().size() - node.operands.size();
      const std::size_t last = lowered.step_of[node.results.front().index()].index();
      DelicateNode delicate{steps > 1};
      for (const ir::Step& step : std::span(program).subspan(last + 1 - steps, steps)) {
        const std::optional<ir::StepId> input = delicate_input(step);
        if (input && varies[input->index()])
          delicate.arguments.emplace_back(std::get<ir::primitive::Map>(step.primitive).function, *input);
      }
      if (delicate.arguments.empty()) continue;
      delicate.operand = lowered.step_of[node.operands.front().index()];
      nodes.push_back(std::move(delicate));
    }
  }

  void evaluate(const Instance& instance, std::span<const ir::ValueCondition> given, const ir::SizeValues& sizes) {
    std::vector<ir::StepId> all;
    while (all.size() < lowered.program.size()) all.emplace_back(all.size());
    values = eval::evaluate(lowered.program, sample_operands(instance, given, lowered, sizes, Sampling::positive), all,
                            sizes);
  }

  ir::Lowered lowered;
  std::vector<DelicateNode> nodes;
  /// By step.
  std::vector<ir::Tensor> values;
};

void append_elements(const ir::Tensor& tensor, std::vector<double>& elements) {
  for (std::size_t i = 0; i < tensor.element_count(); ++i) elements.push_back(tensor.real_at(i));
}

bool is_among(const ir::Tensor& tensor, std::span<const double> elements) {
  for (std::size_t i = 0; i < tensor.element_count(); ++i) {
    const double value = tensor.real_at(i);
    if (std::ranges::none_of(elements,
                             [&](double other) { return std::abs(other - value) <= 1e-11 * (1 + std::abs(value)); }))
      return false;
  }
  return true;
}

bool has_new_argument(const DelicateSide& source, const DelicateSide& target) {
  std::vector<double> operands;
  std::map<Function, std::vector<double>> arguments;
  for (const DelicateNode& node : source.nodes) {
    append_elements(source.values[node.operand.index()], operands);
    for (const auto& [function, step] : node.arguments)
      append_elements(source.values[step.index()], arguments[function]);
  }
  const auto is_old = [&](const auto& argument) {
    return is_among(target.values[argument.second.index()], arguments[argument.first]);
  };
  return std::ranges::any_of(target.nodes, [&](const DelicateNode& node) {
    return !(node.is_compound && is_among(target.values[node.operand.index()], operands)) &&
           !std::ranges::all_of(node.arguments, is_old);
  });
}

}  // namespace

Risk risk_of(const Identity& identity) {
  const Instance instance = instantiate(identity, std::vector<std::size_t>(starred_names(identity.shapes).size(), 1));
  DelicateSide source(instance, instance.lhs());
  DelicateSide target(instance, instance.rhs());
  if (maps(source.lowered.program, is_comparison) || maps(target.lowered.program, is_comparison)) {
    return laws_needed(instance) == Laws::exact ? Risk::none : Risk::range;
  }
  if (!target.nodes.empty()) {
    ir::SizeValues sizes;
    for (const std::string& name : input_size_names(instance.graph)) sizes[name] = 2;
    try {
      for (DelicateSide* side : {&source, &target}) side->evaluate(instance, identity.given, sizes);
    } catch (const Error&) {  // A window does not fit.
      return Risk::range;
    }
    if (has_new_argument(source, target)) return Risk::range;
  }
  const bool drops_variable = ir::variables_of(identity.rhs).size() < ir::variables_of(identity.lhs).size();
  return drops_variable && maps(source.lowered.program, ir::is_approximated) && laws_needed(instance) != Laws::exact
             ? Risk::absorption
             : Risk::none;
}

}  // namespace tautomer::rewrite
