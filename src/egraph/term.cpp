#include "tautomer/egraph/term.hpp"

#include <cassert>

namespace tautomer::egraph {

Term Term::variable(Variable variable) {
  Term term;
  term.add_variable(variable);
  return term;
}

Term Term::node(Op op, std::span<const Term> children) {
  Term term;
  std::vector<Index> roots;
  for (const Term& child : children) {
    assert(!child.empty());
    const auto first_node = static_cast<Index>(term.nodes_.size());
    for (Entry entry : child.nodes_) {
      entry.first_child += static_cast<std::uint32_t>(term.children_.size());
      term.nodes_.push_back(entry);
    }
    for (const Index index : child.children_) term.children_.push_back(first_node + index);
    roots.push_back(term.root());
  }
  term.add(op, roots);
  return term;
}

Term::Index Term::add_variable(Variable variable) {
  nodes_.push_back({variable, 0, 0, true});
  return root();
}

Term::Index Term::add(Op op, std::span<const Index> children) {
  const auto first_child = static_cast<std::uint32_t>(children_.size());
  for (const Index child : children) {
    assert(child < nodes_.size() && "children come before their parent");
    children_.push_back(child);
  }
  nodes_.push_back({op, first_child, static_cast<std::uint32_t>(children.size()), false});
  return root();
}

}  // namespace tautomer::egraph
