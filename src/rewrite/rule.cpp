#include "tautomer/rewrite/rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <numeric>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::rewrite {
namespace {

/// Small and positive, so that it can pass for an epsilon.
double unlikely_number(std::size_t position, std::size_t set) {
  return 0.00718281828459 + (0.000141421356237 * static_cast<double>(position)) +
         (0.0314159265359 * static_cast<double>(set));
}

}  // namespace

std::vector<ir::ValueId> Instance::outputs(ir::ValueId side) const {
  const ir::NodeId root = graph[side].producer;
  return root.valid() && graph[root].operation == ir::several_outputs() ? graph[root].operands : std::vector{side};
}

Instance instantiate(const Identity& identity, std::span<const std::size_t> star_ranks,
                     std::span<const ir::Axes> permutations, std::size_t reals) {
  using Kind = ir::Declaration::Kind;
  Instance instance;
  ir::AttributeValues values;
  const std::vector<std::string> starred = ir::starred_names(identity.shapes);
  assert(starred.size() == star_ranks.size());
  for (std::size_t star = 0; star < starred.size(); ++star) {
    ir::Shape& axes = instance.stars[starred[star]];
    for (std::size_t axis = 0; axis < star_ranks[star]; ++axis) {
      axes.push_back(ir::Size::named(fmt::format("{}.{}", starred[star], axis)));
    }
    values.ranks[starred[star]] = star_ranks[star];
  }
  instance.when = ir::substitute(identity.when, ir::star_products(instance.stars));
  ir::Graph& graph = instance.graph;
  graph.ranges = size_ranges(identity);
  const std::vector<std::string> in_attributes = real_variables(identity);
  for (const ir::Declaration& variable : identity.shapes) {
    const ir::ValueId input =
        graph.add_input(variable.name, {variable.element, ir::expand_stars(variable.shape, instance.stars)});

    if (std::ranges::count(in_attributes, variable.name) != 0) {
      instance.reals[input] = values.reals[variable.name] = unlikely_number(input.index(), reals);
    }
    if (variable.kind != Kind::permutation) continue;
    ir::Axes order(graph[input].type.rank());
    std::iota(order.begin(), order.end(), 0);
    if (values.permutations.size() < permutations.size()) order = permutations[values.permutations.size()];
    values.permutations[variable.name] = std::move(order);
  }
  const auto lookup = [&](const std::string& name) {
    const auto found = std::ranges::find(identity.shapes, name, &ir::Declaration::name);
    if (found == identity.shapes.end()) throw Error(fmt::format("{} has no declared shape", quote(name)));
    return graph.inputs()[static_cast<std::size_t>(found - identity.shapes.begin())];
  };
  const auto add_side = [&](const ir::Term& side) {
    return ir::add_term(graph, ir::bind_attributes(side, values), lookup, ir::ElementType::f64, instance.stars);
  };
  graph.add_output("lhs", add_side(identity.lhs));
  graph.add_output("rhs", add_side(identity.rhs));
  const std::size_t left = instance.outputs(instance.lhs()).size();
  if (const std::size_t right = instance.outputs(instance.rhs()).size(); left != right) {
    throw Error(fmt::format("the sides have {} and {} outputs", left, right));
  }
  return instance;
}

Identity reversed(Identity identity) {
  std::swap(identity.lhs, identity.rhs);
  return identity;
}

}  // namespace tautomer::rewrite
