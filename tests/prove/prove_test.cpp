#include "tautomer/prove/prove.hpp"

#include <thread>

#include "identity_text.hpp"
#include "tautomer/prove/check_rule.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "testing.hpp"

namespace tautomer::prove {
namespace {

using rewrite::Proof;
using testing::identity;

void check_all(std::string_view text, Outcome outcome, std::optional<Proof> proof) {
  for (const rewrite::Rule& rule : rewrite::parse_rules_text(text, "test.tr")) {
    const Verdict verdict = prove(rule.identity);
    INFO(rule.name, ": ", to_string(verdict, rule.identity));
    CHECK(verdict.outcome == outcome);
    CHECK(verdict.proof == proof);
    if (outcome == Outcome::proved) CHECK_FALSE(refute(rule.identity).has_value());
  }
}

void check_proved(std::string_view text) { check_all(text, Outcome::proved, Proof::all_sizes); }
void check_refuted(std::string_view text) { check_all(text, Outcome::refuted, std::nullopt); }

/// True, but each cut of one operand asks for another of the other.
rewrite::Identity crossed_cuts() {
  return identity("u=[m] v=[p]", "sum(add(concat(u, v, axis=0), concat(v, u, axis=0)))", "mul(add(sum(u), sum(v)), 2)");
}

}  // namespace

TEST_CASE("axes, permutations and attributes as variables") {
  check_proved(R"(
axis: relu(max(a, axis=len(A))) => max(relu(a), axis=len(A)) for a=[*A,m,*B]
order: transpose(transpose(a, perm=p), perm=q) => transpose(a, perm=p[q]) for a=[*B] p=perm(B) q=perm(B)
epsilon: rms_norm(a, 1, epsilon=e) => div(a, sqrt(add(mean(mul(a, a), axis=-1, keepdims=true), e))) for a=[*B,n] e=[]
window: conv(pad(x, pads=[0,0,p,0,0,q]), w, strides=[s]) => conv(x, w, strides=[s], pads=[p,q]) for x=[n,c,m] w=[o,c,k] s>=1 p>=0 q>=0
)");
  check_refuted(R"(
axis: sum(a, axis=len(A)) => sum(a, axis=-1) for a=[*A,m,m]
order: transpose(transpose(a, perm=p), perm=q) => transpose(a, perm=q[p]) for a=[*B] p=perm(B) q=perm(B)
epsilon: rms_norm(a, 1, epsilon=e) => rms_norm(a, 1) for a=[*B,n] e=[]
window: conv(pad(x, pads=[0,0,p,0,0,q]), w) => conv(x, w, pads=[q,p]) for x=[n,c,m] w=[o,c,k] p>=0 q>=0
halves: mean(concat(a, b, axis=0), axis=0) => div(add(mean(a, axis=0), mean(b, axis=0)), 2) for a=[p] b=[m]
)");
}

TEST_CASE("positions as values") {
  check_refuted(R"(
flat: sum(triangle(a)) => sum(triangle(reshape(a, shape=[1,m*n]))) for a=[m,n]
turned: max(triangle(a)) => max(triangle(reshape(a, shape=[n,m]))) for a=[m,n]
whole: triangle(a) => a for a=[m,n]
running: cumsum(a, axis=0) => a for a=[m]
split: where(less(1, arange(shape=[n+2], type="f64")), div(maximum(a, max(slice(a, axis=0, start=0, stop=2))), b), 0)
  => where(less(1, arange(shape=[n+2], type="f64")), div(max(slice(a, axis=0, start=0, stop=2)), b), 0) for a=[n+2] b=[]
truth: mul(a, cast(sizes(values=[n], shape=[], type="bool"), to="f64")) => mul(a, n) for a=[n]
)");
  check_proved("twice: triangle(neg(a)) => neg(triangle(a)) for a=[m,n]");
}

TEST_CASE("a branch that is not taken may be undefined") {
  check_refuted(R"(
shapes c=bool[n] x=[n]
inverse: div(1, where(c, 1, div(1, x))) => add(div(x, where(c, x, 1)), mul(0, where(c, 0, div(1, x))))
cancel: mul(x, where(equal(x, 0), 0, div(1, x))) => add(mul(x, 0), 1)
)");
  check_proved(R"(
shapes c=bool[n] x=[n] y=[n]
scale: mul(where(c, div(1, x), 0), y) => where(c, div(y, x), 0)
same: where(c, div(y, x), div(1, x)) => div(where(c, y, 1), x)
)");
}

TEST_CASE("an index that is out of range proves and tests nothing") {
  CHECK_FALSE(holds_for_all_sizes(identity("a=[3]", "mul(gather(a, 10000000000), 0)", "0")));
  CHECK_FALSE(prove(identity("a=[3]", "gather(a, 5)", "gather(a, 6)")).proof.has_value());
}

TEST_CASE("a high power of a quotient does not overflow the stack") {
  const std::string power = "prod(broadcast_to(div(1, add(a, b)), shape=[20000]))";
  CHECK_FALSE(holds_for_all_sizes(identity("a=[] b=[]", power, "mul(2, " + power + ")")));
}

TEST_CASE("a condition on a huge variable is tried on a part of it") {
  CHECK(
      prove(rewrite::parse_rules_text("r: abs(a) => a for a=[1000000,1000000] when a > 0", "r.tr")[0].identity).proof ==
      Proof::all_sizes);
}

TEST_CASE("a bounded proof of several stars covers all that it says") {
  CHECK(prove(identity("a=[*A,*B]", "sum(a)", "sum(transpose(a))")).detail == "all sizes, with up to 2 starred axes");
}

TEST_CASE("conditions on values") {
  check_proved(R"(
shapes a=[*B] b=[*B] c=[*B]
cancel: div(mul(a, c), c) => a when c != 0
undo: exp(log(a)) => a when a > 0
split: log(mul(a, b)) => add(log(a), log(b)) when a > 0 and b > 0
bounds: clip(a, b, c) => maximum(minimum(a, c), b) when b <= c
)");
  check_refuted(R"(
shapes a=[*B] b=[*B] c=[*B]
cancel: div(mul(a, c), c) => a when c >= 0
undo: exp(log(a)) => a when a != 0
split: log(mul(a, b)) => add(log(a), log(b)) when a < 0 and b < 0
bounds: clip(a, b, c) => maximum(minimum(a, c), b)
)");
}

TEST_CASE("odd and even functions, and infinities") {
  check_proved(R"(
shapes a=[*B] b=[*B]
odd: tanh(sub(a, b)) => neg(tanh(sub(b, a)))
even: cos(neg(a)) => cos(a)
circle: add(mul(sin(a), sin(a)), mul(cos(a), cos(a))) => add(mul(a, 0), 1)
log: log(exp(a)) => a
lowest: maximum(a, -inf) => a
mask: add(a, exp(add(b, -inf))) => a
)");
  check_refuted(R"(
shapes a=[*B]
odd: sin(neg(a)) => sin(a)
highest: maximum(a, inf) => a
undefined: add(a, mul(sub(a, a), inf)) => a
)");
}

TEST_CASE("several outputs are equal one by one") {
  const std::string shapes = "shapes x=[m,k] u=[k,n] v=[k,n]\n";
  const std::string parts =
      "slice(matmul(x, concat(u, v, axis=1)), axis=1, start=0, stop=n), slice(matmul(x, concat(u, v, axis=1)), axis=1, "
      "start=n, stop=2*n)";
  check_proved(shapes + "join: matmul(x, u), matmul(x, v) => " + parts);
  check_refuted(shapes + "swap: matmul(x, v), matmul(x, u) => " + parts);
}

TEST_CASE("sums of products") {
  check_proved(R"(
shapes a=[m,k] b=[k,n] c=[n,p] v=[k] x=[n,n] y=[n,n]
assoc: matmul(matmul(a, b), c) => matmul(a, matmul(b, c))
einsum: einsum(a, b, c, equation="ij,jk,kl->li") => transpose(matmul(a, matmul(b, c)))
trace: einsum(matmul(x, y), equation="ii->") => einsum(matmul(y, x), equation="ii->")
mean: mean(add(a, v), axis=0) => add(div(sum(a, axis=0), m), v)
decimal: add(mul(a, 0.1), mul(a, 0.2)) => mul(a, 0.3)
)");
  check_refuted(R"(
shapes x=[n,n] y=[n,n]
commute: matmul(x, y) => matmul(y, x)
trace: sum(mul(x, y)) => sum(mul(x, transpose(y)))
large: matmul(x, y) => matmul(y, x) for x=[64,64] y=[64,64]
last-place: mul(x, 0.1) => mul(x, 0.10000000000000002)
)");
}

TEST_CASE("cuts and reshapes") {
  check_proved(R"(
shapes a=[m,n] b=[p,n] c=[m+p,n] u=[m] v=[p] w=[2,n]
mean: mean(concat(a, b, axis=0), axis=0) => div(add(sum(a, axis=0), sum(b, axis=0)), m+p)
rejoin: max(concat(slice(c, axis=0, start=p, stop=m+p), slice(c, axis=0, start=0, stop=p), axis=0)) => max(c)
regroup: reshape(reshape(transpose(a), shape=[m,n]), shape=[n,m]) => transpose(a)
any-order: prod(reshape(a, shape=[n,m])) => prod(transpose(a))
tail: concat(slice(a, axis=0, start=0, stop=1), slice(a, axis=0, start=1, stop=m), axis=0) => a
tail-sum: add(sum(slice(u, axis=0, start=0, stop=1)), sum(slice(u, axis=0, start=1, stop=m))) => sum(u)
pair: add(max(w, axis=0), min(w, axis=0)) => sum(w, axis=0)
pick: gather(relu(a), -1, axis=0) => relu(gather(a, m-1, axis=0))
padded: sum(pad(a, pads=[1,0,2,3])) => sum(a)
)");
  check_refuted(R"(
shapes a=[m,n] b=[p,n]
leaves: slice(relu(a), axis=0, start=0, stop=n) => relu(slice(a, axis=0, start=0, stop=n))
leaves-late: mul(sum(slice(a, axis=0, start=m-1, stop=20)), 0) => 0
empty-max: max(slice(a, axis=0, start=1, stop=m)) => max(slice(a, axis=0, start=1, stop=m))
shapes: concat(a, b, axis=0) => concat(a, a, axis=0)
broadcast: sub(a, a) => 0
transposed: reshape(a, shape=[n,m]) => transpose(a)
)");
}

TEST_CASE("order") {
  check_proved(R"(
shapes a=[m,n] b=[m,n] v=[n]
split: sub(relu(a), relu(neg(a))) => a
square: relu(mul(sub(a, b), sub(a, b))) => mul(sub(b, a), sub(b, a))
scale: max(mul(a, relu(v)), axis=0) => mul(max(a, axis=0), relu(v))
flip: min(neg(a), axis=1) => neg(max(a, axis=1))
spread: relu(sub(max(a, axis=0), mean(a, axis=0))) => sub(max(a, axis=0), mean(a, axis=0))
above: relu(sub(a, max(a, axis=0))) => mul(a, 0)
double: relu(add(a, relu(a))) => mul(relu(a), 2)
magnitude: abs(mul(a, b)) => mul(abs(a), abs(b))
choice: where(less(a, b), b, a) => maximum(a, b)
cube: max(mul(a, mul(a, a))) => pow(max(a), 3)
monotone: min(mul(relu(a), a), axis=0) => mul(relu(min(a, axis=0)), min(a, axis=0))
falling: max(exp(neg(a))) => exp(neg(min(a)))
negated-origin: relu(sub(sub(a, b), sub(sub(a, b), sub(b, a)))) => relu(sub(b, a))
circular: relu(add(sub(sub(a, b), a), sub(add(b, b), a))) => relu(neg(sub(a, b)))
even: prod(concat(neg(a), neg(b), axis=0), axis=0) => prod(mul(a, b), axis=0)
)");
  check_refuted(R"(
shapes a=[m,n] b=[m,n] v=[n]
scale: max(mul(a, v), axis=0) => mul(max(a, axis=0), v)
far: relu(sub(a, 1000000)) => mul(a, 0)
narrow: relu(sub(0.001, abs(sub(mul(a, 8), 1001)))) => mul(a, 0)
long: relu(sub(add(mul(a, 0), m), 12)) => mul(a, 0)
square: max(mul(a, a)) => mul(max(a), max(a))
pole: max(div(1, a)) => div(1, min(a))
infinite: add(a, inf) => a
rounded: cast(cast(a, to="f32"), to="f64") => a
tie: where(less(a, b), 1, 0) => where(less(b, a), 0, 1)
)");
}

TEST_CASE("both sides must be defined at the same inputs") {
  check_proved(R"(
shapes a=[m,n] b=[m,n] c=[n,p] s=[]
hoist: matmul(div(a, s), c) => div(matmul(a, c), s)
twice: div(div(a, b), s) => div(a, mul(b, s))
shift: softmax(add(a, s)) => softmax(a)
logistic: add(sigmoid(a), sigmoid(neg(a))) => add(mul(a, 0), 1)
moved: transpose(log(sqrt(a))) => log(sqrt(transpose(a)))
)");
  check_refuted(R"(
shapes a=[m] b=[m] c=[m]
cancel: div(mul(a, b), b) => a
hidden: sub(div(a, b), div(a, b)) => sub(a, a)
flip: div(a, div(b, c)) => div(mul(a, c), b)
root: mul(sqrt(a), sqrt(a)) => a
zero: div(a, sqrt(a)) => sqrt(a)
linear: exp(add(a, b)) => add(exp(a), exp(b))
size: div(mul(a, m-1), m-1) => a
)");
}

TEST_CASE("conditions") {
  check_proved(R"(
shapes a=[m,n] v=[k]
fits: slice(relu(a), axis=0, start=0, stop=n) => relu(slice(a, axis=0, start=0, stop=n)) when n <= m
square: sum(mean(a, axis=0)) => sum(mean(a, axis=1)) when m == n
unit: max(a, axis=0) => sum(a, axis=0) when m < 2
even: prod(neg(a), axis=0) => prod(a, axis=0) when m % 2 == 0
product: mul(mean(a), k) => add(sum(a), mul(sum(v), 0)) when k == m*n
)");
  check_refuted(R"(
shapes a=[m,n]
odd: prod(neg(a), axis=0) => prod(a, axis=0) when m % 2 == 1
large: a => neg(a) when m > 100
unequal: sum(mean(a, axis=0)) => sum(mean(a, axis=1)) when m != n
)");
  CHECK(prove(identity("a=[m]", "a", "neg(a)", "m < 1")).outcome == Outcome::undecided);
}

TEST_CASE("starred axes") {
  check_proved(R"(
shapes a=[*B,m,k] b=[k,n] c=[*B,k,n] v=[*B,k] x=[*B,*C] y=[*C]
fold: reshape(matmul(a, b), shape=[B*m,n]) => matmul(reshape(a, shape=[B*m,k]), b)
swap: swapaxes(matmul(a, c), axis1=-1, axis2=-2)
  => matmul(swapaxes(c, axis1=-1, axis2=-2), swapaxes(a, axis1=-1, axis2=-2))
vector: sum(matmul(v, b), axis=-1) => matmul(v, sum(b, axis=1))
zero: sum(sub(v, v), axis=-1) => broadcast_to(0, shape=[*B])
count: mul(mean(v), B*k) => sum(v)
two: sub(add(x, y), y) => x
)");
  check_refuted(R"(
front: sum(a, axis=0) => sum(a, axis=-2) for a=[*B,m,m]
reversed: sum(mul(transpose(a), 0)) => sum(sub(reshape(transpose(a), shape=[*B]), relu(a))) for a=[*B]
late: reshape(transpose(a), shape=[B]) => reshape(a, shape=[B]) for a=[*B]
)");
  // True, but no step of the argument about blocks applies to reversed axes.
  check_all("twice: transpose(transpose(a)) => a for a=[*B]", Outcome::proved, Proof::bounded);
}

TEST_CASE("convolution is linear") {
  check_proved(R"(
shapes x=[b,c,h,w] u=[f,c,3,3] v=[f,c,3,3]
kernels: add(conv(x, u, pads=[1,1,1,1]), conv(x, v, pads=[1,1,1,1])) => conv(x, add(u, v), pads=[1,1,1,1])
strided: conv(neg(x), u, pads=[1,1,1,1], strides=[2,2]) => neg(conv(x, u, pads=[1,1,1,1], strides=[2,2]))
)");
}

TEST_CASE("the solver takes what the normal form leaves") {
  const rewrite::Identity hard = crossed_cuts();
  CHECK(prove(hard).proof == Proof::bounded);
  const std::atomic<bool> interrupt = true;
  const Verdict stopped = prove(hard, {.stop = Stop(std::nullopt, &interrupt)});
  CHECK(stopped.outcome == Outcome::undecided);
  CHECK(stopped.detail == "the proof was stopped");
  CHECK(prove(hard, {.use_solver = false}).outcome == Outcome::undecided);
  CHECK(prove(hard, {.use_solver = false}).proof == Proof::tested);
  check_all("double-angle: sin(add(a, a)) => mul(2, mul(sin(a), cos(a))) for a=[]", Outcome::undecided, Proof::tested);
}

TEST_CASE("a counterexample gives sizes and values") {
  const rewrite::Identity wrong = identity("a=[*B,2,2]", "mul(a, 0)", "add(mul(a, 0), 1)");
  const std::optional<Counterexample> found = refute(wrong);
  REQUIRE(found.has_value());
  Counterexample shown = *found;
  shown.variables.at(0).values = {1, 2, 3, 0.5};
  CHECK(to_string(shown, wrong) ==
        "*B = []\na = [[1, 2], [3, 0.5]]\nat [0, 0] the left side is 0 and the right side is 1\n");
}

TEST_CASE("an operator from outside the library has proofs") {
  const ir::Operator norm{.name = "squared_norm", .define = [](ir::Definition& steps, const ir::Operation&) {
                            const ir::StepId x = ir::Definition::operand(0);
                            return steps.reduce(ir::Fold::sum, steps.map(ir::Function::mul, {x, x}), {0}, false);
                          }};
  ir::OperatorTable operators = ir::builtin_operators();
  operators.add(norm);
  const rewrite::RuleSet rules = rewrite::parse_rules_text(
      "shapes v=[n]\ndot: squared_norm(v) => matmul(v, v)\nwrong: squared_norm(v) => sum(v)", "test.tr", operators);
  CHECK(holds_for_all_sizes(rules[0].identity));
  CHECK(refute(rules[1].identity).has_value());
}

TEST_CASE("threads reach the same verdicts") {
  const rewrite::Identity hard = crossed_cuts();
  std::string other;
  std::thread thread([&] { other = to_string(prove(hard), hard); });
  const std::string own = to_string(prove(hard), hard);
  thread.join();
  CHECK(own == other);
}

TEST_CASE("what a rule states is verified") {
  rewrite::Rule rule{.name = "twice", .identity = identity("a=[m]", "add(a, add(a, a))", "mul(a, 3)"), .place = "f:3"};
  rule.lhs_flops = ir::parse_size("2*m", {});
  rule.direction = rewrite::Direction::forward;
  CHECK(check_rule(rule).cost_faults.empty());
  CHECK(check_rule(rule).proof_confirmed);

  rule.rhs_flops = rule.lhs_flops;
  rule.direction = rewrite::Direction::both;
  CHECK(check_rule(rule).cost_faults.size() == 2);

  rule = {.identity = identity("a=[*B]", "transpose(transpose(a))", "a"), .proof = Proof::all_sizes};
  CHECK_FALSE(check_rule(rule).proof_confirmed);
  rule = {.name = "clash", .identity = identity("a=[m,n]", "matmul(a, a)", "a"), .place = "f:3"};
  CHECK_ERROR(check_rule(rule), "f:3: rule 'clash'");
}

TEST_CASE("every built-in rule is proved, and is what it states") {
  for (const char* set : {"synthesized", "core"}) {
    for (const rewrite::Rule& rule : rewrite::load_rules(set)) {
      const RuleCheck check = check_rule(rule);
      INFO(rule.place, ": ", rule.name, ": ", to_string(check.verdict, rule.identity));
      CHECK(check.verdict.outcome == Outcome::proved);
      CHECK(check.proof_confirmed);
      CHECK(check.cost_faults.empty());
    }
  }
}

}  // namespace tautomer::prove
