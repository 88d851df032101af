#include "claim.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/rewrite/identities.hpp"

namespace tautomer::prove {
namespace {

namespace primitive = ir::primitive;

/// Besides its variables, a term has only scalar constants, so the program has no other operands.
Program program_of(const rewrite::Instance& instance, ir::ValueId root) {
  Program program = ir::lower(instance.graph, {&root, 1}).program;
  for (ir::Step& step : program) {
    const auto* number = std::get_if<primitive::Number>(&step.primitive);
    const auto is_it = [&](const auto& real) { return number != nullptr && real.second == number->value; };
    if (const auto real = std::ranges::find_if(instance.reals, is_it); real != instance.reals.end()) {
      step = {primitive::Permute{}, {ir::StepId(real->first.index())}, step.type};
    }
  }
  return program;
}

/// Whether they differ in no number. They do if an operator computes with an attribute before it makes a step of it.
bool have_same_numbers(const Program& a, const Program& b) {
  return std::ranges::equal(a, b, [](const ir::Step& x, const ir::Step& y) {
    const auto* number = std::get_if<primitive::Number>(&x.primitive);
    return x.primitive.index() == y.primitive.index() &&
           (number == nullptr || number->value == std::get<primitive::Number>(y.primitive).value);
  });
}

std::vector<ir::Size> window_slacks(const Program& program) {
  std::vector<ir::Size> slacks;
  for (const ir::Step& step : program) {
    if (std::optional<ir::Size> slack = ir::window_slack(program, step)) slacks.push_back(std::move(*slack));
  }
  return slacks;
}

void assume_common_windows(Claim& claim) {
  const std::vector<ir::Size> right = window_slacks(claim.rhs);
  for (const ir::Size& slack : window_slacks(claim.lhs)) {
    const ir::Comparison fits{0, ir::Comparison::Relation::at_most, slack};
    if (std::ranges::count(right, slack) != 0 && std::ranges::count(claim.when, fits) == 0) claim.when.push_back(fits);
  }
}

std::vector<Assumption> assumptions_of(const rewrite::Identity& identity) {
  const auto position = [&](const std::string& name) {
    const auto found = std::ranges::find(identity.shapes, name, &ir::Declaration::name);
    if (found == identity.shapes.end()) throw Error(quote(name) + " has no declared shape");
    return static_cast<std::size_t>(found - identity.shapes.begin());
  };
  std::vector<Assumption> given;
  for (const auto& [variable, relation, bound] : identity.given) {
    Assumption& one = given.emplace_back(Assumption{position(variable), rewrite::signs_of(relation)});
    if (const auto* number = std::get_if<double>(&bound)) one.bound = *number;
    if (const auto* other = std::get_if<std::string>(&bound)) one.bound = position(*other);
  }
  return given;
}

rewrite::Instance instance_of(const rewrite::Identity& identity, std::span<const std::size_t> star_ranks,
                              std::span<const ir::Axes> permutations, std::size_t reals = 0) {
  try {
    return rewrite::instantiate(identity, star_ranks, permutations, reals);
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

Claim make_claim(const rewrite::Identity& identity, std::vector<std::size_t> star_ranks,
                 std::vector<ir::Axes> permutations) {
  const rewrite::Instance instance = instance_of(identity, star_ranks, permutations);
  Claim claim{identity.shapes.size(),
              program_of(instance, instance.lhs()),
              program_of(instance, instance.rhs()),
              instance.when,
              std::move(star_ranks),
              instance.stars,
              std::move(permutations),
              assumptions_of(identity)};
  if (!instance.reals.empty()) {
    const rewrite::Instance other = instance_of(identity, claim.star_ranks, claim.permutations, 1);
    if (!have_same_numbers(claim.lhs, program_of(other, other.lhs())) ||
        !have_same_numbers(claim.rhs, program_of(other, other.rhs()))) {
      throw Error("an operator computes with an attribute that is a variable here; write a number for it");
    }
  }
  assume_common_windows(claim);
  ir::Substitution from_one;
  for (const auto& [offset, range] : instance.graph.ranges.declared) from_one[offset] = ir::Size::named(offset) - 1;
  return from_one.empty() ? claim : substitute(std::move(claim), from_one);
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
