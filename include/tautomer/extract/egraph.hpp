#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tautomer/egraph/egraph.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "tautomer/extract/problem.hpp"

namespace tautomer::extract {

/// Classes and nodes keep their positions. A subsumed node is never chosen.
Problem problem_of(const egraph::Serialized& graph);

/// The cost of one node, without its children.
using NodeCost = std::function<double(egraph::ClassId owner, const egraph::Node& node)>;

/// A rebuilt e-graph as a problem, where a class's index is that of its canonical id.
struct EGraphProblem {
  Problem problem;
  /// By index. They are views, which last until the e-graph's next rebuild.
  std::vector<egraph::Node> nodes;
};

EGraphProblem problem_of(const egraph::EGraph& graph, std::span<const egraph::ClassId> roots, const NodeCost& cost);

/// The term that `choice` gives a canonical class, with each chosen node once. Throws as `chosen_classes` does.
egraph::Term term_of(const EGraphProblem& source, const Choice& choice, egraph::ClassId root);

/// The cost of a term, from its root and the costs of its children. It must be at least each of those, and must not
/// fall when one rises. Infinity rules the term out.
using TermCost = std::function<double(const egraph::Node& root, std::span<const double> children)>;

struct RankedTerm {
  egraph::Term term;
  double cost = 0;
};

/// The `count` cheapest terms of a class of a rebuilt e-graph, or all if it has fewer, from the cheapest on. Without
/// `cost`, a term costs its number of nodes. Throws an `Error` if `cost` breaks its contract.
///
/// ```
/// Language language;
/// EGraph graph;
/// const ClassId root = graph.add(parse_term("(mul x 2)", language));
/// saturate(graph, RuleSet(parse_rules("double: (mul ?a 2) => (twice ?a)", language)));
/// const std::vector<extract::RankedTerm> best = extract::best_terms(graph, root, 5);
/// assert(best.size() == 2 && to_string(best[0].term, language) == "(twice x)" && best[1].cost == 3);
/// ```
std::vector<RankedTerm> best_terms(const egraph::EGraph& graph, egraph::ClassId root, std::size_t count = 1,
                                   const TermCost& cost = {});

}  // namespace tautomer::extract
