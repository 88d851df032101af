#pragma once

#include <map>
#include <vector>

#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::synth {

/// The two sides of an instance in one e-graph, to be rewritten until they meet.
class Meeting {
 public:
  Meeting(const rewrite::Instance& instance, rewrite::Vocabulary& vocabulary, bool explains)
      : graph(vocabulary, explains) {
    std::map<ir::ValueId, egraph::ClassId> classes;
    left = graph.add(instance.graph, instance.lhs(), classes);
    right = graph.add(instance.graph, instance.rhs(), classes);
  }

  egraph::StopReason run(const rewrite::TensorRules& rules, egraph::RunOptions options,
                         const std::vector<bool>& left_out = {}) {
    options.until = [&](const egraph::EGraph&) { return has_met(); };
    return rules.saturate(graph, std::move(options), left_out).stop;
  }

  bool has_met() const { return graph.engine().equal(left, right); }

  rewrite::TensorEGraph graph;
  egraph::ClassId left;
  egraph::ClassId right;
};

}  // namespace tautomer::synth
