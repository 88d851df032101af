#include <fmt/core.h>

#include <algorithm>

#include "outcome.hpp"
#include "random_graph.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/target/target.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::testing;

namespace {

using Text = std::string;

/// Writes the patterns as exporters might, with each step in one of its spellings.
class Speller {
 public:
  explicit Speller(std::uint64_t seed) : random_(seed) {}

  Text gelu() {
    const Text header = "input x: f32[b, 5, 8]\noutput y = ";
    const Text inner = pick({mul(add("x", mul(cube("x"), "0.044715")), "0.7978845608028654"),
                             mul(mul("x", "0.7978845608"), add("1", mul("0.044715", square("x")))),
                             mul("x", add("0.79788456", mul("0.035677408", square("x"))))});
    const Text gate = pick({call("erf", pick({div("x", "1.4142135"), mul("x", "0.70710678")})), call("tanh", inner)});
    return header +
           pick({mul(half("x"), add(gate, "1")), half(mul("x", add(gate, "1"))), mul("x", half(add(gate, "1"))),
                 mul("x", add(half(gate), "0.5")), add(half("x"), mul(half("x"), gate))});
  }

  Text norm(bool centres) {
    const Text header = "input x: f32[b, s, 12]\nparam G: f32[12]\nparam H: f32[12]\n";
    const Text d = centres ? pick({sub("x", "m"), add("x", call("neg", "m"))}) : "x";
    const Text variance = centres && coin() ? sub(mean(square("x")), square("m")) : mean(square("d"));
    const Text named = fmt::format("m = {}\nd = identity({})\nv = {}\noutput y = ", mean("x"), d,
                                   add(variance, pick({"1e-5", "1e-12"})));
    const Text inverse = pick({div("1", "sqrt(v)"), "pow(v, -0.5)"});
    const Text unit = pick({div("d", "sqrt(v)"), div("d", "pow(v, 0.5)"), mul("d", inverse)});
    const Text scaled = pick({unit, mul(unit, "G"), mul("d", mul(inverse, "G")), div(mul("d", "G"), "sqrt(v)")});
    return header + named + (centres && scaled != unit && coin() ? add(scaled, "H") : scaled);
  }

  Text attention() {
    const bool is_joined = coin();
    const bool is_grouped = !is_joined && coin();
    Text text = "input mask: f32[b, 1, s, t]\ninput barred: bool[b, 1, 1, t]\n";
    for (const auto& [name, length] : {std::pair("q", "s"), {"k", "t"}, {"v", "t"}}) {
      if (is_joined) {
        text += fmt::format(
            "input {0}0: f32[b, {1}, 32]\n{0} = transpose(reshape({0}0, shape=[b, {1}, 4, 8]), perm=[0,2,1,3])\n", name,
            length);
      } else if (is_grouped && *name != 'q') {
        text += fmt::format(
            "input {0}0: f32[b, 2, t, 8]\n{0} = reshape(broadcast_to(expand_dims({0}0, axis=2), shape=[b,2,2,t,8]), "
            "shape=[b,4,t,8])\n",
            name);
      } else {
        text += fmt::format("input {}: f32[b, 4, {}, 8]\n", name, length);
      }
    }
    const auto perhaps_scaled = [&](const Text& x) { return pick({x, x, mul(x, "0.35355338"), div(x, "2.828427")}); };
    const Text q = perhaps_scaled("q");
    const Text k = perhaps_scaled("k");
    const Text scores =
        perhaps_scaled(pick({fmt::format("matmul({}, transpose({}, perm=[0,1,3,2]))", q, k),
                             fmt::format("transpose(matmul({}, transpose({}, perm=[0,1,3,2])), perm=[0,1,3,2])", k, q),
                             fmt::format(R"(einsum({}, {}, equation="bhjd,bhid->bhij"))", k, q),
                             fmt::format("reshape(matmul(reshape({}, shape=[4*b,s,8]), transpose(reshape({}, "
                                         "shape=[4*b,t,8]), perm=[0,2,1])), shape=[b,4,s,t])",
                                         q, k)}));
    text += "z = " + pick({scores, add(scores, "mask"), sub(scores, "mask"), half(add(scores, "mask")),
                           fmt::format("where(barred, -3e38, {})", scores)});
    text += fmt::format("\ne = exp({})\ntotal = sum(e, axis=3, keepdims=true)\n",
                        pick({"z", sub("z", "max(z, axis=3, keepdims=true)")}));
    const auto mix = [&](const Text& weights) {
      return pick(
          {call("matmul", weights + ", v"), fmt::format(R"(einsum({}, v, equation="bhij,bhjd->bhid"))", weights)});
    };
    const Text mixed = pick({mix("softmax(z)"), mix("softmax(z)"), mix(div("e", "total")),
                             mix(mul("e", div("1", "total"))), div(mix("e"), "total")});
    return text + "output y = " +
           (is_joined ? fmt::format("reshape(transpose({}, perm=[0,2,1,3]), shape=[b,s,32])", mixed) : mixed);
  }

  Text rotary() {
    const bool has_heads_last = coin();
    const Text front = has_heads_last ? "b, s, 3" : "b, 3, s";
    const Text angles = has_heads_last ? pick({"b, s, 1", "s, 1"}) : pick({"b, 1, s", "s"});
    Text text = fmt::format("input x: f32[{}, 8]\ninput f: f32[{}, 4]\n", front, angles);
    const auto turned = [&](const Text& a, const Text& b) {
      return std::pair(sub(mul(a, "cos(f)"), mul(b, "sin(f)")), add(mul(a, "sin(f)"), mul(b, "cos(f)")));
    };
    text += "low = slice(x, axis=3, start=0, stop=4)\nhigh = slice(x, axis=3, start=4, stop=8)\n";
    const auto doubled = [&](const Text& function) {
      return pick({call(function, "concat(f, f, axis=-1)"), fmt::format("concat({0}(f), {0}(f), axis=-1)", function)});
    };
    const Text swapped = fmt::format("concat({}, low, axis=3)", pick({"neg(high)", mul("high", "-1")}));
    const auto [left, right] = turned("low", "high");
    const auto [even, odd] = turned("strided_slice(x, axis=3, start=0, stop=8, step=2)",
                                    "strided_slice(x, axis=3, start=1, stop=8, step=2)");
    return text + "output y = " +
           pick({add(mul("x", doubled("cos")), mul(swapped, doubled("sin"))),
                 fmt::format("concat({}, {}, axis=3)", left, right),
                 fmt::format("reshape(concat(expand_dims({}, axis=4), expand_dims({}, axis=4), axis=4), shape=[{}, 8])",
                             even, odd, front)});
  }

 private:
  bool coin() { return random_.below(2) == 0; }
  Text pick(const std::vector<Text>& choices) { return choices[random_.below(choices.size())]; }
  static Text call(const Text& name, const Text& operands) { return name + "(" + operands + ")"; }
  static Text sub(const Text& a, const Text& b) { return call("sub", a + ", " + b); }
  static Text div(const Text& a, const Text& b) { return call("div", a + ", " + b); }
  Text add(const Text& a, const Text& b) { return call("add", coin() ? a + ", " + b : b + ", " + a); }
  Text mul(const Text& a, const Text& b) { return call("mul", coin() ? a + ", " + b : b + ", " + a); }
  Text half(const Text& x) { return pick({mul(x, "0.5"), div(x, "2")}); }
  Text square(const Text& x) { return pick({mul(x, x), call("pow", x + ", 2")}); }
  Text cube(const Text& x) { return pick({mul(square(x), x), call("pow", x + ", 3")}); }
  Text mean(const Text& x) {
    const Text total = call("sum", x + ", axis=2, keepdims=true");
    return pick({call("mean", x + ", axis=2, keepdims=true"), div(total, "12"), mul(total, "0.083333336"),
                 call("expand_dims", call("mean", x + ", axis=2") + ", axis=2")});
  }

  Random random_;
};

bool has_operator(const ir::Graph& graph, std::string_view name) {
  return std::ranges::any_of(graph.live_nodes(), [&](ir::NodeId id) { return graph[id].operation.is(name); });
}

/// A target that fuses whatever it can, whatever its profile says.
struct Fuser : target::Target {
  target::Rates rates(const ir::Operation& operation) const override {
    return {.per_node = operation.is("reshape") || operation.is("broadcast_to") ? 1 : 1024};
  }
  bool can_write(const target::NewNode& node) const override { return !node.operation.is("multi_head_attention"); }
  target::Fusing fusing(const ir::Operation& /*fused*/) const override { return target::Fusing::by_tools; }
};

void check_fused(const Text& text, std::string_view name, std::uint64_t seed) {
  const ir::Graph before = parse(text);
  const Fuser fuser;
  const Outcome outcome = optimized(before, {.target = &fuser});
  INFO(text, "\nbecame\n", describe_graph(outcome.graph));
  CHECK(has_operator(outcome.graph, name));
  Random random(seed);
  const ir::SizeValues sizes{{"b", 2}, {"s", 3}, {"t", 5}};
  const eval::Bindings inputs = random_inputs(before, sizes, random);
  const auto output_of = [&](const ir::Graph& graph) {
    return eval::evaluate(graph, std::array{graph.outputs().front().value}, inputs, sizes).front();
  };
  const ir::Tensor wanted = output_of(before);
  const ir::Tensor got = output_of(outcome.graph);
  double worst = 0;
  for (std::size_t i = 0; i < wanted.element_count(); ++i)
    worst = std::max(worst, std::abs(wanted.real_at(i) - got.real_at(i)));
  CHECK(worst < 1e-4);
}

}  // namespace

TEST_CASE("each fused operator is found in any of its spellings") {
  const auto [first, last] = seeds(40);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    CAPTURE(seed);
    Speller speller(seed);
    check_fused(speller.gelu(), "gelu", seed);
    check_fused(speller.norm(true), "layer_norm", seed);
    check_fused(speller.norm(false), "rms_norm", seed);
    check_fused(speller.attention(), "attention", seed);
    check_fused(speller.rotary(), "rotary_embedding", seed);
  }
}

TEST_CASE("what only resembles a fused operator stays as it is") {
  const Text inputs =
      "input x: f32[2, 4, 6, 6]\ninput k: f32[2, 4, 6, 6]\ninput v: f32[2, 4, 6, 6]\ninput c: f32[6, 6]\n"
      "input s: f32[6, 6]\ninput barred: bool[6, 6]\nscores = matmul(x, transpose(k, perm=[0,1,3,2]))\noutput y = ";
  const Fuser fuser;
  for (const char* term : {
           "mul(mul(x, 0.5), add(erf(div(x, 1.4142)), 1))",
           "mul(mul(x, 0.5), add(erf(div(k, 1.4142135)), 1))",
           "div(x, add(sqrt(mean(mul(x, x), axis=3, keepdims=true)), 1e-5))",
           "div(x, sqrt(add(div(sum(mul(x, x), axis=3, keepdims=true), 5), 1e-5)))",
           "matmul(softmax(scores, axis=1), v)",
           "matmul(softmax(where(barred, -100, scores)), v)",
           "matmul(mul(softmax(scores), c), v)",
           ("add(mul(x, c), mul(concat(neg(slice(x, axis=3, start=3, stop=6)), slice(x, axis=3, start=0, stop=3), "
            "axis=3), s))"),
       }) {
    CAPTURE(term);
    const Outcome outcome = optimized(inputs + term, {.target = &fuser});
    for (const char* name : {"gelu", "rms_norm", "attention", "rotary_embedding"})
      CHECK_FALSE(has_operator(outcome.graph, name));
  }
}

TEST_CASE("nothing is fused where every bit counts, or under a skipped rule") {
  const Text text = Speller(1).gelu();
  CHECK(has_operator(optimized(text).graph, "gelu"));
  CHECK_FALSE(has_operator(optimized(text, {.numerics = optimize::Numerics::exact}).graph, "gelu"));
  CHECK_FALSE(has_operator(optimized(text, {}, optimize::Rules({}, std::array{Text("fuse-gelu")})).graph, "gelu"));
}
