#include "tautomer/optimize/optimize.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "outcome.hpp"
#include "random_graph.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/optimize/specialize.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/target/targets.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::optimize;
using namespace tautomer::testing;
using Names = std::vector<std::string>;

namespace {

const std::string adapter = R"(
input x: f32[b, 1, 16]
input p: f32[16, r]
input q: f32[r, 32]
output y = matmul(x, matmul(p, q)))";

}  // namespace

TEST_CASE("an order that hangs on sizes waits for a range or a typical size") {
  const Outcome open = optimized(adapter);
  CHECK(open.is_unchanged());
  REQUIRE(open.report.declined.size() == 1);
  CHECK(to_string(open.report.declined.front().cheaper_when) == "3*b*r < 32*(b + r)");

  CHECK(optimized("dim r = 1..8" + adapter).term() == "matmul(matmul(x, p), q)");
  CHECK(optimized(adapter, {.assumed = {{"b", 2}}}).term() == "matmul(matmul(x, p), q)");
  CHECK(optimized(adapter, {.assumed = {{"b", 100}, {"r", 100}}}).is_unchanged());
}

TEST_CASE("a product of weights stays precomputed, unless it is far larger than its factors") {
  const auto with_width = [](const std::string& n) {
    return "input x: f32[" + n + "]\nparam p: f32[" + n + ", 2]\nparam q: f32[2, " + n +
           "]\noutput y = matmul(x, matmul(p, q))";
  };
  CHECK(optimized(with_width("16")).is_unchanged());
  CHECK(optimized(with_width("4096")).term() == "matmul(matmul(x, p), q)");
}

TEST_CASE("the synthesized rules alone distribute, reorder and share") {
  const Rules synthesized(Names{"synthesized"});
  const Outcome lora = optimized(R"(
input x: f32[4, 256]
input p: f32[256, 8]
input q: f32[8, 256]
param W: f32[256, 256]
output y = matmul(x, add(W, matmul(p, q))))",
                                 {}, synthesized);
  CHECK(lora.flops() == "558080");

  // Neither change pays alone.
  const Outcome shared = optimized(R"(
input p: f32[96, 96]
input q: f32[96, 96]
input u: f32[96, 96]
input v: f32[96, 96]
output y = matmul(matmul(u, p), q)
output z = matmul(matmul(v, p), q))",
                                   {}, synthesized);
  CHECK(shared.report.after->operators == 3);
  REQUIRE(shared.report.applied.size() == 1);
  CHECK_FALSE(shared.report.applied.front().rules.empty());
}

TEST_CASE("a product that is needed anyway is not computed twice") {
  CHECK(optimized(R"(
input x: f32[8, 8]
input p: f32[8, 8]
input q: f32[8, 1]
output h = matmul(x, p)
output y = matmul(h, q))")
            .is_unchanged());
}

TEST_CASE("contractions are ordered through head-splitting reshapes") {
  const Outcome outcome = optimized(R"(
input q: f32[2, 4, 1, 24]
input cache: f32[2, 128, 32]
param W: f32[32, 96]
keys = transpose(reshape(matmul(cache, W), shape=[2,128,4,24]), perm=[0,2,3,1])
output y = matmul(q, keys))");
  CHECK(outcome.flops() == std::to_string(8 * (2 * 24 * 32 + 2 * 128 * 32)));
}

TEST_CASE("layers merge, and means move before them") {
  const std::string layer = "input x: f32[b, s, 8]\nparam W: f32[8, 8]\nparam B: f32[8]\nh = add(matmul(x, W), B)\n";
  CHECK(optimized(layer + "output y = add(matmul(h, W), B)").flops() == "136*b*s");
  CHECK(optimized(layer + "output y = mean(h, axis=1)", {.assumed = {{"s", 9}}}).flops() == "8*b*s + 136*b");
}

TEST_CASE("a selected row is all that a head computes") {
  ir::Graph graph = parse(R"(
input x: f32[b, s, 8]
param G: f32[8]
param W: f32[8, 100]
output other = relu(x)
output logits = matmul(layer_norm(gelu(x), G), W))");
  select_outputs(graph, Names{"logits[:, -1]"});
  const Outcome outcome = optimized(graph);
  CHECK(outcome.flops() == "1616*b");
  CHECK(outcome.graph.outputs().size() == 1);
  CHECK_ERROR(select_outputs(graph, Names{"logit"}), "did you mean 'logits'?");
  CHECK_ERROR(select_outputs(graph, Names{"logits[0, 100]"}), "outside an axis of size 100");
  CHECK_ERROR(select_outputs(graph, Names{"logits[::2]"}), "step");
}

TEST_CASE("batch normalization folds into a convolution, which follows the pooling") {
  const Outcome outcome = optimized(R"(
input x: f32[1, 8, 16, 16]
param K: f32[4, 8, 1, 1]
param G: f32[4]
const variance: f32[4] = [1, 2, 3, 4]
output y = avg_pool(batch_norm(conv(x, K), G, G, G, variance), kernel=[2,2], strides=[2,2]))");
  CHECK(outcome.report.after->operators == 2);
  CHECK(outcome.flops() == std::to_string((8 * 256) + (4 * 64 * 17)));
}

TEST_CASE("a binding switches a path off") {
  const ir::Graph graph = parse(R"(
input x: f32[n, 8]
input gate: f32[2]
param U: f32[8, 8]
param V: f32[8, 8]
output y = add(mul(tanh(matmul(x, U)), gather(gate, 0)), mul(tanh(matmul(x, V)), gather(gate, 1))))");
  CHECK(optimized(graph).is_unchanged());
  const ir::Tensor gate = ir::Tensor::of_reals(ir::ElementType::f32, {2}, std::vector<double>{0, 1});
  CHECK(optimized(bind_inputs(graph, {{"gate", gate}})).term() == "tanh(matmul(x, V))");
}

TEST_CASE("nothing is reassociated in half precision, across an infinity, or under exact numerics") {
  const auto chain = [](const std::string& type) {
    return "input x: " + type + "[64]\ninput p: " + type + "[64, 2]\ninput q: " + type +
           "[2, 64]\noutput y = matmul(x, matmul(p, q))";
  };
  CHECK_FALSE(optimized(chain("f32")).is_unchanged());
  CHECK_FALSE(optimized(chain("i32"), {.numerics = Numerics::exact}).is_unchanged());
  CHECK(optimized(chain("f16")).is_unchanged());
  CHECK(optimized(chain("f32"), {.numerics = Numerics::exact}).is_unchanged());
  CHECK(optimized("input x: f32[2]\nconst mask: f32[2] = [0, -inf]\noutput y = add(add(x, mask), 1)").is_unchanged());
}

TEST_CASE("a variance is not multiplied out") {
  CHECK(
      optimized("input x: f32[64, 512]\nd = sub(x, mean(x, axis=1, keepdims=true))\noutput y = mean(mul(d, d), axis=1)")
          .is_unchanged());
}

TEST_CASE("a large weight that no rewrite touches is read only at its ends") {
  constexpr std::size_t bytes = std::size_t{16} << 20U;
  constexpr std::size_t margin = std::size_t{1} << 16U;
  void* memory = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::string_view zeros(static_cast<const char*>(memory), bytes);
  REQUIRE(mprotect(static_cast<char*>(memory) + margin, bytes - 2 * margin, PROT_NONE) == 0);
  const ir::Graph graph = parse("input x: f32[2048]\ninput w: f32[2048, 2048]\noutput y = tanh(matmul(x, w))");
  CHECK(optimized(bind_inputs(graph, {{"w", ir::Tensor(ir::ElementType::f32, {2048, 2048}, zeros, nullptr)}}))
            .is_unchanged());
  munmap(memory, bytes);
}

TEST_CASE("a rewrite of huge inputs is checked at small sizes") {
  const Outcome outcome = optimized("input a: f32[100000, 100000]\noutput y = sum(matmul(a, a))");
  CHECK(outcome.flops() == "20000200000");
  CHECK(outcome.report.warnings.empty());
}

TEST_CASE("a rewrite that is far too large and rests on its sizes is not evaluated, and the report says so") {
  const Outcome outcome =
      optimized("input a: f32[100000, 100000]\noutput y = slice(matmul(a, a), axis=0, start=50000, stop=50001)");
  CHECK_FALSE(outcome.is_unchanged());
  REQUIRE(outcome.report.warnings.size() == 1);
  CHECK(outcome.report.warnings[0].ends_with("rests on its proof alone, since it is too large to evaluate"));
}

TEST_CASE("a sum of one value shrinks, though it is longer than a region") {
  std::string text = "input t0: f32[4]\n";
  for (int i = 1; i < 1200; ++i) text += "t" + std::to_string(i) + " = add(t" + std::to_string(i - 1) + ", t0)\n";
  CHECK(optimized(text + "output t1199").report.after->operators < 120);
}

TEST_CASE("a GELU keeps its half, which a run-time's fused kernel needs") {
  const target::Portable without_gelu(Options().op_cost, target::OnnxFormat{18});
  const Outcome outcome = optimized(R"(
input x: f32[16, 64]
param W: f32[64, 64]
output y = matmul(mul(mul(x, add(erf(div(x, 1.4142135)), 1)), 0.5), W))",
                                    {.target = &without_gelu});
  CHECK(outcome.is_unchanged());
  REQUIRE_FALSE(outcome.report.declined.empty());
  CHECK(outcome.report.declined.front().cause == Declined::Cause::fusion);
  CHECK(outcome.report.declined.front().detail.ends_with("fusing gelu"));
}

TEST_CASE("a trace holds what changed, under the graph's names, and the rule that changed it") {
  const Outcome outcome = optimized(R"(
input x: f32[8, 64]
param W: f32[64, 64]
shared = add(x, x)
product = matmul(shared, W)
output y = gather(product, 0)
output shared)");
  const Rewrite& rewrite = outcome.report.applied.at(0);
  const Trace& trace = *rewrite.trace;
  CHECK(rewrite.value_names[trace.before.at(0)] == "y");
  CHECK(trace.values[trace.after.at(0)].operation->is("matmul"));
  CHECK(std::ranges::count(rewrite.value_names, "x") == 0);
  const auto shared = std::ranges::find(rewrite.value_names, "shared") - rewrite.value_names.begin();
  CHECK(trace.values.at(static_cast<std::size_t>(shared)).kind == ir::ValueKind::input);
  CHECK(trace.steps->back().results == trace.after);
  CHECK(std::ranges::count(rewrite.rules, trace.steps->front().rule) == 1);
}

TEST_CASE("folding stops at the growth limit") {
  const std::string text =
      "input x: f32[64, 64]\nparam U: f32[64, 1]\nparam V: f32[1, 64]\noutput y = maximum(x, add(U, V))";
  CHECK(optimized(text).report.too_large_to_fold == 1);
  CHECK(optimized(text, {.growth_allowance = 20'000}).report.folded == 1);
}

TEST_CASE("kept nodes and skipped rules are respected") {
  const std::string text = "input x: f32[8, 64]\nparam W: f32[64, 64]\nh = tanh(x)\noutput y = gather(h, 0)";
  CHECK(optimized(text).term() == "tanh(gather(x, 0))");
  CHECK(optimized(text, {}, Rules({}, Names{"select-first"})).is_unchanged());
  ir::Graph graph = parse(text);
  keep_nodes(graph, Names{"h"});
  CHECK(optimized(graph).is_unchanged());
  CHECK_ERROR(Rules({}, Names{"select-frist"}), "did you mean 'select-first'?");
}

TEST_CASE("a user's rule is used if it holds, and refused if not") {
  const testing::TempFolder folder;
  write_file(folder / "true.tr", "square: relu(mul(a, a)) => mul(a, a) for a=[n]\n");
  write_file(folder / "false.tr", "\nlinear: relu(add(a, b)) => add(relu(a), relu(b)) for a=[n] b=[n]\n");
  CHECK(optimized("input x: f32[3, 2]\noutput y = relu(mul(x, x))", {}, Rules(Names{folder / "true.tr"})).term() ==
        "mul(x, x)");
  CHECK_ERROR(Rules(Names{folder / "false.tr"}), "false.tr:2: the rule 'linear' is false");
}

TEST_CASE("the result does not depend on the number of threads") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const ir::Graph graph = testing::random_graph(seed);
    CHECK(write_graph(optimized(graph, {.op_cost = 0}).graph) ==
          write_graph(optimized(graph, {.op_cost = 0, .threads = 3}).graph));
  }
}
