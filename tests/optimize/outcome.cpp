#include "outcome.hpp"

#include <cctype>
#include <cstdlib>

#include "random_graph.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/optimize/specialize.hpp"

namespace tautomer::testing {

const optimize::Rules& both_sets() {
  static const optimize::Rules rules;
  return rules;
}

ir::Graph parse(const std::string& text) {
  const ir::Graph graph = ir::parse_graph(text, "g.tg");
  Random random(1);
  optimize::Bindings weights;
  for (const ir::ValueId input : graph.inputs()) {
    const ir::Value& value = graph[input];
    if (value.kind == ir::ValueKind::param && std::isupper(value.name.front()) != 0) {
      weights.emplace(value.name, random_tensor(value.type, {}, random));
    }
  }
  return optimize::bind_inputs(graph, weights);
}

std::string Outcome::term() const { return to_string(term_of(graph, graph.outputs().front().value)); }

Outcome optimized(ir::Graph graph, const optimize::Options& options, const optimize::Rules& rules) {
  optimize::Report report = optimize::optimize(graph, rules, options);
  return {std::move(graph), std::move(report)};
}

Outcome optimized(const std::string& text, const optimize::Options& options, const optimize::Rules& rules) {
  return optimized(parse(text), options, rules);
}

std::pair<std::uint64_t, std::uint64_t> seeds(std::uint64_t count) {
  const char* text = std::getenv("TAUTOMER_RANDOM_GRAPHS");
  if (text == nullptr) return {1, count};
  const std::string range = text;
  return {std::stoull(range), std::stoull(range.substr(range.find("..") + 2))};
}

}  // namespace tautomer::testing
