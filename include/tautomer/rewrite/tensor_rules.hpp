#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tautomer/egraph/runner.hpp"
#include "tautomer/rewrite/rule.hpp"
#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::rewrite {

/// How a rule may be used.
struct Usage {
  /// Whether somebody chose it for floating-point graphs. A rule that was found by machine is used on those only where
  /// its `Risk` allows.
  bool is_chosen = true;
  /// From left to right alone.
  bool is_one_way = false;

  /// Synthesis states a level of proof, and people do not.
  static Usage of(const Rule& rule) { return {.is_chosen = !rule.proof}; }
};

/// What rewriting one side of a true identity to the other can do to floating-point results, beyond rounding.
enum class Risk : std::uint8_t {
  none,
  /// It drops a variable from under a function, as `softmax(a + c) = softmax(a)` does, though a mask there absorbs what
  /// it is added to. The rule is used only where that variable is a constant, which the check then sees.
  absorption,
  /// It gives an exponential, a root, a logarithm or a divisor a new argument, which may leave the range; or it reasons
  /// about a comparison, which a NaN fails.
  range,
};

/// From left to right. Throws an `Error` without a place if a side is ill-formed.
Risk risk_of(const Identity& identity);

/// A rule made ready for matching. It may be part of any number of sets, on any threads.
class PreparedRule;
using PreparedRules = std::vector<std::shared_ptr<const PreparedRule>>;
std::shared_ptr<const PreparedRule> prepare(const Identity& identity, Usage usage = {});
/// Whether a match of one of its sides can tell all that the other needs.
bool can_match(const PreparedRule& rule);

/// The reason under which a rule merges classes.
struct RuleUse {
  /// A position in the set.
  std::size_t rule = 0;
  /// Whether its right side was the one matched.
  bool reversed = false;

  static RuleUse of(egraph::Reason reason) { return {reason / 2, reason % 2 != 0}; }
  egraph::Reason reason() const { return static_cast<egraph::Reason>((2 * rule) + (reversed ? 1 : 0)); }
};

/// What a rule adds at every match whose variables have certain types and attributes. Its slots are the match's
/// bindings, and then the results of its steps.
struct RewritePlan {
  using Slot = std::uint32_t;

  struct Step {
    OperationId operation;
    std::vector<Slot> operands;
  };

  /// `slot - bound` must have these signs.
  struct Condition {
    Slot slot;
    ir::Signs signs;
    std::variant<double, Slot> bound;
  };

  RuleUse use;
  Laws needs = Laws::real;
  std::vector<Step> steps;
  Slot result = 0;
  std::vector<Condition> conditions;
  /// The bindings that must be constants.
  std::vector<Slot> constants;
  /// Whether it speaks of an infinity, so that the laws of its variables count, and not those of the match.
  bool has_infinity = false;
  /// Each output after the first, as it was matched and as it is rewritten. The first `matched_steps` name the former.
  std::vector<std::pair<Slot, Slot>> further_outputs;
  std::size_t matched_steps = 0;
};

/// Adds the right side of a rule with one output, and returns its class.
ClassId build(const RewritePlan& plan, TensorEGraph& graph, const egraph::Match& match);

/// Tensor rules compiled for the engine. Immutable, cheap to copy, and shared by any number of runs at once.
///
/// A rule is used each way in which the matched side is no bare variable and fixes all that the other side needs.
/// Variables match tensors of one element type and the declared ranks, at any sizes that fit; a rule of elementwise
/// operators alone matches under any broadcasting. A rule is held back where the `Laws` of a class forbid it, where its
/// conditions on values are not known to hold, or where a size may be 0 and the rule fails there.
class TensorRules {
 public:
  /// `computed` rules join the set as they are; give them reasons that no `RuleUse` of `rules` has. A null rule holds
  /// its position and does nothing.
  explicit TensorRules(PreparedRules rules, std::vector<egraph::Rule> computed = {});
  explicit TensorRules(std::span<const Rule> rules, std::vector<egraph::Rule> computed = {});
  /// A set of `rules`, which begin with this one's. Vocabularies keep what they have worked out for those, so this set
  /// must not be used any more.
  TensorRules extended(PreparedRules rules) const;

  /// With the rules of one output. `left_out` is empty, or says by position which rules not to use; it does not cover
  /// the computed ones. Once `is_done` says so after a rewrite, the rest of the iteration makes no more.
  egraph::RunReport saturate(TensorEGraph& graph, egraph::RunOptions options, const std::vector<bool>& left_out = {},
                             const std::function<bool()>& is_done = {}) const;
  /// One iteration of the rules of several outputs. Each of their uses gives them more to match, so they never end.
  void join_outputs(TensorEGraph& graph, egraph::RunOptions options, const std::vector<bool>& left_out = {}) const;

  /// Shows what one iteration of `saturate` would do at the classes that `is_wanted` lets through, and leaves the doing
  /// to `visit`.
  using Visitor = std::function<void(const RewritePlan&, const egraph::Match&)>;
  void visit_matches(TensorEGraph& graph, const std::function<bool(ClassId)>& is_wanted, const Visitor& visit) const;

  struct Groups;

 private:
  TensorRules(std::shared_ptr<Groups> groups, std::vector<egraph::Rule> computed);

  std::shared_ptr<Groups> groups_;
  egraph::RuleSet single_;
  egraph::RuleSet several_;
};

}  // namespace tautomer::rewrite
