#include "tautomer/optimize/derivation.hpp"

#include "fusion/recognizer.hpp"
#include "rules/compiled.hpp"
#include "rules/contraction/contraction.hpp"
#include "tautomer/optimize/optimize.hpp"
#include "tautomer/target/targets.hpp"

namespace tautomer::optimize {

DerivationRules::DerivationRules(std::span<const std::string> sets)
    : compiled_(std::make_shared<const Rules::Compiled>(compile_rules(sets, {}, Purpose::deriving))) {}

const std::vector<std::string>& DerivationRules::warnings() const { return compiled_->warnings; }

const std::vector<std::string>& DerivationRules::names() const { return compiled_->names; }
const rewrite::TensorRules& DerivationRules::matched() const { return compiled_->all; }

void DerivationRules::seed(const ir::Graph& source, const std::map<ir::ValueId, rewrite::ClassId>& classes,
                           rewrite::TensorEGraph& graph) const {
  // A list of outputs is a value without a class.
  if (classes.size() != source.value_count()) return;
  std::vector<rewrite::ClassId> by_value;
  for (const auto& [value, id] : classes) by_value.push_back(id);
  const target::Portable target(Options().op_cost);
  const CostModel costs(target, source.ranges, {});
  if (compiled_->contraction) {
    add_contraction_orders(source, by_value, graph,
                           {costs.sample_points(size_names(source)), target, *compiled_->contraction}, nullptr);
  }
  Recognizer recognizer(graph.vocabulary(), costs);
  for (const Recognized& group : recognizer.find(GraphInfo(source, graph.vocabulary()))) {
    const auto reason = compiled_->fusions.find(group.spelling->rule);
    if (reason != compiled_->fusions.end()) add_fused_forms(group, by_value, graph, reason->second);
  }
}

}  // namespace tautomer::optimize
