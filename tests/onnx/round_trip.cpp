// Reads ONNX models and writes them back, for the tests that judge the results with ONNX Runtime.
//
// Each line of standard input is a request of words between tabs: MODE IN OUT [FLAG...]. Each gets a line of JSON.
// `copy` writes the graph as it is, `renew` first replaces every node that can be written by an equal new one, `fold`
// replaces every node of constants by its value, `optimize` optimizes, and `text` reads a text graph. The flags are
// `freeze`, `bind:NAME=INTEGER`, `from:NAME=LOWEST_SIZE`, and for optimizing `like:NAME=TYPICAL_SIZE`, `onnxruntime`,
// `dispatch`, and `grow` for no limit on folding.
#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "tautomer/api/optimize_file.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"
#include "tautomer/support/text.hpp"
#include "tautomer/target/targets.hpp"

namespace {

using namespace tautomer;

/// For each named value, its operator, element type and sizes.
Json describe_values(const ir::Graph& graph) {
  Json::Object values;
  for (std::size_t i = 0; i < graph.value_count(); ++i) {
    const ir::Value& value = graph[ir::ValueId(i)];
    if (value.name.empty()) continue;
    Json::Array sizes;
    for (const ir::Size& size : value.type.shape) sizes.emplace_back(to_string(size));
    const ir::Node* node = value.kind == ir::ValueKind::result ? &graph[value.producer] : nullptr;
    const std::string op = node != nullptr ? node->operation.name() : value.data ? "constant" : "input";
    values.emplace_back(value.name, Json::Object{{"op", op},
                                                 {"kept", node != nullptr && node->kept},
                                                 {"element", to_string(value.type.element)},
                                                 {"shape", value.type.ranked ? Json(sizes) : Json()}});
  }
  return values;
}

void renew(ir::Graph& graph, const onnx::Writer& writer) {
  const target::Portable portable(0, writer.format());
  std::vector<ir::Replacement> replacements;
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node node = graph[id];
    if (node.operation.is_opaque() || !portable.can_write({node.operation, graph.types(node.operands)})) continue;
    replacements.push_back({node.results.front(), graph.add(node.operation, node.operands)});
    graph.edit(graph[replacements.back().new_value].producer).scope = node.scope;
  }
  for (std::size_t i = 0, count = graph.value_count(); i < count; ++i) {
    const ir::ValueId id(i);
    if (const auto data = graph[id].data) replacements.push_back({id, graph.add_constant({}, *data)});
  }
  graph.replace(replacements);
}

void fold(ir::Graph& graph) {
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node node = graph[id];
    std::vector<ir::Tensor> operands;
    for (const ir::ValueId operand : node.operands) {
      if (graph[operand].data) operands.push_back(*graph[operand].data);
    }
    if (node.operation.is_opaque() || operands.size() != node.operands.size()) continue;
    try {
      const ir::ValueId value = graph.add_constant({}, eval::evaluate(node.operation, operands));
      graph.replace(std::vector<ir::Replacement>{{node.results.front(), value}});
    } catch (const Error&) {  // The graph leaves it undefined, so the node stays.
    }
  }
}

onnx::Written make_cheaper(const std::vector<std::string>& words) {
  const double growth = std::ranges::count(words, "grow") > 0 ? 1e6 : api::OptimizeRequest().max_growth_percent;
  api::OptimizeRequest request{.input = words[1], .output = words[2], .max_growth_percent = growth};
  if (std::ranges::count(words, "onnxruntime") > 0) request.target = "onnxruntime";
  request.dispatch = std::ranges::count(words, "dispatch") > 0;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (word.starts_with("like:")) request.assumed[word.substr(5, equals - 5)] = std::stoll(word.substr(equals + 1));
  }
  const api::OptimizeResult result = api::optimize_file(request);
  return {result.after.bytes, result.after.nodes, result.changed};
}

onnx::ImportOptions options_of(const onnx::Model& model, std::span<const std::string> flags) {
  onnx::ImportOptions options;
  for (const std::string& flag : flags) {
    options.freeze |= flag == "freeze";
    const std::size_t equals = flag.find('=');
    if (equals == std::string::npos || flag.starts_with("like:")) continue;
    const std::string name = flag.substr(5, equals - 5);
    const std::int64_t number = std::stoll(flag.substr(equals + 1));
    if (flag.starts_with("from:")) {
      options.ranges.declared[name] = {number};
    } else {
      const ir::Type& type = std::ranges::find(model.inputs(), name, &onnx::Input::name)->type;
      const std::vector values{static_cast<double>(number)};
      options.bindings.emplace(name, ir::Tensor::of_reals(type.element, ir::Extents(type.rank(), 1), values));
    }
  }
  return options;
}

onnx::Imported read(const std::vector<std::string>& words) {
  if (words[0] == "text") return {ir::parse_graph(read_text(words[1]), words[1]), {}};
  const onnx::Model model = onnx::Model::read(words[1]);
  return onnx::import_graph(model, options_of(model, std::span(words).subspan(3)));
}

Json answer(const std::vector<std::string>& words) try {
  auto [graph, writer, data_sizes, unused_nodes] = read(words);
  const Json values = describe_values(graph);
  if (words[0] == "renew") renew(graph, writer);
  if (words[0] == "fold") fold(graph);
  const onnx::Written written = words[0] == "optimize" ? make_cheaper(words) : writer.write(graph, words[2]);
  return Json::Object{
      {"changed", written.changed}, {"nodes", written.nodes}, {"bytes", written.bytes}, {"values", values}};
} catch (const Error& error) {
  return Json::Object{{"error", error.what()}};
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string_view> words = split(line, '\t');
    std::cout << answer({words.begin(), words.end()}).dump(0) << std::flush;
  }
}
