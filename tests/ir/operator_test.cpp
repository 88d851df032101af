#include <cmath>

#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::ir;

namespace {

/// "TYPE FLOPS" of the term's root.
std::string inferred(const std::string& shapes, const std::string& text) {
  const Declarations declarations = parse_declarations(shapes, {"shapes"});
  Graph graph;
  std::map<std::string, ValueId> values;
  for (const Declaration& variable : declarations) {
    values[variable.name] = graph.add_input(variable.name, {ElementType::f32, variable.shape});
  }
  const auto lookup = [&](const std::string& name) { return values.at(name); };
  const ValueId root = add_term(graph, parse_term(text, declarations, {"term"}), lookup, ElementType::f32);
  return to_string(graph[root].type) + " " + to_string(graph.application(graph[root].producer).flops());
}

}  // namespace

TEST_CASE("products have NumPy's shapes") {
  CHECK(inferred("a=[m,k] b=[k,n]", "matmul(a, b)") == "f32[m, n] 2*k*m*n");
  CHECK(inferred("a=[k] b=[k]", "matmul(a, b)") == "f32[] 2*k");
  CHECK(inferred("a=[k] b=[p,k,n]", "matmul(a, b)") == "f32[p, n] 2*k*n*p");
  CHECK(inferred("a=[2,1,m,k] b=[3,k,n]", "matmul(a, b)") == "f32[2, 3, m, n] 12*k*m*n");
  CHECK(inferred("a=[k,m] b=[k,n] c=[n]", "gemm(a, b, c, trans_a=true)") == "f32[m, n] 2*k*m*n + m*n");
  CHECK(inferred("a=[3,4] b=[4,5]", "einsum(a, b, equation=\"cb,ba\")") == "f32[5, 3] 120");
  CHECK(inferred("a=[7,2,3] b=[3,4] c=[4]", "einsum(a, b, c, equation=\"...j,jk,k\")") == "f32[7, 2] 448");
  CHECK_ERROR(inferred("a=[m,1] b=[k,n]", "matmul(a, b)"),
              "matmul(f32[m, 1], f32[k, n]): the inner sizes 1 and k differ");
  CHECK_ERROR(inferred("a=[2,3]", "einsum(a, equation=\"ii->i\")"), "must agree");
}

TEST_CASE("layout operators cost nothing, and check their attributes") {
  CHECK(inferred("a=[m,n,k]", "transpose(a)") == "f32[k, n, m] 0");
  CHECK(inferred("a=[m,n,4]", "reshape(a, shape=[-1,2])") == "f32[2*m*n, 2] 0");
  CHECK(inferred("a=[m,n] b=[p,n]", "concat(a, b, a, axis=-2)") == "f32[2*m + p, n] 0");
  CHECK(inferred("a=[m+p,n]", "slice(a, axis=0, start=m, stop=m+p)") == "f32[p, n] 0");
  CHECK(inferred("a=[m,n]", "gather(a, -1, axis=1)") == "f32[m] 0");
  CHECK(inferred("a=[m,n]", "pad(a, pads=[1,0,2,0])") == "f32[m + 3, n] 0");
  CHECK_ERROR(inferred("a=[m,n]", "transpose(a, perm=[0,0])"), "listed twice");
  CHECK_ERROR(inferred("a=[m,n]", "sum(a, axis=2)"), "no axis 2");
  CHECK_ERROR(inferred("a=[4]", "slice(a, axis=0, start=2, stop=5)"), "no part of an axis");
  CHECK_ERROR(inferred("a=[m] b=[n]", "add(a, b)"), "do not broadcast");
}

TEST_CASE("reductions and windows count what they read") {
  CHECK(inferred("a=[m,n]", "mean(a, axis=-1, keepdims=true)") == "f32[m, 1] m*n");
  CHECK(inferred("a=[m,n]", "max(a)") == "f32[] m*n");
  CHECK(inferred("a=[1,4,8,8] k=[6,2,3,3] b=[6]", "conv(a, k, b, group=2, pads=[1,1,1,1])") == "f32[1, 6, 8, 8] 14208");
  CHECK(inferred("a=[1,2,h]", "avg_pool(a, kernel=[2], strides=[2])") == "f32[1, 2, h//2] 4*(h//2)");
}

TEST_CASE("every half-precision value survives widening, and narrowing rounds to even") {
  for (const ElementType type : {ElementType::f16, ElementType::bf16}) {
    int changed = 0;
    for (unsigned bits = 0; bits <= 0xffff; ++bits) {
      const float wide = widen_half(type, static_cast<std::uint16_t>(bits));
      changed += !std::isnan(wide) && narrow_to_half(type, wide) != bits ? 1 : 0;
    }
    CHECK(changed == 0);
  }
  CHECK(widen_half(ElementType::f16, narrow_to_half(ElementType::f16, 2049)) == 2048);
  CHECK(widen_half(ElementType::f16, narrow_to_half(ElementType::f16, 2051)) == 2052);
  CHECK(std::isinf(widen_half(ElementType::f16, narrow_to_half(ElementType::f16, 65520))));
}

TEST_CASE("a program's own operator may have the name of one that came later") {
  OperatorTable table = builtin_operators();
  const Operator own_floor{"floor"};
  table.add(own_floor);
  CHECK(table.find("floor") == &own_floor);
  const Operator own_add{"add"};
  CHECK_THROWS_AS(table.add(own_add), Error);
}

TEST_CASE("replacements chain, and hand on names") {
  Graph graph = parse_graph("input x: f32[2]\na = neg(x)\nb = neg(a)\noutput y = relu(b)", "g");
  const ValueId b = graph[graph[graph.outputs()[0].value].producer].operands[0];
  const ValueId first = graph.add(Operation("abs"), {graph.inputs()[0]});
  const ValueId second = graph.add(Operation("exp"), {graph.inputs()[0]});
  graph.replace(std::vector<Replacement>{{b, first}, {first, second}});
  CHECK(graph.resolve(b) == second);
  CHECK(write_graph(graph) == "input x: f32[2]\nb = exp(x)\ny = relu(b)\noutput y\n");
}
