

#include <algorithm>

#include "outcome.hpp"
#include "tautomer/optimize/optimize.hpp"
#include "tautomer/support/file.hpp"
#include "testing.hpp"

namespace tautomer::testing {
namespace {

Outcome optimized_by(const std::string& rules, const std::string& graph) {
  const TempFolder folder;
  const std::vector sets{folder / "rules.tr"};
  write_file(sets.front(), rules);
  return optimized(graph, {}, optimize::Rules(sets));
}

Outcome optimized_by_synthesized(const std::string& graph) {
  return optimized(graph, {}, optimize::Rules(std::vector<std::string>{"synthesized"}));
}

TEST_CASE("a rule of two outputs is applied where both are") {
  const std::string rule = "join: exp(a), exp(neg(a)) => exp(a), div(1, exp(a)) for a=[*B]";
  CHECK(optimized_by(rule, "input x: f32[8]\noutput p = exp(x)\noutput q = exp(neg(x))").report.after->operators == 2);
  CHECK(
      optimized_by(rule, "input x: f32[8]\ninput y: f32[8]\noutput p = exp(y)\noutput q = exp(neg(x))").is_unchanged());
}

TEST_CASE("a condition on values is met by a constant or by a known sign") {
  const std::string rule = "plain: abs(a) => a for a=[*B] when a >= 0";
  CHECK(optimized_by(rule, "input x: f32[8]\noutput y = abs(sigmoid(x))").term() == "sigmoid(x)");
  CHECK(optimized_by(rule, "input x: f32[8]\noutput y = abs(x)").is_unchanged());
  const auto cancelled = [](const std::string& data) {
    return optimized_by("cancel: div(mul(a, c), c) => a for a=[n] c=[n] when c != 0",
                        "input x: f32[2]\nconst c: f32[2] = " + data + "\noutput y = relu(div(mul(x, c), c))");
  };
  CHECK(cancelled("[2, 3]").term() == "relu(x)");
  CHECK(cancelled("[2, 0]").is_unchanged());
}

TEST_CASE("synthesized rules alone move a gather and a pool") {
  CHECK(optimized_by_synthesized("input x: f32[2,9,8]\nparam g: f32[8]\nparam w: f32[8,64]\nconst i: i64[] = "
                                 "-1\noutput y = gather(matmul(layer_norm(x, g), w), i, axis=1)")
            .term()
            .starts_with("matmul("));
  CHECK(
      optimized_by_synthesized(
          "input x: f32[1,8,8,8]\nparam k: f32[8,8,1,1]\noutput y = avg_pool(conv(x, k), kernel=[2,2], strides=[2,2])")
          .term()
          .starts_with("conv(avg_pool("));
}

TEST_CASE("a shift leaves a softmax only if it cannot have swallowed the scores") {
  const auto shifted = [](const std::string& shift) {
    return optimized("input x: f32[4,8]\ninput w: f32[8,8]\n" + shift + "\noutput y = softmax(add(matmul(x, w), c))");
  };
  CHECK(shifted("const c: f32[4,1] = [1, 2, 3, 4]").term() == "softmax(matmul(x, w), axis=1)");
  CHECK(shifted("const c: f32[4,1] = [0, 0, -1e9, 0]").term() == "softmax(gemm(x, w, c), axis=1)");
  CHECK(shifted("input c: f32[4,1]").is_unchanged());
}

TEST_CASE("the key's bias leaves attention") {
  const Outcome outcome = optimized(
      "input q: f32[16,2]\ninput x: f32[32,2]\nparam w: f32[2,2]\nconst bias: f32[2] = [0.5, -0.25]\n"
      "output y = softmax(matmul(q, transpose(add(matmul(x, w), bias))))");
  CHECK(outcome.term().find("bias") == std::string::npos);
}

TEST_CASE("no rule gives an exponential or a root a new argument") {
  CHECK(optimized("input s: f32[4,4096]\ninput v: f32[4096,1]\noutput y = matmul(softmax(s), v)").is_unchanged());
  CHECK(optimized("input a: f32[64]\ninput b: f32[64]\noutput y = mul(exp(a), exp(b))").is_unchanged());
}

TEST_CASE("a released name still leaves out the rule that takes its step") {
  const auto without = [](const std::vector<std::string>& skipped) {
    return optimized("input x: f32[8]\noutput y = relu(relu(x))", {},
                     optimize::Rules(std::vector<std::string>{"synthesized"}, skipped));
  };
  CHECK(std::ranges::count(without({}).report.applied.at(0).rules, "relu-merges") == 1);
  for (const optimize::Rewrite& rewrite : without({"relu-merges-0f45"}).report.applied)
    CHECK(std::ranges::count(rewrite.rules, "relu-merges") == 0);
  CHECK_ERROR(without({"relu-merges-0f46"}), "there is no rule");
}

TEST_CASE("each use of a computed rule is proved") {
  const Outcome outcome = optimized("input x: f32[2,9,8]\noutput y = slice(gelu(x), axis=1, start=8, stop=9)");
  REQUIRE(outcome.report.applied.size() == 1);
  CHECK(outcome.report.applied.front().tested_rules.empty());
}

}  // namespace
}  // namespace tautomer::testing
