#include "relaxation.hpp"

#include <ClpEventHandler.hpp>
#include <ClpFactorization.hpp>
#include <cmath>

namespace tautomer::extract {
namespace {

/// The span of costs becomes this much objective, far above the solver's tolerances of about 1e-7.
constexpr double objective_span = 1e5;
/// Objectives that differ by less are taken as equal: a billionth of the span.
constexpr double tolerance = 1e-4;

/// A dearer node is given this objective, which keeps bounds true and the solver within its range.
constexpr double highest_objective = 1e9;
/// Longer landmarks slow every pivot down.
constexpr std::size_t longest_landmark = 200;

class PivotMeter : public ClpEventHandler {
 public:
  explicit PivotMeter(Budget& budget) : budget_(&budget) {}
  ClpEventHandler* clone() const override { return new PivotMeter(*this); }

  int event(Event which) override {
    constexpr int go_on = -1;
    if (which != endOfIteration) return go_on;
    // Fitted to measured times. The updates kept since the last factorization show how dense the pivots are.
    budget_->spend(1000 + model_->numberRows() +
                   (16 * std::size_t(std::max(model_->factorization()->numberElementsR(), 0))));
    return budget_->exhausted() ? 0 : go_on;
  }

 private:
  Budget* budget_;
};

class Rows {
 public:
  void add_term(std::size_t column, double factor) {
    columns_.push_back(static_cast<int>(column));
    factors_.push_back(factor);
  }
  void add_sum(const auto& columns, double factor) {
    for (const std::uint32_t column : columns) add_term(column, factor);
  }
  /// The terms since the last row add up to at least `least`, or to exactly that.
  void end_row(double least, bool exactly = false) {
    starts_.push_back(static_cast<CoinBigIndex>(columns_.size()));
    lower_.push_back(least);
    upper_.push_back(exactly ? least : COIN_DBL_MAX);
  }
  void append_to(OsiClpSolverInterface& solver) const {
    solver.addRows(static_cast<int>(lower_.size()), starts_.data(), columns_.data(), factors_.data(), lower_.data(),
                   upper_.data());
  }

 private:
  std::vector<CoinBigIndex> starts_ = {0};
  std::vector<int> columns_;
  std::vector<double> factors_;
  std::vector<double> lower_;
  std::vector<double> upper_;
};

/// The rows that tie a class to its nodes and to its users.
void add_class_rows(const Graph& graph, ClassIndex target, int column, Rows& rows) {
  if (graph.nodes(target).size() > 1) {
    rows.add_sum(graph.nodes(target), 1);
    rows.add_term(column, -1);
    rows.end_row(0, true);
  }
  if (std::ranges::binary_search(graph.roots(), target)) return;
  // The users within one class exclude one another, so they share a row, which is tighter than a row each.
  const auto users = graph.users(target);
  for (std::size_t next = 0; next < users.size(); ++next) {
    rows.add_term(users[next], -1);
    if (next + 1 < users.size() && graph.owner(users[next + 1]) == graph.owner(users[next])) continue;
    rows.add_term(column, 1);
    rows.end_row(0);
  }
  if (graph.has_negative_cost()) {
    rows.add_sum(users, 1);
    rows.add_term(column, -1);
    rows.end_row(0);
  }
}

/// About the greatest difference in cost that will matter.
Cost span_of(const Graph& graph, Cost best) { return std::max({best, graph.most_gained(), Cost{1}}); }

Cost common_divisor(Cost a, Cost b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

}  // namespace

Relaxation::Relaxation(const Graph& graph, const Lists& landmarks, Cost best, Budget& budget)
    : graph_(graph), budget_(budget), unit_(static_cast<double>(span_of(graph, best)) / objective_span) {
  std::vector<double> objective;
  for (const Cost cost : graph.costs()) {
    objective.push_back(std::min(objective_of(cost), highest_objective));
    grain_ = common_divisor(cost, grain_);
  }
  Rows rows;
  for (const ClassIndex target : indices(graph.class_count())) {
    const bool single = graph.nodes(target).size() == 1;
    class_columns_.push_back(static_cast<int>(single ? graph.nodes(target).front() : objective.size()));
    if (!single) objective.push_back(0);
    add_class_rows(graph, target, class_columns_.back(), rows);
  }
  for (const std::uint32_t index : indices(landmarks.size())) {
    if (landmarks[index].size() > longest_landmark) continue;
    rows.add_sum(landmarks[index], 1);
    rows.end_row(1);
  }

  std::vector<double> lower(objective.size(), 0);
  const std::vector<double> upper(objective.size(), 1);
  for (const ClassIndex root : graph.roots()) lower[class_columns_[root]] = 1;
  const std::vector<CoinBigIndex> no_terms(objective.size() + 1, 0);
  solver_.messageHandler()->setLogLevel(0);
  solver_.getModelPtr()->setLogLevel(0);
  solver_.loadProblem(static_cast<int>(objective.size()), 0, no_terms.data(), nullptr, nullptr, lower.data(),
                      upper.data(), objective.data(), nullptr, nullptr);
  rows.append_to(solver_);
  for (const NodeIndex node : indices(graph.node_count())) solver_.setInteger(static_cast<int>(node));
  for (const int column : class_columns_) solver_.setInteger(column);
  first_cut_ = solver_.getNumRows();
  const PivotMeter meter(budget);
  solver_.getModelPtr()->passInEventHandler(&meter);
  solver_.getModelPtr()->scaling(0);
  solver_.setHintParam(OsiDoScale, false, OsiHintTry);
  budget.spend(20 * graph.size());
}

// `initialSolve` would install a signal handler, and run a presolve that cannot be stopped.
bool Relaxation::solve() {
  budget_.spend(10 * static_cast<std::size_t>(solver_.getNumElements()));
  solver_.resolve();
  return solver_.isProvenOptimal();
}

Cost Relaxation::dual_bound(std::vector<Cost>& bound_with) const {
  std::vector<double> duals(solver_.getRowPrice(), solver_.getRowPrice() + solver_.getNumRows());
  long double total = 0;
  for (const std::uint32_t row : indices(duals.size())) {
    const bool equation = solver_.getRowLower()[row] == solver_.getRowUpper()[row];
    if (!std::isfinite(duals[row]) || (duals[row] < 0 && !equation)) duals[row] = 0;
    total += duals[row] * solver_.getRowLower()[row];
  }
  std::vector<double> reduced(solver_.getNumCols());
  solver_.getMatrixByCol()->transposeTimes(duals.data(), reduced.data());
  for (const std::uint32_t column : indices(reduced.size())) {
    reduced[column] = solver_.getObjCoefficients()[column] - reduced[column];
    const double least =
        reduced[column] * (reduced[column] > 0 ? solver_.getColLower() : solver_.getColUpper())[column];
    total += least;
    reduced[column] -= least;
  }
  bound_with.resize(graph_.node_count());
  for (const NodeIndex node : indices(graph_.node_count())) {
    const auto column = static_cast<NodeIndex>(class_columns_[graph_.owner(node)]);
    bound_with[node] = bound_from(static_cast<double>(total) + reduced[node] + (column == node ? 0 : reduced[column]));
  }
  return bound_from(static_cast<double>(total));
}

Cost Relaxation::bound_from(double objective) const {
  const double safe = std::clamp((objective - (tolerance / 2)) * unit_, -0x1p115, 0x1p115);
  if (objective_of(grain_) < tolerance) return static_cast<Cost>(safe);
  return static_cast<Cost>(std::ceil(safe / static_cast<double>(grain_))) * grain_;
}

double Relaxation::least_gain() const { return std::max(tolerance, objective_of(grain_) - tolerance); }

OsiCuts Relaxation::rows_of(std::span<const ExitCut> cuts) const {
  OsiCuts rows;
  for (const ExitCut& cut : cuts) {
    // The anchor's own exits cancel against its total, which leaves its other nodes.
    std::vector<int> columns;
    for (const NodeIndex node : cut.exits) {
      if (graph_.owner(node) != cut.anchor) columns.push_back(static_cast<int>(node));
    }
    std::vector<double> factors(columns.size(), 1);
    for (const NodeIndex node : graph_.nodes(cut.anchor)) {
      if (!std::ranges::binary_search(cut.exits, node)) columns.push_back(static_cast<int>(node));
    }
    factors.resize(columns.size(), -1);
    OsiRowCut row;
    row.setRow(static_cast<int>(columns.size()), columns.data(), factors.data(), false);
    row.setLb(0);
    row.setGloballyValid();
    rows.insert(row);
  }
  return rows;
}

void Relaxation::add(std::span<const ExitCut> cuts) { solver_.applyCuts(rows_of(cuts)); }

void Relaxation::drop_slack_cuts() {
  std::vector<int> slack;
  for (int row = first_cut_; row < solver_.getNumRows(); ++row) {
    if (solver_.getRowActivity()[row] > 0.01) slack.push_back(row);
  }
  if (!slack.empty()) solver_.deleteRows(static_cast<int>(slack.size()), slack.data());
}

}  // namespace tautomer::extract
