#include "reference.hpp"
#include "tautomer/extract/egraph.hpp"
#include "tautomer/extract/extract.hpp"
#include "testing.hpp"

namespace tautomer::extract {
namespace {

TEST_CASE("trees agree with plain relaxation") {
  for (std::uint64_t seed = 0; seed < 1000; seed += 2) {
    CAPTURE(seed);
    const Problem problem = reference::random_problem(seed, 30);
    const Trees trees = cheapest_trees(problem);
    REQUIRE(trees.cost == reference::tree_costs(problem));
    for (ClassIndex root = 0; root < problem.class_count(); ++root) {
      REQUIRE((trees.choice[root] == no_node) == std::isinf(trees.cost[root]));
      if (trees.choice[root] != no_node) REQUIRE(chosen_classes(problem, trees.choice, {&root, 1}).back() == root);
    }
  }
}

TEST_CASE("a negative cost above a dear child gives the cheapest tree") {
  Problem problem(2);
  problem.add_node(0, 1);
  problem.add_node(0, -10, {1});
  problem.add_node(1, 5);
  CHECK(cheapest_trees(problem).cost == std::vector<double>{-5, 5});
}

TEST_CASE("every method gives a valid choice, and all but trees reach the optimum of a small problem") {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    const Problem problem = reference::random_problem(seed);
    const double optimum = reference::optimum(problem);
    if (optimum == reference::none) {
      CHECK_ERROR(solve(problem), "has no finite term");
      continue;
    }
    for (const Method method : {Method::tree, Method::greedy, Method::exact}) {
      const Extraction result = solve(problem, {.method = method});
      REQUIRE(cost_of(problem, result.choice) == result.cost);
      if (method == Method::tree) continue;
      REQUIRE(result.cost == optimum);
      REQUIRE(result.lower_bound == optimum);
      REQUIRE(result.ending == Ending::optimal);
    }
  }
}

TEST_CASE("the result is never dearer than the start, even with no effort, and a tie keeps the start") {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const Problem problem = reference::random_problem(seed, 8);
    std::vector<Choice> choices;
    reference::for_each_choice(problem, [&](const Choice& choice, double /*cost*/) { choices.push_back(choice); });
    if (choices.empty()) continue;
    const Choice& start = choices[mix(seed) % choices.size()];
    for (const double effort : {0.0, 1.0}) {
      const Extraction result = solve(problem, {.start = start, .effort = effort});
      REQUIRE((result.cost < cost_of(problem, start) || result.choice == start));
      REQUIRE(result.lower_bound <= reference::optimum(problem));
    }
  }
}

TEST_CASE("a tie keeps the start's node although another class improves") {
  Problem problem(3);
  const NodeIndex top = problem.add_node(0, 1, {1, 2});
  problem.add_node(1, 5);
  const NodeIndex equal = problem.add_node(1, 5);
  const NodeIndex cheap = problem.add_node(2, 1);
  const NodeIndex dear = problem.add_node(2, 2);
  problem.add_root(0);
  CHECK(solve(problem, {.start = {top, equal, dear}}).choice == Choice{top, equal, cheap});
}

TEST_CASE("greedy makes changes that pay only together") {
  for (const ClassIndex users : {2U, 3U, 8U}) {
    CAPTURE(users);
    // Each user may do its own work for 10 or use a shared node, which pays only if all of them do, or only if none.
    for (const double margin : {-1.0, 1.0}) {
      Problem problem(users + 1);
      Choice alone;
      Choice shared;
      for (ClassIndex user = 0; user < users; ++user) {
        alone.push_back(problem.add_node(user, 10));
        shared.push_back(problem.add_node(user, 1, {users}));
        problem.add_root(user);
      }
      alone.push_back(no_node);
      shared.push_back(problem.add_node(users, (9 * users) + margin));
      CHECK(solve(problem, {.start = margin < 0 ? alone : shared}).choice == (margin < 0 ? shared : alone));
    }
  }
}

TEST_CASE("a tiny cost counts beside a huge one") {
  for (const double unused : {1e14, 1e300, reference::none}) {
    Problem problem(2);
    const NodeIndex top = problem.add_node(0, 1e13, {1});
    problem.add_node(0, unused);
    const NodeIndex dear = problem.add_node(1, 2e-6);
    const NodeIndex cheap = problem.add_node(1, 1e-6);
    problem.add_root(0);
    CHECK(solve(problem, {.start = {top, dear}}).choice == Choice{top, cheap});
  }
}

TEST_CASE("a deep graph whose tree overflows a double") {
  constexpr ClassIndex depth = 100'000;
  Problem problem(depth);
  problem.add_node(0, 1);
  for (ClassIndex level = 1; level < depth; ++level) {
    problem.add_node(level, 1, {level - 1, level - 1});
    problem.add_node(level - 1, 0, {level});
  }
  problem.add_root(depth - 1);
  CHECK(cheapest_trees(problem).cost.back() == std::numeric_limits<double>::max());
  const Extraction result = solve(problem);
  CHECK(result.cost == depth);
  CHECK(result.ending == Ending::optimal);
}

TEST_CASE("the exact method ends by its work budget, with one result for any number of threads") {
  const Problem problem = reference::vertex_cover(100, 500, 1, 3);
  const Extraction one = solve(problem, {.method = Method::exact, .effort = 0.1});
  const Extraction three = solve(problem, {.method = Method::exact, .effort = 0.1, .threads = 3});
  CHECK(one.ending == Ending::work_limit);
  CHECK(one.lower_bound < one.cost);
  CHECK(one.choice == three.choice);
  CHECK(one.lower_bound == three.lower_bound);
}

TEST_CASE("a stop leaves a valid choice") {
  const Problem problem = reference::vertex_cover(200, 1000, 1);
  const std::atomic<bool> raised = true;
  for (const auto& [stop, ending] : {std::pair(Stop(0.0), Ending::time_limit), std::pair(Stop(0.2), Ending::time_limit),
                                     std::pair(Stop(std::nullopt, &raised), Ending::interrupted)}) {
    const Extraction result = solve(problem, {.method = Method::exact, .effort = reference::none, .stop = stop});
    CHECK(result.ending == ending);
    CHECK(cost_of(problem, result.choice) == result.cost);
  }
}

TEST_CASE("bad problems and starts are refused") {
  Problem problem(2);
  CHECK(solve(problem).ending == Ending::optimal);
  CHECK_ERROR(problem.add_node(0, 1, {2}), "there is no class 2");
  CHECK_ERROR(problem.add_node(0, std::nan("")), "cannot cost nan");
  CHECK_ERROR(problem.add_root(7), "there is no class 7");
  CHECK_ERROR(problem.set_cost(0, 1), "there is no node 0");
  const NodeIndex down = problem.add_node(0, 1, {1});
  const NodeIndex up = problem.add_node(1, 1, {0});
  problem.add_node(1, 1);
  problem.add_root(0);
  CHECK_ERROR(solve(problem, {.start = {down, up}}), "has a cycle");
  CHECK_ERROR(solve(problem, {.start = {down}}), "no node of class 1");
  CHECK_ERROR(solve(problem, {.effort = -1}), "effort");
}

TEST_CASE("an e-graph gives a term with its sharing") {
  enum : egraph::Op { x, two, add, mul };
  egraph::EGraph graph;
  const egraph::ClassId leaf = graph.add(x);
  const egraph::ClassId product = graph.add(mul, {leaf, graph.add(two)});
  const egraph::ClassId sum = graph.add(add, {leaf, leaf});
  graph.merge(product, sum);
  graph.rebuild();
  const EGraphProblem source = problem_of(
      graph, {&sum, 1}, [](egraph::ClassId /*owner*/, const egraph::Node& node) { return node.op == x ? 10 : 1; });
  const Extraction result = solve(source.problem);
  const egraph::Term term = term_of(source, result.choice, graph.find(sum));
  CHECK(result.cost == 11);
  CHECK(term.size() == 2);
  CHECK(term.op(term.root()) == add);
  CHECK(solve(source.problem, {.method = Method::tree}).cost == 12);
}

}  // namespace
TEST_CASE("a class of huge costs alone takes no precision") {
  Problem problem(4);
  const NodeIndex shared = problem.add_node(0, 1, {1, 1});
  problem.add_node(0, 1, {2});
  problem.add_node(0, 1, {3});
  problem.add_node(1, 10);
  problem.add_node(2, 19);
  problem.add_node(3, 1e300);
  problem.add_root(0);
  CHECK(solve(problem).choice[0] == shared);
}

}  // namespace tautomer::extract
