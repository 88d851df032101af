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

}  // namespace tautomer::extract
