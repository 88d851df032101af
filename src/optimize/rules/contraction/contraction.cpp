#include "rules/contraction/contraction.hpp"

#include <limits>

#include "rules/contraction/multilinear_view.hpp"
#include "rules/contraction/sum_builder.hpp"

namespace tautomer::optimize {
namespace {

/// The nodes that the expanding passes may read in one region.
constexpr std::size_t expansion_budget = 600;

class ContractionSearch {
 public:
  ContractionSearch(const ir::Graph& source, std::span<const ClassId> classes, rewrite::TensorEGraph& graph,
                    const ContractionSetting& setting, const MemoryLimit* limit)
      : classes_(classes),
        setting_(setting),
        limit_(limit),
        builder_(graph),
        info_(source, graph.vocabulary()),
        reader_(info_, classes, builder_) {}

  void run() {
    order_products();
    order_expanded({.sums = true});
    order_expanded({.shared_values = true});
    order_expanded({.shared_values = true, .sums = true});
  }

 private:
  /// Orders each product as it is written.
  void order_products() {
    for (const ValueId root : roots({})) {
      if (const std::optional<EinsumSum> sum = reader_.read(root, {})) add_orders(root, *sum);
    }
  }

  /// Orders the larger products that `expansion` uncovers, while the budget lasts.
  void order_expanded(Expansion expansion) {
    for (const ValueId root : roots(expansion)) {
      if (nodes_read_ > expansion_budget) return;
      const std::optional<EinsumSum> sum = reader_.read(root, expansion);
      if (!sum) continue;
      nodes_read_ += sum->nodes;
      // Otherwise an earlier pass has seen the same sum.
      if (expansion.shared_values ? sum->used.shared_values : sum->used.sums || sum->terms.size() > 1) {
        add_orders(root, *sum);
      }
    }
  }

  /// The multilinear values that no user would read as a part of itself, the last first.
  std::vector<ValueId> roots(Expansion expansion) const {
    using Kind = EinsumReader::Kind;
    std::vector<ValueId> roots;
    for (std::size_t at = info_.order().size(); at-- > 0;) {
      const NodeId node = info_.order()[at];
      if (!info_.is_run_time(node) || reader_.kind(node) == Kind::other) continue;
      const ValueId value = info_.graph()[node].results.front();
      const Kind user = reader_.is_shared(value) ? Kind::other : reader_.kind(info_.users(value).front());
      const bool meets_sum = reader_.kind(node) == Kind::sum || user == Kind::sum;
      if (user == Kind::other || (meets_sum && !expansion.sums)) roots.push_back(value);
    }
    return roots;
  }

  void add_orders(ValueId root, const EinsumSum& sum) {
    const ir::Graph& source = info_.graph();
    // One node has only one order, unless it is an einsum.
    if (sum.nodes == 1 && !source[source[root].producer].operation.is("einsum")) return;
    for (std::size_t i = 0; i < setting_.points.size(); ++i) {
      const double most = limit_ != nullptr ? limit_->most_elements(i) : std::numeric_limits<double>::infinity();
      for (const ClassId form : build_sum(builder_, sum, source[root].type, setting_.points[i], setting_.target, most))
        builder_.graph().engine().merge(classes_[root.index()], form, setting_.reason);
    }
  }

  std::span<const ClassId> classes_;
  const ContractionSetting& setting_;
  const MemoryLimit* limit_;
  EGraphBuilder builder_;
  GraphInfo info_;
  EinsumReader reader_;
  std::size_t nodes_read_ = 0;
};

}  // namespace

void add_contraction_orders(const ir::Graph& source, std::span<const ClassId> classes, rewrite::TensorEGraph& graph,
                            const ContractionSetting& setting, const MemoryLimit* limit) {
  const std::optional<GraphView> view = multilinear_view(source, classes, EGraphBuilder(graph));
  ContractionSearch(source, classes, graph, setting, limit).run();
  if (view) ContractionSearch(view->graph, view->classes, graph, setting, limit).run();
}

}  // namespace tautomer::optimize
