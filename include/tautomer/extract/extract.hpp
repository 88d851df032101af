#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tautomer/extract/problem.hpp"
#include "tautomer/support/progress.hpp"
#include "tautomer/support/stop.hpp"

// Any number of threads may call these functions at once.
namespace tautomer::extract {

/// The cheapest term of every class, where a subterm is paid for each time it occurs.
struct Trees {
  /// Free of cycles. `no_node` for a class that has no finite term.
  Choice choice;
  /// By class. Infinite where there is no term; a sum that overflows is the largest double.
  std::vector<double> cost;
};

/// Ignores the roots, and takes O(size log size) time. Optimal, unless a negative cost lies on or below a cycle.
Trees cheapest_trees(const Problem& problem);

enum class Method : std::uint8_t {
  tree,    ///< `cheapest_trees`, blind to sharing.
  greedy,  ///< Greedy with sharing, local search and a small branch and bound: milliseconds.
  exact,   ///< Goes on from there, with longer searches and CBC, until the result is proved optimal.
};

struct Options {
  Method method = Method::greedy;
  /// If not empty, a choice that `chosen_classes` accepts. The result is never dearer, and ties go to it.
  Choice start;
  /// Multiplies the method's work budget. With infinity, the search ends only at a proof or at `stop`.
  double effort = 1;
  /// Used by `exact`. The result does not depend on it.
  int threads = 1;
  Stop stop;
  Progress progress;
};

/// Why the search ended.
enum class Ending : std::uint8_t { optimal, work_limit, time_limit, interrupted };

struct Extraction {
  /// `no_node` for the classes that the roots do not reach.
  Choice choice;
  /// Each chosen node counts once.
  double cost = 0;
  /// No choice is cheaper. Equal to `cost` if the ending is `optimal`. `Method::tree` gives none, nor does a search
  /// that was stopped before it began.
  std::optional<double> lower_bound;
  Ending ending = Ending::work_limit;
};

/// Chooses nodes for the roots, without a cycle, so that the total is small when shared nodes count once. Unless `stop`
/// cuts it short, the result depends on nothing but the arguments. A root with no finite term is an `Error`.
Extraction solve(const Problem& problem, const Options& options = {});

}  // namespace tautomer::extract
