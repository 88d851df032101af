#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "plan.hpp"
#include "size_solver.hpp"
#include "skeleton.hpp"

namespace tautomer::rewrite {

/// What a match is known by when plans are made.
struct MatchFacts {
  TypeId root;
  /// By variable.
  std::span<const Facts* const> bound;
};

/// A direction, and the arguments of `instantiate`.
struct RuleChoice {
  bool reversed = false;
  std::vector<std::size_t> star_ranks;
  std::vector<ir::Axes> permutations;

  friend auto operator<=>(const RuleChoice&, const RuleChoice&) = default;
};

/// A rule at fixed ranks and permutations, used in one direction. Any thread may use it.
class DirectedRule {
 public:
  /// Throws `Error` if the instance is ill-formed.
  DirectedRule(const Identity& identity, RuleChoice choice, const Skeleton& skeleton, bool pointwise);

  /// Whether a match fixes every size and permutation that the target and the condition need.
  bool is_usable() const;
  bool has_permutations() const { return !permutations_.empty(); }
  /// The same choice with the permutations of a match; empty if they are not of its starred axes.
  std::optional<RuleChoice> choice_at(const MatchFacts& match, const Vocabulary& vocabulary) const;
  /// The bindings that the target does without.
  std::vector<RewritePlan::Slot> dropped_variables() const;

  /// Throws `Error` for sizes or numbers that the target cannot hold.
  std::optional<RewritePlan> plan(RuleUse use, const MatchFacts& match, Vocabulary& vocabulary) const;

 private:
  using Slot = RewritePlan::Slot;
  /// The values of real variables, by the number that stands for each.
  using Reals = std::map<double, double>;

  /// A scalar constant that is the value of a real variable.
  struct RealOperand {
    double stand_in;
  };
  struct PlannedStep {
    ir::Operation operation;
    std::vector<Slot> operands;
  };
  /// Where a permutation is read: the first `length` axes of an attribute.
  struct PermutationSource {
    std::optional<Slot> slot;
    std::size_t attribute = 0;
    std::size_t length = 0;
  };
  /// What a match makes of the rule's unknowns.
  struct Solution {
    ir::ElementType element;
    std::vector<ir::Size> sizes;
    Reals reals;
  };

  void list_patterns(const ir::Term& source, const Skeleton& skeleton);
  void list_permutations(const Identity& identity, const ir::Term& source, const Skeleton& skeleton);
  void list_steps();
  Slot add_steps(ir::ValueId root);
  void list_conditions(const Identity& identity);

  std::optional<ir::ElementType> element_at(const MatchFacts& match, const Vocabulary& vocabulary) const;
  bool match_operation(const ir::Operation& pattern, const ir::Operation& met, ShortList<const ir::Size*>& sizes,
                       Reals& reals) const;
  std::optional<Solution> solve(const MatchFacts& match, const Vocabulary& vocabulary) const;
  ir::Operation solved(const ir::Operation& pattern, const Solution& solution) const;
  bool is_stand_in(double number) const;
  bool holds_at(const Solution& solution, const ir::Ranges& ranges) const;
  bool holds_with_zeros(std::uint64_t zeros) const;

  RuleChoice choice_;
  Instance instance_;
  std::vector<ir::ValueCondition> given_;
  ir::ValueId source_;
  ir::ValueId target_;
  bool pointwise_;
  /// What each variable of the skeleton must fit.
  std::vector<std::variant<ir::Type, ir::Operation, RealOperand>> bound_;
  std::map<ir::ValueId, Slot> slots_;
  SizeSolver solver_;
  /// A bit for each of the solver's names that is an offset, and one for each that is not negative wherever the source
  /// is defined.
  std::uint64_t offsets_ = 0;
  std::uint64_t nonnegative_ = 0;
  /// The variable and the position of each attribute that is made of numbers.
  std::vector<std::pair<std::size_t, std::size_t>> fixed_attributes_;
  std::vector<PermutationSource> permutations_;
  std::vector<PlannedStep> steps_;
  /// All of a plan but its use and its steps.
  RewritePlan outline_;
  /// The conditions on real variables, with the number that stands for each in place of its slot.
  std::vector<std::tuple<double, ir::Signs, double>> real_conditions_;

  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, bool> tested_zeros_;
};

}  // namespace tautomer::rewrite
