#include "search.hpp"

#include "local_search.hpp"

namespace tautomer::extract {

Outcome search(const Graph& graph, Solution start, const Options& options, double /*cost_of_unit*/) {
  Budget budget(200'000 + (200 * static_cast<std::int64_t>(graph.size())), options.stop);
  const Terms terms = shared_terms(graph, budget);
  start.consider(solution_of(graph, terms.choice));
  Cost bound = 0;
  for (const ClassIndex owner : terms.order) bound += std::min<Cost>(graph.floor(owner), 0);
  return {polish(graph, terms, start, bound, budget), bound};
}

}  // namespace tautomer::extract
