#include "rules/compiled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fusion/guesses.hpp"
#include "released.hpp"
#include "rules/context.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/builtin_rules.hpp"
#include "tautomer/rewrite/identities.hpp"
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

/// Whether it is proved for all sizes. Throws `Error` if it is false.
bool prove_or_refuse(const rewrite::Rule& rule) {
  std::optional<prove::Counterexample> counterexample;
  try {
    if (prove::holds_for_all_sizes(rule.identity)) return true;
    counterexample = prove::refute(rule.identity);
  } catch (const Error& error) {
    throw Error(rule.place, fmt::format("the rule {} is ill-formed: {}", quote(rule.name), error.what()));
  }
  if (!counterexample) return false;
  std::string shown = to_string(*counterexample, rule.identity);
  if (shown.ends_with('\n')) shown.pop_back();
  throw Error(rule.place, fmt::format("the rule {} is false\n{}", quote(rule.name), shown));
}

/// Whether one side is an operator that `fuse-norm` finds, and the other spells it. A rule would fuse a part of a
/// larger operator, such as the RMS norm within a layer norm, and hide the whole.
bool spells_norm(const rewrite::Identity& identity) {
  const auto has_norm = [](const ir::Term& side) {
    return std::ranges::any_of(side.nodes, [](const ir::Term::Node& node) {
      const auto* call = std::get_if<ir::Term::Call>(&node);
      return call != nullptr && (call->operation.is("layer_norm") || call->operation.is("rms_norm"));
    });
  };
  return has_norm(identity.lhs) != has_norm(identity.rhs);
}

/// Collects the rules that are not skipped, each for the passes that use it.
class Compiler {
 public:
  Compiler(std::span<const std::string> skipped, Purpose purpose)
      : skipped_(skipped.begin(), skipped.end()), purpose_(purpose) {}

  void add_set(const std::string& set) {
    if (set == "core") {
      const rewrite::CoreRules core = rewrite::core_rules();
      for (const rewrite::Rule& rule : core.both_ways) add(rule, Pass::open, true);
      for (const rewrite::Rule& rule : core.simplifying) add(rule, Pass::directed, true);
      for (const rewrite::Rule& rule : core.kernel_forms) add(rule, Pass::by_time, true);
      return;
    }
    const rewrite::RuleSet rules = rewrite::load_rules(set);
    if (rules.empty()) warnings_.push_back(rewrite::no_rules_warning(set));
    const bool is_builtin = rewrite::is_builtin_set(set);
    if (is_builtin && !skipped_.empty()) skipped_ = with_current_names(skipped_, rules, warnings_);
    for (const rewrite::Rule& rule : rules)
      add(rule, is_builtin && spells_norm(rule.identity) ? Pass::none : Pass::open, is_builtin);
  }

  Rules::Compiled finish(bool has_core) {
    std::vector<egraph::Rule> computed;
    std::vector<egraph::Rule> by_time;
    for (const RuleDefinition& rule : rule_definitions()) {
      if (!(has_core || rule.name == always_on) || !admits(rule.name)) continue;
      const egraph::Reason reason = reason_for(rule.name, false);
      for (const std::string_view root : rule.roots) {
        const ir::Operator& op = ir::builtin_operators().at(root);
        for (std::size_t arity = op.min_operands; arity <= op.max_operands; ++arity)
          (rule.saves_time_alone && purpose_ == Purpose::optimizing ? by_time : computed)
              .push_back(engine_rule(rule, op, arity, reason));
      }
    }
    std::optional<egraph::Reason> contraction;
    if (has_core && admits(contraction_name)) contraction = reason_for(contraction_name, false);
    std::map<std::string_view, egraph::Reason> fusions;
    for (const auto& rule : fusing_rules) {
      if (has_core && admits(rule.first)) fusions.emplace(rule.first, reason_for(rule.first, true));
    }
    for (const std::string& name : skipped_) {
      if (std::ranges::count(seen_, name) == 0)
        throw Error(fmt::format("there is no rule {}{}", quote(name), suggestion(name, seen_)));
    }
    for (auto& [name, summary] : computed_rules()) texts_.emplace(name, RuleText{.summary = std::move(summary)});
    return {std::move(names_),
            std::move(is_proved_),
            rewrite::TensorRules(directed_, computed),
            rewrite::TensorRules(all_, computed),
            contraction,
            rewrite::TensorRules(by_time_, by_time),
            std::move(fusions),
            std::move(texts_),
            std::move(warnings_)};
  }

 private:
  /// Where `optimize` uses a rule. A derivation uses all.
  enum class Pass : std::uint8_t { open, directed, by_time, none };

  /// A name skips its variants too, which follow it after a slash.
  bool admits(std::string_view name) {
    const std::string_view stem = name.substr(0, name.find('/'));
    seen_.insert(seen_.end(), {std::string(name), std::string(stem)});
    return std::ranges::count(skipped_, name) + std::ranges::count(skipped_, stem) == 0;
  }

  egraph::Reason reason_for(std::string_view name, bool is_proved) {
    names_.emplace_back(name);
    is_proved_.push_back(is_proved);
    return rewrite::RuleUse{names_.size() - 1}.reason();
  }

  void add(const rewrite::Rule& rule, Pass pass, bool is_builtin) {
    if (!admits(rule.name)) return;
    const bool is_proved = is_builtin || (purpose_ == Purpose::optimizing && prove_or_refuse(rule));
    reason_for(rule.name, is_proved);
    const rewrite::Identity& identity = rule.identity;
    if (purpose_ == Purpose::optimizing) {
      texts_.emplace(rule.name, RuleText{to_string(identity.lhs), to_string(identity.rhs), to_string(identity.shapes),
                                         rewrite::conditions_text(identity)});
    }
    rewrite::Usage usage = rewrite::Usage::of(rule);
    usage.is_one_way = pass == Pass::directed || pass == Pass::by_time;
    const auto prepared = rewrite::prepare(rule.identity, usage);
    if (!is_builtin && !can_match(*prepared)) {
      warnings_.push_back(
          fmt::format("{}: the rule {} is never used, since neither side determines the other's variables and sizes",
                      rule.place, quote(rule.name)));
    }
    all_.push_back(pass == Pass::open || pass == Pass::directed || purpose_ == Purpose::deriving ? prepared : nullptr);
    directed_.push_back(pass == Pass::directed ? prepared : nullptr);
    by_time_.push_back(pass == Pass::by_time ? prepared : nullptr);
  }

  std::vector<std::string> skipped_;
  Purpose purpose_;
  std::vector<std::string> seen_;
  std::vector<std::string> names_;
  std::vector<bool> is_proved_;
  std::map<std::string, RuleText> texts_;
  std::vector<std::string> warnings_;
  rewrite::PreparedRules all_;
  rewrite::PreparedRules directed_;
  rewrite::PreparedRules by_time_;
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

Rules::Compiled compile_rules(std::span<const std::string> sets, std::span<const std::string> skipped,
                              Purpose purpose) {
  const std::vector<std::string> both{"synthesized", "core"};
  Compiler compiler(skipped, purpose);
  std::set<std::string> loaded;
  for (const std::string& set : sets.empty() ? both : sets) {
    if (loaded.insert(set).second) compiler.add_set(set);
  }
  return compiler.finish(loaded.contains("core"));
}

Rules::Rules(std::span<const std::string> sets, std::span<const std::string> skipped)
    : compiled_(std::make_shared<const Compiled>(compile_rules(sets, skipped, Purpose::optimizing))) {}

}  // namespace tautomer::optimize
