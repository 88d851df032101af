#pragma once

#include <span>
#include <vector>

#include "tautomer/rewrite/tensor_egraph.hpp"
#include "tautomer/target/target.hpp"

namespace tautomer::optimize {

using ir::NodeId;
using ir::ValueId;
using rewrite::BindingTime;
using rewrite::Laws;

/// The type, the binding time and the users of each value, for some nodes of a graph. It must be made again after a
/// replacement.
class GraphInfo {
 public:
  /// Of the live nodes.
  GraphInfo(const ir::Graph& graph, rewrite::Vocabulary& vocabulary)
      : GraphInfo(graph, vocabulary, graph.live_nodes()) {}
  /// `order` lists operands' producers first.
  GraphInfo(const ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::vector<NodeId> order);

  const ir::Graph& graph() const { return graph_; }
  const std::vector<NodeId>& order() const { return order_; }
  /// Null for a node that is opaque or kept.
  const rewrite::Inferred* inferred(NodeId node) const { return inferred_[node.index()]; }
  /// The node that makes `value`, if that may be rewritten.
  const ir::Node* rewritable(ValueId value) const;
  rewrite::TypeId type(ValueId value) const { return values_[value.index()].type; }
  BindingTime binding_time(ValueId value) const { return values_[value.index()].binding_time; }
  BindingTime binding_time(NodeId node) const;
  bool is_run_time(ValueId value) const { return binding_time(value) == BindingTime::run_time; }
  bool is_run_time(NodeId node) const { return binding_time(node) == BindingTime::run_time; }
  /// One entry for each use.
  std::span<const NodeId> users(ValueId value) const;
  /// Whether it is an output, or is referred to by name.
  bool is_visible(ValueId value) const { return values_[value.index()].visible; }

 private:
  struct ValueInfo {
    rewrite::TypeId type;
    BindingTime binding_time = BindingTime::run_time;
    bool visible = false;
  };

  void visit(NodeId id, rewrite::Vocabulary& vocabulary);
  void list_users();

  const ir::Graph& graph_;
  std::vector<NodeId> order_;
  std::vector<const rewrite::Inferred*> inferred_;
  std::vector<ValueInfo> values_;
  std::vector<std::size_t> first_user_;
  std::vector<NodeId> users_;
};

}  // namespace tautomer::optimize
