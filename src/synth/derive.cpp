#include "tautomer/synth/derive.hpp"

#include "equivalence_search.hpp"
#include "identities.hpp"
#include "tautomer/egraph/explain.hpp"

namespace tautomer::synth {
namespace {

using Outcome = Derivation::Outcome;

Derivation explain(const rewrite::TensorEGraph& graph, egraph::ClassId left, egraph::ClassId right) {
  const egraph::Explainer explainer(graph.engine());
  const std::optional<std::vector<egraph::Step>> steps = explainer.steps(left, right);
  Derivation derivation{.outcome = Outcome::derived, .start = graph.term(explainer.term(left))};
  if (!steps) return {};
  for (const egraph::Step& step : *steps) {
    const rewrite::RuleUse use = rewrite::RuleUse::of(step.reason);
    derivation.steps.push_back({use.rule, use.reversed == step.forward, graph.term(step.term)});
  }
  return derivation;
}

Derivation derive(const rewrite::Instance& instance, const rewrite::TensorRules& rules, const DeriveOptions& options) {
  if (instance.graph[instance.lhs()].type != instance.graph[instance.rhs()].type) return {Outcome::unconnected};
  rewrite::Vocabulary vocabulary(instance.graph.ranges);
  EquivalenceSearch search(instance, vocabulary, true);
  const egraph::ClassId left = search.add(instance.lhs());
  const egraph::ClassId right = search.add(instance.rhs());
  const egraph::StopReason reason =
      search.run(rules, {.limits = {.nodes = options.nodes, .matches = 50 * options.nodes},
                         .stop = options.stop,
                         .threads = options.threads});
  if (search.has_met()) return explain(search.graph(), left, right);
  if (reason == egraph::StopReason::saturated) return {Outcome::unconnected};
  return {options.stop.requested() ? Outcome::stopped : Outcome::not_found};
}

}  // namespace

Derivation derive(const rewrite::Identity& identity, std::span<const rewrite::Rule> rules,
                  const DeriveOptions& options) {
  const rewrite::TensorRules compiled(rules);
  Derivation shown = derive(instance_at(identity, 1), compiled, options);
  if (shown.outcome != Outcome::derived || ir::starred_names(identity.shapes).empty()) return shown;
  for (const std::size_t star_rank : {0, 2}) {
    Derivation other = derive(instance_at(identity, star_rank), compiled, options);
    if (other.outcome != Outcome::derived) return other;
  }
  return shown;
}

}  // namespace tautomer::synth
