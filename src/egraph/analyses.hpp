#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "tautomer/egraph/analysis.hpp"

namespace tautomer::egraph {

/// An e-graph's analyses as one. A copy starts without any, since only `EGraph::copy` knows their types.
class Analyses {
 public:
  Analyses() = default;
  Analyses(const Analyses& /*other*/) {}
  Analyses& operator=(const Analyses&) = delete;

  bool empty() const { return all_.empty(); }
  std::span<const std::unique_ptr<AnalysisBase>> all() const { return all_; }
  AnalysisBase& add(std::unique_ptr<AnalysisBase> analysis) { return *all_.emplace_back(std::move(analysis)); }
  /// Tells them where their e-graph now is.
  void set_owner(EGraph& graph) {
    for (const auto& one : all_) one->graph_ = &graph;
  }

  void create(ClassId id, const Node& node) {
    for (const auto& one : all_) one->create(id, node);
  }
  /// These two say whether any data changed.
  bool absorb(ClassId id, const Node& node) {
    bool changed = false;
    for (const auto& one : all_) changed |= one->absorb(id, node);
    return changed;
  }
  bool unite(ClassId kept, ClassId lost) {
    bool changed = false;
    for (const auto& one : all_) changed |= one->unite(kept, lost);
    return changed;
  }
  bool prunes(ClassId id, const Node& node) {
    return std::ranges::any_of(all_, [&](const auto& one) { return one->prunes(id, node); });
  }
  void modify(EGraph& graph, ClassId id) {
    for (const auto& one : all_) one->modify(graph, graph.find(id));
  }

 private:
  std::vector<std::unique_ptr<AnalysisBase>> all_;
};

}  // namespace tautomer::egraph
