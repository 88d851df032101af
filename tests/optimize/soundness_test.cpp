#include <algorithm>
#include <set>

#include "analysis/numerics.hpp"
#include "outcome.hpp"
#include "random_graph.hpp"
#include "rules/compiled.hpp"
#include "search/saturate.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/target/targets.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::optimize;

namespace {

const std::vector<ir::SizeValues> size_choices{
    {{"m", 3}, {"n", 5}}, {{"m", 1}, {"n", 2}}, {{"m", 0}, {"n", 4}}, {{"m", 4}, {"n", 0}}};

bool inputs_exist(const ir::Graph& graph, const ir::SizeValues& sizes) {
  return std::ranges::all_of(graph.inputs(), [&](ValueId input) {
    return std::ranges::all_of(graph[input].type.shape,
                               [&](const ir::Size& size) { return evaluate(size, sizes) >= 0; });
  });
}

/// Empty where the graph is undefined.
std::optional<std::vector<ir::Tensor>> outputs_of(const ir::Graph& graph, const eval::Bindings& inputs,
                                                  const ir::SizeValues& sizes) {
  std::vector<ValueId> wanted;
  for (const ir::Output& output : graph.outputs()) wanted.push_back(output.value);
  try {
    std::vector<ir::Tensor> values = eval::evaluate(graph, wanted, inputs, sizes);
    return std::ranges::all_of(values, &ir::Tensor::is_finite) ? std::optional(values) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Evaluates every node of a saturated e-graph, and compares it with the first value found for its class.
class Auditor {
 public:
  Auditor(SaturatedRegion& saturated, ir::SizeValues sizes) : graph_(saturated.graph), sizes_(std::move(sizes)) {}

  bool all_nodes_agree(const std::vector<ir::Tensor>& leaves) {
    std::vector<std::pair<ClassId, egraph::Node>> pending;
    for (const ClassId id : graph_.engine().classes()) {
      if (!graph_.facts(id).type.valid()) continue;
      for (const egraph::Node node : graph_.engine().nodes(id)) pending.emplace_back(id, node);
    }
    bool agree = true;
    const auto visit = [&](const std::pair<ClassId, egraph::Node>& entry) {
      const rewrite::TensorNode node = graph_.view(entry.second);
      std::vector<ir::Tensor> operands;
      for (const ClassId operand : node.operands) {
        if (!values_.contains(operand)) return false;
        operands.push_back(values_.at(operand));
      }
      const ir::Tensor value = node.operation.valid()
                                   ? eval::evaluate(graph_.vocabulary()[node.operation], operands, sizes_)
                                   : leaves[node.leaf];
      agree &= testing::nearly_equal(values_.try_emplace(entry.first, value).first->second, value);
      return true;
    };
    while (std::erase_if(pending, visit) != 0) {
    }
    return agree && pending.empty();
  }

 private:
  rewrite::TensorEGraph& graph_;
  ir::SizeValues sizes_;
  std::map<ClassId, ir::Tensor> values_;
};

/// The rules that made some node of the e-graph equal to its class.
void note_rules_used(SaturatedRegion& saturated, const Rules& rules, std::set<std::string>& used) {
  egraph::EGraph& engine = saturated.graph.engine();
  const egraph::Explainer explainer(engine);
  for (std::size_t index = 0; index < engine.id_bound(); ++index) {
    for (const egraph::Reason reason : explainer.reasons(ClassId(index), engine.find(ClassId(index)))) {
      if (reason != egraph::no_reason) used.insert(rules.compiled().names[rewrite::RuleUse::of(reason).rule]);
    }
  }
}

/// Saturates the graph's regions, and audits them wherever the graph is defined.
void audit(const ir::Graph& graph, const Rules& rules, Random& random, std::set<std::string>& used) {
  const ir::Ranges ranges = implied_ranges(graph);
  rewrite::Vocabulary vocabulary(ranges);
  const GraphInfo info(graph, vocabulary);
  const target::OnnxRuntime with_all_rules(Options().op_cost);
  const CostModel costs(with_all_rules, ranges, {});
  Recognizer recognizer(vocabulary, costs);
  FusedGroups fusions(info, costs, recognizer);
  ConstantFacts constants;
  // Rules must be right without the guards too, since the report shows what they then find.
  GraphFacts facts{info, fusions, constants, Guards(graph.value_count())};
  for (const Region& region : partition_graph(info, fusions, facts.guards, {false, Members::all, 100})) {
    const Placement placement = place_region(region, facts, vocabulary);
    const Outline outline = outline_region(placement, facts, ranges);
    SaturatedRegion saturated(outline, rules.compiled(), costs, costs.sample_points({"m", "n"}), 200, {});
    note_rules_used(saturated, rules, used);
    for (const ir::SizeValues& sizes :
         std::span(size_choices).first(input_size_names(graph).empty() ? 1 : size_choices.size())) {
      if (!inputs_exist(graph, sizes)) continue;
      const eval::Bindings inputs = testing::random_inputs(graph, sizes, random);
      if (!outputs_of(graph, inputs, sizes)) continue;
      std::vector<ValueId> leaves;
      for (const ValueId input : outline.graph.inputs()) leaves.push_back(placement.values[input.index()]);
      CAPTURE(sizes.at("m"));
      CAPTURE(sizes.at("n"));
      CHECK(Auditor(saturated, sizes).all_nodes_agree(eval::evaluate(graph, leaves, inputs, sizes)));
    }
  }
}

/// Each operation has the type that its operands give it, and the steps lead to the cheaper form, one result at a time.
void check_trace(const Rewrite& rewrite) {
  const Trace& trace = *rewrite.trace;
  CHECK(rewrite.value_names.size() == trace.values.size());
  for (const Trace::Value& value : trace.values) {
    std::vector<ir::Type> operands;
    for (const std::size_t operand : value.operands) operands.push_back(trace.values[operand].type);
    if (value.operation) CHECK(ir::apply(*value.operation, operands).type() == value.type);
  }
  CHECK(trace.before != trace.after);
  if (!trace.steps) return;
  Trace::Positions results = trace.before;
  for (const Trace::Step& step : *trace.steps) {
    const auto [was, is] = std::ranges::mismatch(results, step.results);
    REQUIRE(was != results.end());
    CHECK(trace.values[*was].type == trace.values[*is].type);
    *was = *is;
    CHECK(results == step.results);
  }
  CHECK(results == trace.after);
}

}  // namespace

TEST_CASE("every node that the rules add to a random graph's e-graph has the value of its class") {
  const Rules rules;
  std::set<std::string> used;
  const auto [first, last] = testing::seeds(700);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const ir::Graph graph = testing::random_graph(seed);
    CAPTURE(seed);
    INFO(describe_graph(graph));
    Random random(seed);
    CHECK_NOTHROW(audit(graph, rules, random, used));
  }
  for (const ComputedRule& rule : computed_rules()) {
    CAPTURE(rule.name);
    CHECK((used.contains(rule.name) || rule.name.starts_with("fuse-")));
  }
}

TEST_CASE("optimizing a random graph keeps its values, costs no more, and leaves nothing for a second run") {
  const Rules rules;
  const auto [first, last] = testing::seeds(200);
  std::uint64_t improved = 0;
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const ir::Graph before = testing::random_graph(seed);
    const Options options{.op_cost = seed % 2 == 0 ? 0 : 16, .growth_allowance = 1U << 20U};
    ir::Graph after = before;
    const Report report = optimize::optimize(after, rules, options);
    CAPTURE(seed);
    INFO(describe_graph(before), "became\n", describe_graph(after));
    improved += report.applied.empty() ? 0 : 1;
    std::ranges::for_each(report.applied, check_trace);
    for (const Declined& declined : report.declined) {
      // A rewrite may round differently, but it is never wrong.
      if (declined.cause != Declined::Cause::check) continue;
      CHECK_MESSAGE(declined.detail.find("rounding explains") != std::string::npos, declined.detail);
    }

    Random random(seed);
    const auto total = [&](const Work& work) { return work.flops + ir::Size(options.op_cost) * work.operators; };
    for (const ir::SizeValues& sizes : size_choices) {
      if (!inputs_exist(before, sizes)) continue;
      const eval::Bindings inputs = testing::random_inputs(before, sizes, random);
      const std::optional<std::vector<ir::Tensor>> wanted = outputs_of(before, inputs, sizes);
      if (!wanted) continue;
      const std::optional<std::vector<ir::Tensor>> got = outputs_of(after, inputs, sizes);
      CHECK((got && std::ranges::equal(*wanted, *got, testing::nearly_equal)));
      // A form that is faster may have more nodes.
      if (sizes.at("m") > 0 && sizes.at("n") > 0 && report.after->operators <= report.before->operators)
        CHECK(evaluate(total(*report.after) - total(*report.before), sizes) <= 0);
    }

    ir::Graph again = ir::parse_graph(write_graph(after), "after");
    const Report second = optimize::optimize(again, rules, options);
    CHECK_MESSAGE(second.applied.size() + second.merged == 0, describe_graph(again));
  }
  MESSAGE(improved, " of ", last - first + 1, " graphs got cheaper");
  CHECK(improved * 5 > last - first);
}
