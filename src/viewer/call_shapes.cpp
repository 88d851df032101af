#include "call_shapes.hpp"

#include <algorithm>

namespace tautomer::viewer {
namespace {

/// The shapes of the calls of `term`, whose value in `graph` is `root`, in the order in which they close.
std::vector<ir::Shape> shapes_as_written(const ir::Term& term, const ir::Graph& graph, ir::ValueId root) {
  std::vector<ir::Shape> shapes;
  std::vector<std::pair<std::size_t, ir::ValueId>> pending{{term.nodes.size() - 1, root}};
  while (!pending.empty()) {
    const auto [position, value] = pending.back();
    pending.pop_back();
    const auto* call = std::get_if<ir::Term::Call>(&term.nodes[position]);
    if (call == nullptr) continue;
    if (call->operation != ir::several_outputs()) shapes.push_back(graph[value].type.shape);
    const ir::Node& node = graph[graph[value].producer];
    for (std::size_t i = 0; i < call->operands.size(); ++i) pending.emplace_back(call->operands[i], node.operands[i]);
  }
  std::ranges::reverse(shapes);
  return shapes;
}

/// A guess at the starred shape that expands to `shape`, where each starred name has two axes.
ir::Shape with_stars(const ir::Shape& shape, const ir::StarAxes& stars) {
  ir::Substitution to_products;
  for (const auto& [name, axes] : stars) {
    to_products[axes[0].as_symbol()->name()] = ir::Size::named(name);
    to_products[axes[1].as_symbol()->name()] = 1;
  }
  ir::Shape starred;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto star = std::ranges::find_if(stars, [&](const auto& entry) {
      return axis + 1 < shape.size() && shape[axis] == entry.second[0] && shape[axis + 1] == entry.second[1];
    });
    if (star == stars.end()) {
      starred.push_back(ir::substitute(shape[axis], to_products));
    } else {
      starred.push_back(ir::Size::named("*" + star->first));
      ++axis;
    }
  }
  return starred;
}

}  // namespace

Json call_shapes(const rewrite::Identity& identity) {
  // Two axes tell a starred name from its product. One axis then shows whether the guess hangs on the rank.
  const std::size_t star_count = ir::starred_names(identity.shapes).size();
  const rewrite::Instance two = rewrite::instantiate(identity, std::vector<std::size_t>(star_count, 2));
  const rewrite::Instance one = rewrite::instantiate(identity, std::vector<std::size_t>(star_count, 1));
  const auto side = [&](const ir::Term& term, ir::ValueId root_of_two, ir::ValueId root_of_one) {
    const std::vector<ir::Shape> at_two = shapes_as_written(term, two.graph, root_of_two);
    const std::vector<ir::Shape> at_one = shapes_as_written(term, one.graph, root_of_one);
    Json::Array texts;
    for (std::size_t i = 0; i < at_two.size(); ++i) {
      const ir::Shape guess = with_stars(at_two[i], two.stars);
      const bool holds =
          ir::expand_stars(guess, two.stars) == at_two[i] && ir::expand_stars(guess, one.stars) == at_one[i];
      texts.push_back(holds ? Json(ir::to_string(guess)) : Json());
    }
    return Json(std::move(texts));
  };
  return Json::Array{side(identity.lhs, two.lhs(), one.lhs()), side(identity.rhs, two.rhs(), one.rhs())};
}

}  // namespace tautomer::viewer
