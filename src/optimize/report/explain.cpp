#include "report/explain.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/numerics.hpp"
#include "rules/compiled.hpp"
#include "tautomer/egraph/explain.hpp"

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

/// Whole terms, down to the outline's inputs, in which equal subterms are one entry. Fences are left out.
class TermPool {
 public:
  struct Entry {
    ClassId id;
    /// Invalid for an input, and for attributes.
    rewrite::OperationId operation;
    Positions operands;
    /// The outline's value that is this very term, if any.
    ValueId origin;
  };

  explicit TermPool(const Extracted& extracted) : graph_(extracted.graph), tensors_(extracted.egraph) {
    const ir::Graph& graph = extracted.graph;
    Positions positions;
    for (std::size_t index = 0; index < extracted.classes.size(); ++index) {
      const NodeId producer = graph[ValueId(index)].producer;
      if (producer.valid() && is_fence(graph[producer].operation)) {
        positions.push_back(positions[graph[producer].operands.front().index()]);
        continue;
      }
      Entry entry{.id = extracted.classes[index], .origin = ValueId(index)};
      if (producer.valid()) {
        entry.operation = tensors_.vocabulary().intern(graph[producer].operation);
        for (const ValueId operand : graph[producer].operands) entry.operands.push_back(positions[operand.index()]);
      }
      positions.push_back(intern(std::move(entry)));
    }
  }

  std::size_t add(const egraph::Term& term) {
    std::vector<ClassId> ids;
    Positions positions(term.size());
    for (egraph::Term::Index at = 0; at < term.size(); ++at) {
      std::vector<ClassId> children;
      for (const egraph::Term::Index child : term.children(at)) children.push_back(ids[child]);
      Entry entry{.id = ids.emplace_back(tensors_.engine().add(term.op(at), children))};
      if (!tensors_.facts(entry.id).type.valid()) continue;
      const rewrite::TensorNode node = tensors_.view({term.op(at), children});
      entry.operation = node.operation;
      if (!node.operation.valid()) entry.origin = graph_.inputs()[node.leaf];
      for (const egraph::Term::Index child : term.children(at).first(node.operands.size()))
        entry.operands.push_back(positions[child]);
      const bool is_hidden = node.operation.valid() && is_fence(tensors_.vocabulary()[node.operation]);
      positions[at] = is_hidden ? entry.operands.front() : intern(std::move(entry));
    }
    return positions.back();
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::size_t intern(Entry entry) {
    const Positions key = entry.operation.valid() ? entry.operands : Positions{entry.origin.index()};
    const auto [known, is_new] = positions_.try_emplace({entry.operation, key}, entries_.size());
    if (is_new) entries_.push_back(std::move(entry));
    return known->second;
  }

  const ir::Graph& graph_;
  rewrite::TensorEGraph& tensors_;
  std::vector<Entry> entries_;
  std::map<std::pair<rewrite::OperationId, Positions>, std::size_t> positions_;
};

std::vector<Positions*> forms_of(Trace& trace) {
  std::vector forms{&trace.before, &trace.after};
  if (!trace.steps) return forms;
  for (Trace::Step& step : *trace.steps) forms.push_back(&step.results);
  return forms;
}

/// For each entry, whether `roots` reach it without passing through one that `stops` holds for.
template <class Stops>
std::vector<bool> reached(const std::vector<TermPool::Entry>& entries, const Positions& roots, const Stops& stops) {
  std::vector<bool> seen(entries.size());
  for (const std::size_t root : roots) seen[root] = true;
  for (std::size_t at = entries.size(); at-- > 0;) {
    if (!seen[at] || stops(at)) continue;
    for (const std::size_t operand : entries[at].operands) seen[operand] = true;
  }
  return seen;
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

std::optional<std::vector<Trace::Step>> steps_between(const std::vector<Ends>& ends, Positions results, TermPool& pool,
                                                      const egraph::Explainer& explainer,
                                                      const Rules::Compiled& rules) {
  std::vector<Trace::Step> steps;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const auto chain = explainer.steps(ends[index].before, ends[index].after, most_steps - steps.size());
    if (!chain) return std::nullopt;
    for (const egraph::Step& step : *chain) {
      const std::size_t result = pool.add(step.term);
      if (std::exchange(results[index], result) == result) continue;  // It only moved a fence.
      if (pool.entries().size() > most_values) return std::nullopt;
      const rewrite::RuleUse use = rewrite::RuleUse::of(step.reason);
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

}  // namespace

std::vector<Explanation> explain(std::span<const Replacements> rewrites, const Extracted& extracted,
                                 const Rules::Compiled& rules) {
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
    trace.steps = steps_between(ends, trace.before, pool, explainer, rules);
    Explanation& explanation = explanations.emplace_back(Explanation{rules_of(trace, ends, explainer, rules)});
    explanation.origins = fill_values(trace, pool, extracted.egraph);
    explanation.trace = std::make_shared<const Trace>(std::move(trace));
  }
  return explanations;
}

}  // namespace tautomer::optimize
