#include "claim.hpp"

#include <fmt/core.h>

namespace tautomer::prove {
namespace {

namespace primitive = ir::primitive;

/// Besides its variables, a term has only scalar constants, so the program has no other operands.
Program program_of(const ir::Graph& graph, ir::ValueId root) { return ir::lower(graph, {&root, 1}).program; }

rewrite::Instance instance_of(const rewrite::Identity& identity, std::span<const std::size_t> star_ranks) {
  try {
    return rewrite::instantiate(identity, star_ranks);
  } catch (const Error& error) {
    std::string where;
    const std::vector<std::string> stars = ir::starred_names(identity.shapes);
    for (std::size_t i = 0; i < stars.size(); ++i) {
      where += fmt::format("{} *{} has {} ax{}s", i == 0 ? " where" : " and", stars[i], star_ranks[i],
                           star_ranks[i] == 1 ? 'i' : 'e');
    }
    throw Error(error.what() + (where.empty() ? "" : "," + where));
  }
}

void add_requirements(const Program& program, std::vector<ir::Size>& sizes) {
  for (const ir::Step& step : program) {
    const auto input_size = [&](std::size_t axis) { return program[step.inputs[0].index()].type.shape[axis]; };
    if (!std::holds_alternative<primitive::Operand>(step.primitive)) {
      sizes.insert(sizes.end(), step.type.shape.begin(), step.type.shape.end());
    }
    if (const auto* slice = std::get_if<primitive::Slice>(&step.primitive)) {
      sizes.push_back(slice->start);
      sizes.push_back(input_size(slice->axis) - slice->start - step.type.shape[slice->axis]);
    }
    const auto* reduce = std::get_if<primitive::Reduce>(&step.primitive);
    if (reduce != nullptr && (reduce->fold == ir::Fold::max || reduce->fold == ir::Fold::min)) {
      for (const std::size_t axis : reduce->axes) sizes.push_back(input_size(axis) - 1);
    }
  }
}

}  // namespace

Claim make_claim(const rewrite::Identity& identity, std::vector<std::size_t> star_ranks) {
  rewrite::Instance instance = instance_of(identity, star_ranks);
  return {identity.shapes.size(),
          program_of(instance.graph, instance.lhs()),
          program_of(instance.graph, instance.rhs()),
          std::move(instance.when),
          std::move(star_ranks),
          std::move(instance.stars)};
}

Claim substitute(Claim claim, const ir::Substitution& substitution) {
  claim.lhs = ir::substitute(std::move(claim.lhs), substitution);
  claim.rhs = ir::substitute(std::move(claim.rhs), substitution);
  claim.when = ir::substitute(claim.when, substitution);
  return claim;
}

std::vector<std::string> size_names(const Claim& claim) {
  std::vector<std::string> names;
  for (const ir::Step& variable : claim.variables()) {
    for (const ir::Size& size : variable.type.shape) ir::collect_names(size, names);
  }
  return names;
}

std::vector<ir::Size> requirements(const Claim& claim) {
  std::vector<ir::Size> sizes;
  add_requirements(claim.lhs, sizes);
  add_requirements(claim.rhs, sizes);
  return sizes;
}

}  // namespace tautomer::prove
