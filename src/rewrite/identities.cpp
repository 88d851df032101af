#include "tautomer/rewrite/identities.hpp"

#include <algorithm>
#include <numeric>

#include "tautomer/ir/attribute_variables.hpp"

namespace tautomer::rewrite {
namespace {

std::vector<ir::Axes> unmoved(const Identity& identity, std::span<const std::size_t> star_ranks) {
  std::vector<ir::Axes> orders;
  for (const std::size_t length : permutation_lengths(identity, star_ranks)) {
    ir::Axes& order = orders.emplace_back(length);
    std::iota(order.begin(), order.end(), 0);
  }
  return orders;
}

}  // namespace

std::vector<Identity> each_output(const Identity& identity) {
  const std::vector<ir::Term> left = ir::outputs_of(identity.lhs);
  const std::vector<ir::Term> right = ir::outputs_of(identity.rhs);
  if (left.size() != right.size()) return {identity};  // It is ill-formed, as its instances will say.
  std::vector<Identity> each;
  for (std::size_t i = 0; i < left.size(); ++i)
    each.push_back({identity.shapes, left[i], right[i], identity.when, identity.given});
  return each;
}

bool has_several_outputs(const Identity& identity) {
  const auto* root = std::get_if<ir::Term::Call>(&identity.lhs.nodes.back());
  return root != nullptr && root->operation == ir::several_outputs();
}

ir::Ranges size_ranges(const Identity& identity) {
  ir::Ranges ranges{.default_low = 1};
  for (const ir::Declaration& declared : identity.shapes) {
    if (declared.kind == ir::Declaration::Kind::offset) ranges.declared[declared.name] = {};
  }
  return ranges;
}

std::vector<std::string> real_variables(const Identity& identity) {
  std::vector<std::string> names;
  for_each_operation(identity, [&](const ir::Operation& operation) {
    for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
      if (operation.op().attributes[i].kind != ir::AttributeKind::real) continue;
      const std::string* name = ir::real_variable(operation.attributes()[i]);
      if (name != nullptr && std::ranges::count(names, *name) == 0) names.push_back(*name);
    }
  });
  return names;
}

std::vector<std::size_t> permutation_lengths(const Identity& identity, std::span<const std::size_t> star_ranks) {
  std::vector<std::size_t> lengths;
  for (const ir::Declaration& declared : identity.shapes) {
    if (declared.kind != ir::Declaration::Kind::permutation) continue;
    const std::vector<std::string> stars = ir::starred_names(identity.shapes);
    lengths.push_back(star_ranks[static_cast<std::size_t>(
        std::ranges::find(stars, *ir::unstarred(declared.shape.front())) - stars.begin())]);
  }
  return lengths;
}

std::vector<ir::Axes> typical_permutations(const Identity& identity, std::span<const std::size_t> star_ranks) {
  std::vector<ir::Axes> orders = unmoved(identity, star_ranks);
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if (orders[i].size() > 1)
      std::rotate(orders[i].begin(), orders[i].begin() + 1, i % 2 == 0 ? orders[i].end() : orders[i].begin() + 2);
  }
  return orders;
}

std::vector<std::vector<ir::Axes>> permutation_choices(const Identity& identity,
                                                       std::span<const std::size_t> star_ranks, std::size_t most) {
  std::vector<ir::Axes> orders = unmoved(identity, star_ranks);
  const auto advance = [](ir::Axes& order) { return std::ranges::next_permutation(order).found; };
  std::vector<std::vector<ir::Axes>> choices{orders};
  while (choices.size() < most && std::ranges::any_of(orders, advance)) choices.push_back(orders);
  return choices;
}

ir::Signs signs_of(ir::ValueCondition::Relation relation) {
  using enum ir::ValueCondition::Relation;
  return {relation == greater || relation == at_least, relation == less || relation == at_most,
          relation != at_least && relation != at_most};
}

ir::Signs given_signs(std::span<const ir::ValueCondition> given, std::string_view variable) {
  ir::Signs known;
  for (const ir::ValueCondition& condition : given) {
    const double* bound = std::get_if<double>(&condition.bound);
    if (condition.variable != variable || bound == nullptr) continue;
    known = known | (*bound == 0 ? signs_of(condition.relation)
                                 : signs_of(condition.relation) + ir::Signs::between(*bound, *bound));
  }
  return known;
}

std::vector<ir::ValueId> values_of(const ir::Term& side, const ir::Graph& graph, ir::ValueId root) {
  std::vector<ir::ValueId> values(side.nodes.size());
  values.back() = root;
  for (std::size_t position = values.size(); position-- > 0;) {
    const auto* call = std::get_if<ir::Term::Call>(&side.nodes[position]);
    if (call == nullptr) continue;
    if (!values[position].valid()) throw Error("a term has a node that its root does not reach");
    const ir::Node& node = graph[graph[values[position]].producer];
    for (std::size_t i = 0; i < call->operands.size(); ++i) values[call->operands[i]] = node.operands[i];
  }
  return values;
}

std::string conditions_text(const Identity& identity) {
  return identity.when.empty() && identity.given.empty() ? "" : ir::to_string(identity.when, identity.given);
}

}  // namespace tautomer::rewrite
