#include "tautomer/rewrite/rule_export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pattern.hpp"
#include "special_cases.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/rule_cost.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/rewrite/rule_place.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::rewrite {
namespace {

/// Turns `rule` around, under a name that `names` lacks so far.
Rule reversed(Rule rule, std::set<std::string>& names) {
  std::swap(rule.identity.lhs, rule.identity.rhs);
  std::swap(rule.lhs_flops, rule.rhs_flops);
  do {
    rule.name += "-reversed";
  } while (!names.insert(rule.name).second);
  return rule;
}

/// `rule` as a forward rule, restricted to the sizes at which its right side wins on FLOPs, or else on operators, or
/// else on data moved. That order has no endless descent. Throws an `Error` without a place if there are none.
Rule guarded(Rule rule) {
  const std::optional<RuleCost> cost = cost_of(rule.identity);
  if (!cost) throw Error("its FLOPs depend on more of a starred name than its product");
  const auto& [left, right] = *cost;
  const ir::Ranges ranges = size_ranges(rule.identity);
  const bool ties = left.flops == right.flops;
  const bool fewer_operators = right.operators < left.operators;
  if (!fewer_operators || !ir::provably_at_most(right.flops, left.flops, ranges)) {
    const ir::Size& before = ties ? left.data_moved : left.flops;
    const ir::Size& after = ties ? right.data_moved : right.flops;
    if ((ties && right.operators > left.operators) || ir::provably_at_most(before, after, ranges)) {
      throw Error("neither side is cheaper");
    }
    const ir::Comparison cheaper = ir::reduced_less(after, before);
    if (!ir::provably_holds({cheaper}, ranges)) rule.identity.when.push_back(cheaper);
  }
  check_applicable(rule.identity);
  rule.lhs_flops = left.flops;
  rule.rhs_flops = right.flops;
  rule.direction = Direction::forward;
  rule.cheaper_when.clear();
  return rule;
}

/// Calls `take` on the directions of each rule, and lists those that it refuses by an `Error`. Nobody expects the
/// reverse of a forward rule, so that is not listed.
template <class Take>
std::vector<Omission> for_each_direction(std::span<const Rule> rules, bool directed, const Take& take) {
  std::set<std::string> names;
  for (const Rule& rule : rules) names.insert(rule.name);
  std::vector<Omission> omitted;
  for (const Rule& rule : rules) {
    const auto refusal = [&](const Rule& one_way) -> std::optional<Omission> {
      try {
        take(directed ? guarded(one_way) : one_way);
        return std::nullopt;
      } catch (const Error& error) {
        return Omission{one_way.name, error.what()};
      }
    };
    const std::optional<Omission> forward = refusal(rule);
    if (forward) omitted.push_back(*forward);
    if (directed && rule.direction != Direction::conditional) continue;
    const std::optional<Omission> backward = refusal(reversed(rule, names));
    if (backward && !forward && rule.direction != Direction::forward) omitted.push_back(*backward);
  }
  return omitted;
}

/// Throws an `Error` without a place unless a rewriter that has no guards and no check may put the rule into a model.
void check_greedy_use(const Rule& rule) {
  if (has_several_outputs(rule.identity)) throw Error("the target replaces one value at a time");
  if (!Usage::of(rule).is_chosen && risk_of(rule.identity) != Risk::none)
    throw Error("it may change floating-point results by more than rounding");
}

RuleSet directed_by_cost(std::span<const Rule> rules, bool keep_stated) {
  RuleSet result;
  for (const Rule& rule : rules) {
    Rule directed = at_rule(rule, [&] { return direct_by_cost(rule); });
    if (keep_stated && rule.direction) directed = rule;
    result.push_back(std::move(directed));
  }
  return result;
}

}  // namespace

RuleSet with_directions(std::span<const Rule> rules) { return directed_by_cost(rules, true); }

Export export_rules(std::span<const Rule> rules, ExportFormat format, bool directed) {
  directed = directed || format == ExportFormat::onnxscript;
  RuleSet costed = directed_by_cost(rules, !directed);
  Export result;
  if (format == ExportFormat::json || format == ExportFormat::text) {
    RuleSet kept;
    if (directed) result.omitted = for_each_direction(costed, true, [&](const Rule& rule) { kept.push_back(rule); });
    result.text = (format == ExportFormat::json ? write_rules_json : write_rules_text)(directed ? kept : costed);
    return result;
  }
  std::vector<ExportPattern> patterns;
  result.omitted = for_each_direction(costed, directed, [&](const Rule& rule) {
    if (format == ExportFormat::onnxscript) check_greedy_use(rule);
    std::vector<ExportPattern> cases;
    for (const Rule& one : special_cases(rule)) cases.push_back(make_pattern(one));
    std::ranges::move(cases, std::back_inserter(patterns));
  });
  result.text = (format == ExportFormat::egglog ? write_egglog : write_onnxscript)(patterns, result.omitted);
  return result;
}

}  // namespace tautomer::rewrite
