#pragma once

#include <cstddef>
#include <limits>

namespace tautomer::egraph {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// What a rule may do in one iteration.
struct Quota {
  /// If its left side has more matches than this, old ones included, none is applied. Counting takes a search of its
  /// own.
  std::size_t matches = unlimited;
  /// It is cut off once this many matches have changed the e-graph. With 0 it rests, and is not searched for.
  std::size_t applications = unlimited;
};

/// Decides what each rule may do. Rules go by their positions in the set, and iterations count from 0. A rule that has
/// missed matches is offered them again.
///
/// ```
/// struct TakeTurns : RuleScheduler {
///   Quota quota(std::size_t iteration, std::size_t rule) override {
///     return {.applications = iteration % 2 == rule % 2 ? unlimited : 0};
///   }
/// };
/// Language language;
/// const RuleSet rules(parse_rules("first: a => b\nsecond: a => c", language));
/// EGraph graph;
/// graph.add(language.op("a"));
/// TakeTurns turns;
/// assert(saturate(graph, rules, {.own_scheduler = &turns}).iterations[0].nodes == 2);
/// ```
class RuleScheduler {
 public:
  virtual ~RuleScheduler() = default;

  /// Asked for each rule in order, on the rebuilt e-graph, when an iteration begins.
  virtual Quota quota(std::size_t iteration, std::size_t rule) = 0;
  /// The rule had too many matches, or was cut off.
  virtual void exceeded(std::size_t /*iteration*/, std::size_t /*rule*/) {}
  /// Asked after an iteration that changed nothing, if it held a rule back.
  virtual bool can_stop(std::size_t /*iteration*/) { return true; }
};

}  // namespace tautomer::egraph
