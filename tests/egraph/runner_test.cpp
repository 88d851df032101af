#include "tautomer/egraph/runner.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "fixture.hpp"
#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/language.hpp"
#include "testing.hpp"

namespace tautomer::egraph {
namespace {

TEST_CASE_FIXTURE(Fixture, "a sum saturates to one class for each subset") {
  add_sum(9);
  CHECK(run(sum_rules, {.scheduler = Scheduler::simple}).stop == StopReason::saturated);
  CHECK(graph.class_count() == 511);
  CHECK(graph.node_count() == 19'683 - 1024 + 1 + 9);
}

TEST_CASE_FIXTURE(Fixture, "so does a large sum of nodes with three children, on two threads") {
  ClassId sum = add("x0");
  for (int i = 1; i < 10; ++i) sum = graph.add(language.op("add"), {sum, add("x" + std::to_string(i)), add("k")});
  run("comm: (add ?a ?b ?k) => (add ?b ?a ?k)\nassoc: (add (add ?a ?b ?k) ?c ?k) => (add ?a (add ?b ?c ?k) ?k)",
      {.scheduler = Scheduler::simple, .threads = 2});
  CHECK(graph.class_count() == 1023 + 1);
  CHECK(graph.node_count() == 59'049 - 2048 + 1 + 10 + 1);
}

TEST_CASE_FIXTURE(Fixture, "duplicates made inside an iteration do not use up the node limit") {
  ClassId product = add("m0");
  for (int i = 1; i < 64; ++i) product = graph.add(language.op("mm"), {product, add("m" + std::to_string(i))});
  const RunOptions options{.limits = {.nodes = 100'000}, .scheduler = Scheduler::simple};
  CHECK(run("assoc: (mm (mm ?a ?b) ?c) <=> (mm ?a (mm ?b ?c))", options).stop == StopReason::saturated);
  CHECK(graph.node_count() == 43'744);
}

TEST_CASE("threads change nothing, even where a limit cuts an iteration short") {
  for (const RunOptions& given : {RunOptions{.limits = {.nodes = 40'000}, .scheduler = Scheduler::simple},
                                  RunOptions{.limits = {.matches = 400'000}, .backoff = {4000, 1}}}) {
    std::vector<std::vector<std::uint32_t>> dumps;
    for (const int threads : {1, 2, 5}) {
      Fixture fixture;
      fixture.add_sum(11);
      RunOptions options = given;
      options.threads = threads;
      CHECK(fixture.run(sum_rules, options).stop != StopReason::saturated);
      CHECK(fixture.graph.node_count() > 8192);
      dumps.push_back(fixture.dump());
      CHECK((dumps.back() == dumps.front()));
    }
  }
}

TEST_CASE("runs on several threads share one rule set") {
  Fixture first;
  first.add_sum(7);
  Fixture second;
  second.add_sum(7);
  const RuleSet rules(parse_rules(sum_rules, first.language));
  std::thread other([&] { saturate(second.graph, rules); });
  saturate(first.graph, rules);
  other.join();
  CHECK(first.graph.class_count() == 127);
  CHECK((first.dump() == second.dump()));
}

TEST_CASE_FIXTURE(Fixture, "limits hold inside one search of a billion matches") {
  const ClassId many = add_class("(g x@)", 1000);
  graph.add(language.op("f"), {many, many, many});
  const std::string growing = "r: (f (g ?a) (g ?b) (g ?c)) => (h ?a ?b ?c)";
  const std::string idle = "r: (f (g ?a) (g ?b) (g ?c)) => (f (g ?c) (g ?b) (g ?a))";
  RunOptions options{.limits = {.nodes = unlimited}, .scheduler = Scheduler::simple};
  SUBCASE("nodes") {
    options.limits.nodes = 5000;
    CHECK(run(growing, options).stop == StopReason::node_limit);
    CHECK(graph.node_count() == 5000);
  }
  SUBCASE("memory") {
    options.limits.memory = 3'000'000;
    CHECK(run(growing, options).stop == StopReason::memory_limit);
    CHECK(graph.memory() <= 3'000'000);
    CHECK(graph.node_count() > 10'000);
  }
  SUBCASE("matches") {
    options.limits.matches = 10'000;
    const RunReport report = run(idle, options);
    CHECK(report.stop == StopReason::match_limit);
    CHECK(report.iterations.at(0).matches < 10'100);
  }
  SUBCASE("time") {
    options.stop = Stop(0.02);
    CHECK(run(idle, options).stop == StopReason::time_limit);
  }
  SUBCASE("an interrupt") {
    std::atomic<bool> interrupt = false;
    options.stop = Stop(std::nullopt, &interrupt);
    const Rule rule{.lhs = pattern("(f (g ?a) (g ?b) (g ?c))"), .apply = [&](const Match&) { interrupt = true; }};
    CHECK(saturate(graph, RuleSet({rule}), options).stop == StopReason::interrupted);
  }
}

TEST_CASE_FIXTURE(Fixture, "a run is not saturated while a rule rests") {
  add_class("(f x@)", 10);
  const RunOptions options{.limits = {.iterations = 2}, .backoff = {.applications = 4, .iterations = 100}};
  const RunReport cut = run("r: (f ?a) => (g ?a)", options);
  CHECK(cut.stop == StopReason::iteration_limit);
  CHECK(cut.applications[0] == 4);
  const RunReport rest = run("r: (f ?a) => (g ?a)", {.backoff = options.backoff});
  CHECK(rest.stop == StopReason::saturated);
  CHECK(rest.applications[0] == 6);
}

TEST_CASE_FIXTURE(Fixture, "rejected matches do not count against a rule") {
  add_class("(f x@)", 100);
  ClassId wanted = add("x99");
  const Rule rule{.lhs = pattern("(f ?a)"), .rhs = pattern("(g ?a)"), .condition = [](const Match& match) {
                    return match.graph.equal(match[0], *static_cast<ClassId*>(match.context));
                  }};
  const RunReport report = saturate(graph, RuleSet({rule}), {.backoff = {2, 5}, .context = &wanted});
  CHECK(report.iterations.size() == 2);
  CHECK(report.applications[0] == 1);
}

TEST_CASE_FIXTURE(Fixture, "a rule that is cut off has worked on the oldest classes") {
  for (int i = 0; i < 500; ++i) add("(f x" + std::to_string(i) + ")");
  run("r: (f ?a) => (g ?a)", {.limits = {.iterations = 1}, .backoff = {.applications = 10}});
  CHECK(graph.lookup(pattern("(g x0)")).has_value());
  CHECK_FALSE(graph.lookup(pattern("(g x499)")).has_value());
}

TEST_CASE_FIXTURE(Fixture, "an own scheduler is told of excesses, and may end a run") {
  struct Stingy : RuleScheduler {
    std::vector<std::size_t> over;
    Quota quota(std::size_t /*iteration*/, std::size_t rule) override { return {.matches = rule == 0 ? 9U : 10U}; }
    void exceeded(std::size_t /*iteration*/, std::size_t rule) override { over.push_back(rule); }
  } stingy;
  add_class("(f x@)", 10);
  const RunReport report = run("a: (f ?a) => (g ?a)\nb: (f ?a) => (h ?a)", {.own_scheduler = &stingy});
  CHECK(report.stop == StopReason::scheduler);
  CHECK((report.applications == std::vector<std::size_t>{0, 10}));
  CHECK((stingy.over == std::vector<std::size_t>{0, 0}));
}

TEST_CASE_FIXTURE(Fixture, "an iteration that changes little searches only near the change") {
  add_sum(8);
  std::string number = "z";
  for (int i = 0; i < 200; ++i) number = "(s " + number + ")";
  const ClassId root = add("(top (wrap (count " + number + ")))");
  const RunReport report =
      run(std::string(sum_rules) + "\ndown: (count (s ?n)) => (count ?n)\nend: (top (wrap (count z))) => done",
          {.limits = {.iterations = 300}, .scheduler = Scheduler::simple});
  CHECK(report.stop == StopReason::saturated);
  CHECK(graph.equal(root, add("done")));
  CHECK(report.iterations.at(100).matches == 1);
}

TEST_CASE_FIXTURE(Fixture, "a search looks up the parts of its pattern that have no variable") {
  const ClassId root = add_sum(9);
  run(sum_rules, {.scheduler = Scheduler::simple});
  const std::vector<Found> found =
      search(graph, pattern("(add (add (add x8 x1) (add x3 (add x0 x5))) (add ?a ?b))"), root);
  CHECK(found.size() == 14);
  CHECK(found.at(0).bindings.size() == 2);
  CHECK(search(graph, pattern("(add (add x8 x8) ?a)")).empty());
}

TEST_CASE_FIXTURE(Fixture, "the hook ends a run, and what it adds is matched") {
  const ClassId start = add_sum(6);
  const ClassId goal = add("(add (add (add x0 x1) x2) (add x3 (add x4 x5)))");
  CHECK(run(sum_rules, {.until = [&](EGraph&) { return graph.equal(start, goal); }}).stop == StopReason::goal);
  CHECK(graph.class_count() < 63);

  int calls = 0;
  const auto add_late = [&](EGraph&) { return ++calls == 2 && !add("(f late)").valid(); };
  CHECK(run("r: (f ?a) => ?a", {.until = add_late}).stop == StopReason::saturated);
  CHECK(graph.equal(add("(f late)"), add("late")));
}

TEST_CASE_FIXTURE(Fixture, "large classes are joined on a child in any position") {
  for (const std::string shape : {"(m a@ SIDE@)", "(m SIDE@ a@)", "(m SIDE@ k a@)"}) {
    const auto side = [&](const std::string& text, const std::string& name) {
      return std::string(text).replace(text.find("SIDE"), 4, name);
    };
    graph = EGraph();
    graph.add(language.op("add"), {add_class(side(shape, "b"), 200), add_class(side(shape, "c"), 150)});
    graph.rebuild();
    std::string part = shape;
    part.replace(part.find("a@"), 2, "?a");
    const auto found = search(graph, pattern("(add " + side(part, "?b") + " " + side(part, "?c") + ")"));
    CHECK(found.size() == 150);
  }
}

TEST_CASE_FIXTURE(Fixture, "a multi-pattern rule joins unrelated classes") {
  const ClassId first = add("(mm x a)");
  const ClassId unrelated = add("(mm y c)");
  add("(mm x b)");
  run("fuse: ?p = (mm ?x ?a), ?q = (mm ?x ?b) => ?p = (left (mm2 ?x ?a ?b)), ?q = (right (mm2 ?x ?a ?b))");
  CHECK(graph.equal(first, add("(left (mm2 x a b))")));
  CHECK(graph.equal(first, add("(right (mm2 x b a))")));
  CHECK(graph.nodes(unrelated).size() == 3);
}

/// Whether a class is known to hold a term made of operator 0 and its leaves alone.
struct Pure : Analysis<bool> {
  std::vector<ClassId> modified;

  bool make(Node node) override {
    return node.op == 0 && std::ranges::all_of(node.children, [&](ClassId child) { return data(child); });
  }
  bool join(bool& into, const bool& from) override { return from && !std::exchange(into, true); }
  void modify(EGraph& /*graph*/, ClassId id) override { modified.push_back(id); }
};

TEST_CASE_FIXTURE(Fixture, "a condition is asked again when data changes under an old match") {
  language.op("p");
  const Pure& pure = graph.attach<Pure>();
  const ClassId root = add("(f (p (p x)))");
  std::vector<Rule> rules = parse_rules("use: (f ?a) => done\nfirst: x => y\nsecond: y => p", language);
  rules[0].condition = [&](const Match& match) { return pure.data(match[0]); };
  CHECK(saturate(graph, RuleSet(rules)).stop == StopReason::saturated);
  CHECK(graph.equal(root, add("done")));
}

TEST_CASE_FIXTURE(Fixture, "data is there at once, follows a moved e-graph, and can be refined") {
  language.op("p");
  Pure& pure = graph.attach<Pure>();
  CHECK(pure.data(add("(p p)")));
  const ClassId leaf = add("x");
  const ClassId parent = add("(p x)");
  EGraph moved = std::move(graph);
  moved.rebuild();
  pure.modified.clear();
  moved.analysis<Pure>().refine(leaf, true);
  CHECK_FALSE(pure.data(parent));
  moved.rebuild();
  CHECK(pure.data(parent));
  CHECK((pure.modified == std::vector{leaf, parent}));
}

TEST_CASE_FIXTURE(Fixture, "a proof of exponential length still has reasons") {
  graph.enable_explanations();
  ClassId left = add("a");
  ClassId right = add("b");
  graph.merge(left, right, 7);
  graph.merge(add("c"), add("d"), 8);
  for (int level = 0; level < 100; ++level) {
    left = graph.add(0, {left, left});
    right = graph.add(0, {right, right});
  }
  const Explainer explainer(graph);
  CHECK(explainer.reasons(left, right) == std::vector<Reason>{7});
  CHECK_FALSE(explainer.steps(left, right, 50).has_value());
  CHECK(explainer.steps(left, left).value().empty());
}

TEST_CASE_FIXTURE(Fixture, "a cascade of 200,000 congruences ends") {
  const std::array leaves{add("a"), add("b")};
  std::array tops = leaves;
  for (int level = 0; level < 200'000; ++level) {
    for (ClassId& top : tops) top = graph.add(0xffff'ffff, {top});
  }
  graph.merge(leaves[0], leaves[1]);
  graph.rebuild();
  CHECK(graph.equal(tops[0], tops[1]));
  CHECK(graph.node_count() == 200'002);
}

TEST_CASE("faulty rules are refused by name") {
  const Pattern x = Pattern::variable(0);
  CHECK_ERROR(RuleSet({{.name = "r", .lhs = Pattern::node(1), .rhs = x}}), "rule 'r': nothing binds variable 0");
  CHECK_ERROR(RuleSet({{.name = "r", .rhs = x}}), "rule 'r': a side to match is empty");
  CHECK_ERROR(RuleSet({{.name = "r", .lhs = Pattern::variable(1U << 30U)}}), "too high a number");
  CHECK_ERROR(RuleSet({{.lhs = Pattern::node(1, std::vector(max_pattern_size, x))}}), "more than 10000 nodes");
}

TEST_CASE_FIXTURE(Fixture, "nothing to match, or nothing to match with, is saturated") {
  CHECK(run(sum_rules).stop == StopReason::saturated);
  add("x");
  CHECK(run("").stop == StopReason::saturated);
}

}  // namespace
}  // namespace tautomer::egraph
