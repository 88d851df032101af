#include "integer_program.hpp"

#include <CbcEventHandler.hpp>
#include <CbcModel.hpp>
#include <CglCutGenerator.hpp>
#include <cmath>

#include "local_search.hpp"
#include "relaxation.hpp"

namespace tautomer::extract {
namespace {

/// Cutting gives way to branching after this many rounds in a row that close less than this share of the gap.
constexpr int most_stalls = 8;
constexpr double least_progress = 0.003;
/// The work of one search for cuts, and of polishing a rounded solution, in passes over the graph.
constexpr std::int64_t passes_for_cuts = 100;
constexpr std::int64_t passes_for_polish = 20;

/// Setting a program up and factorizing it cannot be stopped, so a larger graph is left to the other searches.
constexpr std::size_t largest_graph = 500'000;

class BranchAndCut {
 public:
  BranchAndCut(const Graph& graph, const Terms& terms, const Landmarks& landmarks, Solution start,
               std::vector<Cost>& bound_with, Budget& budget)
      : graph_(graph),
        terms_(terms),
        budget_(budget),
        bound_with_(bound_with),
        outcome_{std::move(start), landmarks.bound},
        relaxation_(graph, landmarks.sets, outcome_.best.cost, budget) {}

  Outcome run() && {
    for (bool more = !finished(); more;) more = cut() && branch() && !finished();
    return std::move(outcome_);
  }

 private:
  class Monitor;
  class Cutter;

  bool finished() { return outcome_.closed() || budget_.exhausted(); }
  std::int64_t passes(std::int64_t count) const { return count * static_cast<std::int64_t>(graph_.size() + 500); }

  /// A bound that leaves no room for a gain is a proof.
  void raise_bound(Cost bound) {
    const bool meets = relaxation_.objective_of(outcome_.best.cost - bound) < relaxation_.least_gain();
    outcome_.bound = std::max(outcome_.bound, meets ? outcome_.best.cost : bound);
  }

  void round_off(std::span<const double> values) {
    Budget share(passes(passes_for_polish), budget_);
    share.spend(10 * graph_.size());
    outcome_.best.consider(polish(graph_, terms_, guided_solution(graph_, values), outcome_.bound, share));
  }

  std::vector<ExitCut> cuts_for(std::span<const double> values) {
    Budget share(passes(passes_for_cuts), budget_);
    return find_exit_cuts(graph_, values, random_, share);
  }

  void forbid_hopeless() {
    for (const NodeIndex node : indices(graph_.node_count())) {
      // The best solution stays feasible, and so does the program.
      if (bound_with_[node] >= outcome_.best.cost && outcome_.best.choice[graph_.owner(node)] != node) {
        relaxation_.forbid(node);
      }
    }
  }

  /// Tightens the relaxation while that helps. Returns whether to go on.
  bool cut() {
    std::vector<Cost> bound_with;
    double last = -COIN_DBL_MAX;
    for (int round = 0, stalls = 0;; ++round) {
      forbid_hopeless();
      const bool solved = relaxation_.solve();
      raise_bound(relaxation_.dual_bound(bound_with));
      for (const NodeIndex node : indices(graph_.node_count())) {
        bound_with_[node] = std::max(bound_with_[node], std::min(bound_with[node], outcome_.best.cost));
      }
      if (!solved || finished()) return false;
      const double objective = relaxation_.solver().getObjValue();
      const double gap = relaxation_.objective_of(outcome_.best.cost) - objective;
      stalls = objective - std::exchange(last, objective) < least_progress * gap ? stalls + 1 : 0;
      const std::vector<ExitCut> cuts = cuts_for(relaxation_.values());
      const bool done = cuts.empty() || stalls >= most_stalls;
      if (done || round % 2 == 0) round_off(relaxation_.values());
      if (done) return !finished();
      if (stalls == 0) relaxation_.drop_slack_cuts();
      relaxation_.add(cuts);
    }
  }

  /// Takes a whole-numbered solution from CBC. One with a cycle leaves cuts behind.
  void receive(const double* columns) {
    std::vector<double> values(graph_.node_count());
    for (const NodeIndex node : indices(values.size())) values[node] = std::round(columns[node]);
    round_off(values);
    for (ExitCut& cut : cuts_for(values)) cycle_cuts_.push_back(std::move(cut));
  }

  bool branch();

  const Graph& graph_;
  const Terms& terms_;
  Budget& budget_;
  std::vector<Cost>& bound_with_;
  Outcome outcome_;
  Relaxation relaxation_;
  Random random_{0};
  std::vector<ExitCut> cycle_cuts_;
};

/// Follows CBC's search. Once the budget has stopped a simplex run, CBC may mistake that for an infeasible branch, so
/// from then on its bounds are ignored.
class BranchAndCut::Monitor : public CbcEventHandler {
 public:
  explicit Monitor(BranchAndCut& owner) : owner_(&owner) {}
  CbcEventHandler* clone() const override { return new Monitor(*this); }

  using CbcEventHandler::event;
  CbcAction event(CbcEvent which) override {
    if (which == node) owner_->budget_.spend(owner_->passes(10));
    if (owner_->finished()) return stop;
    if (which == solution || which == heuristicSolution) {
      if (model_->bestSolution() != nullptr) owner_->receive(model_->bestSolution());
    } else if (which == treeStatus) {
      owner_->raise_bound(owner_->relaxation_.bound_from(model_->getBestPossibleObjValue()));
    }
    return owner_->cycle_cuts_.empty() ? noAction : stop;
  }

 private:
  BranchAndCut* owner_;
};

class BranchAndCut::Cutter : public CglCutGenerator {
 public:
  explicit Cutter(BranchAndCut& owner) : owner_(&owner) {}
  CglCutGenerator* clone() const override { return new Cutter(*this); }

  void generateCuts(const OsiSolverInterface& solver, OsiCuts& rows, const CglTreeInfo /*info*/) override {
    if (owner_->finished()) return;
    rows.insert(owner_->relaxation_.rows_of(owner_->cuts_for({solver.getColSolution(), owner_->graph_.node_count()})));
  }

 private:
  BranchAndCut* owner_;
};

/// Runs CBC until it ends or finds a cycle. Returns whether to go on, with that cycle cut off.
bool BranchAndCut::branch() {
  CbcModel model(relaxation_.solver());
  model.setLogLevel(0);
  const Monitor monitor(*this);
  model.passInEventHandler(&monitor);
  Cutter cutter(*this);
  model.addCutGenerator(&cutter, 1, "exits");
  model.setMaximumCutPassesAtRoot(1);
  model.setMaximumCutPasses(2);
  model.setPrintFrequency(10);
  model.setNumberBeforeTrust(2);
  model.setCutoff(relaxation_.objective_of(outcome_.best.cost) - relaxation_.least_gain());
  model.setCutoffIncrement(relaxation_.least_gain());
  model.branchAndBound();
  const bool complete = model.status() == 0 && !budget_.exhausted();
  if (model.bestSolution() != nullptr) receive(model.bestSolution());
  if (complete) {
    raise_bound(model.bestSolution() == nullptr ? outcome_.best.cost : relaxation_.bound_from(model.getObjValue()));
  }
  if (cycle_cuts_.empty()) return false;
  relaxation_.add(std::exchange(cycle_cuts_, {}));
  relaxation_.keep_cuts();
  return true;
}

}  // namespace

Outcome branch_and_cut(const Graph& graph, const Terms& terms, const Landmarks& landmarks, Solution start,
                       std::vector<Cost>& bound_with, Budget& budget) {
  if (graph.size() > largest_graph) return {std::move(start), landmarks.bound};
  return BranchAndCut(graph, terms, landmarks, std::move(start), bound_with, budget).run();
}

}  // namespace tautomer::extract
