#include "exit_cuts.hpp"

#include <set>

#include "structure.hpp"

namespace tautomer::extract {
namespace {

constexpr double negligible = 1e-6;
constexpr double least_violation = 0.01;
/// A set grows to this many classes, in this many attempts from each anchor.
constexpr std::size_t largest_set = 60;
constexpr int attempts = 3;

class Separator {
 public:
  Separator(const Graph& graph, std::span<const double> values, Random& random, Budget& budget)
      : graph_(graph),
        values_(values),
        random_(random),
        budget_(budget),
        totals_(graph.class_count()),
        inside_(graph.class_count()),
        is_exit_(graph.node_count()) {
    std::vector<NodeIndex> used;
    for (const NodeIndex node : indices(graph.node_count())) {
      if (values[node] > negligible) used.push_back(node);
      totals_[graph.owner(node)] += values[node];
    }
    nodes_ = Lists::gather(graph.class_count(), [&](const auto& add) {
      for (const NodeIndex node : used) add(graph.owner(node), node);
    });
    users_ = Lists::gather(graph.class_count(), [&](const auto& add) {
      for (const NodeIndex node : used) {
        for (const ClassIndex child : graph.children(node)) add(child, node);
      }
    });
    budget.spend(graph.size());
  }

  std::vector<ExitCut> run() && {
    cut_components();
    std::vector<ClassIndex> anchors;
    for (const ClassIndex target : indices(graph_.class_count())) {
      if (totals_[target] > least_violation && (nodes_[target].size() > 1 || in_cycle_[target])) {
        anchors.push_back(target);
        std::swap(anchors.back(), anchors[random_.below(anchors.size())]);
      }
    }
    for (const ClassIndex anchor : anchors) {
      for (int attempt = 0; attempt < attempts && !budget_.exhausted(); ++attempt) {
        if (grow(anchor)) break;
      }
    }
    return std::move(cuts_);
  }

 private:
  /// Tries each strongly connected component of the nodes in use, which catches cycles of any length.
  void cut_components() {
    const std::vector<std::uint32_t> components =
        strong_components(Lists::gather(graph_.class_count(), [&](const auto& add) {
          for (const ClassIndex child : indices(graph_.class_count())) {
            for (const NodeIndex user : users_[child]) add(child, graph_.owner(user));
          }
        }));
    const Lists members = Lists::gather(graph_.class_count(), [&](const auto& add) {
      for (const ClassIndex target : indices(graph_.class_count())) add(components[target], target);
    });
    in_cycle_.resize(graph_.class_count());
    for (const std::uint32_t component : indices(members.size())) {
      if (members[component].size() < 2) continue;
      for (const ClassIndex member : members[component]) in_cycle_[member] = true;
      add_if_violated(members[component]);
    }
  }

  bool leaves(NodeIndex node) const {
    return std::ranges::none_of(graph_.children(node), [&](ClassIndex child) { return inside_.contains(child); });
  }

  bool add_if_violated(std::span<const ClassIndex> classes) {
    inside_.clear();
    for (const ClassIndex member : classes) inside_.insert(member);
    ExitCut cut{std::ranges::max(classes, {}, [&](ClassIndex member) { return totals_[member]; }), {}};
    double total = 0;
    for (const ClassIndex member : classes) {
      budget_.spend(2 * graph_.nodes(member).size());
      for (const NodeIndex node : graph_.nodes(member)) {
        if (!leaves(node)) continue;
        cut.exits.push_back(node);
        total += values_[node];
      }
    }
    if (total > totals_[cut.anchor] - least_violation) return false;
    std::ranges::sort(cut.exits);
    if (known_.insert(cut.exits).second) cuts_.push_back(std::move(cut));
    return true;
  }

  /// How the exits' total would change if `target` joined the set.
  double change_from(ClassIndex target) {
    double change = 0;
    for (const NodeIndex node : nodes_[target]) change += leaves(node) ? values_[node] : 0;
    for (const NodeIndex user : users_[target]) change -= is_exit_.contains(user) ? values_[user] : 0;
    budget_.spend((2 * nodes_[target].size()) + users_[target].size());
    return change;
  }

  void join(ClassIndex target) {
    inside_.insert(target);
    set_.push_back(target);
    for (const NodeIndex user : users_[target]) is_exit_.erase(user);
    std::erase_if(exits_, [&](NodeIndex node) { return !is_exit_.contains(node); });
    for (const NodeIndex node : nodes_[target]) {
      if (leaves(node) && is_exit_.insert(node)) exits_.push_back(node);
    }
  }

  /// Adds to the anchor, one at a time, the child of an exit that leaves the exits' total lowest.
  bool grow(ClassIndex anchor) {
    inside_.clear();
    is_exit_.clear();
    set_.clear();
    exits_.clear();
    join(anchor);
    double slack = 0;
    double least_slack = -least_violation;
    std::size_t best_size = 0;
    while (set_.size() < largest_set) {
      ClassIndex best = anchor;
      double best_change = 0;
      double best_score = totals_[anchor] - slack;
      for (const NodeIndex node : exits_) {
        for (const ClassIndex child : graph_.children(node)) {
          const double change = change_from(child);
          const double score = change + (0.1 * values_[node] * random_.unit());
          if (score < best_score) std::tie(best, best_change, best_score) = std::tuple(child, change, score);
        }
      }
      if (best == anchor) break;
      join(best);
      slack += best_change;
      if (slack < least_slack - negligible) std::tie(least_slack, best_size) = std::pair(slack, set_.size());
    }
    return best_size > 0 && add_if_violated(std::span(set_).first(best_size));
  }

  const Graph& graph_;
  std::span<const double> values_;
  Random& random_;
  Budget& budget_;
  // By class: its value, and those of its nodes and users that have one.
  std::vector<double> totals_;
  Lists nodes_;
  Lists users_;
  std::vector<bool> in_cycle_;

  Marks inside_;
  Marks is_exit_;
  std::vector<ClassIndex> set_;
  std::vector<NodeIndex> exits_;
  std::set<std::vector<NodeIndex>> known_;
  std::vector<ExitCut> cuts_;
};

}  // namespace

std::vector<ExitCut> find_exit_cuts(const Graph& graph, std::span<const double> values, Random& random,
                                    Budget& budget) {
  return Separator(graph, values, random, budget).run();
}

}  // namespace tautomer::extract
