#include "structure.hpp"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dominator_tree.hpp>
#include <boost/graph/strong_components.hpp>

namespace tautomer::extract {
namespace {

using Edges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

template <class Direction>
using Digraph = boost::compressed_sparse_row_graph<Direction, boost::no_property, boost::no_property,
                                                   boost::no_property, std::uint32_t, std::uint32_t>;

/// Boost 1.81's compressed graph lacks the `degree` that its own dominator tree asks for.
struct TwoWayGraph : Digraph<boost::bidirectionalS> {
  using compressed_sparse_row_graph::compressed_sparse_row_graph;
  [[maybe_unused]] friend std::uint32_t degree(std::uint32_t vertex, const TwoWayGraph& graph) {
    return in_degree(vertex, graph) + out_degree(vertex, graph);
  }
};

Edges edges_of(const Lists& successors) {
  Edges edges;
  edges.reserve(successors.item_count());
  for (const std::uint32_t from : indices(successors.size())) {
    for (const std::uint32_t to : successors[from]) edges.emplace_back(from, to);
  }
  return edges;
}

}  // namespace

std::vector<std::uint32_t> strong_components(const Lists& successors) {
  const Edges edges = edges_of(successors);
  const auto count = static_cast<std::uint32_t>(successors.size());
  const Digraph<boost::directedS> graph(boost::edges_are_sorted, edges.begin(), edges.end(), count);
  std::vector<std::uint32_t> components(count);
  boost::strong_components(graph,
                           boost::make_iterator_property_map(components.begin(), get(boost::vertex_index, graph)));
  return components;
}

Dominators::Dominators(const Lists& successors, std::span<const std::uint32_t> entries)
    : first_(successors.size() + 1, 0), size_(successors.size() + 1, 1) {
  const auto top = static_cast<std::uint32_t>(successors.size());
  const std::uint32_t none = boost::graph_traits<TwoWayGraph>::null_vertex();
  Edges edges = edges_of(successors);
  for (const std::uint32_t entry : entries) edges.emplace_back(top, entry);
  const TwoWayGraph graph(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), top + 1);

  std::vector<std::uint32_t> above(top + 1, none);
  std::vector<std::uint32_t> numbers(top + 1, none);
  std::vector<std::uint32_t> parents(top + 1, none);
  std::vector<std::uint32_t> visited(top + 1, none);
  const boost::typed_identity_property_map<std::uint32_t> index;
  const auto map = [&](auto& values) { return boost::make_iterator_property_map(values.begin(), index); };
  boost::lengauer_tarjan_dominator_tree(graph, top, index, map(numbers), map(parents), visited, map(above));

  // The search visits a vertex after its dominators.
  std::erase_if(visited, [&](std::uint32_t vertex) { return vertex == none || vertex == top; });
  for (const std::uint32_t vertex : std::views::reverse(visited)) size_[above[vertex]] += size_[vertex];
  std::vector<std::uint32_t> next(top + 1, 1);
  for (const std::uint32_t vertex : visited) {
    first_[vertex] = next[above[vertex]];
    next[above[vertex]] += size_[vertex];
    next[vertex] = first_[vertex] + 1;
  }
}

}  // namespace tautomer::extract
