#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "tautomer/rewrite/identities.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::synth {

/// An e-graph in which the two sides of an instance are rewritten until they meet.
class EquivalenceSearch {
 public:
  /// The variables named in `constants` are known ahead of time.
  EquivalenceSearch(const rewrite::Instance& instance, std::span<const ir::ValueCondition> given,
                    rewrite::Vocabulary& vocabulary, bool explains, std::span<const std::string> constants = {})
      : instance_(instance), graph_(vocabulary, explains) {
    for (const ir::ValueId id : instance.graph.inputs()) {
      const ir::Value& input = instance.graph[id];
      const auto real = instance.reals.find(id);
      const bool is_constant = std::ranges::count(constants, input.name) != 0;
      classes[id] = real != instance.reals.end()
                        ? graph_.add(rewrite::scalar_operation(real->second, input.type.element))
                        : graph_.add_leaf({.name = input.name,
                                           .type = input.type,
                                           .binding_time = is_constant ? rewrite::BindingTime::constant
                                                                       : rewrite::BindingTime::run_time,
                                           .signs = rewrite::given_signs(given, input.name)});
    }
  }

  /// The classes of the outputs of a side, which are added if they are new.
  std::vector<egraph::ClassId> add(ir::ValueId side) {
    std::vector<egraph::ClassId>& ids = sides_[side == instance_.lhs() ? 0 : 1];
    ids.clear();
    for (const ir::ValueId output : instance_.outputs(side))
      ids.push_back(graph_.add(instance_.graph, output, classes));
    if (instance_.lhs() == instance_.rhs()) sides_[1] = ids;
    return ids;
  }

  egraph::StopReason run(const rewrite::TensorRules& rules, egraph::RunOptions options,
                         const std::vector<bool>& left_out = {}) {
    options.until = [&](const egraph::EGraph&) { return has_met(); };
    return rules.saturate(graph_, std::move(options), left_out, [&] { return has_met(); }).stop;
  }

  /// False until both sides have been added.
  bool has_met() const {
    return !sides_[0].empty() &&
           std::ranges::equal(sides_[0], sides_[1], [&](auto a, auto b) { return graph_.engine().equal(a, b); });
  }

  rewrite::TensorEGraph& graph() { return graph_; }

  std::map<ir::ValueId, egraph::ClassId> classes;

 private:
  const rewrite::Instance& instance_;
  rewrite::TensorEGraph graph_;
  std::array<std::vector<egraph::ClassId>, 2> sides_;
};

}  // namespace tautomer::synth
