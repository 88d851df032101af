#include "tautomer/synth/synthesize.hpp"

#include <algorithm>
#include <barrier>
#include <thread>

#include "identity_text.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/synth/derive.hpp"
#include "testing.hpp"

namespace tautomer::synth {
namespace {

using testing::identity;

Workload workload(const std::string& shapes, const std::string& operators, std::size_t max_ops) {
  return {.name = "test",
          .variables = ir::parse_declarations(shapes, {}),
          .operators = parse_operators(operators),
          .max_ops = max_ops};
}

std::vector<Workload> small_search() {
  return {workload("a=[n] b=[n]", "add mul relu", 2), workload("a=[m,n] b=[n,k]", "matmul transpose sum relu", 3)};
}

std::string text_of(const Synthesis& result) { return rewrite::write_rules_json(result.rules); }

bool derives(const Synthesis& result, const rewrite::Identity& claim) {
  return derive(claim, result.rules).outcome == Derivation::Outcome::derived;
}

/// Ranks as threads of one process.
class ThreadCluster final : public Cluster {
 public:
  struct Shared {
    explicit Shared(std::size_t size) : barrier(static_cast<std::ptrdiff_t>(size)), posted(size) {}
    std::barrier<> barrier;
    std::vector<std::vector<std::string>> posted;
  };

  ThreadCluster(Shared& shared, std::size_t rank) : shared_(shared), rank_(rank) {}
  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return shared_.posted.size(); }
  std::vector<std::string> exchange(std::vector<std::string> outgoing) override {
    shared_.posted[rank_] = std::move(outgoing);
    shared_.barrier.arrive_and_wait();
    std::vector<std::string> incoming;
    for (const std::vector<std::string>& posted : shared_.posted) incoming.push_back(posted[rank_]);
    shared_.barrier.arrive_and_wait();
    return incoming;
  }

 private:
  Shared& shared_;
  std::size_t rank_;
};

TEST_CASE("a search finds the known identities, and only true ones") {
  const Synthesis result = synthesize(small_search());
  CHECK(result.finished);
  CHECK(derives(result, identity("a=[m,k] b=[k,n] c=[n,p]", "matmul(matmul(a, b), c)", "matmul(a, matmul(b, c))")));
  CHECK(derives(result, identity("a=[m,k] b=[k,n]", "matmul(transpose(b), transpose(a))", "transpose(matmul(a, b))")));
  CHECK(derives(result, identity("a=[m,n] b=[m,n]", "relu(relu(mul(a, b)))", "relu(mul(b, a))")));
  for (const rewrite::Rule& rule : result.rules) {
    CAPTURE(rule.name);
    CHECK_FALSE(prove::refute(rule.identity));
    CHECK(rule.proof != rewrite::Proof::tested);
    CHECK(rule.direction);
  }
}

Synthesis search_in_general(const std::string& members) {
  return synthesize(parse_recipe(
      R"({"format": "tautomer-recipe", "version": 2, "workloads": [{"general": true, )" + members + "}]}", "r.json"));
}

bool has_rule(const Synthesis& result, std::string_view text) {
  return rewrite::write_rules_text(result.rules).find(text) != std::string::npos;
}

TEST_CASE("a general search finds the laws of attention, and their conditions") {
  CHECK(derives(
      search_in_general(
          R"("shapes": "q=[m,d] k=[n,d] b=[d]", "ops": "softmax matmul transpose add", "max_ops": 4, "about": "softmax", "max_rule_ops": 7)"),
      identity("q=[h,m,d] k=[h,n,d] b=[d]", "softmax(matmul(q, swapaxes(add(k, b), axis1=1, axis2=2)))",
               "softmax(matmul(q, swapaxes(k, axis1=1, axis2=2)))")));
  const Synthesis quotients =
      search_in_general(R"("shapes": "a=[n] b=[n]", "ops": "div mul", "max_ops": 2, "max_rank": 1)");
  CHECK(derives(quotients, identity("a=[n] b=[n]", "div(mul(a, b), a)", "b", "a != 0")));
  CHECK_FALSE(derives(quotients, identity("a=[n] b=[n]", "div(mul(a, b), a)", "b")));
}

TEST_CASE("a convolution's rules hold at every stride, pad and group") {
  const Synthesis result = search_in_general(
      R"("shapes": "x=[n,c,h,w] k=[o,c,3,3] s=[]", "ops": "conv mul", "max_ops": 2, "max_rank": 4, "about": "conv")");
  CHECK(derives(result,
                identity("x=[1,6,9,9] k=[4,3,2,5] s=[]", "mul(conv(x, k, strides=[2,1], pads=[0,1,2,3], group=2), s)",
                         "conv(x, mul(k, s), strides=[2,1], pads=[0,1,2,3], group=2)")));
}

TEST_CASE("products with a common operand are joined by a rule of two outputs") {
  const Synthesis result = search_in_general(
      R"("shapes": "a=[m,k] b=[k,n] c=[k,p]", "ops": "matmul concat slice", "about": "matmul", "outputs": 2)");
  CHECK(has_rule(result, "matmul(a, b), matmul(a, c) <=> slice(matmul(a, concat(b, c"));
}

TEST_CASE("an operator that fits no operands gets a warning") {
  Workload images = workload("x=[n,c,h,w]", "matmul add", 1);
  images.max_rank = 4;
  const Synthesis result = synthesize(std::vector{images});
  REQUIRE(result.warnings.size() == 1);
  CHECK(result.warnings[0].find("no term has matmul") != std::string::npos);
}

TEST_CASE("addition needs just commutativity and associativity") {
  const Synthesis result = synthesize(std::vector{workload("a=[n] b=[n] c=[n] d=[n]", "add", 3)});
  REQUIRE(result.rules.size() == 2);
  CHECK(result.rules[0].name == "add-comm");
  CHECK(result.rules[1].name == "add-assoc");
  // Each ordered pair is a candidate, and each unordered one a class.
  CHECK(result.levels[0].candidates == 16);
  CHECK(result.levels[0].classes == 10);
}

TEST_CASE("threads and ranks do not change the rules") {
  const std::vector<Workload> workloads = small_search();
  const std::string alone = text_of(synthesize(workloads));
  CHECK(text_of(synthesize(workloads, {.threads = 2})) == alone);

  constexpr std::size_t ranks = 3;
  ThreadCluster::Shared shared(ranks);
  std::vector<std::string> texts(ranks);
  {
    std::vector<std::jthread> threads;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      threads.emplace_back([&, rank] {
        ThreadCluster cluster(shared, rank);
        texts[rank] = text_of(synthesize(workloads, {.cluster = &cluster}));
      });
    }
  }
  CHECK(texts == std::vector(ranks, alone));
}

TEST_CASE("a stopped search resumes from its last finished level") {
  const testing::TempFolder folder;
  const std::vector<Workload> workloads = small_search();
  std::atomic<bool> interrupt = false;
  const Progress stop_at_last_level = [&](std::string_view status) { interrupt = status.starts_with("test, size 3"); };
  const Synthesis stopped = synthesize(
      workloads,
      {.checkpoint = folder / "levels", .stop = Stop(std::nullopt, &interrupt), .progress = stop_at_last_level});
  CHECK_FALSE(stopped.finished);
  CHECK_FALSE(stopped.rules.empty());

  const Synthesis resumed = synthesize(workloads, {.checkpoint = folder / "levels"});
  CHECK(std::ranges::count(resumed.levels, true, &Level::resumed) == 4);
  CHECK(text_of(resumed) == text_of(synthesize(workloads)));

  const Synthesis other = synthesize(std::vector{workload("a=[n]", "add", 2)}, {.checkpoint = folder / "levels"});
  CHECK(std::ranges::count(other.levels, true, &Level::resumed) == 0);

  for (const auto& file : std::filesystem::directory_iterator(folder / "levels")) {
    std::filesystem::resize_file(file, file.file_size() - 1);
  }
  CHECK_ERROR(synthesize(workloads, {.checkpoint = folder / "levels"}), "damaged");
}

TEST_CASE("a search that would pass the memory limit is refused before its large levels") {
  const std::vector workloads = {workload("a=[m,n] b=[m,n]", "add mul transpose sum", 8)};
  CHECK_ERROR(synthesize(workloads, {.memory_limit = 1 << 30}), "would need about");
}

TEST_CASE("an operator from outside the library gets rules") {
  const ir::Operator energy{.name = "energy",
                            .attributes = {{"axis", ir::AttributeKind::axis}},
                            .define = [](ir::Definition& steps, const ir::Operation& operation) {
                              const ir::StepId operand = ir::Definition::operand(0);
                              return steps.reduce(ir::Fold::sum, steps.map(ir::Function::mul, {operand, operand}),
                                                  {operation.axis()}, false);
                            }};
  ir::OperatorTable operators = ir::builtin_operators();
  operators.add(energy);
  Workload search = workload("a=[m,n]", "neg transpose", 2);
  search.operators.push_back(&energy);

  const Synthesis result = synthesize(std::vector{search});
  CHECK(derives(result, identity("a=[p,m,n]", "energy(neg(a), axis=2)", "energy(a, axis=2)", "true", operators)));
  CHECK(derives(result, identity("a=[m,n]", "energy(transpose(a), axis=0)", "energy(a, axis=1)", "true", operators)));
  CHECK(std::ranges::count(result.rules, rewrite::Proof::all_sizes, &rewrite::Rule::proof) == std::ssize(result.rules));
}

TEST_CASE("bad recipes are refused with their place") {
  const auto parse = [](const std::string& members) {
    return parse_recipe(R"({"format": "tautomer-recipe", "version": 1, "workloads": [{"name": "w", )" + members + "}]}",
                        "r.json");
  };
  CHECK(parse(R"("shapes": "a=[n]", "ops": "add, mul", "constants": [2])")[0].operators.size() == 2);
  CHECK_ERROR(parse(R"("shapes": "a=[n]", "ops": "matmull")"), "r.json: workload 1: 'ops': ");
  CHECK_ERROR(parse(R"("shapes": "a=[n]", "ops": "add", "max_op": 2)"), "did you mean 'max_ops'");
  CHECK_ERROR(parse(R"("shapes": "a=[n]", "ops": "add", "max_ops": 99)"), "from 1 to 8");
  CHECK_ERROR(parse(R"("shapes": "a=[*B,n]", "ops": "add")"), "without a star");
  CHECK_ERROR(parse(R"("shapes": "a=[n-1]", "ops": "add")"), "sums and products");
  CHECK_ERROR(parse(R"("shapes": "a=[1000,1000]", "ops": "add")"), "too large");
  CHECK_ERROR(parse(R"("shapes": "a=[n]")"), "no operator");
  CHECK_ERROR(parse_recipe(R"({"format": "tautomer-recipe", "version": 3})", "r.json"), "versions 1 and 2");
  CHECK_ERROR(parse_recipe(R"({"format": "tautomer-recipe", "version": 2, "default": {}})", "r.json"), "'defaults'");
  CHECK(parse_recipe(R"({"format": "tautomer-recipe", "version": 2, "defaults": {"general": true, "when": "a > 0"},
                         "workloads": [{"shapes": "a=[n]", "ops": "log"}]})",
                     "r.json")[0]
            .given.size() == 1);
}

}  // namespace
}  // namespace tautomer::synth
