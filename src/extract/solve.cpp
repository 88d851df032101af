#include <fmt/core.h>

#include <cmath>

#include "local_search.hpp"
#include "search.hpp"
#include "tautomer/extract/extract.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::extract {
namespace {

/// The work allowed for going back to the starting choice, in passes over the graph.
constexpr std::int64_t passes_for_ties = 200;

/// The part of a problem that a good choice could use, as a `Graph`.
class UsablePart {
 public:
  UsablePart(const Problem& problem, const Trees& trees) : problem_(problem) {
    Numbering classes(problem.class_count());
    const Lists members = usable_nodes(trees);
    std::vector<ClassIndex> roots;
    for (const ClassIndex root : problem.roots()) roots.push_back(classes.number(root));
    long double magnitude = 0;
    for (std::size_t next = 0; next < classes.size(); ++next) {
      for (const NodeIndex node : members[classes[next]]) {
        magnitude += std::abs(problem.cost(node));
        for (const ClassIndex child : problem.children(node)) classes.number(child);
      }
    }
    // The lower limit keeps both the unit and its inverse within the range of a double.
    if (magnitude > 0) unit_ = std::ldexp(1.0, std::max(std::ilogb(magnitude) + 1 - cost_bits, -1000));

    std::vector<ClassIndex> children;
    for (const ClassIndex owner : indices(classes.size())) {
      for (const NodeIndex node : members[classes[owner]]) {
        children.clear();
        for (const ClassIndex child : problem.children(node)) children.push_back(classes.number(child));
        graph_.add_node(static_cast<Cost>(problem.cost(node) / unit_), children);
        origins_.push_back(node);
      }
      graph_.end_class();
    }
    graph_.finish(std::move(roots));
  }

  const Graph& graph() const { return graph_; }
  /// What a `Cost` of 1 stands for.
  double unit() const { return unit_; }

  Choice to_graph(const Choice& choice) const {
    Choice inner(graph_.class_count(), no_node);
    for (const NodeIndex node : indices(graph_.node_count())) {
      const ClassIndex owner = problem_.owner(origins_[node]);
      if (owner < choice.size() && choice[owner] == origins_[node]) inner[graph_.owner(node)] = node;
    }
    return inner;
  }

  Choice to_problem(const Solution& solution) const {
    Choice choice(problem_.class_count(), no_node);
    for (const NodeIndex node : solution.choice) {
      if (node != no_node) choice[problem_.owner(origins_[node])] = origins_[node];
    }
    return choice;
  }

 private:
  /// A node for each class that has a term of admitted nodes alone.
  Choice choice_among(const Trees& trees, const auto& admits) const {
    if (std::ranges::all_of(trees.choice, [&](NodeIndex node) { return node == no_node || admits(node); }))
      return trees.choice;
    Problem admitted = problem_;
    for (const NodeIndex node : indices(problem_.node_count()))
      admitted.set_cost(node, admits(node) ? 1 : std::numeric_limits<double>::infinity());
    return cheapest_trees(admitted).choice;
  }

  /// By class. Leaving out nodes that are dearer than a whole known choice keeps a "never choose me" cost such as
  /// 1e300 from taking all the precision.
  Lists usable_nodes(const Trees& trees) const {
    double ceiling = 0;
    for (const ClassIndex chosen : chosen_classes(problem_, trees.choice)) {
      ceiling += std::abs(problem_.cost(trees.choice[chosen]));
    }
    for (const NodeIndex node : indices(problem_.node_count())) ceiling -= std::min(problem_.cost(node), 0.0);
    const auto is_affordable = [&](NodeIndex node) { return problem_.cost(node) <= 2 * ceiling; };
    const Choice finite = choice_among(trees, is_affordable);
    const auto usable = [&](NodeIndex node) {
      return std::isfinite(problem_.cost(node)) && is_affordable(node) &&
             std::ranges::all_of(problem_.children(node), [&](ClassIndex child) {
               return child != problem_.owner(node) && finite[child] != no_node;
             });
    };
    return Lists::gather(problem_.class_count(), [&](const auto& add) {
      for (const NodeIndex node : indices(problem_.node_count())) {
        if (usable(node)) add(problem_.owner(node), node);
      }
    });
  }

  const Problem& problem_;
  std::vector<NodeIndex> origins_;
  double unit_ = 1;
  Graph graph_;
};

Extraction extraction_of(const Problem& problem, const Choice& choice) {
  Extraction result{Choice(problem.class_count(), no_node), cost_of(problem, choice)};
  for (const ClassIndex chosen : chosen_classes(problem, choice)) result.choice[chosen] = choice[chosen];
  return result;
}

Ending ending_at(const Stop& stop) {
  if (stop.interrupted()) return Ending::interrupted;
  return stop.timed_out() ? Ending::time_limit : Ending::work_limit;
}

}  // namespace

Extraction solve(const Problem& problem, const Options& options) {
  if (!(options.effort >= 0)) throw Error(fmt::format("the effort cannot be {}", options.effort));
  const Trees trees = cheapest_trees(problem);
  for (const ClassIndex root : problem.roots()) {
    if (trees.choice[root] == no_node) throw Error(fmt::format("root class {} has no finite term", root));
  }
  if (!options.start.empty()) chosen_classes(problem, options.start);
  if (options.method == Method::tree || options.stop.requested()) {
    const bool keep = !options.start.empty() && cost_of(problem, options.start) <= cost_of(problem, trees.choice);
    Extraction result = extraction_of(problem, keep ? options.start : trees.choice);
    result.ending = ending_at(options.stop);
    return result;
  }

  const UsablePart layout(problem, trees);
  const Graph& graph = layout.graph();
  const Choice preferred = layout.to_graph(options.start);
  const Solution start = solution_of(graph, preferred);
  Solution first = start;
  first.consider(solution_of(graph, layout.to_graph(trees.choice)));
  Outcome outcome = search(graph, std::move(first), options, layout.unit());
  if (start.cost <= outcome.best.cost) {
    outcome.best = start;
  } else if (!options.start.empty()) {
    Budget budget(passes_for_ties * static_cast<std::int64_t>(graph.size()), options.stop);
    outcome.best = prefer(graph, outcome.best, preferred, budget);
  }

  Extraction result = extraction_of(problem, layout.to_problem(outcome.best));
  const bool optimal = outcome.closed();
  result.lower_bound =
      optimal ? result.cost : std::min(result.cost, static_cast<double>(outcome.bound) * layout.unit());
  result.ending = optimal ? Ending::optimal : ending_at(options.stop);
  return result;
}

}  // namespace tautomer::extract
