#include "tautomer/eval/evaluate.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tautomer/eval/npy.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/random.hpp"
#include "testing.hpp"

namespace tautomer::eval {
namespace {

using ir::ElementType;
using ir::Tensor;

/// The value of `term` on constants `a` and `b`, each given as `TYPE = DATA`.
Tensor value_of(std::string_view term, std::string_view a, std::string_view b = "f32[] = 0") {
  const ir::Graph graph =
      ir::parse_graph(fmt::format("const a: {}\nconst b: {}\noutput y = {}", a, b, term), "test.tg");
  return evaluate(graph, {&graph.outputs()[0].value, 1}, {}, {})[0];
}

Tensor constant(std::string_view text) { return value_of("identity(a)", text); }

Tensor zeros(const ir::Extents& extents) {
  return Tensor::of_reals(ElementType::f32, extents, std::vector<double>(ir::element_count(extents)));
}

}  // namespace

TEST_CASE("integers wrap, truncate and keep all their bits") {
  CHECK(value_of("add(a, b)", "i8[2] = [127, -128]", "i8[2] = [1, -1]") == constant("i8[2] = [-128, 127]"));
  CHECK(value_of("div(a, b)", "i32[3] = [7, -7, 7]", "i32[3] = [2, 2, -2]") == constant("i32[3] = [3, -3, -3]"));
  CHECK(value_of("add(a, b)", "i64[] = 9007199254740993", "i64[] = 2") == constant("i64[] = 9007199254740995"));
  CHECK(value_of("matmul(a, a)", "u8[2] = [200, 3]") == constant("u8[] = 73"));
  CHECK(value_of("max(a)", "i64[2] = [-1, 1]") == constant("i64[] = 1"));
  CHECK(value_of("max(sub(a, b))", "u64[2] = [0, 5]", "u64[] = 1").integer_at(0) == -1);
  CHECK(value_of("div(sub(a, b), 2)", "u64[] = 0", "u64[] = 1").integer_at(0) == INT64_MAX);
  CHECK(value_of("cast(a, to=\"i8\")", "f32[2] = [-128.5, 1.9]") == constant("i8[2] = [-128, 1]"));
}

TEST_CASE("a cast between integers drops the high bits") {
  CHECK(value_of("cast(a, to=\"i8\")", "i16[2] = [200, -129]") == constant("i8[2] = [-56, 127]"));
  CHECK(value_of("cast(a, to=\"u8\")", "i32[] = -1") == constant("u8[] = 255"));
}

TEST_CASE("updates of one place are scattered in order") {
  const auto scattered = [](std::string_view reduction) {
    return value_of(fmt::format("scatter_elements(a, b, gather(a, sub(b, 1)), reduction=\"{}\")", reduction),
                    "f32[3] = [2, 3, 5]", "i64[4] = [1, -2, 1, 0]");
  };
  CHECK(scattered("none") == constant("f32[3] = [5, 2, 5]"));
  CHECK(scattered("add") == constant("f32[3] = [7, 9, 5]"));
  CHECK(scattered("mul") == constant("f32[3] = [10, 24, 5]"));
}

TEST_CASE("rounding and remainders keep their signs") {
  CHECK(value_of("round(a)", "f32[3] = [0.5, 1.5, -2.5]") == constant("f32[3] = [0, 2, -2]"));
  CHECK(value_of("mod(a, b)", "i32[2] = [-7, 7]", "i32[2] = [3, -3]") == constant("i32[2] = [2, -2]"));
  CHECK(value_of("fmod(a, b)", "i32[2] = [-7, 7]", "i32[2] = [3, -3]") == constant("i32[2] = [-1, 1]"));
  CHECK_THROWS_AS(value_of("mod(a, b)", "i32[] = 1", "i32[] = 0"), Error);
}

TEST_CASE("the extreme of nothing is the opposite end of the type") {
  CHECK(value_of("max(a)", "f32[0] = []") == constant("f32[] = -inf"));
  CHECK(value_of("min(a)", "f32[0] = []") == constant("f32[] = inf"));
  CHECK(value_of("max(a)", "i8[0] = []") == constant("i8[] = -128"));
}

TEST_CASE("an evaluation ends when it is told to stop") {
  const std::vector operands{zeros({512, 512}), zeros({512, 512})};
  CHECK_THROWS_AS(evaluate(ir::Operation("matmul"), operands, {}, Stop(0.0)), Stopped);
}

TEST_CASE("half-width floats round after each operator, not within one") {
  CHECK(value_of("add(add(a, b), b)", "f16[] = 2048", "f16[] = 1") == constant("f16[] = 2048"));
  CHECK(value_of("sum(a)", "f16[3] = [2048, 1, 1]") == constant("f16[] = 2050"));
  CHECK(value_of("mean(broadcast_to(a, shape=[70000]))", "f16[] = 3") == constant("f16[] = 3"));
  CHECK(value_of("add(a, b)", "bf16[] = 256", "bf16[] = 1") == constant("bf16[] = 256"));
  CHECK(value_of("pad(a, pads=[1,0])", "f16[1] = 0.5") == constant("f16[2] = [0, 0.5]"));
}

TEST_CASE("a NaN passes through maxima") {
  CHECK(std::isnan(value_of("max(div(a, a))", "f32[3] = [1, 0, 1]").real_at(0)));
  CHECK(std::isnan(value_of("relu(div(a, a))", "f32[] = 0").real_at(0)));
}

TEST_CASE("what is undefined is an error") {
  CHECK_ERROR(value_of("div(a, b)", "i32[] = 1", "i32[] = 0"), "div 'y': integer division by 0");
  CHECK_ERROR(value_of("div(a, b)", "i8[] = -128", "i8[] = -1"), "outside the range of i8");
  CHECK_ERROR(value_of("gather(a, b)", "f32[2] = 0", "i64[] = 2"), "index 2 is outside");
  CHECK_ERROR(value_of("mean(a)", "f32[0] = []"), "of nothing");
  CHECK_ERROR(value_of("cast(a, to=\"u8\")", "f32[] = 256"), "outside the range of u8");
  CHECK_ERROR(value_of("cast(div(a, a), to=\"i32\")", "f32[] = 0"), "outside the range of i32");
  CHECK_ERROR(value_of("broadcast_to(a, shape=[1000000,1000000])", "f32[] = 0"), "over the limit of 16 GiB");
}

TEST_CASE("empty tensors") {
  CHECK(value_of("matmul(a, b)", "f32[2,0] = []", "f32[0,3] = []") == zeros({2, 3}));
  CHECK(value_of("matmul(a, b)", "f32[0,2] = []", "f32[2,3] = 1") == zeros({0, 3}));
  CHECK(value_of("prod(a, axis=1)", "f32[2,0] = []") == constant("f32[2] = 1"));
  CHECK(value_of("max(a, axis=1)", "f32[0,2] = []") == zeros({0}));
  CHECK(value_of("concat(transpose(a), b, axis=0)", "f32[2,0] = []", "f32[1,2] = 4") == constant("f32[1,2] = 4"));
}

TEST_CASE("a product has the same bits wherever its operands lie") {
  Random random(2);
  for (const ir::Extents& shape : {ir::Extents{1, 301}, {3, 5}, {7, 301}}) {
    std::vector<double> values(ir::element_count(shape));
    for (double& value : values) value = random.unit();
    const Tensor tensor = Tensor::of_reals(ElementType::f32, shape, values);
    const auto square = [&](const Tensor& x) {
      return evaluate(ir::Operation("matmul"), std::vector{x, x.reshaped({shape[1], shape[0]})});
    };
    for (const std::size_t shift : {1U, 4U, 8U}) {
      const auto moved = std::make_shared<std::string>(std::string(shift, ' ') + std::string(tensor.bytes()));
      CHECK(square({ElementType::f32, shape, std::string_view(*moved).substr(shift), moved}) == square(tensor));
    }
  }
}

TEST_CASE("an einsum is evaluated though its written order would not fit in memory") {
  const Tensor norms = value_of(R"(einsum(a, a, a, a, a, a, a, a, equation="i,j,k,l,i,j,k,l->"))", "f64[1024] = 0.5");
  CHECK(norms == constant("f64[] = 4294967296"));
}

TEST_CASE("a given value stands in for its producer") {
  const ir::Graph graph = ir::parse_graph("input x: f32[n]\nt = exp(x)\noutput y = add(t, n)", "test.tg");
  const ir::ValueId y = graph.outputs()[0].value;
  const ir::ValueId t = graph[graph[y].producer].operands[0];
  const std::vector<Tensor> results = evaluate(graph, std::vector{y, t, y}, {{t, zeros({2})}}, {{"n", 2}});
  CHECK(results == std::vector{constant("f32[2] = 2"), zeros({2}), constant("f32[2] = 2")});
  CHECK_ERROR(evaluate(graph, {&y, 1}, {}, {{"n", 2}}), "no value was given for 'x'");
  CHECK_ERROR(evaluate(graph, {&y, 1}, {{t, zeros({3})}}, {{"n", 2}}), "'t' must be f32[2], but is f32[3]");
}

TEST_CASE("sizes are inferred from the inputs") {
  const ir::Graph graph = ir::parse_graph("dim m = 1..4\ninput a: f32[m*n + 1]\ninput b: f32[m]\noutput a", "test.tg");
  const auto infer = [&](std::int64_t a, std::int64_t b) {
    return infer_sizes(graph, {{graph.inputs()[0], zeros({a})}, {graph.inputs()[1], zeros({b})}});
  };
  CHECK(infer(7, 2) == ir::SizeValues{{"m", 2}, {"n", 3}});
  CHECK_ERROR(infer(8, 2), "'a' must be f32[m*n + 1] with m = 2, but is f32[8]");
  CHECK_ERROR(infer(6, 5), "'b' makes m = 5, outside its declared range 1..4");
  CHECK_ERROR(infer_sizes(graph, {{graph.inputs()[0], zeros({7})}}), "does not determine");
}

TEST_CASE("no part of an .npy file is taken for the whole") {
  const testing::TempFolder folder;
  const Tensor tensor = constant("i16[2,3] = [1, 2, 3, 4, 5, -6]");
  write_npy(folder / "whole.npy", tensor);
  CHECK(read_npy(folder / "whole.npy") == tensor);
  const std::string bytes(MappedFile(folder / "whole.npy").bytes());
  for (std::size_t length = 0; length < bytes.size(); length += 3) {
    write_file(folder / "part.npy", bytes.substr(0, length));
    CHECK_ERROR(read_npy(folder / "part.npy"), "part.npy");
  }
}

TEST_CASE("numbers in a term keep their signs and their digits") {
  CHECK(value_of("concat(div(a, 0.0), div(a, -0.0), axis=0)", "f32[1] = 1") == constant("f32[2] = [inf, -inf]"));
  CHECK(value_of("add(a, 9007199254740993)", "i64[] = 0").integer_at(0) == 9007199254740993);
}

TEST_CASE("operands that do not fit, and results that are too large, are errors") {
  CHECK_ERROR(value_of("resize(a, 2.0, shape=[4])", "f32[2] = 1"), "the scales must be f32[1]");
  CHECK_ERROR(value_of("stretch(a, shape=[5])", "f32[2] = 1"), "cannot be stretched");
  CHECK_ERROR(value_of("arange(shape=[2**61])", "f32[] = 1"), "over the limit");
}

}  // namespace tautomer::eval
