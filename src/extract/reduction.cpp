#include "reduction.hpp"

#include "needs.hpp"
#include "structure.hpp"
#include "tautomer/support/union_find.hpp"
#include "terms.hpp"

namespace tautomer::extract {
namespace {

/// The work of a pass, in visits to each node and edge.
constexpr std::size_t work_of_pass = 12;
/// Another pass follows if one takes away this fraction of the graph.
constexpr double worthwhile_shrinkage = 0.02;
/// A node is compared with this many of the cheapest of its class.
constexpr std::size_t most_rivals = 48;
/// A class with several users is copied into them if that takes at most this many steps each.
constexpr std::uint32_t most_copied = 3;

/// One round of every rule. Each keeps at least one optimal solution.
class Pass {
 public:
  Pass(const Graph& graph, std::vector<bool> removed, Budget& budget)
      : graph_(graph),
        budget_(budget),
        removed_(std::move(removed)),
        costs_(graph.costs()),
        terms_(tree_terms(graph, costs_, removed_)),
        fates_(graph.class_count(), Fate::kept),
        is_root_(graph.class_count()),
        seen_(graph.class_count()) {
    budget.spend(work_of_pass * (graph.size() + 50));
  }

  std::optional<Reduction> run() && {
    for (const ClassIndex root : graph_.roots()) {
      if (terms_.choice[root] == no_node) return std::nullopt;
      is_root_[root] = true;
    }
    remove_unfounded();
    remove_circular();
    if (!graph_.has_negative_cost()) {
      for (const ClassIndex target : terms_.order) remove_dominated(target);
    }
    promote_forced();
    for (const ClassIndex target : terms_.order) raise_cost(target);
    mark_inlined();
    rebuild();
    return std::move(result_);
  }

 private:
  enum class Fate : std::uint8_t {
    kept,
    free,     ///< Has a term that costs nothing, so its users forget it.
    inlined,  ///< Has one node that costs nothing, whose children its users take over.
  };

  auto live_nodes(ClassIndex target) const {
    return graph_.nodes(target) | std::views::filter([this](NodeIndex node) { return !removed_[node]; });
  }
  /// No rule removes the node of a class's known term, so that is the one left.
  bool forced(ClassIndex target) const { return std::ranges::distance(live_nodes(target)) == 1; }

  /// A root is paid for anyway, so an edge to it matters only if it could close a cycle.
  bool edge_matters(ClassIndex owner, ClassIndex child) const {
    return fates_[child] != Fate::free && (!is_root_[child] || components_[owner] == components_[child]);
  }

  void remove_unfounded() {
    for (const ClassIndex target : indices(graph_.class_count())) {
      if (terms_.choice[target] != no_node) continue;
      for (const NodeIndex node : graph_.nodes(target)) removed_[node] = true;
      for (const NodeIndex user : graph_.users(target)) removed_[user] = true;
    }
  }

  /// Removes nodes that would close a cycle in any solution, and makes roots of the classes that all solutions have.
  void remove_circular() {
    const Lists successors = graph_.successors(removed_);
    components_ = strong_components(successors);
    const Solution known = solution_of(graph_, terms_.choice);
    std::vector<ClassIndex> candidates;
    std::vector<ClassIndex> cyclic;
    for (const ClassIndex target : terms_.order) {
      const auto loops = [&](ClassIndex child) { return components_[child] == components_[target]; };
      if (std::ranges::any_of(successors[target], loops)) cyclic.push_back(target);
      if (known.choice[target] != no_node && !is_root_[target]) candidates.push_back(target);
    }
    for (const ClassIndex target : cyclic) {
      if (!forced(target) && (known.choice[target] == no_node || is_root_[target])) candidates.push_back(target);
    }
    Budget share(budget_.left() / 4, budget_);
    const Needs needs = find_needs(graph_, removed_, terms_, candidates, share);
    for (const ClassIndex needed : needs.classes) is_root_[needed] = true;
    for (const NodeIndex node : needs.circular) removed_[node] = true;

    if (cyclic.empty() || graph_.class_count() > Dominators::most_vertices || budget_.exhausted()) return;
    const Dominators dominators(successors, graph_.roots());
    for (const ClassIndex target : cyclic) {
      const auto above = [&](ClassIndex child) { return dominators.dominates(child, target); };
      for (const NodeIndex node : graph_.nodes(target)) {
        if (node != terms_.choice[target] && std::ranges::any_of(graph_.children(node), above)) removed_[node] = true;
      }
    }
  }

  /// Whether `rival`, with the known terms of the children that `node` lacks, costs no more than `node` alone. The
  /// children of `node` are in `seen_`. Should one of those terms hold the class itself, the class's own term is no
  /// dearer, and replaces `node` without a cycle.
  bool replaces(NodeIndex rival, NodeIndex node) {
    Cost slack = costs_[node] - costs_[rival];
    for (const ClassIndex child : graph_.children(rival)) {
      if (slack < 0) break;
      if (!seen_.contains(child)) slack -= terms_.cost[child];
    }
    return slack >= 0;
  }

  void remove_dominated(ClassIndex target) {
    if (terms_.cost[target] == 0) fates_[target] = Fate::free;
    if (graph_.nodes(target).size() == 1) return;
    sorted_.clear();
    for (const NodeIndex node : live_nodes(target)) {
      if (node != terms_.choice[target]) sorted_.push_back(node);
    }
    std::ranges::sort(sorted_, {},
                      [&](NodeIndex node) { return std::tuple(costs_[node], graph_.children(node).size(), node); });
    rivals_.assign(1, terms_.choice[target]);
    for (const NodeIndex node : sorted_) {
      seen_.clear();
      for (const ClassIndex child : graph_.children(node)) seen_.insert(child);
      budget_.spend(rivals_.size());
      if (std::ranges::any_of(rivals_, [&](NodeIndex rival) { return replaces(rival, node); })) {
        removed_[node] = true;
      } else if (rivals_.size() < most_rivals) {
        rivals_.push_back(node);
      }
    }
  }

  /// The children of a root's only node are roots too.
  void promote_forced() {
    for (const ClassIndex target : std::views::reverse(terms_.order)) {
      if (!is_root_[target] || !forced(target)) continue;
      for (const ClassIndex child : graph_.children(terms_.choice[target])) is_root_[child] = true;
    }
  }

  /// Moves what a class costs at least to where it is sure to be paid once: the offset for a root, else its users if
  /// they exclude one another.
  void raise_cost(ClassIndex target) {
    if (fates_[target] == Fate::free) return;
    auto users = graph_.users(target) | std::views::filter([this](NodeIndex user) { return !removed_[user]; });
    const auto elsewhere = [&](NodeIndex user) { return graph_.owner(user) != graph_.owner(users.front()); };
    if (!is_root_[target] && (users.empty() || std::ranges::any_of(users, elsewhere))) return;
    Cost least = infinite;
    for (const NodeIndex node : live_nodes(target)) least = std::min(least, costs_[node]);
    for (const NodeIndex node : live_nodes(target)) costs_[node] -= least;
    if (is_root_[target]) {
      result_.offset += least;
    } else {
      for (const NodeIndex user : users) costs_[user] += least;
    }
  }

  void mark_inlined() {
    std::vector<std::uint32_t> steps(graph_.class_count(), 1);
    for (const ClassIndex target : terms_.order) {
      const NodeIndex node = terms_.choice[target];
      if (fates_[target] == Fate::kept && costs_[node] == 0 && forced(target)) {
        std::size_t size = 1;
        for (const ClassIndex child : graph_.children(node)) size += edge_matters(target, child) ? steps[child] : 0;
        const auto uses = std::ranges::count_if(graph_.users(target), [&](NodeIndex user) {
          return !removed_[user] && edge_matters(graph_.owner(user), target);
        });
        if (uses <= 1 || size <= most_copied) {
          fates_[target] = Fate::inlined;
          steps[target] = static_cast<std::uint32_t>(std::min<std::size_t>(size, most_copied));
        }
      }
      if (fates_[target] != Fate::kept) result_.settled.push_back(node);
    }
  }

  /// The kept classes that a node needs, directly or through inlined ones.
  void collect_children(NodeIndex node, std::vector<ClassIndex>& children) {
    children.clear();
    seen_.clear();
    pending_.assign(1, node);
    while (!pending_.empty()) {
      const NodeIndex next = take_last(pending_);
      for (const ClassIndex child : graph_.children(next)) {
        if (!edge_matters(graph_.owner(next), child) || !seen_.insert(child)) continue;
        if (fates_[child] == Fate::inlined) {
          pending_.push_back(terms_.choice[child]);
        } else {
          children.push_back(child);
        }
      }
    }
  }

  void rebuild() {
    Numbering kept(graph_.class_count());
    std::vector<ClassIndex> roots;
    for (const ClassIndex target : indices(graph_.class_count())) {
      if (is_root_[target] && fates_[target] == Fate::kept) roots.push_back(kept.number(target));
    }
    std::vector<ClassIndex> children;
    for (std::size_t next = 0; next < kept.size(); ++next) {
      for (const NodeIndex node : live_nodes(kept[next])) {
        collect_children(node, children);
        if (seen_.contains(kept[next])) continue;
        for (ClassIndex& child : children) child = kept.number(child);
        result_.graph.add_node(costs_[node], children);
        result_.origins.push_back(node);
      }
      result_.graph.end_class();
    }
    result_.graph.finish(std::move(roots));
  }

  const Graph& graph_;
  Budget& budget_;
  std::vector<bool> removed_;
  std::vector<Cost> costs_;
  Terms terms_;
  std::vector<Fate> fates_;
  std::vector<bool> is_root_;
  std::vector<std::uint32_t> components_;
  Reduction result_;

  Marks seen_;
  std::vector<NodeIndex> sorted_;
  std::vector<NodeIndex> rivals_;
  std::vector<NodeIndex> pending_;
};

}  // namespace

void Reduction::extend(Reduction next) {
  for (const NodeIndex node : next.settled) settled.push_back(origins[node]);
  for (NodeIndex& origin : next.origins) origin = origins[origin];
  origins = std::move(next.origins);
  graph = std::move(next.graph);
  offset += next.offset;
}

void Reduction::lift(const Graph& source, const Choice& choice, Choice& lifted) const {
  for (const NodeIndex node : settled) lifted[source.owner(node)] = node;
  for (const NodeIndex node : choice) {
    if (node != no_node) lifted[source.owner(origins[node])] = origins[node];
  }
}

std::optional<Reduction> reduce(const Graph& graph, const std::vector<bool>& removed, Budget& budget) {
  std::optional<Reduction> reduction = Pass(graph, removed, budget).run();
  if (!reduction) return reduction;
  for (std::size_t before = graph.size(); !budget.exhausted();) {
    const std::size_t size = reduction->graph.size();
    if (size == 0 || static_cast<double>(size) > (1 - worthwhile_shrinkage) * static_cast<double>(before)) break;
    before = size;
    reduction->extend(*Pass(reduction->graph, std::vector<bool>(reduction->graph.node_count()), budget).run());
  }
  return reduction;
}

std::vector<Reduction> split(const Graph& graph) {
  UnionFind<ClassIndex> sets(graph.class_count());
  for (const NodeIndex node : indices(graph.node_count())) {
    for (const ClassIndex child : graph.children(node)) sets.unite(graph.owner(node), child);
  }
  Numbering leaders(graph.class_count());
  std::vector<std::uint32_t> part_of(graph.class_count());
  for (const ClassIndex target : indices(graph.class_count())) part_of[target] = leaders.number(sets.find(target));

  std::vector<ClassIndex> numbers(graph.class_count());
  std::vector<ClassIndex> counts(leaders.size());
  for (const ClassIndex target : indices(graph.class_count())) numbers[target] = counts[part_of[target]]++;

  std::vector<Reduction> parts(leaders.size());
  std::vector<ClassIndex> children;
  for (const ClassIndex target : indices(graph.class_count())) {
    Reduction& part = parts[part_of[target]];
    for (const NodeIndex node : graph.nodes(target)) {
      children.clear();
      for (const ClassIndex child : graph.children(node)) children.push_back(numbers[child]);
      part.graph.add_node(graph.cost(node), children);
      part.origins.push_back(node);
    }
    part.graph.end_class();
  }
  std::vector<std::vector<ClassIndex>> roots(parts.size());
  for (const ClassIndex root : graph.roots()) roots[part_of[root]].push_back(numbers[root]);
  for (const std::uint32_t part : indices(parts.size())) parts[part].graph.finish(std::move(roots[part]));
  std::ranges::sort(parts, {},
                    [](const Reduction& part) { return std::pair(part.graph.size(), part.origins.front()); });
  return parts;
}

}  // namespace tautomer::extract
