#include "tautomer/extract/egraph.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace tautomer::extract {

Problem problem_of(const egraph::Serialized& graph) {
  Problem problem(graph.classes.size());
  for (const egraph::Serialized::Node& node : graph.nodes) {
    problem.add_node(node.eclass, node.subsumed ? std::numeric_limits<double>::infinity() : node.cost, node.children);
  }
  for (const ClassIndex root : graph.roots) problem.add_root(root);
  return problem;
}

EGraphProblem problem_of(const egraph::EGraph& graph, std::span<const egraph::ClassId> roots, const NodeCost& cost) {
  EGraphProblem result{Problem(graph.id_bound()), {}};
  result.nodes.reserve(graph.node_count());
  std::vector<ClassIndex> children;
  for (const egraph::ClassId owner : graph.classes()) {
    for (const egraph::Node node : graph.nodes(owner)) {
      children.clear();
      for (const egraph::ClassId child : node.children) children.push_back(child.index());
      result.problem.add_node(owner.index(), cost(owner, node), children);
      result.nodes.push_back(node);
    }
  }
  for (const egraph::ClassId root : roots) result.problem.add_root(graph.find(root).index());
  return result;
}

egraph::Term term_of(const EGraphProblem& source, const Choice& choice, egraph::ClassId root) {
  egraph::Term term;
  boost::unordered_flat_map<ClassIndex, egraph::Term::Index> positions;
  std::vector<egraph::Term::Index> children;
  const ClassIndex top = root.index();
  for (const ClassIndex chosen : chosen_classes(source.problem, choice, {&top, 1})) {
    children.clear();
    for (const ClassIndex child : source.problem.children(choice[chosen])) children.push_back(positions.at(child));
    positions.emplace(chosen, term.add(source.nodes[choice[chosen]].op, children));
  }
  return term;
}

}  // namespace tautomer::extract
