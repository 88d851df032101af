#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "tautomer/rewrite/rule.hpp"
#include "tautomer/rewrite/tensor_rules.hpp"
#include "tautomer/synth/workload.hpp"

namespace tautomer::synth {

/// The rules found so far, and what follows from them.
class KnownRules {
 public:
  KnownRules();
  ~KnownRules();

  std::span<const rewrite::Rule> rules() const;
  std::span<const std::shared_ptr<const rewrite::PreparedRule>> prepared() const;
  /// Appends those whose names are new. `minimize` will test them by `redundancy`.
  void add(std::span<const rewrite::Rule> rules, Redundancy redundancy);

  /// Must follow `add` before the calls below. Other threads may read the rules meanwhile.
  void compile();

  /// Whether they make a normalized identity redundant. Any thread may ask.
  bool derive(const rewrite::Identity& identity, Redundancy redundancy) const;

  /// Drops each rule from `first` on that the others derive, the latest first, for as long as `proceed` agrees.
  void minimize(std::size_t first, const std::function<bool()>& proceed);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tautomer::synth
