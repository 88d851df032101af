// Each step of the search against brute force. Through `solve`, the first step would settle most small problems.
#include "branch.hpp"
#include "integer_program.hpp"
#include "landmarks.hpp"
#include "local_search.hpp"
#include "reduction.hpp"
#include "reference.hpp"
#include "tautomer/extract/extract.hpp"
#include "testing.hpp"

namespace tautomer::extract {
namespace {

constexpr std::int64_t plenty = 1'000'000'000'000;

Problem without_self_loops(const Problem& source) {
  Problem problem(source.class_count());
  for (const NodeIndex node : indices(source.node_count())) {
    if (std::ranges::count(source.children(node), source.owner(node)) > 0) continue;
    problem.add_node(source.owner(node), source.cost(node), source.children(node));
  }
  for (const ClassIndex root : source.roots()) problem.add_root(root);
  return problem;
}

/// Keeps the numbering, since the reference problems list their nodes class by class.
Graph graph_of(const Problem& problem) {
  Graph graph;
  NodeIndex node = 0;
  for (const ClassIndex owner : indices(problem.class_count())) {
    for (; node < problem.node_count() && problem.owner(node) == owner; ++node) {
      std::vector<ClassIndex> children(problem.children(node).begin(), problem.children(node).end());
      graph.add_node(static_cast<Cost>(problem.cost(node)), children);
    }
    graph.end_class();
  }
  graph.finish({problem.roots().begin(), problem.roots().end()});
  return graph;
}

/// A problem in which every class has a term.
struct Sample {
  explicit Sample(const Problem& source) : problem(without_self_loops(source)) {}

  Problem problem;
  Graph graph = graph_of(problem);
  Terms terms = tree_terms(graph, graph.costs());
  Solution first = solution_of(graph, terms.choice);

  /// The cost of a solution, which must be valid and know its cost.
  double checked_cost(const Solution& solution) const {
    REQUIRE(solution.found());
    REQUIRE(cost_of(problem, solution.choice) == static_cast<double>(solution.cost));
    return static_cast<double>(solution.cost);
  }
};

/// The environment variable TAUTOMER_TEST_SCALE multiplies the number of samples, for a longer hunt.
std::uint64_t scaled(std::uint64_t count) {
  const char* scale = std::getenv("TAUTOMER_TEST_SCALE");
  return scale != nullptr ? count * std::stoul(scale) : count;
}

void for_each_sample(std::uint64_t count, const std::function<void(const Sample&, std::uint64_t seed)>& test) {
  for (std::uint64_t seed = 0; seed < scaled(count); ++seed) {
    CAPTURE(seed);
    const Sample sample{reference::random_problem(seed)};
    if (sample.terms.order.size() == sample.graph.class_count()) test(sample, seed);
  }
}

TEST_CASE("reduction keeps the optimum, and its solutions lift to valid ones") {
  for_each_sample(3000, [](const Sample& sample, std::uint64_t seed) {
    Budget budget(seed % 7 == 0 ? 0 : plenty, Stop());
    const Reduction reduction = *reduce(sample.graph, std::vector<bool>(sample.graph.node_count()), budget);
    const Graph& graph = reduction.graph;
    Problem reduced(graph.class_count());
    for (const NodeIndex node : indices(graph.node_count())) {
      reduced.add_node(graph.owner(node), static_cast<double>(graph.cost(node)), graph.children(node));
    }
    for (const ClassIndex root : graph.roots()) reduced.add_root(root);
    double best = reference::none;
    reference::for_each_choice(reduced, [&](const Choice& choice, double cost) {
      Choice lifted(sample.graph.class_count(), no_node);
      reduction.lift(sample.graph, choice, lifted);
      const double total = cost + static_cast<double>(reduction.offset);
      REQUIRE(cost_of(sample.problem, lifted) <= total);
      best = std::min(best, total);
    });
    REQUIRE(best == reference::optimum(sample.problem));
  });
}

TEST_CASE("every solution meets every landmark and the bounds of its nodes, whatever the budget") {
  for_each_sample(1500, [](const Sample& sample, std::uint64_t seed) {
    Budget budget(seed % 5 == 0 ? static_cast<std::int64_t>(seed % 300) : plenty, Stop());
    const Landmarks landmarks = find_landmarks(sample.graph, budget);
    bool holds = true;
    reference::for_each_choice(sample.problem, [&](const Choice& choice, double cost) {
      const auto chosen = [&](NodeIndex node) { return choice[sample.graph.owner(node)] == node; };
      holds &= landmarks.bound <= static_cast<Cost>(cost);
      for (const NodeIndex node : choice)
        holds &= node == no_node || landmarks.bound_with[node] <= static_cast<Cost>(cost);
      for (const std::uint32_t set : indices(landmarks.sets.size()))
        holds &= std::ranges::any_of(landmarks.sets[set], chosen);
    });
    REQUIRE(holds);
  });
}

TEST_CASE("local search stays valid, and nearly always finds the optimum of a small problem") {
  int samples = 0;
  int missed = 0;
  for_each_sample(1500, [&](const Sample& sample, std::uint64_t seed) {
    Budget budget(20'000, Stop());
    const Solution polished = polish(sample.graph, sample.terms, sample.first, -infinite, budget);
    const Solution annealed = anneal(sample.graph, sample.terms, polished, -infinite, seed, budget);
    REQUIRE(sample.checked_cost(polished) <= sample.checked_cost(sample.first));
    REQUIRE(sample.checked_cost(annealed) <= sample.checked_cost(polished));
    ++samples;
    missed += sample.checked_cost(annealed) > reference::optimum(sample.problem) ? 1 : 0;
  });
  CHECK(missed * 50 < samples);
}

/// An exact search proves the optimum, or gives a true bound if its budget is small.
void check_exact_search(std::uint64_t count, std::int64_t small_budget,
                        const std::function<Outcome(const Sample&, const Landmarks&, Budget&)>& search) {
  for_each_sample(count, [&](const Sample& sample, std::uint64_t seed) {
    Budget for_landmarks(seed % 2 == 0 ? 0 : plenty, Stop());
    const Landmarks landmarks = find_landmarks(sample.graph, for_landmarks);
    if (landmarks.bound == sample.first.cost) return;
    const bool starved = seed % 5 == 0;
    Budget budget(starved ? static_cast<std::int64_t>(mix(seed) % small_budget) : plenty, Stop());
    Outcome outcome = search(sample, landmarks, budget);
    outcome.best.consider(sample.first);
    const double optimum = reference::optimum(sample.problem);
    REQUIRE(static_cast<double>(outcome.bound) <= optimum);
    REQUIRE((starved ? sample.checked_cost(outcome.best) >= optimum : sample.checked_cost(outcome.best) == optimum));
    REQUIRE((starved || outcome.closed()));
  });
}

TEST_CASE("branch and reduce agrees with brute force") {
  check_exact_search(3000, 10'000, [](const Sample& sample, const Landmarks& landmarks, Budget& budget) {
    return branch_and_reduce(sample.graph, landmarks, sample.first.cost, budget);
  });
}

TEST_CASE("branch and cut agrees with brute force") {
  check_exact_search(2000, 200'000, [](const Sample& sample, const Landmarks& landmarks, Budget& budget) {
    std::vector<Cost> bound_with = landmarks.bound_with;
    const Outcome outcome = branch_and_cut(sample.graph, sample.terms, landmarks, sample.first, bound_with, budget);
    bool holds = true;
    reference::for_each_choice(sample.problem, [&](const Choice& choice, double cost) {
      for (const NodeIndex node : choice) holds &= node == no_node || bound_with[node] <= static_cast<Cost>(cost);
    });
    REQUIRE(holds);
    return outcome;
  });
}

TEST_CASE("the searches agree on problems beyond brute force, and their bounds hold when they are stopped") {
  for (std::uint64_t seed = 0; seed < scaled(90); ++seed) {
    CAPTURE(seed);
    const Sample sample{seed % 3 == 2 ? reference::vertex_cover(30, 90, seed) : reference::random_problem(seed, 50)};
    if (sample.terms.order.size() < sample.graph.class_count()) continue;
    Budget budget(plenty, Stop());
    const Landmarks landmarks = find_landmarks(sample.graph, budget);
    if (landmarks.bound == sample.first.cost) continue;
    const Cost optimum = branch_and_reduce(sample.graph, landmarks, infinite, budget).best.cost;
    for (const std::int64_t work : {std::int64_t{300'000}, std::int64_t{1'000'000}, plenty}) {
      Budget share(work, Stop());
      std::vector<Cost> bound_with = landmarks.bound_with;
      const Outcome outcome = branch_and_cut(sample.graph, sample.terms, landmarks, sample.first, bound_with, share);
      CHECK(static_cast<double>(outcome.bound) <= static_cast<double>(optimum));
      CHECK(sample.checked_cost(outcome.best) >= static_cast<double>(optimum));
      CHECK((work < plenty || outcome.closed()));
    }
    for (const double effort : {0.003, 0.03}) {
      CHECK(solve(sample.problem, {.effort = effort}).lower_bound <= static_cast<double>(optimum));
    }
    CHECK(solve(sample.problem, {.method = Method::exact}).lower_bound == static_cast<double>(optimum));
  }
}

}  // namespace
}  // namespace tautomer::extract
