#include "tautomer/rewrite/tensor_rules.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "directed_rule.hpp"
#include "prepared_rule.hpp"

namespace tautomer::rewrite {

/// Rules that differ in shapes and attributes alone share a pattern, which the engine matches once for all of them.
struct TensorRules::Groups {
  using Fitting = std::vector<std::pair<RuleUse, const DirectedRule*>>;

  PreparedRules rules;
  /// Shared by a set and those that extend it.
  std::shared_ptr<const void> lineage = std::make_shared<char>();
  std::vector<std::vector<RuleUse>> uses;
  std::mutex mutex;
  ListMap<Fitting> by_ranks;

  /// The rules of a group that fit these ranks, as `PreparedRule::at_ranks` takes them. All e-graphs share the answers.
  const Fitting& at_ranks(std::uint32_t group, ShortList<std::uint32_t> ranks) {
    ranks.push_back(group);
    const std::scoped_lock lock(mutex);
    return by_ranks.get(items(ranks), [&] {
      Fitting fitting;
      for (const RuleUse use : uses[group]) {
        for (const auto* rule : rules[use.rule]->at_ranks(use.reversed, items(ranks).first(ranks.size() - 1)))
          fitting.emplace_back(use, rule);
      }
      return fitting;
    });
  }
};

namespace {

using Groups = TensorRules::Groups;

void add_plans(Groups& groups, std::uint32_t group, const MatchFacts& match, Vocabulary& vocabulary, Plans& plans) {
  ShortList<std::uint32_t> ranks;
  for (const Facts* facts : match.bound) {
    ranks.push_back(facts->type.valid() ? static_cast<std::uint32_t>(vocabulary[facts->type].rank())
                                        : axis_signature(vocabulary[facts->attributes]));
  }
  for (const auto& [use, rule] : groups.at_ranks(group, std::move(ranks))) {
    if (use.rule < plans.tried) continue;
    if (std::optional<RewritePlan> plan = groups.rules[use.rule]->plan(*rule, use, match, vocabulary))
      plans.plans.push_back(std::move(*plan));
  }
  plans.tried = groups.rules.size();
}

struct RunContext {
  TensorEGraph& graph;
  const std::vector<bool>& left_out;
  const std::function<bool(ClassId)>* is_wanted = nullptr;
  const TensorRules::Visitor* visit = nullptr;
  const std::function<bool()>* is_done = nullptr;
  bool has_finished = false;
};

bool is_met(const RewritePlan::Condition& condition, const TensorEGraph& graph, const egraph::Match& match) {
  const auto number = [&](RewritePlan::Slot slot) {
    const std::optional<ir::Tensor> scalar = graph.scalar(match[slot]);
    return scalar ? std::optional(scalar->real_at(0)) : std::nullopt;
  };
  const auto* other = std::get_if<RewritePlan::Slot>(&condition.bound);
  const std::optional<double> value = number(condition.slot);
  const std::optional<double> bound = other != nullptr ? number(*other) : std::get<double>(condition.bound);
  if (value && bound) return ir::Signs{*value >= *bound, *value <= *bound, *value != *bound}.implies(condition.signs);
  const ir::Signs own = graph.signs(match[condition.slot]);
  if (bound == 0) return own.implies(condition.signs);
  return (own + -(bound ? ir::Signs::between(*bound, *bound) : graph.signs(match[*other]))).implies(condition.signs);
}

bool may_apply(const RewritePlan& plan, Laws laws, const TensorEGraph& graph, const egraph::Match& match) {
  const auto is_lawful = [&](ClassId id) {
    return allows(graph.facts(id).laws, plan.needs) || !graph.facts(id).type.valid();
  };
  const auto is_constant = [&](RewritePlan::Slot slot) {
    return graph.facts(match[slot]).binding_time == BindingTime::constant;
  };
  return (plan.has_infinity ? std::ranges::all_of(match.bindings, is_lawful) : allows(laws, plan.needs)) &&
         std::ranges::all_of(plan.constants, is_constant) &&
         std::ranges::all_of(plan.conditions, [&](const auto& condition) { return is_met(condition, graph, match); });
}

void add_steps(std::span<const RewritePlan::Step> steps, TensorEGraph& graph, ShortList<ClassId>& slots) {
  ShortList<ClassId> operands;
  for (const RewritePlan::Step& step : steps) {
    operands.clear();
    for (const RewritePlan::Slot slot : step.operands) operands.push_back(slots[slot]);
    slots.push_back(graph.add(step.operation, items(operands)));
  }
}

void apply_plan(const RewritePlan& plan, TensorEGraph& graph, const egraph::Match& match) {
  ShortList<ClassId> slots(match.bindings.begin(), match.bindings.end());
  add_steps(std::span(plan.steps).first(plan.matched_steps), graph, slots);
  for (const auto& [matched, result] : plan.further_outputs) {
    if (match.graph.equal(slots[matched], match.root) || !allows(graph.facts(slots[matched]).laws, plan.needs)) return;
  }
  add_steps(std::span(plan.steps).subspan(plan.matched_steps), graph, slots);
  match.graph.merge(match.root, slots[plan.result], plan.use.reason());
  for (const auto& [matched, result] : plan.further_outputs)
    match.graph.merge(slots[matched], slots[result], plan.use.reason());
}

void apply_group(Groups& groups, std::uint32_t group, std::size_t variables, const egraph::Match& match) {
  auto& [graph, left_out, is_wanted, visit, is_done, has_finished] = *static_cast<RunContext*>(match.context);
  if (has_finished || (is_wanted != nullptr && !(*is_wanted)(match.root))) return;
  const egraph::Match own{match.graph, match.root, match.bindings.first(variables), match.reason, match.context};
  ShortList<const Facts*> bound;
  ShortList<std::uint32_t> key{group};
  for (const ClassId id : own.bindings) {
    const Facts& facts = graph.facts(id);
    bound.push_back(&facts);
    key.push_back(facts.type.valid() ? facts.type.index() : facts.attributes.index());
  }
  const Facts root = graph.facts(match.root);
  Plans& plans = graph.vocabulary().plans().of(groups.lineage).get(items(key), [] { return Plans(); });
  if (plans.tried <= groups.uses[group].back().rule)
    add_plans(groups, group, {root.type, items(bound)}, graph.vocabulary(), plans);
  for (const RewritePlan& plan : plans.plans) {
    if ((!left_out.empty() && left_out[plan.use.rule]) || !may_apply(plan, root.laws, graph, own)) continue;
    visit != nullptr ? (*visit)(plan, own) : apply_plan(plan, graph, own);
    has_finished = is_done != nullptr && (*is_done)();
  }
}

egraph::Rule engine_rule(const Skeleton& skeleton, const std::shared_ptr<Groups>& groups, std::uint32_t group) {
  const std::size_t variables = skeleton.sources.size();
  egraph::Rule rule{.lhs = skeleton.patterns.front(),
                    .apply = [groups, group,
                              variables](const egraph::Match& match) { apply_group(*groups, group, variables, match); },
                    .depends_on_match_alone = true};
  for (const egraph::Pattern& further : std::span(skeleton.patterns).subspan(1)) {
    rule.premises.push_back(
        {egraph::Pattern::variable(static_cast<egraph::Variable>(variables + rule.premises.size())), further});
  }
  return rule;
}

std::shared_ptr<Groups> groups_of(PreparedRules rules) {
  auto groups = std::make_shared<Groups>();
  groups->rules = std::move(rules);
  return groups;
}

PreparedRules prepare_all(std::span<const Rule> rules) {
  PreparedRules prepared;
  for (const Rule& rule : rules) prepared.push_back(prepare(rule.identity, Usage::of(rule)));
  return prepared;
}

}  // namespace

ClassId build(const RewritePlan& plan, TensorEGraph& graph, const egraph::Match& match) {
  ShortList<ClassId> slots(match.bindings.begin(), match.bindings.end());
  add_steps(plan.steps, graph, slots);
  return slots[plan.result];
}

TensorRules::TensorRules(std::shared_ptr<Groups> groups, std::vector<egraph::Rule> computed)
    : groups_(std::move(groups)) {
  std::vector<egraph::Rule> single = std::move(computed);
  std::vector<egraph::Rule> several;
  std::map<std::vector<std::uint32_t>, std::uint32_t> group_of;
  for (std::size_t rule = 0; rule < groups_->rules.size(); ++rule) {
    for (const bool reversed : {false, true}) {
      if (!groups_->rules[rule]) continue;
      const std::optional<Skeleton>& skeleton = groups_->rules[rule]->skeleton(reversed);
      if (!skeleton) continue;
      const auto [entry, is_new] = group_of.try_emplace(skeleton->key, static_cast<std::uint32_t>(group_of.size()));
      if (is_new) {
        groups_->uses.emplace_back();
        (skeleton->patterns.size() > 1 ? several : single).push_back(engine_rule(*skeleton, groups_, entry->second));
      }
      groups_->uses[entry->second].push_back({rule, reversed});
    }
  }
  single_ = egraph::RuleSet(std::move(single));
  several_ = egraph::RuleSet(std::move(several));
}

TensorRules::TensorRules(PreparedRules rules, std::vector<egraph::Rule> computed)
    : TensorRules(groups_of(std::move(rules)), std::move(computed)) {}

TensorRules::TensorRules(std::span<const Rule> rules, std::vector<egraph::Rule> computed)
    : TensorRules(prepare_all(rules), std::move(computed)) {}

TensorRules TensorRules::extended(PreparedRules rules) const {
  std::shared_ptr<Groups> groups = groups_of(std::move(rules));
  groups->lineage = groups_->lineage;
  return {std::move(groups), {}};
}

egraph::RunReport TensorRules::saturate(TensorEGraph& graph, egraph::RunOptions options,
                                        const std::vector<bool>& left_out, const std::function<bool()>& is_done) const {
  RunContext run{.graph = graph, .left_out = left_out, .is_done = is_done ? &is_done : nullptr};
  options.context = &run;
  return egraph::saturate(graph.engine(), single_, options);
}

void TensorRules::join_outputs(TensorEGraph& graph, egraph::RunOptions options,
                               const std::vector<bool>& left_out) const {
  if (several_.rules().empty()) return;
  RunContext run{graph, left_out};
  options.context = &run;
  options.limits.iterations = 1;
  egraph::saturate(graph.engine(), several_, options);
}

void TensorRules::visit_matches(TensorEGraph& graph, const std::function<bool(ClassId)>& is_wanted,
                                const Visitor& visit) const {
  const std::vector<bool> none;
  RunContext run{graph, none, &is_wanted, &visit};
  egraph::saturate(graph.engine(), single_,
                   {.limits = {.iterations = 1, .nodes = egraph::unlimited},
                    .scheduler = egraph::Scheduler::simple,
                    .context = &run});
}

}  // namespace tautomer::rewrite
