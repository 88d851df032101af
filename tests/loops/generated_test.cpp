// What generated code must keep beyond ordinary values.
#include <cmath>
#include <limits>
#include <numbers>

#include "random_loops.hpp"
#include "tautomer/codegen/library.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/loop/interpret.hpp"
#include "tautomer/tune/reference.hpp"
#include "tautomer/tune/tune.hpp"
#include "testing.hpp"

using namespace tautomer;

namespace {

/// A graph under the last sketch of the default rules.
struct Generated {
  Generated(const std::string& text, const codegen::Machine& machine)
      : graph(ir::parse_graph(text, "test")),
        lowered(loop::lower(graph, graph.outputs())),
        code(scheduled(machine), machine) {}

  loop::Program scheduled(const codegen::Machine& machine) const {
    const schedule::Parameters parameters = tune::parameters_for(machine);
    return finish(
        sketches_of(schedule::Schedule(lowered.program), schedule::default_rules(machine.is_gpu()), parameters)
            .all.back(),
        parameters);
  }

  /// Beside the graph's interpreter, on a graph without constants.
  void check_on(const std::vector<ir::Tensor>& inputs, double tolerance) const {
    eval::Bindings given;
    for (const ir::ValueId input : graph.inputs()) given.emplace(input, inputs[given.size()]);
    for (const std::vector<ir::Tensor>& got : {code.run(inputs, {}, 2), interpret(lowered.program, inputs, {})}) {
      for (std::size_t output = 0; output < got.size(); ++output) {
        const ir::Tensor wanted = eval::evaluate(graph, {&graph.outputs()[output].value, 1}, given, {}).front();
        for (std::size_t at = 0; at < wanted.element_count(); ++at) {
          const double right = wanted.real_at(at);
          const double own = got[output].real_at(at);
          const bool agrees = std::isnan(right) ? std::isnan(own)
                                                : own == right || std::abs(own - right) <= tolerance * std::abs(right);
          CHECK_MESSAGE(agrees, graph.outputs()[output].name, "[", at, "] is ", own, ", not ", right);
        }
      }
    }
  }

  ir::Graph graph;
  loop::Lowered lowered;
  codegen::Executable code;
};

constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

TEST_CASE("infinities, NaNs and masks") {
  const std::vector<double> special{-infinity, 1, -1e9, 0, -0.0, 2.5, -3.5, 88, -104, 1e-30, 1e6};
  std::vector<double> values;
  for (const double odd : {1.0, -infinity, infinity, std::nan("")}) {
    values.insert(values.end(), special.begin(), special.end());
    values.push_back(odd);
  }
  values.insert(values.end(), 12, -infinity);
  for (const codegen::Machine& machine : testing::tested_machines()) {
    Generated(R"(input a: f32[5,12]
output soft = softmax(a)
output high = max(a, axis=1)
output low = min(a, axis=0)
output rectified = relu(a)
output masked = where(less(a, 0), 0, sqrt(a))
output waves = sin(a)
output gate = sigmoid(minimum(abs(a), 50))
output bent = tanh(a)
output logs = log(a)
output powers = pow(abs(a), 0.25)
output whole = add(round(a), floor(a))
output signs = div(1, mul(a, 1))
output gaps = isnan(a))",
              machine)
        .check_on({ir::Tensor::of_reals(ir::ElementType::f32, {5, 12}, values)}, 2e-6);
  }
}

TEST_CASE("the exponential, the sine and the cosine stay within four units in the last place") {
  std::vector<double> values;
  Random random(1);
  for (int turn = -3000; turn < 3000; turn += 7) values.push_back(turn * std::numbers::pi / 2);
  while (values.size() < 4000)
    values.push_back(std::ldexp(random.unit() - 0.5, static_cast<int>(values.size() / 16 % 24) - 8));
  for (const codegen::Machine& machine : testing::tested_machines()) {
    Generated("input a: f32[4000]\noutput e = exp(maximum(a, -87))\noutput s = sin(a)\noutput c = cos(a)", machine)
        .check_on({ir::Tensor::of_reals(ir::ElementType::f32, {4000}, values)}, 0x4p-23);
  }
}

TEST_CASE("a product and a sum round apart") {
  for (const codegen::Machine& machine : testing::tested_machines()) {
    const std::vector<double> values(9, 1 + 0x1p-12);
    Generated("input a: f32[9]\noutput y = sub(mul(a, a), 1)", machine)
        .check_on({ir::Tensor::of_reals(ir::ElementType::f32, {9}, values)}, 0);
  }
}

TEST_CASE("half-width floats round as the interpreter's do") {
  std::vector<double> values{65519.9,   65520,   infinity,    std::nan(""),          0x1p-25,
                             0x1.8p-24, 0x1p-14, 1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8,
                             1 + 0x3p-8};
  Random random(1);
  while (values.size() < 200)
    values.push_back(std::ldexp(random.unit() - 0.5, static_cast<int>(random.between(-28, 18))));
  for (const codegen::Machine& machine : testing::tested_machines()) {
    Generated(R"(input a: f64[200]
input h: f16[200]
output p = cast(a, to="f16")
output q = cast(a, to="bf16")
output r = mul(h, 3))",
              machine)
        .check_on({ir::Tensor::of_reals(ir::ElementType::f64, {200}, values),
                   ir::Tensor::of_reals(ir::ElementType::f16, {200}, values)},
                  0);
  }
}

TEST_CASE("integers wrap, and what is undefined is an error") {
  const auto integers = [](ir::ElementType type, const std::vector<std::int64_t>& values) {
    return ir::Tensor::of_integers(type, {std::ssize(values)}, values);
  };
  for (const codegen::Machine& machine : testing::tested_machines()) {
    const Generated generated(R"(input a: i8[4]
input b: i8[4]
input at: i64[2]
input x: f32[]
output quotient = div(a, b)
output rest = mod(a, b)
output square = mul(abs(a), a)
output highest = max(a)
output first = argmin(a, axis=0)
output picked = gather(a, at)
output updated = scatter_elements(a, at, slice(b, axis=0, start=0, stop=2))
output whole = cast(x, to="u8"))",
                              machine);
    const auto inputs = [&](std::int64_t divisor, std::int64_t index, double real) {
      return std::vector{
          integers(ir::ElementType::i8, {-128, 100, -7, 7}), integers(ir::ElementType::i8, {1, -1, 2, divisor}),
          integers(ir::ElementType::i64, {-4, index}), ir::Tensor::of_reals(ir::ElementType::f32, {}, {&real, 1})};
    };
    generated.check_on(inputs(-2, 0, 255.5), 0);
    CHECK_ERROR(generated.code.run(inputs(0, 3, 1), {}, 1), "division by 0");
    CHECK_ERROR(generated.code.run(inputs(1, 4, 1), {}, 1), "index is out of range");
    CHECK_ERROR(generated.code.run(inputs(1, 3, 256), {}, 1), "cast is out of");
  }
}

TEST_CASE("a long sum stays accurate") {
  constexpr std::int64_t length = 1 << 21;
  for (const codegen::Machine& machine : testing::tested_machines()) {
    for (const std::int64_t width : {1, 4}) {
      const ir::Tensor tenths =
          ir::Tensor::of_reals(ir::ElementType::f32, {length, width}, std::vector(length * width, 0.1));
      const Generated generated("input a: f32[n, " + std::to_string(width) + "]\noutput y = sum(a, axis=0)", machine);
      CHECK(generated.code.run({&tenths, 1}, {{"n", length}}, 1).front().real_at(0) ==
            doctest::Approx(0.1 * length).epsilon(5e-5));
    }
  }
}

TEST_CASE("large nests on several threads, with windows too large for arrays") {
  for (const codegen::Machine& machine : testing::tested_machines()) {
    const Generated generated("input a: f32[m, n]\ninput b: f32[n, 301]\noutput y = softmax(matmul(softmax(a), b))",
                              machine);
    const ir::SizeValues sizes{{"m", 413}, {"n", 259}};
    const tune::Reference reference(generated.graph, sizes);
    CHECK(reference.difference(generated.code.run(reference.operands(), sizes, 3)) == "");
  }
}
