#include "tautomer/synth/derive.hpp"

#include "equivalence_search.hpp"
#include "identities.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/synth/derive_with.hpp"

namespace tautomer::synth {
namespace {

using Outcome = Derivation::Outcome;

/// The outputs are taken one after the other.
Derivation explain(const rewrite::TensorEGraph& graph, std::span<const egraph::ClassId> left,
                   std::span<const egraph::ClassId> right) {
  const egraph::Explainer explainer(graph.engine());
  std::vector<ir::Term> outputs;
  for (const egraph::ClassId id : left) outputs.push_back(graph.term(explainer.term(id)));
  Derivation derivation{.outcome = Outcome::derived, .start = as_outputs(outputs)};
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::optional<std::vector<egraph::Step>> steps = explainer.steps(left[i], right[i]);
    if (!steps) return {};
    for (const egraph::Step& step : *steps) {
      const rewrite::RuleUse use = rewrite::RuleUse::of(step.reason);
      outputs[i] = graph.term(step.term);
      derivation.steps.push_back({use.rule, use.reversed == step.forward, as_outputs(outputs)});
    }
  }
  return derivation;
}

Derivation derive_at(const Identity& identity, std::size_t star_rank, const rewrite::TensorRules& rules,
                     const Seeding& seed, const DeriveOptions& options) {
  constexpr std::size_t short_try = 4;
  const rewrite::Instance instance = instance_at(identity, star_rank);
  const ir::Graph& graph = instance.graph;
  if (graph.types(instance.outputs(instance.lhs())) != graph.types(instance.outputs(instance.rhs())))
    return {Outcome::unconnected};
  rewrite::Vocabulary vocabulary(graph.ranges);
  EquivalenceSearch search(instance, identity.given, vocabulary, true);
  const std::vector<egraph::ClassId> left = search.add(instance.lhs());
  const std::vector<egraph::ClassId> right = search.add(instance.rhs());
  const egraph::RunOptions all{.limits = {.nodes = options.nodes, .matches = 50 * options.nodes},
                               .stop = options.stop,
                               .threads = options.threads};
  egraph::RunOptions first = all;
  first.limits.iterations = short_try;
  first.limits.nodes /= 10;
  // A step of a named identity says more than one that a whole algorithm takes.
  if (search.run(rules, first) != egraph::StopReason::goal) {
    if (seed) seed(graph, search.classes, search.graph());
    rules.join_outputs(search.graph(), first);
  }
  const egraph::StopReason reason = search.run(rules, all);
  if (search.has_met()) return explain(search.graph(), left, right);
  if (reason == egraph::StopReason::saturated) return {Outcome::unconnected};
  return {options.stop.requested() ? Outcome::stopped : Outcome::not_found};
}

}  // namespace

Derivation derive_with(const Identity& identity, const rewrite::TensorRules& rules, const Seeding& seed,
                       const DeriveOptions& options) {
  Derivation shown = derive_at(identity, 1, rules, seed, options);
  if (shown.outcome != Outcome::derived || !has_star(identity)) return shown;
  const bool permutes =
      std::ranges::count(identity.shapes, ir::Declaration::Kind::permutation, &ir::Declaration::kind) != 0;
  for (const std::size_t star_rank : {0, 2, 3}) {
    if (star_rank == 3 && !permutes) break;
    Derivation other = derive_at(identity, star_rank, rules, seed, options);
    if (other.outcome != Outcome::derived) return other;
    if (star_rank == 3) shown = std::move(other);
  }
  return shown;
}

Derivation derive(const Identity& identity, std::span<const rewrite::Rule> rules, const DeriveOptions& options) {
  return derive_with(identity, rewrite::TensorRules(rules), {}, options);
}

}  // namespace tautomer::synth
