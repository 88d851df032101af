#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/optimize/optimize.hpp"
#include "tautomer/target/node_cost.hpp"
#include "tautomer/target/targets.hpp"
#include "testing.hpp"

using namespace tautomer;

namespace {

std::string best_term(const std::string& text, const target::Target& target, const optimize::Rules& rules) {
  ir::Graph graph = ir::parse_graph(text, "g.tg");
  optimize::optimize(graph, rules, {.target = &target});
  return to_string(term_of(graph, graph.outputs().front().value));
}

struct MemoryBound : target::Target {
  explicit MemoryBound(target::Rates given) : matmul(given) {}
  target::Rates rates(const ir::Operation& operation) const override {
    return operation.is("matmul") ? matmul : target::Rates{.per_node = 1'000'000'000};
  }
  target::Rates matmul;
};

}  // namespace

TEST_CASE("a target's rates alone decide the order of a product") {
  // (a b) c takes 2,240 FLOPs and a temporary of 16 elements; a (b c) takes 1,160 FLOPs and one of 100.
  const std::string inputs = "input a: f32[4, 50]\ninput b: f32[50, 4]\ninput c: f32[4, 2]\n";
  const std::string few_flops = "matmul(a, matmul(b, c))";
  const std::string few_bytes = "matmul(matmul(a, b), c)";
  // The first set has the ordering of contractions without associativity, and the second the reverse.
  for (const char* set : {"core", "synthesized"}) {
    const optimize::Rules rules(std::vector<std::string>{set});
    for (const std::string& start : {few_flops, few_bytes}) {
      const std::string graph = inputs + "output y = " + start;
      CHECK(best_term(graph, target::Portable(0), rules) == few_flops);
      CHECK(best_term(graph, MemoryBound({.per_byte_written = 10}), rules) == few_bytes);
      CHECK(best_term(graph, MemoryBound({.per_byte_read = 10}), rules) == few_bytes);
    }
  }
}

TEST_CASE("a shape that must be computed is charged as a node") {
  const target::Portable portable(10, target::OnnxFormat{18});
  const ir::Size m = ir::Size::named("m");
  const ir::Size n = ir::Size::named("n");
  const std::vector<ir::Type> operands{{ir::ElementType::f32, {m, n, 6}}};
  const auto cost_of = [&](const ir::Shape& shape) {
    return target::NodeCost(portable, ir::Operation("reshape", {{"shape", shape}}), false, true, operands)
        .exact<double>({});
  };
  CHECK(cost_of({m, n, 2, 3}) == 10);
  CHECK(cost_of({n, m, 6}) == 20);
}

TEST_CASE("ONNX Runtime's bugs restrict only graphs that are written as ONNX") {
  const std::string graph = R"(
input a: f32[64, 64]
input b: f32[64, 64]
input v: f32[64]
output t = transpose(a)
output y = matmul(matmul(t, b), v))";
  const std::vector<ir::Type> operands{{ir::ElementType::f32, {64, 64}}, {ir::ElementType::f32, {64}}};
  const ir::Operation matmul("matmul");
  struct Untimed : target::Portable {
    using Portable::Portable;
    const target::Profile* profile() const override { return nullptr; }
  };
  // Two more nodes outweigh the FLOPs that there are to save.
  constexpr std::int64_t op_cost = 1 << 20;
  const Untimed text(op_cost);
  const Untimed onnx(op_cost, target::OnnxFormat{18});
  CHECK(text.can_write({matmul, operands, true}));
  CHECK(onnx.can_write({matmul, operands, false}));
  CHECK_FALSE(onnx.can_write({matmul, operands, true}));

  // With the transpose kept, the only cheaper form multiplies it by a vector.
  const auto is_improved = [&](const target::Target& target) {
    ir::Graph parsed = ir::parse_graph(graph, "g.tg");
    parsed.edit(parsed[parsed.outputs().front().value].producer).kept = true;
    optimize::optimize(parsed, optimize::Rules(), {.target = &target});
    return to_string(term_of(parsed, parsed.outputs().back().value)) ==
           "matmul(transpose(a, perm=[1,0]), matmul(b, v))";
  };
  CHECK(is_improved(text));
  CHECK_FALSE(is_improved(onnx));
  CHECK(is_improved(Untimed(0, target::OnnxFormat{18})));
}

TEST_CASE("a search that fails is reported, and only an overflow leaves it finished") {
  struct Broken : target::Target {
    target::Rates rates(const ir::Operation& /*operation*/) const override { return {}; }
    bool can_write(const target::NewNode& /*node*/) const override { throw Error("out of order"); }
  };
  const std::string text = "input a: f32[9, 9]\ninput v: f32[9]\noutput y = matmul(matmul(a, a), v)";
  ir::Graph graph = ir::parse_graph(text, "g.tg");
  const Broken broken;
  const optimize::Report failed = optimize::optimize(graph, optimize::Rules(), {.target = &broken});
  CHECK_FALSE(failed.finished);
  CHECK(failed.warnings == std::vector<std::string>{"left the region at 'y' as it is: out of order"});

  const optimize::Report overflowed = optimize::optimize(graph, optimize::Rules(), {.op_cost = std::int64_t{1} << 62U});
  CHECK(overflowed.finished);
  CHECK(overflowed.warnings.at(0).c_str() == doctest::Contains("64 bits"));
}
