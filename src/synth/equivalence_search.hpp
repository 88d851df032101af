#pragma once

#include <map>
#include <vector>

#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::synth {

/// An e-graph in which the two sides of an instance are rewritten until they meet.
class EquivalenceSearch {
 public:
  EquivalenceSearch(const rewrite::Instance& instance, rewrite::Vocabulary& vocabulary, bool explains)
      : instance_(instance), graph_(vocabulary, explains) {}

  /// The class of a value of the instance, which is added if it is new.
  egraph::ClassId add(ir::ValueId value) { return graph_.add(instance_.graph, value, classes_); }

  egraph::StopReason run(const rewrite::TensorRules& rules, egraph::RunOptions options,
                         const std::vector<bool>& left_out = {}) {
    options.until = [&](const egraph::EGraph&) { return has_met(); };
    return rules.saturate(graph_, std::move(options), left_out).stop;
  }

  /// False until both sides have been added.
  bool has_met() const {
    const auto left = classes_.find(instance_.lhs());
    const auto right = classes_.find(instance_.rhs());
    return left != classes_.end() && right != classes_.end() && graph_.engine().equal(left->second, right->second);
  }

  const rewrite::TensorEGraph& graph() const { return graph_; }

 private:
  const rewrite::Instance& instance_;
  rewrite::TensorEGraph graph_;
  std::map<ir::ValueId, egraph::ClassId> classes_;
};

}  // namespace tautomer::synth
