#include "needs.hpp"

#include <bit>

namespace tautomer::extract {
namespace {

/// A set of candidates, which are taken a word at a time.
using Mask = std::uint64_t;
constexpr std::size_t batch_size = 64;

/// A class needs itself, and whatever all its nodes need. This is the greatest fixed point of that rule, reached from
/// what the class's one known term holds. Returns false if the budget runs out first.
bool propagate(const Graph& graph, const std::vector<bool>& removed, const Terms& terms, const std::vector<Mask>& own,
               std::vector<Mask>& needs, Budget& budget) {
  const auto needs_of = [&](NodeIndex node) {
    Mask mask = 0;
    for (const ClassIndex child : graph.children(node)) mask |= needs[child];
    budget.spend(1 + (graph.children(node).size() / 2));
    return mask;
  };
  std::vector<ClassIndex> open;
  for (const ClassIndex target : terms.order) {
    needs[target] = own[target] | needs_of(terms.choice[target]);
    if (needs[target] != own[target]) open.push_back(target);
  }
  for (bool changed = true; changed;) {
    if (budget.exhausted()) return false;
    changed = false;
    for (const ClassIndex target : open) {
      Mask common = needs[target] & ~own[target];
      for (const NodeIndex node : graph.nodes(target)) {
        if (common == 0) break;
        if (!removed[node]) common &= needs_of(node);
      }
      changed |= std::exchange(needs[target], common | own[target]) != (common | own[target]);
    }
    std::erase_if(open, [&](ClassIndex target) { return needs[target] == own[target]; });
  }
  return true;
}

}  // namespace

Needs find_needs(const Graph& graph, const std::vector<bool>& removed, const Terms& terms,
                 std::span<const ClassIndex> candidates, Budget& budget) {
  Needs found;
  std::vector<Mask> own(graph.class_count());
  std::vector<Mask> needs(graph.class_count());
  for (std::size_t first = 0; first < candidates.size(); first += batch_size) {
    const auto batch = candidates.subspan(first, std::min(batch_size, candidates.size() - first));
    for (const std::uint32_t bit : indices(batch.size())) own[batch[bit]] = Mask{1} << bit;
    if (!propagate(graph, removed, terms, own, needs, budget)) break;

    Mask needed = 0;
    for (const ClassIndex root : graph.roots()) needed |= needs[root];
    for (; needed != 0; needed &= needed - 1) found.classes.push_back(batch[std::countr_zero(needed)]);
    for (const ClassIndex candidate : batch) {
      const auto needs_candidate = [&](ClassIndex child) { return (needs[child] & own[candidate]) != 0; };
      for (const NodeIndex node : graph.nodes(candidate)) {
        if (std::ranges::any_of(graph.children(node), needs_candidate)) found.circular.push_back(node);
      }
      own[candidate] = 0;
    }
  }
  return found;
}

}  // namespace tautomer::extract
