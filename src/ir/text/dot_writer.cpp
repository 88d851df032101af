#include <fmt/core.h>

#include <unordered_set>

#include "notation.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/text.hpp"
#include "value_names.hpp"

namespace tautomer::ir {
namespace {

class DotWriter {
 public:
  explicit DotWriter(const Graph& graph) : graph_(graph), nodes_(graph.live_nodes()), names_(graph, nodes_) {}

  std::string write() {
    const std::vector<Output>& outputs = graph_.outputs();
    text_ = "digraph {\n  node [shape=box];\n  edge [labelfontsize=9, labeldistance=1.5];\n  {\n    rank=source;\n";
    for (const ValueId input : graph_.inputs()) {
      text_ += fmt::format("    v{} [shape=ellipse, label={}];\n", input.index(), dot_string(names_.raw(input)));
    }
    text_ += "  }\n  {\n    rank=sink;\n";
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      text_ += fmt::format("    out{} [shape=ellipse, label={}];\n", i, dot_string(outputs[i].name));
    }
    text_ += "  }\n";
    for (const NodeId node : nodes_) box(node);
    for (std::size_t i = 0; i < outputs.size(); ++i) edge(outputs[i].value, fmt::format("out{}", i), "");
    return std::move(text_) + "}\n";
  }

 private:
  void box(NodeId id) {
    const Node& node = graph_[id];
    const std::string attributes = node.operation.is_opaque() ? "" : attributes_text(node.operation);
    std::string label = node.operation.is_opaque() ? node.operation.text("label") : node.operation.name();
    if (!attributes.empty()) label += "\n" + attributes;
    const std::string name = fmt::format("n{}", id.index());
    text_ += fmt::format("  {} [label={}];\n", name, dot_string(label));
    // Graphviz places edges in any order, so they are numbered where there are several.
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      edge(node.operands[i], name, node.operands.size() > 1 ? fmt::format(", headlabel={}", i) : "");
    }
  }

  void edge(ValueId id, const std::string& to, const std::string& more_attributes) {
    const Value& value = graph_[id];
    if (value.kind == ValueKind::constant && drawn_.insert(id).second) {
      const std::string label = value.type.rank() == 0 ? element_text(*value.data, 0) : names_.raw(id);
      text_ += fmt::format("  v{} [shape=plaintext, label={}];\n", id.index(), dot_string(label));
    }
    const bool is_result = value.kind == ValueKind::result;
    const bool has_siblings = is_result && graph_[value.producer].results.size() > 1;
    const std::string label = (has_siblings ? names_.raw(id) + ": " : "") + to_string(value.type);
    text_ += fmt::format("  {}{} -> {} [label={}{}];\n", is_result ? 'n' : 'v',
                         is_result ? value.producer.index() : id.index(), to, dot_string(label), more_attributes);
  }

  const Graph& graph_;
  std::vector<NodeId> nodes_;
  ValueNames names_;
  std::unordered_set<ValueId> drawn_;
  std::string text_;
};

}  // namespace

std::string graph_to_dot(const Graph& graph) { return DotWriter(graph).write(); }

}  // namespace tautomer::ir
