#include "rules/compiled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fusion/guesses.hpp"
#include "rules/context.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::optimize {
namespace {

constexpr std::string_view contraction_name = "contraction-order";
/// Without this one, no rule of any set would see into a `gemm`.
constexpr std::string_view always_on = "gemm-as-matmul";

constexpr auto fusing_rules = std::to_array<std::pair<std::string_view, std::string_view>>({
    {fuse_attention, "nodes that are proved to compute attention become one"},
    {fuse_gelu, "nodes that are proved to compute a GELU become one"},
    {fuse_norm, "nodes that are proved to compute a layer, RMS or instance normalization become one"},
    {fuse_rotary_embedding, "nodes that are proved to compute a rotary embedding become one"},
});

std::vector<RuleDefinition> rule_definitions() {
  std::vector<RuleDefinition> rules;
  for (const auto family : {layout_rules, selection_rules, layer_rules, kernel_form_rules}) {
    for (RuleDefinition& rule : family()) rules.push_back(std::move(rule));
  }
  return rules;
}

/// One engine rule for an operator with a given number of operands.
egraph::Rule engine_rule(const RuleDefinition& rule, const ir::Operator& op, std::size_t arity, egraph::Reason reason) {
  const bool has_attributes = !op.attributes.empty();
  std::vector<egraph::Pattern> children;
  while (children.size() < arity + (has_attributes ? 1 : 0)) {
    children.push_back(egraph::Pattern::variable(static_cast<egraph::Variable>(children.size())));
  }
  const std::optional<ir::Operation> plain = has_attributes ? std::nullopt : std::optional(ir::Operation(op));
  const auto apply = [apply_at = rule.apply, needs = rule.needs, plain, arity](const egraph::Match& match) {
    rewrite::TensorEGraph& graph = rewrite::TensorEGraph::of(match.graph);
    if (!allows(graph.facts(match.root).laws, needs)) return;
    const ir::Operation& operation = plain ? *plain : graph.vocabulary()[graph.facts(match.bindings.back()).attributes];
    apply_at(RuleContext(graph, match.root, {operation, match.bindings.first(arity)}, match.reason));
  };
  return {.name = std::string(rule.name),
          .lhs = egraph::Pattern::node(rewrite::engine_op(op), children),
          .apply = apply,
          .reason = reason};
}

void refuse_if_false(const rewrite::Rule& rule) {
  std::optional<prove::Counterexample> counterexample;
  try {
    counterexample = prove::refute(rule.identity);
  } catch (const Error& error) {
    throw Error(rule.place, fmt::format("the rule {} is ill-formed: {}", quote(rule.name), error.what()));
  }
  if (!counterexample) return;
  std::string shown = to_string(*counterexample, rule.identity);
  if (shown.ends_with('\n')) shown.pop_back();
  throw Error(rule.place, fmt::format("the rule {} is false\n{}", quote(rule.name), shown));
}

/// Lets through the rules that are not skipped, and remembers all names to check the skipped ones against.
class Filter {
 public:
  explicit Filter(std::span<const std::string> skipped) : skipped_(skipped) {}

  bool admits(std::string_view name) { return std::ranges::count(skipped_, seen_.emplace_back(name)) == 0; }
  void check_names() const {
    for (const std::string& name : skipped_) {
      if (std::ranges::count(seen_, name) == 0)
        throw Error(fmt::format("there is no rule {}{}", quote(name), suggestion(name, seen_)));
    }
  }

 private:
  std::span<const std::string> skipped_;
  std::vector<std::string> seen_;
};

}  // namespace

std::vector<ComputedRule> computed_rules() {
  std::vector<ComputedRule> rules{
      {std::string(contraction_name),
       "products, sums and means are gathered into contractions, and put in their cheapest order"}};
  for (const RuleDefinition& rule : rule_definitions())
    rules.push_back({std::string(rule.name), std::string(rule.summary)});
  for (const auto& [name, summary] : fusing_rules) rules.push_back({std::string(name), std::string(summary)});
  return rules;
}

Rules::Rules(std::span<const std::string> sets, std::span<const std::string> skipped) {
  const std::vector<std::string> both{"synthesized", "core"};
  if (sets.empty()) sets = both;
  Filter filter(skipped);
  std::vector<std::string> names;
  rewrite::RuleSet written;
  std::set<std::string> loaded;
  for (const std::string& set : sets) {
    if (!loaded.insert(set).second) continue;
    for (rewrite::Rule& rule : rewrite::load_rules(set)) {
      if (!filter.admits(rule.name)) continue;
      if (!rewrite::is_builtin_set(set)) refuse_if_false(rule);
      names.push_back(rule.name);
      written.push_back(std::move(rule));
    }
  }

  const auto reason_for = [&](std::string_view name) {
    names.emplace_back(name);
    return rewrite::RuleUse{names.size() - 1}.reason();
  };
  const bool has_core = loaded.contains("core");
  std::vector<egraph::Rule> computed;
  std::vector<egraph::Rule> by_time;
  for (const RuleDefinition& rule : rule_definitions()) {
    if (!(has_core || rule.name == always_on) || !filter.admits(rule.name)) continue;
    const egraph::Reason reason = reason_for(rule.name);
    for (const std::string_view root : rule.roots) {
      const ir::Operator& op = ir::builtin_operators().at(root);
      for (std::size_t arity = op.min_operands; arity <= op.max_operands; ++arity)
        (rule.saves_time_alone ? by_time : computed).push_back(engine_rule(rule, op, arity, reason));
    }
  }
  std::optional<egraph::Reason> contraction;
  if (has_core && filter.admits(contraction_name)) contraction = reason_for(contraction_name);
  std::map<std::string_view, egraph::Reason> fusions;
  for (const auto& rule : fusing_rules) {
    if (has_core && filter.admits(rule.first)) fusions.emplace(rule.first, reason_for(rule.first));
  }
  filter.check_names();
  compiled_ = std::make_shared<const Compiled>(Compiled{
      std::move(names), rewrite::TensorRules(rewrite::RuleSet(), computed), rewrite::TensorRules(written, computed),
      contraction, rewrite::TensorRules(rewrite::RuleSet(), by_time), std::move(fusions)});
}

}  // namespace tautomer::optimize
