#include <fmt/core.h>

#include <unordered_set>

#include "notation.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/error.hpp"
#include "value_names.hpp"

namespace tautomer::ir {
namespace {

constexpr std::size_t most_described_elements = 8;
constexpr std::size_t elements_in_a_line = 8;

std::string data_text(const Tensor& tensor) {
  if (tensor.is_uniform()) return element_text(tensor, 0);
  std::string text = "[";
  for (std::size_t i = 0; i < tensor.element_count(); ++i) {
    if (i > 0) text += i % elements_in_a_line == 0 ? ",\n  " : ", ";
    text += element_text(tensor, i);
  }
  return text + "]";
}

std::string operator_text(const Node& node) {
  return node.operation.is_opaque() ? quoted_text(node.operation.text("label")) : node.operation.name();
}

class TextWriter {
 public:
  TextWriter(const Graph& graph, bool describes)
      : graph_(graph), describes_(describes), nodes_(graph.live_nodes()), names_(graph, nodes_) {}

  std::string write() {
    for (const std::string& size : input_size_names(graph_)) dim(size);
    for (const ValueId input : graph_.inputs()) {
      if (!describes_ && !graph_[input].type.is_modelled()) {
        throw Error(fmt::format("the text format cannot hold the type of {}", quote(graph_[input].name)));
      }
      text_ += fmt::format("{} {}\n", graph_[input].kind == ValueKind::param ? "param" : "input", typed(input));
    }
    if (describes_) outputs();
    for (const NodeId node : nodes_) operation(graph_[node]);
    if (!describes_) outputs();
    return std::move(text_);
  }

 private:
  std::string typed(ValueId value) { return names_.text(value) + ": " + to_string(graph_[value].type); }

  void dim(const std::string& size) {
    const auto found = graph_.ranges.declared.find(size);
    if (found == graph_.ranges.declared.end()) return;
    const auto& [low, high] = found->second;
    const std::string rest = high == low ? "" : ".." + (high ? std::to_string(*high) : "");
    text_ += fmt::format("dim {} = {}{}\n", name_text(size), low, rest);
  }

  void declare_if_constant(ValueId value) {
    const std::optional<Tensor>& data = graph_[value].data;
    if (!data || !declared_.insert(value).second) return;
    const bool shows_data = !describes_ || data->element_count() <= most_described_elements;
    text_ += fmt::format("const {}{}\n", typed(value), shows_data ? " = " + data_text(*data) : "");
  }

  void operation(const Node& node) {
    if (node.operation.is_opaque() && !describes_) {
      throw Error(fmt::format("the text format cannot hold the operator {} (node {})",
                              quote(node.operation.text("label")), quote(node.name)));
    }
    std::string arguments;
    const auto append = [](std::string& list, const std::string& item) {
      list += (list.empty() || item.empty() ? "" : ", ") + item;
    };
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const bool is_inline = names_.is_inline(node, i);
      if (!is_inline) declare_if_constant(node.operands[i]);
      append(arguments, is_inline ? element_text(*graph_[node.operands[i]].data, 0) : names_.text(node.operands[i]));
    }
    if (!node.operation.is_opaque()) append(arguments, attributes_text(node.operation));
    std::string results;
    for (const ValueId result : node.results) append(results, describes_ ? typed(result) : names_.text(result));
    text_ += fmt::format("{} = {}({})\n", results, operator_text(node), arguments);
  }

  void outputs() {
    for (const Output& output : graph_.outputs()) {
      declare_if_constant(output.value);
      const std::string type = describes_ ? ": " + to_string(graph_[output.value].type) : "";
      const std::string alias = names_.raw(output.value) == output.name ? "" : " = " + names_.text(output.value);
      text_ += fmt::format("output {}{}{}\n", name_text(output.name), type, alias);
    }
  }

  const Graph& graph_;
  bool describes_;
  std::vector<NodeId> nodes_;
  ValueNames names_;
  std::unordered_set<ValueId> declared_;
  std::string text_;
};

}  // namespace

std::string write_graph(const Graph& graph) { return TextWriter(graph, false).write(); }
std::string describe_graph(const Graph& graph) { return TextWriter(graph, true).write(); }

}  // namespace tautomer::ir
