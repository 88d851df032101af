#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "tautomer/egraph/egraph.hpp"
#include "tautomer/egraph/rule.hpp"
#include "tautomer/egraph/scheduler.hpp"
#include "tautomer/support/stop.hpp"

namespace tautomer::egraph {

/// All but `iterations` hold inside an iteration too. Each is reached at the same point on any machine.
struct Limits {
  std::size_t iterations = 30;
  /// Counts subsumed nodes, and those that the next rebuild will find to be duplicates, so the run may end with fewer.
  std::size_t nodes = 1'000'000;
  /// Bytes, as `EGraph::memory` counts them.
  std::size_t memory = unlimited;
  /// Matches found in the whole run, whether or not they changed anything.
  std::size_t matches = unlimited;
};

enum class Scheduler : std::uint8_t {
  /// Every iteration applies every match.
  simple,
  /// Rests the rules that grow the e-graph fastest.
  backoff,
  /// egg's `BackoffScheduler`. A rule with more than `Backoff::applications` matches, old and idle ones included,
  /// applies none and is searched for again `Backoff::iterations` later.
  egg,
};

/// By the name of its enumerator.
std::optional<Scheduler> scheduler_named(std::string_view name);

/// A rule that changes the e-graph `applications` times in one iteration is cut off there, and sits out the next
/// `iterations`. Both numbers double each time. Matches that change nothing, or that a callback rejects, do not count.
struct Backoff {
  std::size_t applications = 1000;
  std::size_t iterations = 5;
};

enum class StopReason : std::uint8_t {
  /// No rule, rested or not, can change the e-graph.
  saturated,
  iteration_limit,
  node_limit,
  memory_limit,
  match_limit,
  time_limit,
  interrupted,
  /// `RunOptions::until` said so.
  goal,
  /// The rules that an own scheduler let run changed nothing, and it agreed to stop.
  scheduler,
};

/// As reports spell it: "saturated", "node-limit" and so on.
std::string_view to_string(StopReason reason);

/// The state after one iteration, and the work done in it.
struct Iteration {
  std::size_t nodes = 0;
  std::size_t classes = 0;
  std::size_t matches = 0;
  /// The matches that changed the e-graph.
  std::size_t applications = 0;
};

struct RunOptions {
  Limits limits;
  Scheduler scheduler = Scheduler::backoff;
  Backoff backoff;
  Stop stop;
  /// The most threads that work at once. The result is the same for any number, down to the ids.
  int threads = 1;
  /// Handed to the rules' callbacks.
  void* context = nullptr;
  /// Called on the rebuilt e-graph before the first iteration and after each, and may change it. True ends the run.
  std::function<bool(EGraph&)> until;
  /// Takes the place of `scheduler`.
  RuleScheduler* own_scheduler = nullptr;
  const std::type_info* context_type = nullptr;

  /// Sets `context` so that `Match::context_as` can check its type.
  template <class T>
  void set_context(T& value) {
    context = &value;
    context_type = &typeid(T);
  }
};

struct RunReport {
  StopReason stop = StopReason::saturated;
  /// The last may have been cut short.
  std::vector<Iteration> iterations;
  /// For each rule, the matches that changed the e-graph.
  std::vector<std::size_t> applications;
};

/// Applies rules until nothing changes or a limit is reached, and leaves the e-graph rebuilt. It may be run again.
/// An iteration finds its matches in the e-graph as it stood when the iteration began.
///
/// ```
/// Language language;
/// const RuleSet rules(parse_rules("comm: (add ?a ?b) => (add ?b ?a)", language));
/// EGraph graph;
/// const ClassId root = graph.add(parse_term("(add x y)", language));
/// assert(saturate(graph, rules, {.limits = {.iterations = 5}}).stop == StopReason::saturated);
/// assert(graph.lookup(parse_term("(add y x)", language)) == graph.find(root));
/// ```
RunReport saturate(EGraph& graph, const RuleSet& rules, const RunOptions& options = {});

}  // namespace tautomer::egraph
