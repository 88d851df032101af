#include "tautomer/synth/derive.hpp"

#include "identity_text.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "testing.hpp"

namespace tautomer::synth {
namespace {

using testing::identity;
using Outcome = Derivation::Outcome;

const rewrite::RuleSet& shipped() {
  static const rewrite::RuleSet rules = rewrite::load_rules("synthesized");
  return rules;
}

TEST_CASE("steps name their rules and directions") {
  const rewrite::RuleSet rules = {
      {"twice", identity("a=[*B]", "relu(relu(a))", "relu(a)")},
      {"factor", identity("a=[*B] b=[*B] c=[*B]", "add(mul(a, b), mul(a, c))", "mul(a, add(b, c))")}};
  const Derivation derivation =
      derive(identity("x=[n] y=[n]", "relu(relu(mul(x, add(x, y))))", "relu(add(mul(x, x), mul(x, y)))"), rules);
  REQUIRE(derivation.outcome == Outcome::derived);
  REQUIRE(derivation.steps.size() == 2);
  for (const Derivation::Step& step : derivation.steps) CHECK(step.reversed == (rules[step.rule].name == "factor"));
  CHECK(to_string(derivation.steps.back().term) == "relu(add(mul(x, x), mul(x, y)))");
}

TEST_CASE("a failure says why") {
  const rewrite::RuleSet rules = {{"grow", identity("a=[*B]", "relu(a)", "relu(add(a, 0))")}};
  const rewrite::Identity endless = identity("x=[n]", "relu(x)", "x");
  CHECK(derive(identity("x=[n]", "neg(x)", "x"), rules).outcome == Outcome::unconnected);
  CHECK(derive(identity("x=[n]", "relu(x)", "sum(x)"), rules).outcome == Outcome::unconnected);
  CHECK(derive(endless, rules, {.nodes = 10}).outcome == Outcome::not_found);
  CHECK(derive(endless, rules, {.stop = Stop(0.0)}).outcome == Outcome::stopped);
}

TEST_CASE("a starred identity must follow at every rank") {
  const rewrite::RuleSet matrices_only = {
      {"twice", identity("a=[m,n]", "swapaxes(swapaxes(a, axis1=0, axis2=1), axis1=0, axis2=1)", "a")}};
  const rewrite::Identity claim =
      identity("x=[*B,m,n]", "swapaxes(swapaxes(x, axis1=-1, axis2=-2), axis1=-1, axis2=-2)", "x");
  CHECK(derive(claim, matrices_only).outcome == Outcome::unconnected);
  CHECK(derive(claim, shipped()).outcome == Outcome::derived);
}

TEST_CASE("the shipped set derives identities of every family, by steps that are each true") {
  const std::vector<std::array<std::string, 3>> claims = {
      {"a=[m,n] b=[m,n]", "sub(add(a, b), b)", "a"},
      {"a=[m,n]", "sub(a, 0)", "mul(1, a)"},
      {"a=[*B,m,k] b=[k,n] c=[n,p]", "matmul(matmul(a, b), c)", "matmul(a, matmul(b, c))"},
      {"a=[p,m,k] v=[k] b=[k,n]", "matmul(add(a, v), b)", "add(matmul(a, b), matmul(v, b))"},
      {"a=[m,k] b=[n,k]", "transpose(matmul(a, transpose(b)))", "matmul(b, transpose(a))"},
      {"a=[m,k] b=[k,n]", "mean(matmul(a, b), axis=1, keepdims=true)", "matmul(a, mean(b, axis=1, keepdims=true))"},
      {"a=[m+p+q,k] b=[k,n]", "slice(matmul(a, b), axis=0, start=m, stop=m+p)",
       "matmul(slice(a, axis=0, start=m, stop=m+p), b)"},
      {"a=[q,p,m,k] b=[k,n]", "reshape(matmul(a, b), shape=[q*p*m,n])", "matmul(reshape(a, shape=[q*p*m,k]), b)"},
      {"a=[m,n] b=[p,n]", "slice(concat(a, b, axis=0), axis=0, start=m, stop=m+p)", "b"},
      {"a=[m,n,k] b=[p,n,k]", "sum(concat(a, b, axis=0), axis=0)", "add(sum(a, axis=0), sum(b, axis=0))"},
      {"a=[m,n] v=[n]", "min(sub(v, a), axis=0)", "sub(v, max(a, axis=0))"},
      {"a=[m,n] b=[m,n]", "mul(prod(a, axis=0), prod(b, axis=0))", "prod(mul(a, b), axis=0)"},
      {"s=[h,m,n] v=[h,n,d]", "matmul(softmax(s), v)", "div(matmul(exp(s), v), sum(exp(s), axis=2, keepdims=true))"},
      {"q=[m,d] k=[n,d] b=[d]", "softmax(matmul(q, transpose(add(k, b))))", "softmax(matmul(q, transpose(k)))"},
      {"x=[m,k] g=[k] w=[k,n]", "matmul(rms_norm(x, g, epsilon=0.5), w)",
       "matmul(rms_norm(x, 1, epsilon=0.5), mul(expand_dims(g, axis=1), w))"},
      {"x=[m,k] w=[k,n]", "matmul(rms_norm(x, 1, epsilon=0.5), w)",
       "div(matmul(x, w), sqrt(add(mean(mul(x, x), axis=1, keepdims=true), 0.5)))"},
      {"x=[n,c,8,8] k=[o,c,1,1]", "avg_pool(conv(x, k), kernel=[2,2], strides=[2,2])",
       "conv(avg_pool(x, kernel=[2,2], strides=[2,2]), k)"},
      {"a=[1,n]", "transpose(a)", "reshape(a, shape=[n,1])"},
  };
  for (const auto& [shapes, lhs, rhs] : claims) {
    INFO(std::string(lhs));
    const rewrite::Identity claim = identity(shapes, lhs, rhs);
    const Derivation derivation = derive(claim, shipped());
    REQUIRE(derivation.outcome == Outcome::derived);
    if (!ir::starred_names(claim.shapes).empty()) continue;
    for (const Derivation::Step& step : derivation.steps) {
      CHECK_FALSE(prove::refute(identity(shapes, lhs, to_string(step.term))));
    }
  }
}

}  // namespace
}  // namespace tautomer::synth
