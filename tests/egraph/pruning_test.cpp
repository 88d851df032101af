#include "fixture.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/folding.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "tautomer/extract/egraph.hpp"
#include "testing.hpp"

namespace tautomer::egraph {
namespace {

struct Pruning : Fixture {
  std::string best(ClassId root) {
    graph.rebuild();
    return to_string(extract::best_terms(graph, root).at(0).term, language);
  }
};

TEST_CASE_FIXTURE(Pruning, "a subsumed node is neither matched nor extracted, and does not come back") {
  const ClassId root = add("(f x)");
  graph.merge(root, add("(g (h x))"));
  graph.subsume({language.op("f"), std::array{add("x")}});
  CHECK(best(root) == "(g (h x))");
  CHECK(graph.equal(add("(f x)"), root));
  CHECK(run("r: (f ?a) => ?a").applications[0] == 0);
  CHECK(search(graph, pattern("(g (h ?a))")).size() == 1);
  CHECK(graph.subsumed_nodes(root).size() == 1);

  const ClassId other = add("(f y)");
  graph.merge(add("x"), add("y"));
  graph.rebuild();
  CHECK(graph.equal(other, root));
  CHECK(graph.nodes(root).size() == 1);
}

TEST_CASE_FIXTURE(Pruning, "a removed node is forgotten, and can be added again") {
  for (const std::string text : {"(f x)", "(f x x x)"}) {
    const ClassId root = add(text);
    graph.merge(root, add("y"));
    graph.remove({language.op("f"), std::vector(text.size() == 5 ? 1 : 3, add("x"))});
    graph.rebuild();
    CHECK_FALSE(graph.lookup(pattern(text)).has_value());
    CHECK(graph.nodes(root).size() == 1);
    add_class("(grow z@)", 300);
    CHECK_FALSE(graph.equal(add(text), root));
  }
}

TEST_CASE_FIXTURE(Pruning, "a class may be left without a node") {
  const ClassId root = add("(f x)");
  graph.remove({language.op("x"), {}});
  CHECK(run("r: (f (g ?a)) => ?a\nany: ?a => ?a").stop == StopReason::saturated);
  CHECK(extract::best_terms(graph, root).empty());
  CHECK(graph.class_count() == 2);
  CHECK_ERROR(serialize(graph, {}, [](Op) { return "op"; }), "all its nodes were removed");
}

TEST_CASE_FIXTURE(Pruning, "the mark survives JSON") {
  const ClassId root = add("(pow x 1)");
  run("r: (pow ?a 1) => (same (same (same ?a))) :subsume");
  const std::string json =
      to_json(serialize(graph, std::array{root}, [&](Op op) { return std::string(language.name(op)); }));
  graph = EGraph();
  const Serialized read = parse_serialized(json, "g.json");
  const auto ids = deserialize(read, graph, [&](std::string_view name) { return language.op(name); });
  CHECK(best(ids[read.roots[0]]) == "(same (same (same x)))");
  CHECK(graph.lookup(pattern("(pow x 1)")).has_value());
}

TEST_CASE_FIXTURE(Pruning, "folding is exact, and leaves what is undefined or a matter of convention") {
  const auto folded = [&](Numbers numbers, const std::string& text) {
    language = Language();
    graph = EGraph();
    graph.attach<ConstantFolding>(language, numbers);
    return best(add(text));
  };
  CHECK(folded(Numbers::rational, "(f (+ 0.1 0.2 -010) (pow -2/3 -3) (- 1e2) (< 1 2.5E+0) (pow -1 1e30))") ==
        "(f -97/10 -27/8 -100 1 1)");
  CHECK(folded(Numbers::rational, "(* 4294967296 (* 4294967296 2))") == "36893488147419103232");
  CHECK(folded(Numbers::integer, "(f (/ 6 3) (/ 7 2) (% 7 2) (% -7 2) (+ 0.5 1) (pow 2 -1))") ==
        "(f 2 (/ 7 2) 1 (% -7 2) (+ 0.5 1) (pow 2 -1))");
  for (const std::string text :
       {"(/ 1 0)", "(pow 0 0)", "(pow 2 1/2)", "(+ 1 1/0)", "(- 3 2 1)", "(+ 1 1e)", "(+ 1 1x)"})
    CHECK(folded(Numbers::rational, text) == text);
  CHECK_FALSE(graph.analysis<ConstantFolding>().has_overflowed());
  CHECK(folded(Numbers::integer, "(pow 7 1000000000000)") == "(pow 7 1000000000000)");
  CHECK(graph.analysis<ConstantFolding>().has_overflowed());
}

TEST_CASE_FIXTURE(Pruning, "a class that becomes a number keeps only that, whatever it gains") {
  graph.attach<ConstantFolding>(language, Numbers::rational);
  const ClassId root = add("(+ 1 (- x x))");
  CHECK(run("cancel: (- ?a ?a) => 0\npad: ?a => (* ?a 1)\nswap: (* ?a ?b) => (* ?b ?a)").stop == StopReason::saturated);
  CHECK(graph.nodes(root).size() == 1);
  CHECK(best(root) == "1");
  CHECK_ERROR(run("wrong: 1 => 2"), "they make '1' equal to '2'");
}

TEST_CASE_FIXTURE(Pruning, "an explanation shows each calculation") {
  graph.enable_explanations();
  graph.attach<ConstantFolding>(language, Numbers::integer, 9);
  const ClassId root = add("(f (* (+ 1 (- x x)) 5))");
  run("cancel: (- ?a ?a) => 0");
  const ClassId end = add("(f 5)");
  std::string chain;
  const std::vector<Step> steps = Explainer(graph).steps(root, end).value();
  for (const Step& step : steps) chain += to_string(step.term, language) + std::to_string(step.reason);
  CHECK(chain == "(f (* (+ 1 0) 5))0(f (* 1 5))9(f 5)9");
}

}  // namespace
}  // namespace tautomer::egraph
