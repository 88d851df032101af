#include "tautomer/rewrite/rule_cost.hpp"

#include <algorithm>

#include "tautomer/rewrite/identities.hpp"

namespace tautomer::rewrite {
namespace {

/// `term` with one node for all subterms that are written alike.
ir::Term shared(const ir::Term& term) { return ir::subterm(term, term.nodes.size() - 1); }

SideCost side_cost(const ir::Graph& graph, ir::ValueId root) {
  SideCost cost;
  std::vector<bool> varies(graph.value_count());
  for (const ir::ValueId input : graph.inputs()) varies[input.index()] = true;
  for (const ir::NodeId id : graph.nodes_for({&root, 1})) {
    const ir::Node& node = graph[id];
    if (node.operation == ir::several_outputs()) continue;
    if (std::ranges::none_of(node.operands, [&](ir::ValueId operand) { return varies[operand.index()]; })) continue;
    varies[node.results[0].index()] = true;
    cost.flops += graph.application(id).flops();
    cost.data_moved += ir::product(graph[node.results[0]].type.shape);
    ++cost.operators;
  }
  return cost;
}

RuleCost instance_cost(const Instance& instance) {
  return {side_cost(instance.graph, instance.lhs()), side_cost(instance.graph, instance.rhs())};
}

/// Whether the right side wins on FLOPs, else operators, else data moved, and nowhere within `ranges` loses.
bool right_side_wins(const SideCost& left, const SideCost& right, const ir::Ranges& ranges) {
  if (left.flops != right.flops) {
    // A common factor may be the number of a window's places, which no range shows to be positive.
    const ir::Comparison reduced = ir::reduced_less(right.flops, left.flops);
    return ir::provably_at_most(right.flops, left.flops, ranges) ||
           ir::provably_at_most(reduced.left, reduced.right, ranges);
  }
  if (left.operators != right.operators) return right.operators < left.operators;
  return left.data_moved != right.data_moved && ir::provably_at_most(right.data_moved, left.data_moved, ranges);
}

}  // namespace

std::optional<RuleCost> cost_of(const Identity& identity) {
  const Identity lean{identity.shapes, shared(identity.lhs), shared(identity.rhs), {}};
  const std::vector<std::string> starred = ir::starred_names(identity.shapes);
  const auto with_rank = [&](std::size_t rank) { return instantiate(lean, std::vector(starred.size(), rank)); };

  // With one axis for each starred name, that axis is the product.
  const Instance single = with_rank(1);
  ir::Substitution to_products;
  for (const auto& [name, axes] : single.stars) to_products[axes[0].as_symbol()->name()] = ir::Size::named(name);
  RuleCost cost = instance_cost(single);
  for (SideCost* side : {&cost.lhs, &cost.rhs}) {
    side->flops = ir::substitute(side->flops, to_products);
    side->data_moved = ir::substitute(side->data_moved, to_products);
  }
  if (starred.empty()) return cost;

  for (const std::size_t rank : {0U, 2U}) {
    const Instance other = with_rank(rank);
    const RuleCost counted = instance_cost(other);
    const ir::Substitution products = ir::star_products(other.stars);
    if (counted.lhs.flops != ir::substitute(cost.lhs.flops, products)) return std::nullopt;
    if (counted.rhs.flops != ir::substitute(cost.rhs.flops, products)) return std::nullopt;
  }
  return cost;
}

Rule direct_by_cost(Rule rule) {
  std::optional<RuleCost> cost = cost_of(rule.identity);
  rule.lhs_flops = rule.rhs_flops = std::nullopt;
  rule.direction = std::nullopt;
  rule.cheaper_when.clear();
  if (!cost) return rule;

  // A starred name may stand for no axes at all.
  ir::Ranges ranges = size_ranges(rule.identity);
  ranges.default_low = 2;
  for (const std::string& name : ir::starred_names(rule.identity.shapes)) ranges.declared[name] = {.low = 1};

  // Whether one large operation and its cuts beat several small ones is for a target to say.
  const bool is_tie = has_several_outputs(rule.identity) && cost->lhs.flops == cost->rhs.flops;
  if (!is_tie && right_side_wins(cost->rhs, cost->lhs, ranges)) {
    std::swap(rule.identity.lhs, rule.identity.rhs);
    std::swap(cost->lhs, cost->rhs);
  }
  rule.lhs_flops = cost->lhs.flops;
  rule.rhs_flops = cost->rhs.flops;
  if (!is_tie && right_side_wins(cost->lhs, cost->rhs, ranges)) {
    rule.direction = Direction::forward;
  } else if (cost->lhs.flops == cost->rhs.flops) {
    rule.direction = Direction::both;
  } else {
    rule.direction = Direction::conditional;
    rule.cheaper_when = {ir::reduced_less(cost->rhs.flops, cost->lhs.flops)};
  }
  return rule;
}

}  // namespace tautomer::rewrite
