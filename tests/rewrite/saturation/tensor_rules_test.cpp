#include "tautomer/rewrite/tensor_rules.hpp"

#include "tautomer/egraph/explain.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::rewrite;

namespace {

/// Whether `rules` make `left` and `right` equal over the `.tg` declarations `inputs`.
bool connects(const std::string& rules, const std::string& inputs, const std::string& left, const std::string& right) {
  const ir::Graph graph = ir::parse_graph(inputs + "\noutput left = " + left + "\noutput right = " + right, "graph");
  Vocabulary vocabulary(graph.ranges);
  TensorEGraph egraph(vocabulary);
  std::map<ir::ValueId, ClassId> classes;
  const ClassId a = egraph.add(graph, graph.outputs()[0].value, classes);
  const ClassId b = egraph.add(graph, graph.outputs()[1].value, classes);
  TensorRules(parse_rules_text(rules, "rules")).saturate(egraph, {.limits = {.iterations = 4}});
  return egraph.engine().equal(a, b);
}

const std::string association = "r: matmul(matmul(a, b), c) => matmul(a, matmul(b, c)) for a=[*B,m,k] b=[k,n] c=[n,p]";

}  // namespace

TEST_CASE("a starred name takes any number of axes, and other ranks must be as declared") {
  const auto associates = [](const std::string& x, const std::string& y) {
    return connects(association, "input x: f32" + x + "\ninput y: f32" + y + "\ninput z: f32[6,6]",
                    "matmul(x, matmul(y, z))", "matmul(matmul(x, y), z)");
  };
  CHECK(associates("[6,6]", "[6,6]"));
  CHECK(associates("[b,2,s,6]", "[6,6]"));
  CHECK_FALSE(associates("[6,6]", "[6]"));
}

TEST_CASE("what holds only of tensors without elements is used on no others") {
  CHECK_FALSE(connects("r: add(a, b) => a for a=[0] b=[0]", "input x: f32[3]\ninput y: f32[3]", "add(x, y)", "x"));
}

TEST_CASE("sizes are solved from shapes and attributes together") {
  const std::string rule =
      "r: slice(matmul(a, b), axis=-2, start=m, stop=m+p) => matmul(slice(a, axis=-2, start=m, stop=m+p), b)\n"
      "  for a=[*B,m+p,k] b=[k,n]";
  const auto moves = [&](const std::string& bounds) {
    return connects(rule, "input x: f32[2,8,4]\ninput w: f32[4,8]", "slice(matmul(x, w), axis=1, " + bounds + ")",
                    "matmul(slice(x, axis=1, " + bounds + "), w)");
  };
  CHECK(moves("start=5, stop=8"));
  CHECK_FALSE(moves("start=5, stop=7"));
}

TEST_CASE("an elementwise rule matches under any broadcasting, and keeps the result's shape") {
  const std::string rule = "r: sub(add(a, b), b) => a for a=[m,n] b=[m,n]";
  const std::string inputs = "input x: f32[3]\ninput y: f32[2,4,1]";
  CHECK(connects(rule, inputs, "sub(add(x, y), y)", "broadcast_to(x, shape=[2,4,3])"));
}

TEST_CASE("numbers match exactly, in the element type of their neighbours") {
  const std::string rules = "one: mul(a, 1) => a for a=[n]\nhalf: mul(a, 0.5) => div(a, 2) for a=[n]";
  CHECK(connects(rules, "input x: i32[3]", "mul(x, 1)", "x"));
  CHECK(connects(rules, "input x: f32[3]", "mul(x, 0.5)", "div(x, 2)"));
  CHECK_FALSE(connects(rules, "input x: f32[3]", "mul(x, 1.000005)", "x"));
}

TEST_CASE("element types limit the laws that apply") {
  const auto with = [](const std::string& type) { return "input x: " + type + "[2,2]\ninput y: " + type + "[2,2]"; };
  const std::string left = "matmul(matmul(x, y), x)";
  const std::string right = "matmul(x, matmul(y, x))";
  CHECK(connects(association, with("i64"), left, right));
  CHECK_FALSE(connects(association, with("f16"), left, right));

  const std::string moved = "r: relu(transpose(a)) => transpose(relu(a)) for a=[m,n]";
  CHECK(connects(moved, with("f16"), "relu(transpose(x))", "transpose(relu(x))"));

  const std::string square = "r: relu(mul(a, a)) => mul(a, a) for a=[m,n]";
  CHECK(connects(square, with("f32"), "relu(mul(x, x))", "mul(x, x)"));
  CHECK_FALSE(connects(square, with("i32"), "relu(mul(x, x))", "mul(x, x)"));  // The square may wrap.

  const std::string regrouped = "r: add(add(a, transpose(a)), a) => add(add(a, a), transpose(a)) for a=[n,n]";
  CHECK_FALSE(connects(regrouped, with("f16"), "add(add(x, transpose(x)), x)", "add(add(x, x), transpose(x))"));
}

TEST_CASE("a rule that fails at size 0 waits for a promise that the size is not 0") {
  const std::string rule = "r: prod(mul(a, 0), axis=0) => mul(sum(a, axis=0), 0) for a=[n]";
  const std::string left = "prod(mul(x, 0), axis=0)";
  const std::string right = "mul(sum(x, axis=0), 0)";
  CHECK_FALSE(connects(rule, "input x: f32[n]", left, right));
  CHECK(connects(rule, "dim n = 1..\ninput x: f32[n]", left, right));
}

TEST_CASE("a condition must be provable") {
  const std::string rule = "r: add(mean(a), mean(a)) => sum(a) for a=[n] when n == 2";
  CHECK(connects(rule, "input x: f32[2]", "add(mean(x), mean(x))", "sum(x)"));
  CHECK_FALSE(connects(rule, "dim n = 1..2\ninput x: f32[n]", "add(mean(x), mean(x))", "sum(x)"));
}

TEST_CASE("explanations name the rule, and read as terms") {
  const ir::Graph graph =
      ir::parse_graph("input x: f32[2,2]\noutput a = transpose(mul(x, 2))\noutput b = mul(transpose(x), 2)", "graph");
  Vocabulary vocabulary(graph.ranges);
  TensorEGraph egraph(vocabulary, true);
  std::map<ir::ValueId, ClassId> classes;
  const ClassId a = egraph.add(graph, graph.outputs()[0].value, classes);
  const ClassId b = egraph.add(graph, graph.outputs()[1].value, classes);
  const std::string rule =
      "s: swapaxes(mul(a, s), axis1=-1, axis2=-2) => mul(swapaxes(a, axis1=-1, axis2=-2), s) for a=[*B,m,n] s=[]";
  TensorRules(parse_rules_text(association + "\n" + rule, "rules")).saturate(egraph, {});
  const auto steps = egraph::Explainer(egraph.engine()).steps(a, b);
  REQUIRE(steps);
  REQUIRE(steps->size() == 1);
  CHECK(RuleUse::of(steps->front().reason).rule == 1);
  CHECK(to_string(egraph.term(steps->front().term)) == "mul(transpose(x, perm=[1,0]), 2)");
}
