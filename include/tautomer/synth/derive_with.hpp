#pragma once

#include <functional>
#include <map>

#include "tautomer/rewrite/tensor_rules.hpp"
#include "tautomer/synth/derive.hpp"

namespace tautomer::synth {

/// Adds to an e-graph what rules that are no patterns make of a graph, whose values have these classes.
using Seeding =
    std::function<void(const ir::Graph&, const std::map<ir::ValueId, egraph::ClassId>&, rewrite::TensorEGraph&)>;

/// As `derive`, with rules that are compiled already. A step's rule is that of the `rewrite::RuleUse` that made it.
/// `seed` is called once the rules alone have had a short try.
Derivation derive_with(const rewrite::Identity& identity, const rewrite::TensorRules& rules, const Seeding& seed,
                       const DeriveOptions& options);

}  // namespace tautomer::synth
