#include <fmt/format.h>

#include <algorithm>

#include "outcome.hpp"
#include "random_graph.hpp"
#include "tautomer/support/text.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::optimize;
using namespace tautomer::testing;

namespace {

/// One einsum of inputs, in which each letter has the length `size`.
std::string einsum_graph(const std::vector<std::string>& terms, std::string_view result, int size) {
  std::string text;
  std::string operands;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    text += fmt::format("input t{}: f64[{}]\n", i, fmt::join(std::vector(terms[i].size(), size), ", "));
    operands += fmt::format("t{}, ", i);
  }
  return text + fmt::format(R"(output y = einsum({}equation="{}->{}"))", operands, fmt::join(terms, ","), result);
}

bool agree(const ir::Graph& before, const ir::Graph& after) {
  const auto result_of = [](const ir::Graph& graph) {
    Random random(1);
    return eval::evaluate(graph, {&graph.outputs()[0].value, 1}, random_inputs(graph, {}, random), {})[0];
  };
  return nearly_equal(result_of(before), result_of(after));
}

}  // namespace

TEST_CASE("random einsums with repeated indices keep their values, and most get cheaper") {
  int changed = 0;
  for (auto [seed, last] = seeds(30); seed <= last; ++seed) {
    Random random(seed);
    std::vector<std::string> terms(3 + random.below(10));
    for (std::string& term : terms) {
      for (auto rank = random.between(1, 4); rank > 0; --rank) term += static_cast<char>('a' + random.below(8));
    }
    const std::string text = einsum_graph(terms, terms[0].substr(0, random.below(2)), 4);
    CAPTURE(text);
    const Outcome outcome = optimized(text, {.op_cost = 0});
    CHECK(agree(parse(text), outcome.graph));
    CHECK(outcome.report.warnings.empty());
    changed += outcome.is_unchanged() ? 0 : 1;
  }
  CHECK(changed > 15);
}

TEST_CASE("a diagonal is taken before the products") {
  const Outcome outcome = optimized(einsum_graph({"ij", "jkk", "kl", "l"}, "i", 100));
  CHECK(outcome.report.after->flops.constant_part() <= 60'000);
}

TEST_CASE("an einsum whose written order is far too large is ordered, and checked") {
  const Outcome outcome = optimized(einsum_graph({"abc", "def", "ghi", "jkl", "adg", "bej", "chk", "fil"}, "", 7));
  CHECK(outcome.report.after->flops.constant_part() < 10'000'000);
  CHECK(outcome.report.warnings.empty());
}

TEST_CASE("an einsum is ordered though it sums over more than 2^63 terms") {
  std::vector<std::string> chain;
  for (char letter = 'a'; letter < 'z'; ++letter) chain.push_back({letter, static_cast<char>(letter + 1)});
  std::ranges::reverse(chain);
  chain.emplace_back("a");
  const Outcome outcome = optimized(einsum_graph(chain, "z", 40));
  CHECK(outcome.flops() == "80000");
  CHECK(outcome.report.warnings.empty());
}

TEST_CASE("products on both sides of a slice are ordered as one") {
  const Outcome outcome = optimized(R"(
input a: f32[300, 300]
input b: f32[300, 300]
input c: f32[300, 300]
input d: f32[200, 200]
input v: f32[200, 1]
output y = matmul(matmul(slice(matmul(matmul(a, b), c), axis=1, start=0, stop=200), d), v))",
                                    {}, Rules(std::vector<std::string>{"core"}));
  CHECK(outcome.flops() == "560000");
}

TEST_CASE("a cheaper order that needs a far larger tensor is reported") {
  // The two low-rank weights could be multiplied ahead of time, into a matrix 20 times as large as any of them.
  const Outcome outcome = optimized(R"(
input x: f32[8000]
param p: f32[8000, 400]
param q: f32[8000, 400]
param r: f32[400, 8000]
param s: f32[400, 8000]
output y = einsum(x, p, q, r, s, equation="i,ia,ib,aj,bj->j"))");
  REQUIRE(outcome.report.declined.size() == 1);
  CHECK(outcome.report.declined[0].cause == Declined::Cause::memory);
  CHECK(outcome.report.declined[0].detail == "it needs a tensor of f32[8000, 8000]");
}

TEST_CASE("a tensor that is too large at the end of a range is not made") {
  const Outcome outcome = optimized(R"(
dim n = 400..8000
input x: f32[n]
param p: f32[n, 400]
param q: f32[n, 400]
param r: f32[400, n]
param s: f32[400, n]
output y = einsum(x, p, q, r, s, equation="i,ia,ib,aj,bj->j"))");
  for (const ir::NodeId id : outcome.graph.live_nodes())
    CHECK(to_string(outcome.graph[outcome.graph[id].results.front()].type) != "f32[n, n]");
  CHECK(std::ranges::count(outcome.report.declined, Declined::Cause::memory, &Declined::cause) == 1);
}
