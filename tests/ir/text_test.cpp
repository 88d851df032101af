#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::ir;

namespace {

Graph parse(const std::string& text) { return parse_graph(text, "g.tg"); }

std::string nested(std::size_t depth) {
  std::string text = "input x: f32[2]\noutput y = ";
  for (std::size_t i = 0; i < depth; ++i) text += "relu(";
  return text + "x" + std::string(depth, ')');
}

}  // namespace

TEST_CASE("a graph reads back as it was written") {
  const std::string text = R"(dim n = 1..64
dim "odd size" = 2..
input x: f32[n, "odd size"]
param "w \"1\"\n": f16[2]
input größe: i64[]
const c: f32[3] = [0.1, -0.0, 1e-30]
A = sum(c, axis=0)
B = mul(x, 0.5)
y = add(A, B)
const big: i64[2] = [9007199254740993, -9223372036854775808]
z = add(big, größe)
output y
output z
const mask: f32[2] = -inf
output mask
output again = y
)";
  CHECK(write_graph(parse(text)) == text);
}

TEST_CASE("numbers take the type of their neighbours, and indices are integers") {
  const Graph graph =
      parse("input x: f64[n]\noutput y = mul(gather(x, 0), n)\noutput z = add(x, broadcast_to(1, shape=[n]))");
  CHECK(to_string(graph[graph.outputs()[0].value].type) == "f64[]");
  CHECK(write_graph(parse(write_graph(graph))) == write_graph(graph));
  CHECK_ERROR(parse("input x: u8[2]\noutput y = add(x, 300)"), "300 is no value of type u8");
  CHECK_ERROR(parse("input x: i32[2]\noutput y = mul(x, 0.5)"), "0.5 is no value of type i32");
}

TEST_CASE("a term reads back, and repeated subterms are one node") {
  const Declarations shapes = parse_declarations("a=[*B,m+p,n] s=[]", {"shapes"});
  CHECK(to_string(shapes) == "a=[*B,m+p,n] s=[]");
  const std::string text = "add(reshape(mul(a, -1), shape=[*B,m*n + n*p]), sum(mul(a, -1), axis=-1, keepdims=true))";
  const Term term = parse_term(text, shapes, {"term"});
  CHECK(to_string(term) == text);
  CHECK(term.nodes.size() == 6);
}

TEST_CASE("faults in a graph are located") {
  const std::string head = "input x: f32[2, 3]\n";
  CHECK_ERROR(parse(head + "output y = matmull(x, x)"),
              "g.tg:2:12: unknown operator 'matmull'; did you mean 'matmul'?");
  CHECK_ERROR(parse(head + "\noutput y = matmul(x, x)"), "g.tg:3:12: matmul(f32[2, 3], f32[2, 3])");
  CHECK_ERROR(parse(head + "output y = relu(y)"), "g.tg:2:17: unknown name 'y'");
  CHECK_ERROR(parse(head + "output y = relu(x"), "found the end");
  CHECK_ERROR(parse(head + "output y = sum(x, axes=0)"), "did you mean 'axis'?");
  CHECK_ERROR(parse(head + "x = relu(x)"), "g.tg:2:1: 'x' is already defined");
  CHECK_ERROR(parse(head + "dim n = 1..2\noutput x"), "g.tg:2:5: no input has the size 'n'");
  CHECK_ERROR(parse(head + "const c: f32[2] = [1]\noutput c"), "needs 2 numbers, not 1");
  CHECK_ERROR(parse("const c: f32[100000, 100000] = 0\noutput c"), "one number fills at most");
  CHECK_ERROR(parse("version 2\n" + head), "the file has version 2");
  CHECK_ERROR(parse(head), "no output");
  CHECK_ERROR(parse(""), "g.tg: the file is empty");
}

TEST_CASE("nesting is accepted up to the limit, and refused past it") {
  CHECK(parse(nested(max_nesting)).live_nodes().size() == max_nesting);
  CHECK_ERROR(parse(nested(max_nesting + 1)), "nest deeper than 10000");
}

TEST_CASE("listings show opaque nodes, which the text format refuses") {
  Graph graph = parse("input x: f32[2]\noutput x");
  const Type type{ElementType::f32, {1}};
  const NodeId split = graph.add_opaque("Sp\"lit", graph.inputs(), {{"", type}, {"", type}});
  graph.add_output("y", graph.add(Operation("add"), graph[split].results));
  CHECK(describe_graph(graph) ==
        "input x: f32[2]\noutput x: f32[2]\noutput y: f32[1]\nA: f32[1], B: f32[1] = \"Sp\\\"lit\"(x)\ny: f32[1] = "
        "add(A, B)\n");
  CHECK(graph_to_dot(graph).c_str() == doctest::Contains("[label=\"Sp\\\"lit\"]"));
  CHECK_ERROR(write_graph(graph), "cannot hold the operator");
}
