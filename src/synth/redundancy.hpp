#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::synth {

/// The rules found so far, and what follows from them.
class KnownRules {
 public:
  KnownRules();
  ~KnownRules();

  std::span<const rewrite::Rule> rules() const;
  /// Appends those whose names are new. `depth` is the budget that `minimize` gives their derivations.
  void add(std::span<const rewrite::Rule> rules, std::size_t depth);

  /// Whether the sides of an identity without a star meet within `depth` rounds of rewriting. Any thread may ask.
  bool derive(const rewrite::Identity& identity, std::size_t depth) const;

  /// Drops each rule from `first` on that the others derive, the latest first, for as long as `proceed` agrees.
  void minimize(std::size_t first, const std::function<bool()>& proceed);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tautomer::synth
