#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tautomer/optimize/rules.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::optimize {

/// Every rule that `optimize` has under any target, for deriving identities with them.
class DerivationRules {
 public:
  /// `sets` are as for `Rules`, but a false rule is not refused.
  explicit DerivationRules(std::span<const std::string> sets);

  const std::vector<std::string>& warnings() const;
  /// By `rewrite::RuleUse::rule`.
  const std::vector<std::string>& names() const;
  /// Those that are matched in an e-graph.
  const rewrite::TensorRules& matched() const;
  /// Adds what the others make of `source`, whose values have these classes: contraction orders and fused operators.
  void seed(const ir::Graph& source, const std::map<ir::ValueId, rewrite::ClassId>& classes,
            rewrite::TensorEGraph& graph) const;

 private:
  std::shared_ptr<const Rules::Compiled> compiled_;
};

}  // namespace tautomer::optimize
