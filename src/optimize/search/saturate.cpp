#include "search/saturate.hpp"

#include <algorithm>
#include <utility>

#include "rules/compiled.hpp"

namespace tautomer::optimize {
namespace {

/// Moving a slice takes an iteration for each operator that it passes.
constexpr std::size_t directed_iterations = 48;
constexpr std::size_t open_iterations = 8;
constexpr std::size_t form_iterations = 2;
constexpr std::size_t matches_for_each_node = 30;

}  // namespace

SaturatedRegion::SaturatedRegion(const Outline& outline, const Rules::Compiled& rules, const CostModel& costs,
                                 const std::vector<SizePoint>& points, std::size_t budget, const Stop& stop)
    : vocabulary(outline.graph.ranges), graph(vocabulary, true), memory(outline.graph, points) {
  vocabulary.rounds = true;
  load(outline);
  vocabulary.admits = [this](const rewrite::Inferred& inferred) {
    const ir::Shape& shape = vocabulary[inferred.type].shape;
    if (!memory.is_worth_exploring(shape)) return false;
    has_oversized |= !memory.allows(shape);
    return true;
  };
  const auto within = [&](std::size_t iterations, std::size_t nodes) -> egraph::RunOptions {
    return {.limits = {.iterations = iterations,
                       .nodes = graph.engine().node_count() + nodes,
                       .matches = matches_for_each_node * nodes},
            .backoff = {.applications = std::max<std::size_t>(nodes / 16, 8), .iterations = 1},
            .stop = stop};
  };
  const Spelling* spelling = outline.spelled.spelling;
  if (spelling != nullptr) add_fused_forms(outline.spelled, classes, graph, rules.fusions.at(spelling->rule));
  if (costs.target().chooses_by_time()) rules.by_time.saturate(graph, within(form_iterations, budget));
  // The rules that go one way run first, so that their long chains are not crowded out by those that go both ways.
  rules.directed.saturate(graph, within(directed_iterations, budget / 2));
  if (spelling != nullptr) return;
  if (rules.contraction) order_contractions(outline.graph, {points, costs.target(), *rules.contraction});
  rules.all.join_outputs(graph, within(1, budget / 8));
  rules.all.saturate(graph, within(open_iterations, budget));
}

void SaturatedRegion::load(const Outline& outline) {
  const ir::Graph& source = outline.graph;
  auto input = outline.inputs.begin();
  for (std::size_t index = 0; index < source.value_count(); ++index) {
    const ir::Value& value = source[ValueId(index)];
    if (value.producer.valid()) {
      std::vector<ClassId> operands;
      for (const ValueId operand : source[value.producer].operands) operands.push_back(classes[operand.index()]);
      classes.push_back(graph.add(source[value.producer].operation, operands));
      continue;
    }
    const ClassId leaf = classes.emplace_back(graph.add_leaf(input->leaf));
    if (input->uniform) {
      const ClassId scalar = graph.add(*input->uniform);
      const ir::Operation fill("broadcast_to", {{"shape", value.type.shape}});
      graph.engine().merge(leaf, value.type.rank() == 0 ? scalar : graph.add(fill, {scalar}));
    }
    ++input;
  }
}

/// Orders are few, so those beyond the limit are added too: the report names what they would save.
void SaturatedRegion::order_contractions(const ir::Graph& source, const ContractionSetting& setting) {
  auto admits = std::exchange(vocabulary.admits, [this](const rewrite::Inferred& inferred) {
    has_oversized |= !memory.allows(vocabulary[inferred.type].shape);
    return true;
  });
  add_contraction_orders(source, classes, graph, setting, nullptr);
  if (has_oversized) add_contraction_orders(source, classes, graph, setting, &memory);
  vocabulary.admits = std::move(admits);
}

}  // namespace tautomer::optimize
