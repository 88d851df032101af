#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tautomer/egraph/egraph.hpp"
#include "tautomer/egraph/term.hpp"

namespace tautomer::egraph {

/// One rewrite of one subterm.
struct Step {
  Reason reason = no_reason;
  /// Whether the rule was used from left to right.
  bool forward = true;
  /// The children to follow from the root to the subterm.
  std::vector<std::uint32_t> path;
  /// The whole term afterwards.
  Term term;
};

/// Says why terms are equal, in an e-graph that had `enable_explanations` called. Terms are named by the ids that
/// `EGraph::add` returned for them, without `find`, and must be equal.
///
/// Making one takes time about linear in the e-graph's history, so keep it for several questions. It knows the terms
/// added until then, and the e-graph must outlive it.
///
/// ```
/// Language language;
/// EGraph graph;
/// graph.enable_explanations();
/// const ClassId from = graph.add(parse_term("(f (neg (neg x)))", language));
/// const ClassId to = graph.add(parse_term("(f x)", language));
/// saturate(graph, RuleSet(parse_rules("twice: (neg (neg ?a)) => ?a", language)));
/// const std::vector<Step> steps = Explainer(graph).steps(from, to).value();
/// assert(steps.size() == 1 && steps[0].reason == 0 && steps[0].path.size() == 1);
/// ```
class Explainer {
 public:
  explicit Explainer(const EGraph& graph);
  Explainer(Explainer&& other) noexcept;
  Explainer& operator=(Explainer&& other) noexcept;
  ~Explainer();

  /// The term that an id stands for.
  Term term(ClassId id) const;
  /// The chain from one term to the other; nothing if it is longer than `max_steps`. It need not be the shortest.
  std::optional<std::vector<Step>> steps(ClassId from, ClassId to, std::size_t max_steps = 10'000) const;
  /// The reasons that together make the terms equal, ascending and each once. Cheap however long the chain is.
  std::vector<Reason> reasons(ClassId from, ClassId to) const;

 private:
  class Proofs;
  std::unique_ptr<Proofs> proofs_;
};

}  // namespace tautomer::egraph
