#include "smallest_terms.hpp"

#include <algorithm>
#include <utility>

#include "tautomer/egraph/language.hpp"
#include "tautomer/extract/egraph.hpp"
#include "tautomer/extract/extract.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

std::uint64_t size_of(egraph::Node node, const std::vector<std::uint32_t>& sizes) {
  std::uint64_t size = 1;
  for (const egraph::ClassId child : node.children) size += sizes[child.index()];
  return size;
}

/// The size of each class's smallest term, by index, or just over `max_written_nodes`. Nothing if a few sweeps over the
/// e-graph do not settle the sizes.
std::optional<std::vector<std::uint32_t>> settled_sizes(const egraph::EGraph& graph) {
  constexpr int most_sweeps = 12;
  std::vector<std::uint32_t> sizes(graph.id_bound(), egraph::max_written_nodes + 1);
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    bool changed = false;
    for (const egraph::ClassId id : graph.classes()) {
      std::uint64_t least = sizes[id.index()];
      for (const egraph::Node node : graph.nodes(id)) least = std::min(least, size_of(node, sizes));
      changed |= std::exchange(sizes[id.index()], static_cast<std::uint32_t>(least)) != least;
    }
    if (!changed) return sizes;
  }
  return std::nullopt;
}

/// Copying a whole e-graph for the extractor takes as long as building it did, and as much memory. So where the sizes
/// are known, it gets only the nodes of the roots' smallest terms.
extract::EGraphProblem size_problem(const egraph::EGraph& graph, std::span<const egraph::ClassId> roots) {
  const auto sizes = settled_sizes(graph);
  // Subsumed nodes may leave a root without a term.
  if (!sizes || std::ranges::any_of(roots, [&](egraph::ClassId root) {
        return (*sizes)[graph.find(root).index()] > egraph::max_written_nodes;
      }))
    return extract::problem_of(graph, roots, [](egraph::ClassId, const egraph::Node&) { return 1.0; });
  extract::EGraphProblem source{extract::Problem(graph.id_bound()), {}};
  std::vector<bool> seen(graph.id_bound());
  std::vector<extract::ClassIndex> children;
  for (std::vector<egraph::ClassId> work(roots.begin(), roots.end()); !work.empty();) {
    const egraph::ClassId id = graph.find(work.back());
    work.pop_back();
    if (seen[id.index()]) continue;
    seen[id.index()] = true;
    const egraph::Node best =
        std::ranges::min(graph.nodes(id), {}, [&](egraph::Node node) { return size_of(node, *sizes); });
    children.clear();
    for (const egraph::ClassId child : best.children) children.push_back(work.emplace_back(child).index());
    source.problem.add_node(id.index(), 1, children);
    source.nodes.push_back(best);
  }
  return source;
}

}  // namespace

std::vector<egraph::Term> smallest_terms(const egraph::EGraph& graph, std::span<const egraph::ClassId> roots) {
  const extract::EGraphProblem source = size_problem(graph, roots);
  const extract::Trees trees = extract::cheapest_trees(source.problem);
  std::vector<egraph::Term> terms;
  for (const egraph::ClassId root : roots) {
    if (trees.choice[graph.find(root).index()] == extract::no_node)
      throw Error("each term of the root has a subsumed node");

    if (trees.cost[graph.find(root).index()] > egraph::max_written_nodes)
      throw Error("the smallest term has over " + with_commas(egraph::max_written_nodes) + " nodes, too many to print");
    terms.push_back(extract::term_of(source, trees.choice, graph.find(root)));
  }
  return terms;
}

}  // namespace tautomer::cli
