#include "tautomer/rewrite/tensor_rules.hpp"

#include <map>
#include <mutex>

#include "prepared_rule.hpp"

namespace tautomer::rewrite {
namespace {

using PreparedRules = std::vector<std::shared_ptr<const PreparedRule>>;

/// Rules that differ in shapes and attributes alone share a pattern, which the engine matches once for all of them.
struct Groups {
  PreparedRules rules;
  std::vector<std::vector<RuleUse>> uses;

  using Fitting = std::vector<std::pair<RuleUse, const PreparedRule::Directed*>>;

  /// The rules of a group that fit variables of these ranks. All e-graphs share the answers.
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

  std::mutex mutex;
  ListMap<Fitting> by_ranks;
};

std::vector<RewritePlan> make_plans(Groups& groups, std::uint32_t group, TypeId root,
                                    std::span<const Facts* const> bound, Vocabulary& vocabulary) {
  std::optional<ir::ElementType> element;
  ShortList<std::uint32_t> ranks;
  for (const Facts* facts : bound) {
    const ir::Type* type = facts->type.valid() ? &vocabulary[facts->type] : nullptr;
    ranks.push_back(type != nullptr ? static_cast<std::uint32_t>(type->rank()) : 0);
    if (type != nullptr && std::exchange(element, type->element).value_or(type->element) != type->element) return {};
  }
  const MatchFacts match{root, element.value_or(vocabulary[root].element), bound};
  std::vector<RewritePlan> plans;
  for (const auto& [use, rule] : groups.at_ranks(group, std::move(ranks))) {
    if (std::optional<RewritePlan> plan = PreparedRule::plan(*rule, use, match, vocabulary))
      plans.push_back(std::move(*plan));
  }
  return plans;
}

struct RunContext {
  TensorEGraph& graph;
  const std::vector<bool>& left_out;
};

void apply_plan(const RewritePlan& plan, TensorEGraph& graph, const egraph::Match& match) {
  ShortList<ClassId> slots(match.bindings.begin(), match.bindings.end());
  ShortList<ClassId> operands;
  for (const RewritePlan::Step& step : plan.steps) {
    operands.clear();
    for (const std::uint32_t slot : step.operands) operands.push_back(slots[slot]);
    slots.push_back(graph.add(step.operation, items(operands)));
  }
  match.graph.merge(match.root, slots[plan.result], plan.use.reason());
}

void apply_group(const std::shared_ptr<Groups>& groups, std::uint32_t group, const egraph::Match& match) {
  const auto& [graph, left_out] = *static_cast<const RunContext*>(match.context);
  ShortList<const Facts*> bound;
  ShortList<std::uint32_t> key{group};
  for (const ClassId id : match.bindings) {
    const Facts& facts = graph.facts(id);
    bound.push_back(&facts);
    key.push_back(facts.type.valid() ? facts.type.index() : facts.attributes.index());
  }
  const Facts root = graph.facts(match.root);
  const std::vector<RewritePlan>& plans = graph.vocabulary().plans().of(groups).get(
      items(key), [&] { return make_plans(*groups, group, root.type, items(bound), graph.vocabulary()); });
  for (const RewritePlan& plan : plans) {
    if (allows(root.laws, plan.needs) && (left_out.empty() || !left_out[plan.use.rule])) apply_plan(plan, graph, match);
  }
}

std::vector<egraph::Rule> engine_rules(PreparedRules rules, std::vector<egraph::Rule> computed) {
  const auto groups = std::make_shared<Groups>();
  groups->rules = std::move(rules);
  std::vector<egraph::Rule> all = std::move(computed);
  std::map<std::vector<std::uint32_t>, std::uint32_t> group_of;
  for (std::size_t rule = 0; rule < groups->rules.size(); ++rule) {
    for (const bool reversed : {false, true}) {
      const std::optional<Skeleton>& skeleton = groups->rules[rule]->skeleton(reversed);
      if (!skeleton) continue;
      const auto [entry, is_new] = group_of.try_emplace(skeleton->key, static_cast<std::uint32_t>(group_of.size()));
      const std::uint32_t group = entry->second;
      if (is_new) {
        groups->uses.emplace_back();
        all.push_back({.lhs = skeleton->pattern,
                       .apply = [groups, group](const egraph::Match& match) { apply_group(groups, group, match); },
                       .depends_on_match_alone = true});
      }
      groups->uses[group].push_back({rule, reversed});
    }
  }
  return all;
}

PreparedRules prepare_all(std::span<const Rule> rules) {
  PreparedRules prepared;
  for (const Rule& rule : rules) prepared.push_back(prepare(rule.identity));
  return prepared;
}

}  // namespace

TensorRules::TensorRules(PreparedRules rules, std::vector<egraph::Rule> computed)
    : compiled_(engine_rules(std::move(rules), std::move(computed))) {}

TensorRules::TensorRules(std::span<const Rule> rules, std::vector<egraph::Rule> computed)
    : TensorRules(prepare_all(rules), std::move(computed)) {}

egraph::RunReport TensorRules::saturate(TensorEGraph& graph, egraph::RunOptions options,
                                        const std::vector<bool>& left_out) const {
  RunContext run{graph, left_out};
  options.context = &run;
  return egraph::saturate(graph.engine(), compiled_, options);
}

}  // namespace tautomer::rewrite
