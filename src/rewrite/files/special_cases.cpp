#include "special_cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"

namespace tautomer::rewrite {
namespace {

constexpr std::size_t most_inner_axes = 2;
constexpr std::size_t most_permuted_axes = 3;

/// The most axes to give a starred name; empty if it can stay.
std::optional<std::size_t> most_axes(const Identity& identity, const std::string& name) {
  const ir::Size star = ir::Size::named("*" + name);
  bool is_inner = false;
  const auto note = [&](std::span<const ir::Size> shape) {
    is_inner |= shape.size() > 1 && std::ranges::count(shape.subspan(1), star) != 0;
  };
  for (const ir::Declaration& declared : identity.shapes) {
    if (declared.kind == ir::Declaration::Kind::permutation && declared.shape.front() == star)
      return most_permuted_axes;
    note(declared.shape);
  }
  for_each_operation(identity, [&](const ir::Operation& operation) {
    for (const ir::Attribute& attribute : operation.attributes()) note(ir::sizes_of(attribute));
  });
  return is_inner ? std::optional(most_inner_axes) : std::nullopt;
}

/// With these axes for some stars, and these permutations.
Identity fixed(Identity identity, const ir::StarAxes& stars, std::span<const ir::Axes> permutations) {
  ir::AttributeValues values;
  ir::Substitution sizes = ir::star_products(stars);
  for (const auto& [name, axes] : stars) sizes[ir::rank_of(name).as_symbol()->name()] = std::ssize(axes);
  for (ir::Declaration& declared : identity.shapes) {
    if (declared.kind == ir::Declaration::Kind::permutation)
      values.permutations.emplace(declared.name, permutations[values.permutations.size()]);
    declared.shape = ir::expand_stars(declared.shape, stars);
  }
  std::erase_if(identity.shapes, [&](const ir::Declaration& one) { return values.permutations.contains(one.name); });
  identity.when = ir::substitute(identity.when, sizes);
  for (ir::Term* side : {&identity.lhs, &identity.rhs}) {
    for (ir::Term::Node& node : side->nodes) {
      if (auto* scalar = std::get_if<ir::Size>(&node)) *scalar = ir::substitute(*scalar, sizes);
    }
  }
  for_each_operation(identity, [&](ir::Operation& operation) {
    bool permutes = false;
    for (const ir::AttributeSpec& spec : operation.op().attributes) {
      ir::Attribute value = operation.attribute(spec.name);
      if (spec.kind == ir::AttributeKind::shape && value.index() != 0)
        value = ir::expand_stars(std::get<ir::Shape>(value), stars);
      operation = operation.with(
          spec.name, ir::map_sizes(value, [&](const ir::Size& size) { return ir::substitute(size, sizes); }));
      permutes |= spec.kind == ir::AttributeKind::permutation;
    }
    if (permutes) operation = bind_attributes(operation, values);
  });
  return identity;
}

}  // namespace

RuleSet special_cases(const Rule& rule) {
  constexpr std::size_t most_orders = 36;
  const std::vector<std::string> names = starred_names(rule.identity.shapes);
  std::vector<std::optional<std::size_t>> most;
  for (const std::string& name : names) most.push_back(most_axes(rule.identity, name));
  const std::size_t total = std::ranges::count(most, most_permuted_axes) != 0 ? most_permuted_axes : most_inner_axes;
  std::vector<std::size_t> ranks(names.size());
  const auto advance = [&](std::size_t& rank) {
    return (rank = (rank + 1) % (most[static_cast<std::size_t>(&rank - ranks.data())].value_or(0) + 1)) != 0;
  };
  RuleSet cases;
  do {
    if (std::accumulate(ranks.begin(), ranks.end(), std::size_t{0}) > total) continue;
    ir::StarAxes stars = instantiate(rule.identity, ranks).stars;
    for (std::size_t star = 0; star < names.size(); ++star) {
      if (!most[star]) stars.erase(names[star]);
    }
    for (const std::vector<ir::Axes>& orders : permutation_choices(rule.identity, ranks, most_orders)) {
      Rule& one = cases.emplace_back(rule);
      one.identity = fixed(rule.identity, stars, orders);
      if (cases.size() > 1) one.name += fmt::format("#{}", cases.size());
    }
  } while (std::ranges::any_of(ranks, advance));
  return cases;
}

}  // namespace tautomer::rewrite
