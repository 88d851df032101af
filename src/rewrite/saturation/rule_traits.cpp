#include "rule_traits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::rewrite {
namespace {

namespace primitive = ir::primitive;

bool is_pointwise_step(const ir::Step& step) {
  return step.is_one_of<primitive::Operand, primitive::Number, primitive::Map>();
}

bool only_moves_data(const ir::Step& step) {
  return step.is_one_of<primitive::Operand, primitive::Permute, primitive::Reshape, primitive::Broadcast,
                        primitive::Slice, primitive::Concat, primitive::Gather>();
}

bool stays_in_ring(const ir::Step& step) {
  if (const auto* map = std::get_if<primitive::Map>(&step.primitive)) return is_ring_operation(map->function);
  if (const auto* reduce = std::get_if<primitive::Reduce>(&step.primitive)) {
    return reduce->fold == ir::Fold::sum || reduce->fold == ir::Fold::prod;
  }
  return only_moves_data(step) || step.is_one_of<primitive::Contract, primitive::Sizes>();
}

bool all_steps(const ir::Graph& graph, ir::NodeId node, bool (*test)(const ir::Step&)) {
  const ir::Application applied = graph.application(node);
  return std::ranges::all_of(applied.definition.steps(), test);
}

/// True if every element on both sides is a variable's element, or one and the same function of elements of different
/// variables. Such sides can agree over the reals only by doing the same arithmetic.
bool keeps_every_bit(const ir::Graph& graph) {
  struct Sources {
    std::set<ir::ValueId> variables;
    bool computed = false;
  };
  std::map<ir::ValueId, Sources> sources;
  for (const ir::ValueId input : graph.inputs()) sources[input].variables = {input};
  const ir::Operation* function = nullptr;
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node& node = graph[id];
    if (node.operation == ir::several_outputs()) continue;
    const bool computes = !all_steps(graph, id, only_moves_data);
    if (computes && function == nullptr) function = &node.operation;
    if (computes && (*function != node.operation || !all_steps(graph, id, is_pointwise_step))) return false;
    Sources result{{}, computes};
    for (const ir::ValueId operand : node.operands) {
      if (is_integer(graph[operand].type.element)) continue;  // It says where elements come from.
      const Sources& from = sources[operand];
      const std::size_t if_disjoint = result.variables.size() + from.variables.size();
      result.variables.insert(from.variables.begin(), from.variables.end());
      if (from.variables.empty() || (computes && (from.computed || result.variables.size() != if_disjoint)))
        return false;
      result.computed |= from.computed;
    }
    sources[node.results.front()] = std::move(result);
  }
  return true;
}

bool has_whole_constants(const ir::Graph& graph) {
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    const std::optional<ir::Tensor>& data = graph[ir::ValueId(index)].data;
    if (data && (std::isinf(data->real_at(0)) || data->real_at(0) != std::trunc(data->real_at(0)))) return false;
  }
  return true;
}

bool has_nan(const ir::Tensor& tensor) {
  for (std::size_t i = 0; i < tensor.element_count(); ++i) {
    if (std::isnan(tensor.real_at(i))) return true;
  }
  return false;
}

bool nearly_equal(const ir::Tensor& a, const ir::Tensor& b) {
  constexpr double tolerance = 1e-9;
  if (a.extents() != b.extents()) return false;
  for (std::size_t i = 0; i < a.element_count(); ++i) {
    if (a.real_at(i) == b.real_at(i)) continue;
    if (std::isinf(a.real_at(i)) ||
        !(std::abs(a.real_at(i) - b.real_at(i)) <= tolerance * (1 + std::abs(a.real_at(i)))))
      return false;
  }
  return true;
}

}  // namespace

bool is_pointwise(const Instance& instance) {
  const ir::Graph& graph = instance.graph;
  // Any identity holds of tensors without elements, and says nothing of others.
  const auto has_elements = [&](ir::ValueId input) {
    return std::ranges::all_of(graph[input].type.shape,
                               [&](const ir::Size& size) { return provably_at_most(1, size, graph.ranges); });
  };
  return instance.when.empty() && std::ranges::all_of(graph.inputs(), has_elements) &&
         std::ranges::all_of(graph.live_nodes(),
                             [&](ir::NodeId id) { return all_steps(graph, id, is_pointwise_step); });
}

Laws laws_needed(const Instance& instance) {
  const ir::Graph& graph = instance.graph;
  if (keeps_every_bit(graph)) return Laws::exact;
  const auto is_in_ring = [&](ir::NodeId id) {
    return graph[id].operation == ir::several_outputs() || all_steps(graph, id, stays_in_ring);
  };
  return instance.reals.empty() && has_whole_constants(graph) && std::ranges::all_of(graph.live_nodes(), is_in_ring)
             ? Laws::ring
             : Laws::real;
}

std::vector<ir::Tensor> sample_operands(const Instance& instance, std::span<const ir::ValueCondition> given,
                                        const ir::Lowered& side, const ir::SizeValues& sizes, Sampling sampling) {
  Random random(static_cast<std::uint64_t>(sampling));
  std::vector<ir::Tensor> operands;
  for (const ir::ValueId id : side.operands) {
    const ir::Value& operand = instance.graph[id];
    const ir::Signs signs = given_signs(given, operand.name);
    const ir::Extents extents = ir::evaluate(operand.type.shape, sizes);
    std::vector<double> values(ir::element_count(extents));
    for (double& value : values) {
      const bool is_negative = sampling == Sampling::mixed ? random.below(2) == 0 : sampling == Sampling::negative;
      value = (0.5 + random.unit()) * (signs.nonpositive || (is_negative && !signs.nonnegative) ? -1 : 1);
      if (operand.type.element == ir::ElementType::boolean) value = is_negative ? 0 : 1;
      if (is_integer(operand.type.element) || (sampling == Sampling::zeros && !signs.nonzero)) value = 0;
      if (instance.reals.contains(id)) value = instance.reals.at(id);
    }
    operands.push_back(operand.data.value_or(ir::Tensor::of_reals(operand.type.element, extents, values)));
  }
  return operands;
}

bool holds_at_zero(const Instance& instance, std::span<const ir::ValueCondition> given, ir::ValueId source,
                   ir::ValueId target, const std::vector<std::string>& zeros) {
  const ir::Graph& graph = instance.graph;
  const std::array sides{ir::lower(graph, {&source, 1}), ir::lower(graph, {&target, 1})};
  const std::vector<std::string> names = input_size_names(graph);
  // Zeros too, since an empty sum of quotients is 0 even where its divisor is.
  for (const Sampling sampling : {Sampling::mixed, Sampling::negative, Sampling::positive, Sampling::zeros}) {
    ir::SizeValues sizes;
    for (const std::string& name : names)
      sizes[name] = std::ranges::count(zeros, name) != 0 ? 0 : 1 + ((static_cast<int>(sampling) + 1) % 3);
    if (!holds(instance.when, sizes)) return false;
    std::optional<ir::Tensor> wanted;
    try {
      const auto side = [&](const ir::Lowered& lowered) {
        return eval::evaluate(lowered.program, sample_operands(instance, given, lowered, sizes, sampling),
                              lowered.results, sizes)
            .front();
      };
      wanted = side(sides[0]);
      if (sampling == Sampling::zeros && has_nan(*wanted)) break;
      if (!nearly_equal(*wanted, side(sides[1]))) return false;
      // Other values cannot matter to a result without elements.
      if (sampling == Sampling::positive && wanted->element_count() == 0) break;
    } catch (const Error&) {
      if (wanted) return false;
    }
  }
  return true;
}

}  // namespace tautomer::rewrite
