#include "skeleton.hpp"

#include <algorithm>
#include <limits>

#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::rewrite {
namespace {

using ir::AttributeKind;
using ir::Size;
using ir::Term;

/// The operator that a node of a term has in an e-graph.
const ir::Operator& matched_operator(const Term::Node& node) {
  const auto* call = std::get_if<Term::Call>(&node);
  if (call == nullptr) return ir::builtin_operators().at("sizes");
  return call->operation.is("swapaxes") ? ir::builtin_operators().at("transpose") : call->operation.op();
}

/// The position of the attribute that gives the signature; past the last if there is none.
std::size_t signature_attribute(const ir::Operator& op) {
  const auto tells = [](const ir::AttributeSpec& spec) {
    using enum AttributeKind;
    return spec.kind == axis || spec.kind == new_axis || spec.kind == axes || spec.kind == permutation ||
           spec.kind == shape;
  };
  return static_cast<std::size_t>(std::ranges::find_if(op.attributes, tells) - op.attributes.begin());
}

class SkeletonBuilder {
 public:
  SkeletonBuilder(const Identity& identity, const Term& source)
      : shapes_(identity.shapes),
        source_(source),
        stars_(starred_names(identity.shapes)),
        reals_(real_variables(identity)) {}

  /// With the roots of the outputs.
  Skeleton build(std::span<const std::size_t> roots) {
    egraph::Pattern all;
    std::vector<egraph::Term::Index> indices;
    for (const Term::Node& node : source_.nodes) {
      const std::size_t position = indices.size();
      if (roots.size() > 1 && position + 1 == source_.nodes.size()) break;
      const auto* variable = std::get_if<Term::Variable>(&node);
      const auto first = variable == nullptr
                             ? position
                             : static_cast<std::size_t>(std::ranges::find(source_.nodes, node) - source_.nodes.begin());
      if (first < position) {
        indices.push_back(indices[first]);
      } else if (variable != nullptr && std::ranges::count(reals_, variable->name) == 0) {
        indices.push_back(add_variable(all, position, rank_of(declared_shape(variable->name))));
      } else {
        indices.push_back(add_call(all, position, indices));
      }
    }
    for (const std::size_t root : roots) {
      egraph::Pattern& pattern = skeleton_.patterns.emplace_back(all);
      if (indices[root] != all.root()) pattern.add(all.op(indices[root]), all.children(indices[root]));
      skeleton_.key.push_back(indices[root]);
    }
    return std::move(skeleton_);
  }

 private:
  using Rank = Skeleton::Rank;

  const ir::Shape& declared_shape(const std::string& name) const {
    const auto declared = std::ranges::find(shapes_, name, &ir::Declaration::name);
    if (declared == shapes_.end()) throw Error(quote(name) + " has no declared shape");
    return declared->shape;
  }

  egraph::Term::Index add_variable(egraph::Pattern& pattern, std::size_t position, std::optional<Rank> rank) {
    skeleton_.sources.push_back(position);
    skeleton_.ranks.push_back(std::move(rank));
    skeleton_.key.push_back(std::numeric_limits<std::uint32_t>::max());
    return pattern.add_variable(static_cast<egraph::Variable>(skeleton_.sources.size() - 1));
  }

  egraph::Term::Index add_call(egraph::Pattern& pattern, std::size_t position,
                               std::span<const egraph::Term::Index> indices) {
    const auto* call = std::get_if<Term::Call>(&source_.nodes[position]);
    std::vector<egraph::Term::Index> children;
    for (std::size_t i = 0; call != nullptr && i < call->operands.size(); ++i)
      children.push_back(indices[call->operands[i]]);
    const ir::Operator& op = matched_operator(source_.nodes[position]);
    if (!op.attributes.empty())
      children.push_back(
          add_variable(pattern, position, call != nullptr ? signature_of(call->operation) : std::nullopt));
    skeleton_.key.insert(skeleton_.key.end(), {engine_op(op), static_cast<std::uint32_t>(children.size())});
    skeleton_.key.insert(skeleton_.key.end(), children.begin(), children.end());
    return pattern.add(engine_op(op), children);
  }

  std::size_t position_of(std::string_view star) const {
    const auto found = std::ranges::find(stars_, star);
    if (found == stars_.end()) throw Error(quote(star) + " is no starred name of a shape");
    return static_cast<std::size_t>(found - stars_.begin());
  }

  Rank rank_of(const ir::Shape& shape) const {
    Rank rank;
    for (const Size& size : shape) {
      const std::optional<std::string_view> star = ir::unstarred(size);
      star ? rank.stars.push_back(position_of(*star)) : void(++rank.fixed);
    }
    return rank;
  }

  /// Empty for an axis that counts from the end.
  std::optional<Rank> place_of(const Size& axis) const {
    if (axis.constant_part() < 0) return std::nullopt;
    Rank rank{static_cast<std::size_t>(axis.constant_part())};
    for (const ir::Monomial& monomial : axis.monomials()) {
      if (monomial.coefficient != 1) return std::nullopt;
      rank.stars.push_back(position_of(*ir::ranked_star(monomial.symbols.front())));
    }
    return rank;
  }

  std::optional<Rank> signature_of(const ir::Operation& operation) const {
    const std::size_t at = signature_attribute(operation.op());
    if (at == operation.attributes().size()) return std::nullopt;
    const std::span<const Size> values = ir::sizes_of(operation.attributes()[at]);
    const AttributeKind kind = operation.op().attributes[at].kind;
    if (kind == AttributeKind::shape && operation.attributes()[at].index() != 0)
      return rank_of({values.begin(), values.end()});
    if (kind == AttributeKind::permutation || values.size() != 1) return std::nullopt;
    const bool is_ordered = !operation.is("swapaxes") || provably_at_most(values[0] + 1, operation.size("axis2"), {});
    return is_ordered ? place_of(values[0]) : std::nullopt;
  }

  const ir::Declarations& shapes_;
  const Term& source_;
  std::vector<std::string> stars_;
  std::vector<std::string> reals_;
  Skeleton skeleton_;
};

}  // namespace

std::optional<Skeleton> skeleton_of(const Identity& identity, bool reversed) {
  const Term& source = reversed ? identity.rhs : identity.lhs;
  const auto is_call = [&](std::size_t node) { return std::holds_alternative<Term::Call>(source.nodes[node]); };
  std::vector<std::size_t> roots{source.nodes.size() - 1};
  if (!is_call(roots.front())) return std::nullopt;
  if (has_several_outputs(identity)) roots = std::get<Term::Call>(source.nodes.back()).operands;
  const std::vector<std::string> bound = ir::variables_of(source);
  const auto is_bound = [&](const ir::ValueCondition& condition) {
    const auto* other = std::get_if<std::string>(&condition.bound);
    return std::ranges::binary_search(bound, condition.variable) &&
           (other == nullptr || std::ranges::binary_search(bound, *other));
  };
  if (!std::ranges::all_of(roots, is_call) ||
      !std::ranges::includes(bound, ir::variables_of(reversed ? identity.lhs : identity.rhs)) ||
      !std::ranges::all_of(identity.given, is_bound)) {
    return std::nullopt;
  }
  return SkeletonBuilder(identity, source).build(roots);
}

std::uint32_t axis_signature(const ir::Operation& operation) {
  const std::size_t at = signature_attribute(operation.op());
  if (at == operation.attributes().size()) return 0;
  const std::span<const Size> values = ir::sizes_of(operation.attributes()[at]);
  const AttributeKind kind = operation.op().attributes[at].kind;
  if (kind == AttributeKind::shape || values.empty()) return static_cast<std::uint32_t>(values.size());
  if (kind != AttributeKind::permutation) return static_cast<std::uint32_t>(values[0].constant_part());
  std::uint32_t unmoved = 0;
  while (unmoved < values.size() && values[unmoved].constant_part() == unmoved) ++unmoved;
  return unmoved;
}

}  // namespace tautomer::rewrite
