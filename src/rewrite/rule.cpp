#include "tautomer/rewrite/rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace tautomer::rewrite {

Instance instantiate(const Identity& identity, std::span<const std::size_t> star_ranks) {
  Instance instance;
  const std::vector<std::string> starred = ir::starred_names(identity.shapes);
  assert(starred.size() == star_ranks.size());
  for (std::size_t star = 0; star < starred.size(); ++star) {
    ir::Shape& axes = instance.stars[starred[star]];
    for (std::size_t axis = 0; axis < star_ranks[star]; ++axis) {
      axes.push_back(ir::Size::named(fmt::format("{}.{}", starred[star], axis)));
    }
  }
  instance.when = ir::substitute(identity.when, ir::star_products(instance.stars));

  ir::Graph& graph = instance.graph;
  graph.ranges.default_low = 1;
  for (const ir::Declaration& variable : identity.shapes) {
    graph.add_input(variable.name, {ir::ElementType::f64, ir::expand_stars(variable.shape, instance.stars)});
  }
  const auto lookup = [&](const std::string& name) {
    const auto found = std::ranges::find(identity.shapes, name, &ir::Declaration::name);
    if (found == identity.shapes.end()) throw Error(fmt::format("{} has no declared shape", quote(name)));
    return graph.inputs()[static_cast<std::size_t>(found - identity.shapes.begin())];
  };
  graph.add_output("lhs", ir::add_term(graph, identity.lhs, lookup, ir::ElementType::f64, instance.stars));
  graph.add_output("rhs", ir::add_term(graph, identity.rhs, lookup, ir::ElementType::f64, instance.stars));
  return instance;
}

}  // namespace tautomer::rewrite
