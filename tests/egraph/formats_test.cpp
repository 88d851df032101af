#include "tautomer/egraph/language.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "testing.hpp"

namespace tautomer::egraph {
namespace {

TEST_CASE("terms print as they parse") {
  Language language;
  for (const std::string text : {"x", "(f x (g -1.5 y) z)", R"(("a b" "" "?x" "q\"\\" "=>" "#" a#b))"}) {
    CHECK(to_string(parse_term(text, language), language) == text);
  }
  CHECK(to_string(parse_term(" ; note\n(f\n(x) # note\n y)", language), language) == "(f x y)");
  CHECK(to_string(parse_pattern("(= ?b ?a ?b)", language), language) == R"(("=" ?0 ?1 ?0))");
}

TEST_CASE("bad terms get a located error") {
  Language language;
  CHECK_ERROR(parse_term("", language, "t"), "t:1:1: expected a term, found the end");
  CHECK_ERROR(parse_term("(f\n (g x", language, "t"), "t:2:2: this '(' is not closed before the end");
  CHECK_ERROR(parse_term("(f x))", language, "t"), "t:1:6: expected nothing after the term, found ')'");
  CHECK_ERROR(parse_term("()", language, "t"), "t:1:2: expected an operator's name");
  CHECK_ERROR(parse_term("(f ?x)", language, "t"), "t:1:4: a term cannot hold the variable '?x'");
  CHECK_ERROR(parse_term("(f \"x\\", language, "t"), "t:1:4: this quotation mark is not closed");
}

TEST_CASE("terms nest up to the limit") {
  Language language;
  std::string text;
  for (std::size_t level = 0; level < max_nesting; ++level) text += "(f ";
  text += "x" + std::string(max_nesting, ')');
  CHECK(to_string(parse_term(text, language), language) == text);
  CHECK_ERROR(parse_term("(f " + text + ")", language), "nests deeper than 10000");
}

TEST_CASE("rule files") {
  Language language;
  const auto rules = parse_rules("# note\n\n  swap it : (f ?a ?b) <=> (g ?b ?a) ; note\nz: 0 => (f 0 0)", language);
  REQUIRE(rules.size() == 3);
  CHECK(rules[1].name == "swap it-rev");
  CHECK(to_string(rules[1].lhs, language) == "(g ?1 ?0)");
  CHECK(to_string(rules[2].rhs, language) == "(f 0 0)");

  CHECK_ERROR(parse_rules("\n(f a:b) => x", language, "r"), "r:2:1: a rule begins with its name");
  CHECK_ERROR(parse_rules("a: (f ?x) => ?y", language, "r"), "r:1:14: '?y' is not bound by the left side");
  CHECK_ERROR(parse_rules("a: (f ?x => ?x", language, "r"), "r:1:4: this '(' is not closed before '=>'");
  CHECK_ERROR(parse_rules("a: x y", language, "r"), "r:1:6: expected '=>', found 'y'");
  CHECK_ERROR(parse_rules("a: x =>\nb: y => x", language, "r"), "r:1:8: expected a term");
  CHECK_ERROR(parse_rules("a: x => y z", language, "r"), "expected the end of the rule");
  CHECK_ERROR(parse_rules("a: x => y\na: y => x", language, "r"), "r:2:1: two rules are named 'a'");
  CHECK_ERROR(parse_rules("a: (f ?x) <=> y", language, "r"), "the same variables on both sides");
}

TEST_CASE("a rule may take several lines") {
  Language language;
  const auto rules = parse_rules(
      "long:\n  (f ?a ; note: first\n     ?b)\n\n  # note: second\n  => ?a ; why: so\n"
      "  if (number ?b)\n  :subsume\nrule #2: x => y",
      language);
  REQUIRE(rules.size() == 2);
  CHECK((rules[0].subsumes && rules[0].condition && rules[0].variables == std::vector<std::string>{"?a", "?b"}));
  CHECK(rules[1].name == "rule #2");
  CHECK_ERROR(parse_rules("a: x => y\n(f x) => y", language, "r"),
              "r:2:1: expected the end of the rule, or a line that");
  CHECK_ERROR(parse_rules("a: ?x => y :subsume", language, "r"), "r:1:1: a variable is no node");
}

TEST_CASE("ids and operators may be integers") {
  const Serialized graph = parse_serialized(
      R"({"nodes": {"1": {"op": 5, "eclass": 7}, "n": {"op": "f", "eclass": "8", "children": [1]}}, "root_eclasses": [8]})",
      "g");
  CHECK((graph.nodes[0].op == "5" && graph.classes[0].id == "7" && graph.roots == std::vector<std::uint32_t>{1}));
  CHECK_ERROR(parse_serialized(R"({"nodes": {"n": {"op": "x", "eclass": 0.5}}})", "g"), "must be an integer");
}

TEST_CASE("an e-graph with a cycle survives JSON") {
  Language language;
  EGraph graph;
  const ClassId root = graph.add(parse_term(R"((f ("a\"&" x) y y))", language));
  graph.merge(root, graph.add(language.op("g"), {root}));
  graph.rebuild();
  const Serialized written = serialize(graph, std::array{root}, [&](Op op) { return std::string(language.name(op)); });
  const Serialized read = parse_serialized(to_json(written), "g.json");
  CHECK(to_json(read) == to_json(written));
  CHECK(to_dot(read).c_str() == doctest::Contains(R"([label="a\"&amp;"])"));

  EGraph copy;
  const auto ids = deserialize(read, copy, [&](std::string_view name) { return language.op(name); });
  CHECK(copy.node_count() == 5);
  CHECK((copy.lookup(parse_term(R"((g (g (f ("a\"&" x) y y))))", language)) == copy.find(ids[read.roots.at(0)])));
}

TEST_CASE("the reader takes defaults, forward references and unknown keys") {
  const Serialized graph = parse_serialized(R"({"comment": 1, "root_eclasses": ["B", "B"], "nodes": {
      "n": {"op": "f", "eclass": "A", "children": ["m", "n"], "cost": -2, "subsumed": true, "extra": []},
      "m": {"op": "x", "eclass": "B"}}, "class_data": {"A": {"type": "T", "size": 3}, "gone": {}}})",
                                            "g.json");
  CHECK(graph.nodes[0].children == std::vector<std::uint32_t>{1, 0});
  CHECK(graph.nodes[0].cost == -2);
  CHECK(graph.nodes[0].subsumed);
  CHECK(graph.nodes[1].cost == 1);
  CHECK(graph.roots == std::vector<std::uint32_t>{1, 1});
  CHECK(graph.classes[0].data.size() == 1);
  CHECK(parse_serialized(to_json(graph), "again.json").nodes[0].subsumed);

  EGraph loaded;
  CHECK_ERROR(deserialize(graph, loaded, [](std::string_view) { return 0; }), "class 'A' holds no finite term");
}

TEST_CASE("the reader names what is wrong") {
  const auto read = [](const std::string& nodes, const std::string& rest = "") {
    return parse_serialized(R"({"nodes": {)" + nodes + "}" + rest + "}", "g");
  };
  const std::string leaf = R"("n": {"op": "x", "eclass": "A"})";
  CHECK_ERROR(parse_serialized("[]", "g"), "g: not an e-graph");
  CHECK_ERROR(read(R"("n": {"op": "x"})"), "g: node 'n': ");
  CHECK_ERROR(read(leaf + "," + leaf), "g: node 'n': it is defined twice");
  CHECK_ERROR(read(R"("n": {"op": "f", "eclass": "A", "children": ["A"]})"), "g: node 'n': child 'A' names no node");
  CHECK_ERROR(read(leaf, R"(, "root_eclasses": ["n"])"), "root 'n' names no class");
}

}  // namespace
}  // namespace tautomer::egraph
