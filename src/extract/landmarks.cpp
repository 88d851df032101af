#include "landmarks.hpp"

namespace tautomer::extract {
namespace {

constexpr ClassIndex no_class = no_node;

class LandmarkCutter {
 public:
  LandmarkCutter(const Graph& graph, Budget& budget)
      : graph_(graph),
        budget_(budget),
        residuals_(graph.costs()),
        heights_(graph.class_count(), infinite),
        supports_(graph.node_count(), no_class),
        zone_(graph.class_count()),
        visited_(graph.class_count()),
        escaping_(graph.class_count()),
        enclosed_(graph.class_count()) {}

  Landmarks run() && {
    if (graph_.has_negative_cost()) pay_out_negative_costs();
    const std::vector<Cost> costs = residuals_;
    measure_heights();
    while (heights_[highest(graph_.roots())] > 0 && !budget_.exhausted()) cut(highest(graph_.roots()));

    // What the cuts left is still paid along any one path: the dearest that a root needs, or one through a given node.
    const Cost uncut = heights_[highest(graph_.roots())];
    const std::vector<Cost> depths = measure_depths();
    for (const NodeIndex node : indices(graph_.node_count())) {
      const Cost path = std::max(depths[graph_.owner(node)] + height_of(node), uncut);
      result_.bound_with.push_back(result_.bound + path);
      const auto left = static_cast<double>(residuals_[node]);
      result_.weights.push_back(left == 0 ? 1 : 1 - (left / static_cast<double>(costs[node])));
    }
    result_.bound += uncut;
    return std::move(result_);
  }

 private:
  /// Assumes that every class with a negative cost is chosen.
  void pay_out_negative_costs() {
    for (const ClassIndex target : indices(graph_.class_count())) {
      const Cost gain = std::min<Cost>(graph_.floor(target), 0);
      result_.bound += gain;
      for (const NodeIndex node : graph_.nodes(target)) residuals_[node] -= gain;
    }
  }

  ClassIndex highest(std::span<const ClassIndex> classes) {
    budget_.spend(classes.size());
    ClassIndex best = classes.front();
    for (const ClassIndex candidate : classes) best = heights_[candidate] > heights_[best] ? candidate : best;
    return best;
  }

  Cost height_of(NodeIndex node) const {
    return residuals_[node] + (supports_[node] == no_class ? 0 : heights_[supports_[node]]);
  }

  void relax(NodeIndex node) {
    const Cost height = height_of(node);
    if (height >= heights_[graph_.owner(node)]) return;
    heights_[graph_.owner(node)] = height;
    queue_.emplace(height, graph_.owner(node));
    budget_.spend(8);
  }

  /// Calls `visit` on the users of each queued class, lowest class first.
  template <class Visit>
  void drain(const Visit& visit) {
    while (!queue_.empty()) {
      const auto [height, target] = queue_.top();
      queue_.pop();
      if (height != heights_[target]) continue;
      budget_.spend(graph_.users(target).size());
      for (const NodeIndex user : graph_.users(target)) visit(user, target);
    }
  }

  void measure_heights() {
    std::vector<std::uint32_t> waiting(graph_.node_count());
    for (const NodeIndex node : indices(graph_.node_count())) {
      waiting[node] = static_cast<std::uint32_t>(graph_.children(node).size());
      if (waiting[node] == 0) relax(node);
    }
    drain([&](NodeIndex user, ClassIndex child) {
      if (--waiting[user] != 0) return;
      supports_[user] = child;
      relax(user);
    });
  }

  /// For each class, the least residual cost of a path from a root to it.
  std::vector<Cost> measure_depths() {
    std::vector<Cost> depths(graph_.class_count(), infinite);
    const auto reach = [&](ClassIndex target, Cost depth) {
      if (depth < depths[target]) queue_.emplace(depths[target] = depth, target);
    };
    for (const ClassIndex root : graph_.roots()) reach(root, 0);
    while (!queue_.empty()) {
      const auto [depth, target] = queue_.top();
      queue_.pop();
      if (depth != depths[target]) continue;
      for (const NodeIndex node : graph_.nodes(target)) {
        for (const ClassIndex child : graph_.children(node)) reach(child, depth + residuals_[node]);
      }
    }
    budget_.spend(2 * graph_.size());
    return depths;
  }

  /// Whether a chain of supports leads from a class down to a leaf outside the zone. No class of the zone is lower
  /// than `level`, so a class that is lower has such a chain.
  bool escapes(ClassIndex from, Cost level) {
    const auto outside = [&](ClassIndex at) {
      return at == no_class || heights_[at] < level || escaping_.contains(at);
    };
    const auto inside = [&](ClassIndex at) { return zone_.contains(at) || enclosed_.contains(at); };
    if (outside(from) || inside(from)) return outside(from);
    visited_.clear();
    visited_.insert(from);
    pending_.assign(1, from);
    for (std::size_t next = 0; next < pending_.size(); ++next) {
      for (const NodeIndex node : graph_.nodes(pending_[next])) {
        budget_.spend(1);
        if (outside(supports_[node])) return escaping_.insert(from);
        if (!inside(supports_[node]) && visited_.insert(supports_[node])) pending_.push_back(supports_[node]);
      }
    }
    for (const ClassIndex target : pending_) enclosed_.insert(target);
    return false;
  }

  /// The zone is what `root` reaches through supports at no residual cost. The nodes that leave it are a landmark.
  void cut(ClassIndex root) {
    zone_.clear();
    escaping_.clear();
    enclosed_.clear();
    landmark_.clear();
    zone_.insert(root);
    pending_.assign(1, root);
    while (!pending_.empty()) {
      for (const NodeIndex node : graph_.nodes(take_last(pending_))) {
        budget_.spend(2);
        if (residuals_[node] > 0) {
          landmark_.push_back(node);
        } else if (zone_.insert(supports_[node])) {
          pending_.push_back(supports_[node]);
        }
      }
    }
    std::erase_if(landmark_, [&](NodeIndex node) { return !escapes(supports_[node], heights_[root]); });

    Cost least = infinite;
    for (const NodeIndex node : landmark_) least = std::min(least, residuals_[node]);
    result_.bound += least;
    result_.sets.push_back(landmark_);
    for (const NodeIndex node : landmark_) residuals_[node] -= least;
    for (const NodeIndex node : landmark_) lower(node);
    drain([&](NodeIndex user, ClassIndex child) {
      if (supports_[user] == child) lower(user);
    });
  }

  void lower(NodeIndex node) {
    if (supports_[node] != no_class) supports_[node] = highest(graph_.children(node));
    relax(node);
  }

  const Graph& graph_;
  Budget& budget_;
  Landmarks result_;
  std::vector<Cost> residuals_;
  /// By class: the least, over its terms, of the term's dearest path in residual costs.
  std::vector<Cost> heights_;
  /// By node: its highest child.
  std::vector<ClassIndex> supports_;
  MinQueue<Cost> queue_;

  Marks zone_;
  Marks visited_;
  Marks escaping_;
  Marks enclosed_;
  std::vector<ClassIndex> pending_;
  std::vector<NodeIndex> landmark_;
};

}  // namespace

Landmarks find_landmarks(const Graph& graph, Budget& budget) { return LandmarkCutter(graph, budget).run(); }

}  // namespace tautomer::extract
