// Judges the optimizer's floating-point results by Monte Carlo arithmetic, which shares nothing with its own check.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "idioms.hpp"
#include "outcome.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "testing.hpp"

using namespace tautomer;
using ir::Tensor;

namespace {

constexpr double last_bit = std::numeric_limits<float>::epsilon();

std::vector<Tensor> each(const ir::Operation& operation, std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (is_float(tensor.element())) tensor = eval::evaluate(operation, {&tensor, 1});
  }
  return tensors;
}

/// The node's result, with each element that it rounds moved by a few last bits. A sum of many terms, which may be
/// added in any order, moves by the last bits of those.
Tensor perturbed(const ir::Operation& operation, const std::vector<Tensor>& operands, Random& random) {
  Tensor result = eval::evaluate(operation, operands);
  if (!is_float(result.element()) || operation.is("cast")) return result;
  const bool sums = operation.is("matmul") || operation.is("sum") || operation.is("mean");
  const Tensor sizes = sums ? eval::evaluate(operation, each(ir::Operation("abs"), operands)) : result;
  const Tensor precise = eval::evaluate(operation, each(ir::Operation("cast", {{"to", "f64"}}), operands));
  const bool scales = (operation.is("mul") || operation.is("div")) && operands[1].extents().empty();
  std::vector<double> values(result.element_count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = result.real_at(i);
    if (precise.real_at(i) == values[i] && !((sums || scales) && sizes.real_at(i) != 0)) continue;
    const double bit = (last_bit * std::abs(sizes.real_at(i))) + std::numeric_limits<float>::denorm_min();
    values[i] += bit * ((8 * random.unit()) - 4);
  }
  return Tensor::of_reals(result.element(), result.extents(), values);
}

Tensor perturbed_output(const ir::Graph& graph, const eval::Bindings& inputs, Random& random) {
  std::map<ir::ValueId, Tensor> values(inputs.begin(), inputs.end());
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node& node = graph[id];
    std::vector<Tensor> operands;
    for (const ir::ValueId operand : node.operands)
      operands.push_back(graph[operand].data ? *graph[operand].data : values.at(operand));
    const bool is_exact = graph[node.results.front()].name.starts_with("exact");
    values.emplace(node.results.front(),
                   is_exact ? eval::evaluate(node.operation, operands) : perturbed(node.operation, operands, random));
  }
  return values.at(graph.outputs().front().value);
}

Tensor output_of(const ir::Graph& graph, const eval::Bindings& inputs) {
  return eval::evaluate(graph, std::vector{graph.outputs().front().value}, inputs, {}).front();
}

/// The first element of `after` that the rounding of `before` does not explain, or nothing. They have the same inputs.
std::string unexplained(const ir::Graph& before, const ir::Graph& after, const eval::Bindings& inputs, Random& random) {
  constexpr int samples = 12;
  constexpr double multiple = 8;
  const Tensor wanted = output_of(before, inputs);
  const Tensor got = output_of(after, inputs);
  if (wanted == got) return {};
  std::vector<double> spreads(wanted.element_count());
  for (int sample = 0; sample < samples; ++sample) {
    const Tensor other = perturbed_output(before, inputs, random);
    for (std::size_t i = 0; i < spreads.size(); ++i) {
      const double distance = std::abs(other.real_at(i) - wanted.real_at(i));
      spreads[i] = std::isfinite(distance) ? std::max(spreads[i], distance) : INFINITY;
    }
  }
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    const double allowed = multiple * (spreads[i] + (last_bit * std::abs(wanted.real_at(i))));
    if (!std::isfinite(allowed) || std::abs(got.real_at(i) - wanted.real_at(i)) <= allowed) continue;
    return fmt::format("element {} was {} and is {}; {} is allowed", i, wanted.real_at(i), got.real_at(i), allowed);
  }
  return {};
}

std::string unexplained(const ir::Graph& before, const ir::Graph& after, std::uint64_t seed) {
  constexpr int draws = 8;
  Random random(seed);
  std::string found;
  for (int draw = 0; draw < draws && found.empty(); ++draw) {
    found = unexplained(before, after, testing::hard_inputs(before, random), random);
  }
  return found;
}

}  // namespace

TEST_CASE("the judge tells a loss of digits from another order") {
  const auto judge = [](const std::string& before, const std::string& after) {
    const std::string head = "input x: f32[8, 8]\ninput z: f32[8, 8]\ninput mask: f32[8, 8]\noutput y = ";
    return unexplained(testing::parse(head + before), testing::parse(head + after), 1);
  };
  CHECK(judge("matmul(matmul(x, z), x)", "matmul(x, matmul(z, x))") == "");
  CHECK(judge("add(x, mul(sub(1, mask), -1e9))", "add(add(x, -1e9), mul(mask, 1e9))") != "");
  CHECK(judge("log(add(sub(1, mask), 1e-8))", "log(sub(1.00000001, mask))") != "");
  CHECK(judge("matmul(sub(x, 10000), z)", "sub(matmul(x, z), mul(sum(z, axis=0), 10000))") != "");
}

TEST_CASE("a sum that is there to round stays, and the report says so") {
  const testing::Outcome outcome = testing::optimized("input x: f32[4]\noutput y = sub(add(x, 12582912), 12582912)");
  CHECK(outcome.is_unchanged());
  REQUIRE(outcome.report.declined.size() == 1);
  CHECK(outcome.report.declined.front().cause == optimize::Declined::Cause::numerics);
}

TEST_CASE("a guarded idiom keeps its digits, and what lies around it still gets cheaper") {
  const std::string head =
      "input x: f32[32, 32]\ninput mask: f32[32, 32]\nparam B: f32[32]\nparam W: f32[32, 32]\n"
      "param V: f32[32, 32]\nc = sub(x, mean(x, axis=0))\n";
  for (const char* idiom :
       {"softmax(add(x, add(B, mul(sub(1, mask), -3.4e38))))",
        "max(add(mul(x, mask), mul(sub(1, mask), -1e9)), axis=0)", "log(add(sub(1, mask), 1e-8))",
        "matmul(transpose(c), c)", "div(sub(x, 10000), 3)", "mul(mul(mul(x, 1e-30), 1e-5), 1e35)"}) {
    CAPTURE(idiom);
    const ir::Graph before = testing::parse(fmt::format("{}output y = matmul(matmul({}, W), V)", head, idiom));
    const testing::Outcome after = testing::optimized(before);
    CHECK_FALSE(after.report.applied.empty());
    CHECK(unexplained(before, after.graph, 1) == "");
  }
}

TEST_CASE("products stay as they are where constants have taken the values near the end of the range") {
  const auto layers_after = [](const std::string& fill) {
    return testing::optimized(
        "input x: f32[8, 8]\nparam W: f32[8, 8]\nparam V: f32[8, 8]\n"
        "output y = matmul(matmul(where(less(x, 0), " +
        fill + ", x), W), V)");
  };
  CHECK(layers_after("1e37").is_unchanged());
  CHECK(layers_after("max(add(x, -1e37), axis=0)").is_unchanged());
  CHECK_FALSE(layers_after("1e9").is_unchanged());
}

TEST_CASE("before a comparison, only what does not round is simplified") {
  CHECK(testing::optimized("input x: f32[4]\noutput y = less(mul(mul(x, 0.1), 10), 3)").is_unchanged());
  CHECK(testing::optimized("input x: f32[4]\noutput y = less(neg(neg(x)), 3)").term() == "less(x, 3)");
}

TEST_CASE("a guard against 0 does not hold up the sum under it") {
  const testing::Outcome outcome = testing::optimized(
      "input q: f32[64, 4]\ninput k: f32[4, 64]\noutput y = div(1, add(sum(matmul(q, k), axis=1), 1e-6))");
  CHECK(outcome.term().starts_with("div(1, "));
  CHECK(outcome.term().find("sum(k, axis=1") != std::string::npos);
}

TEST_CASE("random graphs of numerical idioms keep each element to within its rounding error") {
  const auto [first, last] = testing::seeds(400);
  std::uint64_t improved = 0;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const ir::Graph before = testing::parse(testing::idiom_graph(seed));
    const testing::Outcome after = testing::optimized(before);
    CAPTURE(seed);
    INFO(describe_graph(before), "became\n", describe_graph(after.graph));
    CHECK(unexplained(before, after.graph, seed) == "");
    improved += after.report.applied.empty() ? 0 : 1;
  }
  MESSAGE(improved, " of ", last - first + 1, " graphs were rewritten");
  CHECK(improved * 4 > last - first);
}
