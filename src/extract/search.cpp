#include "search.hpp"

#include <fmt/core.h>

#include <array>

#include "branch.hpp"
#include "integer_program.hpp"
#include "landmarks.hpp"
#include "local_search.hpp"
#include "reduction.hpp"
#include "tautomer/support/parallel.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::extract {
namespace {

/// The work of each step of a greedy round: a base, and passes over the graph up to a limit.
constexpr double greedy_base_work = 100'000;
constexpr double greedy_passes = 150;
constexpr double greedy_most_work = 8e6;
/// Another greedy round follows one that rules out this share of the nodes.
constexpr double worthwhile_pruning = 0.1;
constexpr int greedy_rounds = 3;
/// Each exact round has more work for each step than the last, so that repeated work is a fixed share of the whole.
constexpr double exact_first_work = 3e6;
constexpr double exact_growth = 3;
constexpr double exact_most_work = 3e8;
/// Branch and cut has as much work as the other lanes together, which balances two threads.
constexpr std::int64_t cut_share = 3;

/// The ways to go on with a part, which run side by side.
enum class Lane : std::uint8_t { cut, branch, anneal, anneal_again };
constexpr std::size_t lane_count = 4;

/// An independent part of the graph, for one round.
struct Component {
  Reduction reduction;
  std::int64_t work = 0;
  Terms terms;
  Landmarks landmarks;
  Outcome outcome;  ///< Constant while the lanes run.
  std::vector<Cost> bound_with;
  std::array<Outcome, lane_count> results;
  /// Raised for the lanes after one that closes the gap. Their results are ignored, so timing decides nothing.
  std::array<std::atomic<bool>, lane_count> cancelled{};
};

/// Works in rounds. Each reduces the graph, searches its parts, and marks the nodes that their bounds rule out.
class RoundSearch {
 public:
  RoundSearch(const Graph& graph, Solution start, const Options& options)
      : graph_(graph),
        options_(options),
        outcome_{std::move(start), -graph.most_gained()},
        latest_(outcome_.best.choice) {}

  const Outcome& outcome() const { return outcome_; }
  /// The size of the graph that the last round searched.
  std::size_t size() const { return round_ == 0 ? graph_.size() : reduction_.graph.size(); }
  /// The share of the nodes searched that the last round ruled out.
  double pruned() const {
    return static_cast<double>(std::ranges::count(removed_, true)) / static_cast<double>(removed_.size() + 1);
  }

  void run_round(std::int64_t work, std::span<const Lane> lanes, int threads) {
    shrink(work);
    if (options_.stop.requested()) return;
    std::vector<Reduction> pieces = split(reduction_.graph);
    std::ranges::reverse(pieces);  // The longest tasks start first.
    std::vector<Component> parts(pieces.size());
    for (const std::uint32_t index : indices(parts.size())) {
      const double share =
          static_cast<double>(pieces[index].graph.size()) / static_cast<double>(reduction_.graph.size());
      parts[index].work = static_cast<std::int64_t>(share * static_cast<double>(work));
      parts[index].reduction = std::move(pieces[index]);
    }
    ThreadPool pool(threads);
    pool.for_each(parts.size(), [&](std::size_t index) { prepare(parts[index]); });
    share_bound(parts);
    pool.for_each(parts.size() * lanes.size(),
                  [&](std::size_t index) { run_lane(parts[index / lanes.size()], lanes[index % lanes.size()]); });
    collect(parts);
    ++round_;
  }

 private:
  // What is removed never includes the latest solution, so the roots keep their terms.
  void shrink(std::int64_t work) {
    Budget budget(work, options_.stop);
    if (round_ == 0) {
      reduction_ = *reduce(graph_, std::vector<bool>(graph_.node_count()), budget);
    } else {
      reduction_.extend(*reduce(reduction_.graph, removed_, budget));
    }
  }

  /// Finds a part's first solution and bound. Each step takes a pass or more, so a stop is heeded between them.
  void prepare(Component& part) const {
    const Graph& graph = part.reduction.graph;
    std::vector<double> weights;
    for (const NodeIndex node : part.reduction.origins) {
      const NodeIndex origin = reduction_.origins[node];
      weights.push_back(latest_[graph_.owner(origin)] == origin ? 1 : 0);
    }
    Outcome& outcome = part.outcome;
    outcome.best = guided_solution(graph, weights);
    outcome.bound = -graph.most_gained();
    part.bound_with.assign(graph.node_count(), outcome.bound);
    if (options_.stop.requested()) return;

    Budget for_bound(part.work, options_.stop);
    part.landmarks = find_landmarks(graph, for_bound);
    part.bound_with = part.landmarks.bound_with;
    outcome.bound = part.landmarks.bound;
    if (outcome.closed() || options_.stop.requested()) return;

    Budget for_terms(part.work, options_.stop);
    part.terms = shared_terms(graph, for_terms);
    Solution fresh = solution_of(graph, part.terms.choice);
    if (!options_.stop.requested()) fresh.consider(guided_solution(graph, part.landmarks.weights));
    // The cheaper beginning goes first; the other may still lead somewhere better, if work is left.
    if (fresh.cost < outcome.best.cost) std::swap(fresh, outcome.best);
    Budget for_polish(part.work, options_.stop);
    outcome.best = polish(graph, part.terms, outcome.best, outcome.bound, for_polish);
    if (!outcome.closed()) outcome.best.consider(polish(graph, part.terms, fresh, outcome.bound, for_polish));
  }

  /// An earlier round's bound on the whole, less the other parts' costs, is a bound on a part.
  void share_bound(std::vector<Component>& parts) const {
    Cost gap = reduction_.offset - outcome_.bound;
    for (const Component& part : parts) gap += part.outcome.best.cost;
    for (Component& part : parts) part.outcome.bound = std::max(part.outcome.bound, part.outcome.best.cost - gap);
  }

  void run_lane(Component& part, Lane lane) const {
    const auto index = static_cast<std::size_t>(lane);
    const Graph& graph = part.reduction.graph;
    const Outcome& known = part.outcome;
    Outcome& result = part.results[index];
    Budget budget(lane == Lane::cut ? cut_share * part.work : part.work, options_.stop, &part.cancelled[index]);
    if (known.closed() || budget.exhausted()) return;
    switch (lane) {
      case Lane::cut:
        result = branch_and_cut(graph, part.terms, part.landmarks, known.best, part.bound_with, budget);
        break;
      case Lane::branch: result = branch_and_reduce(graph, part.landmarks, known.best.cost, budget); break;
      case Lane::anneal:
      case Lane::anneal_again:
        result.best = anneal(graph, part.terms, known.best, known.bound, mix(round_, index), budget);
        break;
    }
    if (std::max(known.bound, result.bound) < std::min(known.best.cost, result.best.cost)) return;
    for (std::size_t later = index + 1; later < lane_count; ++later) part.cancelled[later] = true;
  }

  void collect(std::vector<Component>& parts) {
    Choice choice(reduction_.graph.class_count(), no_node);
    removed_.assign(reduction_.graph.node_count(), false);
    Cost bound = reduction_.offset;
    for (Component& part : parts) {
      Outcome& outcome = part.outcome;
      for (Outcome& result : part.results) {
        if (outcome.closed()) break;
        outcome.best.consider(std::move(result.best));
        outcome.bound = std::max(outcome.bound, result.bound);
      }
      bound += std::min(outcome.bound, outcome.best.cost);
      part.reduction.lift(reduction_.graph, outcome.best.choice, choice);
      const Graph& graph = part.reduction.graph;
      for (const NodeIndex node : indices(graph.node_count())) {
        const bool hopeless = outcome.closed() || part.bound_with[node] >= outcome.best.cost;
        removed_[part.reduction.origins[node]] = hopeless && outcome.best.choice[graph.owner(node)] != node;
      }
    }
    std::ranges::fill(latest_, no_node);
    reduction_.lift(graph_, choice, latest_);
    outcome_.best.consider(solution_of(graph_, latest_));
    outcome_.bound = std::max(outcome_.bound, bound);
  }

  const Graph& graph_;
  const Options& options_;
  Outcome outcome_;
  std::uint64_t round_ = 0;
  Reduction reduction_;
  std::vector<bool> removed_;  // By node of the reduced graph.
  Choice latest_;              // The last round's solution, which seeds the next.
};

std::int64_t to_work(double work) { return static_cast<std::int64_t>(std::min(work, 1e17)); }

}  // namespace

Outcome search(const Graph& graph, Solution start, const Options& options, double unit) {
  RoundSearch search(graph, std::move(start), options);
  const Outcome& outcome = search.outcome();
  const auto finished = [&] {
    if (options.progress) {
      options.progress(fmt::format("cost {:.9g}, lower bound {:.9g}", static_cast<double>(outcome.best.cost) * unit,
                                   static_cast<double>(outcome.bound) * unit));
    }
    return outcome.closed() || options.stop.requested();
  };

  const bool exact = options.method == Method::exact;
  if (options.stop.requested()) return outcome;
  for (int round = 0; round < greedy_rounds; ++round) {
    const double greedy_work = std::min(greedy_base_work + (greedy_passes * static_cast<double>(search.size())),
                                        greedy_most_work / (round + 1));
    search.run_round(to_work(greedy_work * (exact ? 1 : options.effort)), std::array{Lane::branch, Lane::anneal},
                     exact ? options.threads : 1);
    if (finished()) return outcome;
    if (search.pruned() < worthwhile_pruning) break;
  }
  if (!exact) return outcome;
  for (double work = exact_first_work; work <= exact_most_work * options.effort; work *= exact_growth) {
    search.run_round(to_work(work), std::array{Lane::cut, Lane::branch, Lane::anneal, Lane::anneal_again},
                     options.threads);
    if (finished()) break;
  }
  return outcome;
}

}  // namespace tautomer::extract
