#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "plan.hpp"
#include "tautomer/egraph/term.hpp"

namespace tautomer::rewrite {

/// One side of a rule as the engine matches it: each tensor and each set of attributes is a variable.
struct Skeleton {
  egraph::Pattern pattern;
  /// Equal for equal patterns.
  std::vector<std::uint32_t> key;
  /// For each variable, the node of the term that it stands for, or whose attributes it does.
  std::vector<std::size_t> sources;
};

/// What a match is known by when plans are made.
struct MatchFacts {
  TypeId root;
  /// That of all variables.
  ir::ElementType element;
  /// By variable.
  std::span<const Facts* const> bound;
};

class PreparedRule {
 public:
  explicit PreparedRule(Identity identity);
  ~PreparedRule();

  /// Empty if the side is a bare variable, or lacks one that the other side has.
  const std::optional<Skeleton>& skeleton(bool reversed) const { return skeletons_[reversed ? 1 : 0]; }

  /// The rule at fixed ranks, used in one direction.
  class Directed;

  /// Those that fit variables of these ranks, one for each way to share out the starred axes. They last as long as
  /// this.
  std::vector<const Directed*> at_ranks(bool reversed, std::span<const std::uint32_t> ranks) const;
  /// What one of them adds at a match, if anything.
  static std::optional<RewritePlan> plan(const Directed& rule, RuleUse use, const MatchFacts& match,
                                         Vocabulary& vocabulary);

 private:
  /// Null if the rule is ill-formed at these ranks, or cannot be used that way.
  const Directed* directed(bool reversed, const std::vector<std::size_t>& star_ranks) const;
  bool ranks_fit(bool reversed, std::span<const std::uint32_t> ranks, const std::vector<std::size_t>& star_ranks) const;
  bool is_pointwise() const;

  /// The rank of a variable is `fixed` plus that of each of its `stars`.
  struct Rank {
    std::size_t fixed = 0;
    std::vector<std::size_t> stars;
  };

  Identity identity_;
  std::size_t star_count_ = 0;
  std::array<std::optional<Skeleton>, 2> skeletons_;
  /// For each skeleton, by variable; empty for attributes.
  std::array<std::vector<std::optional<Rank>>, 2> ranks_;

  // Most rules never match in a run, so instances are made on demand.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<bool, std::vector<std::size_t>>, std::unique_ptr<const Directed>> instances_;
  mutable std::once_flag pointwise_known_;
  mutable bool pointwise_ = false;
};

}  // namespace tautomer::rewrite
