#pragma once

#include <span>
#include <vector>

#include "tautomer/optimize/optimize.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::optimize {

using ir::NodeId;
using ir::ValueId;
using rewrite::Laws;
using rewrite::Timing;

/// What the passes need to know of some nodes of a graph, as it stands. It must be made again after a replacement.
class Survey {
 public:
  /// Of the live nodes.
  Survey(const ir::Graph& graph, rewrite::Vocabulary& vocabulary) : Survey(graph, vocabulary, graph.live_nodes()) {}
  /// `order` lists operands' producers first.
  Survey(const ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::vector<NodeId> order);

  const ir::Graph& graph() const { return graph_; }
  const std::vector<NodeId>& order() const { return order_; }
  /// Null for a node that is opaque or kept.
  const rewrite::Inferred* inferred(NodeId node) const { return inferred_[node.index()]; }
  /// The node that makes `value`, if that may be rewritten.
  const ir::Node* rewritable(ValueId value) const;
  rewrite::TypeId type(ValueId value) const { return values_[value.index()].type; }
  Timing timing(ValueId value) const { return values_[value.index()].timing; }
  Timing timing(NodeId node) const;
  /// One entry for each use.
  std::span<const NodeId> users(ValueId value) const;
  /// Whether it is an output, or is referred to by name.
  bool is_visible(ValueId value) const { return values_[value.index()].visible; }

  /// Throws `Error` if a count does not fit in 64 bits.
  Work work(std::span<const NodeId> nodes) const;

 private:
  struct Facts {
    rewrite::TypeId type;
    Timing timing = Timing::run_time;
    bool visible = false;
  };

  void visit(NodeId id, rewrite::Vocabulary& vocabulary);
  void list_users();

  const ir::Graph& graph_;
  std::vector<NodeId> order_;
  std::vector<const rewrite::Inferred*> inferred_;
  std::vector<Facts> values_;
  std::vector<std::size_t> first_user_;
  std::vector<NodeId> users_;
};

}  // namespace tautomer::optimize
