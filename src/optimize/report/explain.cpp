#include "report/explain.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/numerics.hpp"
#include "rules/compiled.hpp"
#include "step_proof.hpp"
#include "tautomer/egraph/explain.hpp"
#include "term_pool.hpp"

namespace tautomer::optimize {
namespace {

using rewrite::ClassId;
using Positions = Trace::Positions;

/// A trace that would be longer or larger has no steps.
constexpr std::size_t most_steps = 200;
constexpr std::size_t most_values = 20'000;

/// The name of the step between a constant and the number that fills it, which no rule makes.
constexpr const char* constant_step = "constant-value";

/// The exact terms of a result before and after a change.
struct Ends {
  ClassId before;
  ClassId after;
};

/// One for each replaced value that an output or a remaining node reads.
std::vector<Ends> ends_of(const Replacements& replacements, const Extracted& extracted) {
  const ir::Graph& graph = extracted.graph;
  std::vector<ClassId> terms = extracted.classes;
  terms.resize(graph.value_count());
  for (const auto& [value, number] : extracted.scalars) terms[value.index()] = extracted.egraph.add(number, {});
  const std::vector<ValueId> stand_in = stand_ins(graph, replacements);
  std::set<ValueId> read;
  for (const ir::Output& output : graph.outputs()) read.insert(output.value);
  for (const NodeId id : nodes_after(graph, replacements).value_or(std::vector<NodeId>())) {
    std::vector<ClassId> operands;
    for (const ValueId operand : graph[id].operands) {
      operands.push_back(terms[stand_in[operand.index()].index()]);
      read.insert(operand);
    }
    terms[graph[id].results.front().index()] = extracted.egraph.add(graph[id].operation, operands);
  }
  std::vector<Ends> ends;
  for (const auto& [old_value, new_value] : replacements) {
    if (read.contains(old_value)) ends.push_back({extracted.classes[old_value.index()], terms[new_value.index()]});
  }
  return ends;
}

std::vector<Positions*> forms_of(Trace& trace) {
  std::vector forms{&trace.before, &trace.after};
  if (!trace.steps) return forms;
  for (Trace::Step& step : *trace.steps) forms.push_back(&step.results);
  return forms;
}

ir::ValueKind kind_of(rewrite::BindingTime binding_time) {
  if (binding_time == BindingTime::constant) return ir::ValueKind::constant;
  return binding_time == BindingTime::ahead_of_time ? ir::ValueKind::param : ir::ValueKind::input;
}

/// Turns positions in `pool` into values of the trace, leaving out how the values that all forms share are computed.
/// Returns the origin of each.
std::vector<ValueId> fill_values(Trace& trace, const TermPool& pool, const rewrite::TensorEGraph& tensors) {
  const std::vector<TermPool::Entry>& entries = pool.entries();
  const std::vector<Positions*> forms = forms_of(trace);
  std::vector<bool> is_shared(entries.size(), true);
  Positions roots;
  for (const Positions* form : forms) {
    const std::vector<bool> seen = reached(entries, *form, [](std::size_t) { return false; });
    for (std::size_t at = 0; at < entries.size(); ++at) is_shared[at] = is_shared[at] && seen[at];
    roots.insert(roots.end(), form->begin(), form->end());
  }
  const auto is_given = [&](std::size_t at) { return is_shared[at] || !entries[at].operation.valid(); };
  const std::vector<bool> is_shown = reached(entries, roots, is_given);

  std::vector<ValueId> origins;
  Positions moved(entries.size());
  for (std::size_t at = 0; at < entries.size(); ++at) {
    if (!is_shown[at]) continue;
    const TermPool::Entry& entry = entries[at];
    moved[at] = origins.size();
    origins.push_back(entry.origin);
    Trace::Value& value = trace.values.emplace_back(
        Trace::Value{.kind = kind_of(tensors.facts(entry.id).binding_time), .type = tensors.type(entry.id)});
    if (is_given(at)) continue;
    value.operation = tensors.vocabulary()[entry.operation];
    value.kind = rewrite::scalar_constant(*value.operation) ? ir::ValueKind::constant : ir::ValueKind::result;
    for (const std::size_t operand : entry.operands) value.operands.push_back(moved[operand]);
  }
  for (Positions* form : forms) {
    for (std::size_t& position : *form) position = moved[position];
  }
  return origins;
}

/// A step by a rule that has no proof for all of its uses.
struct OpenStep {
  std::size_t rule;
  std::size_t before;
  std::size_t after;
};

std::optional<std::vector<Trace::Step>> steps_between(const std::vector<Ends>& ends, Positions results, TermPool& pool,
                                                      const egraph::Explainer& explainer, const Rules::Compiled& rules,
                                                      std::vector<OpenStep>& open) {
  std::vector<Trace::Step> steps;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const auto chain = explainer.steps(ends[index].before, ends[index].after, most_steps - steps.size());
    if (!chain) return std::nullopt;
    for (const egraph::Step& step : *chain) {
      const std::size_t result = pool.add(step.term);
      const std::size_t before = std::exchange(results[index], result);
      if (before == result) continue;  // It only moved a fence.
      if (pool.entries().size() > most_values) return std::nullopt;
      const rewrite::RuleUse use = rewrite::RuleUse::of(step.reason);
      if (step.reason != egraph::no_reason && !rules.is_proved[use.rule]) open.push_back({use.rule, before, result});
      steps.push_back(step.reason == egraph::no_reason
                          ? Trace::Step{constant_step, step.forward, results}
                          : Trace::Step{rules.names[use.rule], step.forward != use.reversed, results});
    }
  }
  return steps;
}

std::vector<std::string> rules_of(const Trace& trace, const std::vector<Ends>& ends, const egraph::Explainer& explainer,
                                  const Rules::Compiled& rules) {
  std::set<std::string> names;
  if (trace.steps) {
    for (const Trace::Step& step : *trace.steps) names.insert(step.rule);
    names.erase(constant_step);
    return {names.begin(), names.end()};
  }
  for (const auto& [before, after] : ends) {
    for (const egraph::Reason reason : explainer.reasons(before, after)) {
      if (reason != egraph::no_reason) names.insert(rules.names[rewrite::RuleUse::of(reason).rule]);
    }
  }
  return {names.begin(), names.end()};
}

/// Without its steps, nothing can be proved of a rewrite.
std::vector<std::string> tested_rules(const Explanation& explanation, const Trace& trace,
                                      std::span<const OpenStep> open, const TermPool& pool,
                                      const rewrite::TensorEGraph& tensors, const Rules::Compiled& rules) {
  std::set<std::string> names;
  for (std::size_t rule = 0; !trace.steps && rule < rules.names.size(); ++rule) {
    if (!rules.is_proved[rule] && std::ranges::count(explanation.rules, rules.names[rule]) != 0)
      names.insert(rules.names[rule]);
  }
  for (const auto& [rule, before, after] : open) {
    if (!names.contains(rules.names[rule]) && !prove_step(pool, tensors, before, after))
      names.insert(rules.names[rule]);
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::vector<Explanation> explain(std::span<const Replacements> rewrites, const std::vector<bool>& proves,
                                 const Extracted& extracted, const Rules::Compiled& rules) {
  // The explainer must come after the last term is added.
  std::vector<std::vector<Ends>> all_ends;
  for (const Replacements& replacements : rewrites) all_ends.push_back(ends_of(replacements, extracted));
  const egraph::Explainer explainer(extracted.egraph.engine());
  std::vector<Explanation> explanations;
  for (const std::vector<Ends>& ends : all_ends) {
    TermPool pool(extracted);
    Trace trace;
    for (const auto& [before, after] : ends) {
      trace.before.push_back(pool.add(explainer.term(before)));
      trace.after.push_back(pool.add(explainer.term(after)));
    }
    std::vector<OpenStep> open;
    trace.steps = steps_between(ends, trace.before, pool, explainer, rules, open);
    Explanation& explanation = explanations.emplace_back(Explanation{rules_of(trace, ends, explainer, rules)});
    if (proves[explanations.size() - 1])
      explanation.tested = tested_rules(explanation, trace, open, pool, extracted.egraph, rules);
    explanation.origins = fill_values(trace, pool, extracted.egraph);
    explanation.trace = std::make_shared<const Trace>(std::move(trace));
  }
  return explanations;
}

}  // namespace tautomer::optimize
