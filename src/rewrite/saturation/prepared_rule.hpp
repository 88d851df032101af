#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "directed_rule.hpp"

namespace tautomer::rewrite {

class PreparedRule {
 public:
  PreparedRule(Identity identity, Usage usage);

  const std::optional<Skeleton>& skeleton(bool reversed) const { return skeletons_[reversed ? 1 : 0]; }

  /// The instances that fit these ranks of the skeleton's variables, or for attributes these `axis_signature`s: one for
  /// each way to share out the starred axes. They last as long as this.
  std::vector<const DirectedRule*> at_ranks(bool reversed, std::span<const std::uint32_t> ranks) const;
  /// What one of them adds at a match, if anything.
  std::optional<RewritePlan> plan(const DirectedRule& rule, RuleUse use, const MatchFacts& match,
                                  Vocabulary& vocabulary) const;

  bool can_match() const;

 private:
  /// Null if the rule is ill-formed so, or cannot be used that way.
  const DirectedRule* directed(const RuleChoice& choice) const;
  bool is_pointwise() const;
  Risk risk(bool reversed) const;

  Identity identity_;
  Usage usage_;
  std::size_t star_count_ = 0;
  std::array<std::optional<Skeleton>, 2> skeletons_;

  // Most rules never match in a run, so all else is made on demand.
  mutable std::mutex mutex_;
  mutable std::map<RuleChoice, std::unique_ptr<const DirectedRule>> instances_;
  mutable std::optional<bool> pointwise_;
  mutable std::array<std::optional<Risk>, 2> risks_;
};

}  // namespace tautomer::rewrite
