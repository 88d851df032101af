
#include <set>

#include "fixture.hpp"
#include "naive.hpp"
#include "tautomer/egraph/analysis.hpp"
#include "tautomer/extract/egraph.hpp"
#include "testing.hpp"

namespace tautomer::egraph {
namespace {

template <Op Counted>
struct Has : Analysis<bool> {
  bool make(Node node) override {
    return node.op == Counted || std::ranges::any_of(node.children, [&](ClassId child) { return data(child); });
  }
  bool join(bool& into, const bool& from) override { return from && !std::exchange(into, true); }
};

TEST_CASE_FIXTURE(Fixture, "callbacks reach variables, analyses and the context by name and type") {
  language.op("0");
  language.op("1");
  graph.attach<Has<0>>();
  graph.attach<Has<1>>();
  const ClassId root = add("(f (g 0) (g 1))");
  Rule rule = parse_rules("r: (f ?a ?b) => (f ?a ?b)", language).front();
  rule.apply = [swapped = parse_pattern_of(rule, "(h ?b ?a)", language)](const Match& match) {
    match.context_as<int>() +=
        static_cast<int>(match.data<Has<0>>("?a") && !match.data<Has<1>>(0) && match.data<Has<1>>("?b"));
    match.merge(match.graph.add(swapped, match.bindings));
    CHECK_ERROR(match["?c"], "no variable '?c'");
    CHECK_ERROR(match.context_as<long>(), "no context of that type");
    CHECK_ERROR(match.graph.analysis<Has<2>>(), "no analysis of that class");
  };
  int calls = 0;
  RunOptions options;
  options.set_context(calls);
  saturate(graph, RuleSet({rule}), options);
  CHECK(calls == 2);
  CHECK(graph.equal(root, add("(h (g 1) (g 0))")));
  CHECK_ERROR(parse_pattern_of(rule, "(h ?c)", language), "pattern:1:4: '?c' is not bound");
}

TEST_CASE_FIXTURE(Fixture, "a copy is independent, and brings its analyses and pending merges") {
  language.op("0");
  graph.enable_explanations();
  graph.attach<Has<0>>();
  const ClassId parent = add("(f x y z)");
  const ClassId other = add("(f w y z)");
  graph.merge(add("x"), add("w"));
  EGraph copy = graph.copy<Has<0>>();
  copy.merge(copy.add(language.op("y")), copy.add(0));
  copy.rebuild();
  graph.rebuild();
  CHECK(copy.equal(parent, other));
  CHECK(copy.analysis<Has<0>>().data(parent));
  CHECK_FALSE(graph.analysis<Has<0>>().data(parent));
  CHECK_ERROR(graph.copy(), "name the classes of all its analyses");
}

TEST_CASE_FIXTURE(Fixture, "leaves carry values of several types") {
  language.carry<int>();
  language.carry<double>();
  language.carry<bool>(
      [](std::string_view name) { return name == "yes" || name == "no" ? std::optional(name == "yes") : std::nullopt; },
      [](const bool& value) { return value ? "yes" : "no"; });
  CHECK(*language.payload<int>(language.op("007")) == 7);
  CHECK(language.op("2.50") == language.leaf(2.5));
  CHECK(language.name(Language(language).leaf(7)) == "7");
  CHECK_FALSE(*language.payload<bool>(language.op("no")));
  CHECK(language.payload<double>(language.op("inf")) == nullptr);
  CHECK_ERROR(language.leaf('c'), "no values of that type");
}

TEST_CASE_FIXTURE(Fixture, "conditions in rule files") {
  const auto holds = [&](const std::string& condition, const std::string& operands) {
    graph = EGraph();
    add("(f " + operands + ")");
    return run("r: (f ?a ?b) => done if " + condition).applications[0] == 1;
  };
  CHECK(holds("(number ?a), (symbol ?b)", "1.5 x"));
  CHECK_FALSE(holds("(integer ?a)", "1.5 x"));
  CHECK_FALSE(holds("(or (symbol ?a) (number ?b))", "2 (g 2)"));
  CHECK(holds("(> (* ?a 2) ?b) if (!= ?a 0)", "3/4 1"));
  CHECK(holds("(and (= ?a 0.5) (= ?b (g ?a)))", "1/2 (g 1/2)"));
  CHECK(holds("(not (= ?a 0))", "x y"));
  CHECK_FALSE(holds("(!= ?a 0)", "x y"));
  CHECK_ERROR(parse_rules("r: (f ?a) => x if (numbr ?a)", language, "r"), "r:1:19: 'numbr' is no test");
  CHECK_ERROR(parse_rules("r: (f ?a) => x if (> ?a)", language, "r"), "takes two operands");
  CHECK_ERROR(parse_rules("r: (f ?a) => x if ?a", language, "r"), "a test in parentheses");
  CHECK_ERROR(parse_rules("r: (f ?a) => x if (number ?b)", language, "r"), "r:1:27: '?b' is not bound");
}

/// The sizes of all terms of a class that have at most `budget` nodes.
std::multiset<int> sizes_within(const EGraph& graph, ClassId id, int budget) {
  std::multiset<int> all;
  for (const Node node : budget > 0 ? graph.nodes(id) : graph.subsumed_nodes(id)) {
    std::multiset<int> sums{1};
    for (const ClassId child : node.children) {
      for (const int sum : std::exchange(sums, {})) {
        for (const int size : sizes_within(graph, child, budget - sum)) sums.insert(sum + size);
      }
    }
    all.merge(sums);
  }
  return all;
}

TEST_CASE("the best terms are those of an enumeration") {
  std::size_t compared = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    EGraph graph;
    const ClassId root = graph.add(naive::random_term(random, 2));
    for (int i = 0; i < 4; ++i) {
      const ClassId added = graph.add(naive::random_term(random, static_cast<int>(random.below(2))));
      graph.merge(added, ClassId(random.below(graph.id_bound())));
    }
    graph.rebuild();
    const std::multiset<int> sizes = sizes_within(graph, root, 7);
    const std::vector<extract::RankedTerm> best = extract::best_terms(graph, root, 12);
    REQUIRE(best.size() >= std::min<std::size_t>(sizes.size(), 12));
    Language names;
    for (const char* name : {"0", "1", "2", "3", "4", "5"}) names.op(name);
    std::set<std::string> distinct;
    auto size = sizes.begin();
    for (const auto& [term, cost] : best) {
      REQUIRE(graph.lookup(term) == graph.find(root));
      REQUIRE(distinct.insert(to_string(term, names)).second);
      REQUIRE((size == sizes.end() ? cost > 7 : cost == *size++));
      ++compared;
    }
  }
  CHECK(compared > 800);
}

TEST_CASE_FIXTURE(Fixture, "a cost function sees the costs of the children") {
  const ClassId root = add("(g (g x))");
  graph.merge(root, add("(f x x x)"));
  graph.rebuild();
  const auto depth = [](const Node&, std::span<const double> parts) {
    return 1 + (parts.empty() ? 0 : std::ranges::max(parts));
  };
  CHECK(to_string(extract::best_terms(graph, root, 1, depth).at(0).term, language) == "(f x x x)");
  const auto falling = [](const Node&, std::span<const double> parts) { return parts.empty() ? 1.0 : 0.0; };
  CHECK_ERROR(extract::best_terms(graph, root, 1, falling), "at least as much as each of its children");
}

}  // namespace
}  // namespace tautomer::egraph
