#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "tautomer/egraph/rule.hpp"

// What a rule set compiles to: one trie of scans that finds the matches of all rules, and an action for each rule.
namespace tautomer::egraph {

/// Holds a class during a search. Each scan fills the next few: with a row's class, and then with its children.
using Register = std::uint32_t;
/// Holds a class of one match: the root, then the variables, then the nodes that the action builds.
using Slot = std::uint32_t;

/// Where a scan finds its rows.
enum class RowSource : std::uint8_t {
  /// The share of the index that is being searched. Only a first scan has this source.
  share,
  /// The class in `from`.
  members,
  /// The rows that have the class in `from` as a child.
  uses,
  everywhere,
};

/// Demands that a field of the row (0 is its class, 1 its first child) equal a register.
struct Check {
  std::uint32_t field;
  Register equals;

  friend auto operator<=>(const Check&, const Check&) = default;
};

/// One node of a pattern. Rules whose scans begin alike share them.
struct Scan {
  /// As an arity, this matches one row of each class, whatever its operator.
  static constexpr std::uint32_t any_class = std::numeric_limits<std::uint32_t>::max();

  RowSource source = RowSource::share;
  Register from = 0;
  Op op = 0;
  std::uint32_t arity = 0;
  /// The first register filled.
  Register out = 0;
  /// Ascending by field.
  std::vector<Check> checks;

  friend auto operator<=>(const Scan&, const Scan&) = default;
};

/// A rule that has matched, and the registers that hold its root and variables.
struct Yield {
  std::uint32_t rule;
  std::vector<Register> registers;
};

/// A node of the trie. Siblings are adjacent and sorted, and come after their parent.
struct Branch {
  Scan scan;
  std::vector<Yield> yields;
  std::uint32_t first_child = 0;
  std::uint32_t last_child = 0;
  /// The first sibling that reads other rows than this one.
  std::uint32_t group_end = 0;
};

/// Adds one node.
struct Build {
  Op op;
  std::vector<Slot> children;
  Slot out;
  /// If it differs from `out`, the class that the node is about to be merged with.
  Slot target;
  /// How many builds lie below it, on the longest path.
  std::uint32_t level = 0;
};

struct Action {
  /// The slots that a search fills.
  std::uint32_t inputs = 0;
  std::uint32_t slots = 0;
  std::vector<Build> builds;
  std::vector<std::pair<Slot, Slot>> merges;
  /// The left side, which explanations and subsuming need as a term. It reuses the slots of `builds`.
  std::vector<Build> left_builds;
  Slot left = 0;
  Reason reason = no_reason;
  /// Whether the builds and merges are all that it does, so that a match where they hold already can be dropped.
  bool declarative = true;
  bool has_callback = false;
};

struct Program {
  std::vector<Rule> rules;
  std::vector<Action> actions;
  /// Those that only merge the root with a right side without wide nodes.
  std::vector<std::uint32_t> plain_rules;
  /// By rule: whether it does the same whenever it gets the same match.
  std::vector<std::uint8_t> is_repeatable;
  /// The first scans come first: those for an operator up to `first_any_class`, then the others up to `first_inner`.
  std::vector<Branch> branches;
  std::uint32_t first_any_class = 0;
  std::uint32_t first_inner = 0;
  /// The operator of each branch, compact for searching.
  std::vector<Op> ops;
  std::uint32_t registers = 0;
  std::uint32_t depth = 0;
  /// How far below its first row a match reaches. Nothing if some scan does not descend from there.
  std::optional<std::uint32_t> height = 0;
  /// Whether some scan cannot do without `Uses`, and whether some scan of a large class is faster with it.
  bool needs_uses = false;
  bool seeks_by_use = false;
};

/// The scans that find one rule's matches, in order.
struct QueryPlan {
  std::vector<Scan> scans;
  std::vector<Register> yield;
  /// For each variable, whether it occurs on a side that is matched.
  std::vector<bool> bound;
};

/// These two throw an `Error` that names the rule. The classes of the `known` variables must be in the first registers
/// before the search starts.
QueryPlan plan_search(const Rule& rule, std::span<const Variable> known);
Program compile(std::vector<Rule> rules, std::span<const Variable> known = {});

/// Which nodes of a pattern lie under its root.
std::vector<bool> reachable(const Pattern& pattern);

[[noreturn]] void refuse(const Rule& rule, std::string_view cause);

}  // namespace tautomer::egraph
