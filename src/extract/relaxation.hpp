#pragma once

#include <OsiClpSolverInterface.hpp>
#include <OsiCuts.hpp>

#include "budget.hpp"
#include "exit_cuts.hpp"
#include "graph.hpp"

namespace tautomer::extract {

/// The linear relaxation of extraction. There is a column for each node, under the node's index, and one for each
/// class with several. Cycles are left to cuts. Every pivot, in copies of the solver too, is charged to the budget,
/// and none follows its end.
class Relaxation {
 public:
  /// `landmarks` become rows. `best` is the cost of a known solution.
  Relaxation(const Graph& graph, const Lists& landmarks, Cost best, Budget& budget);

  /// Whether the optimum was reached.
  bool solve();
  /// By node.
  std::span<const double> values() const { return {solver_.getColSolution(), graph_.node_count()}; }
  /// A bound from the dual values as they stand, so it holds whether or not `solve` finished. `bound_with` receives,
  /// for each node, a bound on the solutions that have it. Solutions with a forbidden node are left out of account.
  Cost dual_bound(std::vector<Cost>& bound_with) const;

  void forbid(NodeIndex node) { solver_.setColUpper(static_cast<int>(node), 0); }
  OsiCuts rows_of(std::span<const ExitCut> cuts) const;
  void add(std::span<const ExitCut> cuts);
  void drop_slack_cuts();
  /// The cuts so far will not be dropped.
  void keep_cuts() { first_cut_ = solver_.getNumRows(); }

  const OsiClpSolverInterface& solver() const { return solver_; }
  double objective_of(Cost cost) const { return static_cast<double>(cost) / unit_; }
  /// The cost that a bound on the objective proves.
  Cost bound_from(double objective) const;
  /// A solution is of interest if its objective is lower than the best by this much.
  double least_gain() const;

 private:
  const Graph& graph_;
  Budget& budget_;
  OsiClpSolverInterface solver_;
  std::vector<int> class_columns_;
  int first_cut_ = 0;
  double unit_;
  Cost grain_ = 0;  // Divides every cost.
};

}  // namespace tautomer::extract
