#include "tautomer/prove/check_rule.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/rewrite/rule_cost.hpp"
#include "tautomer/rewrite/rule_place.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::prove {
namespace {

using rewrite::Direction;
using rewrite::Rule;
using rewrite::RuleCost;

constexpr int direction_trials = 200;

/// Sizes from 2 at which the stated direction is wrong about which side has fewer FLOPs, as text; else empty.
std::string sizes_against_direction(const Rule& rule, const RuleCost& cost) {
  const std::vector<std::string> starred = ir::starred_names(rule.identity.shapes);
  std::vector<std::string> names = starred;
  for (const ir::Declaration& variable : rule.identity.shapes) {
    for (const ir::Size& size : variable.shape) ir::collect_names(size, names);
  }
  std::erase_if(names, [](const std::string& name) { return name.starts_with('*'); });
  const ir::Graph graph = rewrite::instantiate(rule.identity, std::vector<std::size_t>(starred.size())).graph;
  const auto fits = [&](const ir::SizeValues& sizes) {
    const auto is_length = [&](const ir::Size& size) { return ir::evaluate(size, sizes) >= 0; };
    return std::ranges::all_of(graph.live_nodes(), [&](ir::NodeId id) {
      return std::ranges::all_of(graph[graph[id].results.front()].type.shape, is_length);
    });
  };
  Random random(0);
  for (int trial = 0; trial < direction_trials; ++trial) {
    ir::SizeValues sizes;
    for (const std::string& name : names) {
      sizes[name] = random.between(std::ranges::count(starred, name) > 0 ? 1 : 2, random.below(3) == 0 ? 40 : 3);
    }
    if (!ir::holds(rule.identity.when, sizes) || !fits(sizes)) continue;
    const std::int64_t left = ir::evaluate(cost.lhs.flops, sizes);
    const std::int64_t right = ir::evaluate(cost.rhs.flops, sizes);
    const bool conditional = rule.direction == Direction::conditional;
    const bool said_cheaper = conditional ? ir::holds(rule.cheaper_when, sizes) : true;
    if (left == right || (rule.direction != Direction::both && said_cheaper == (right < left))) continue;
    std::string text = fmt::format("{} FLOPs on the left and {} on the right", left, right);
    for (const auto& [name, size] : sizes) text += fmt::format(", {} = {}", name, size);
    return text;
  }
  return {};
}

std::vector<std::string> cost_faults(const Rule& rule) {
  if (!rule.lhs_flops && !rule.rhs_flops && !rule.direction) return {};
  const std::optional<RuleCost> cost = rewrite::cost_of(rule.identity);
  if (!cost) return {"it states a cost, but its FLOPs depend on more of a starred name than its product"};
  std::vector<std::string> faults;
  const auto check_flops = [&](std::string_view member, const std::optional<ir::Size>& stated,
                               const ir::Size& counted) {
    if (!stated || *stated == counted) return;
    faults.push_back(fmt::format("{} is {}, not {}", member, to_factored_string(counted), to_factored_string(*stated)));
  };
  check_flops("lhs_flops", rule.lhs_flops, cost->lhs.flops);
  check_flops("rhs_flops", rule.rhs_flops, cost->rhs.flops);
  if (!rule.direction) return faults;

  if (const std::string sizes = sizes_against_direction(rule, *cost); !sizes.empty()) {
    faults.push_back("its direction does not fit " + sizes);
  } else if (rule.direction == Direction::forward && cost->lhs.flops == cost->rhs.flops) {
    const Rule directed = rewrite::direct_by_cost(rule);
    if (directed.direction != Direction::forward || directed.identity != rule.identity) {
      faults.emplace_back("it is forward, but its right side wins on none of FLOPs, operators and data moved");
    }
  }
  return faults;
}

}  // namespace

RuleCheck check_rule(const Rule& rule, const Options& options) {
  return at_rule(rule, [&] {
    RuleCheck check{prove(rule.identity, options), cost_faults(rule)};
    const std::optional<rewrite::Proof> reached = check.verdict.proof;
    check.proof_confirmed = reached && *reached <= rule.proof.value_or(rewrite::Proof::bounded);
    return check;
  });
}

}  // namespace tautomer::prove
