#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "notation.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::ir {
namespace {

constexpr std::size_t most_described_elements = 8;
constexpr std::size_t elements_in_a_line = 8;
/// Graphviz refuses a string of 16,384 bytes, and a box that is some thousands of characters wide.
constexpr std::size_t longest_dot_label = 1000;

/// A, B, ... Z, AA, AB, ...
std::string letter_name(std::size_t index) {
  std::string name;
  for (++index; index > 0; index = (index - 1) / 26) name.insert(0, 1, static_cast<char>('A' + ((index - 1) % 26)));
  return name;
}

/// Gives each value a name of its own: that of the first output that it is, else the one it has, else letters.
class Names {
 public:
  Names(const Graph& graph, const std::vector<NodeId>& nodes) : graph_(graph), names_(graph.value_count()) {
    for (const ValueId input : graph.inputs()) claim(input, graph[input].name);
    for (const Output& output : graph.outputs()) {
      claim(output.value, output.name);
      taken_.insert(output.name);
    }
    // A value would hide a size of the same name.
    for (const std::string& size : input_size_names(graph)) taken_.insert(size);
    for (const NodeId node : nodes) {
      for (const ValueId value : graph[node].operands) claim(value, graph[value].name);
      for (const ValueId value : graph[node].results) claim(value, graph[value].name);
    }
  }

  const std::string& raw(ValueId value) {
    while (names_[value.index()].empty()) claim(value, letter_name(letters_used_++));
    return names_[value.index()];
  }
  std::string text(ValueId value) { return name_text(raw(value)); }

  /// Whether operand `position` is a plain number that would get its element type back from its siblings.
  bool is_inline(const Node& node, std::size_t position) const {
    const auto is_number = [&](ValueId id) {
      const Value& value = graph_[id];
      return value.kind == ValueKind::constant && value.type.rank() == 0 && names_[id.index()].empty() &&
             is_float(value.type.element);
    };
    const ValueId operand = node.operands[position];
    const auto is_alike = [&](ValueId id) { return graph_[id].type.element == graph_[operand].type.element; };
    return is_number(operand) && !node.operation.is_opaque() && std::ranges::all_of(node.operands, is_alike) &&
           !std::ranges::all_of(node.operands, is_number);
  }

 private:
  void claim(ValueId value, const std::string& name) {
    if (names_[value.index()].empty() && !name.empty() && taken_.insert(name).second) names_[value.index()] = name;
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::unordered_set<std::string> taken_;
  std::size_t letters_used_ = 0;
};

std::string element_text(const Tensor& tensor, std::size_t index) {
  const ElementType type = tensor.element();
  if (type == ElementType::boolean) return tensor.integer_at(index) != 0 ? "true" : "false";
  if (type == ElementType::u64) return std::to_string(static_cast<std::uint64_t>(tensor.integer_at(index)));
  if (!is_float(type)) return std::to_string(tensor.integer_at(index));
  const double value = tensor.real_at(index);
  std::string text = type == ElementType::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  // The reader rounds through a double, so the shortest text of a float must survive that too.
  if (type != ElementType::f64 && static_cast<float>(std::strtod(text.c_str(), nullptr)) != value)
    return real_text(value);
  return text == "-0" || text.size() > 15 ? real_text(std::strtod(text.c_str(), nullptr)) : text;
}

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
  Names names_;
  std::unordered_set<ValueId> declared_;
  std::string text_;
};

/// `text` without its middle if it is too long for a label. UTF-8 characters stay whole.
std::string fitted(std::string_view text) {
  if (text.size() <= longest_dot_label) return std::string(text);
  const auto character_start = [&](std::size_t at) {
    for (int back = 0; back < 3 && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80; ++back) --at;
    return at;
  };
  return fmt::format("{}...{}", text.substr(0, character_start(longest_dot_label / 2)),
                     text.substr(character_start(text.size() - (longest_dot_label / 2))));
}

/// A DOT string that shows `text` as it is, with "\n" starting a line.
std::string dot_text(std::string_view text) {
  std::string result = "\"";
  for (const char c : fitted(text)) {
    if (c == '"' || c == '\\' || c == '\n') {
      (result += '\\') += c == '\n' ? 'n' : c;
    } else if (c == '&') {
      result += "&amp;";
    } else {
      result += static_cast<unsigned char>(c) < 0x20 ? ' ' : c;
    }
  }
  return result + '"';
}

class DotWriter {
 public:
  explicit DotWriter(const Graph& graph) : graph_(graph), nodes_(graph.live_nodes()), names_(graph, nodes_) {}

  std::string write() {
    const std::vector<Output>& outputs = graph_.outputs();
    text_ = "digraph {\n  node [shape=box];\n  edge [labelfontsize=9, labeldistance=1.5];\n  {\n    rank=source;\n";
    for (const ValueId input : graph_.inputs()) {
      text_ += fmt::format("    v{} [shape=ellipse, label={}];\n", input.index(), dot_text(names_.raw(input)));
    }
    text_ += "  }\n  {\n    rank=sink;\n";
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      text_ += fmt::format("    out{} [shape=ellipse, label={}];\n", i, dot_text(outputs[i].name));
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
    text_ += fmt::format("  {} [label={}];\n", name, dot_text(label));
    // Graphviz places edges in any order, so they are numbered where there are several.
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      edge(node.operands[i], name, node.operands.size() > 1 ? fmt::format(", headlabel={}", i) : "");
    }
  }

  void edge(ValueId id, const std::string& to, const std::string& more_attributes) {
    const Value& value = graph_[id];
    if (value.kind == ValueKind::constant && drawn_.insert(id).second) {
      const std::string label = value.type.rank() == 0 ? element_text(*value.data, 0) : names_.raw(id);
      text_ += fmt::format("  v{} [shape=plaintext, label={}];\n", id.index(), dot_text(label));
    }
    const bool is_result = value.kind == ValueKind::result;
    const bool has_siblings = is_result && graph_[value.producer].results.size() > 1;
    const std::string label = (has_siblings ? names_.raw(id) + ": " : "") + to_string(value.type);
    text_ += fmt::format("  {}{} -> {} [label={}{}];\n", is_result ? 'n' : 'v',
                         is_result ? value.producer.index() : id.index(), to, dot_text(label), more_attributes);
  }

  const Graph& graph_;
  std::vector<NodeId> nodes_;
  Names names_;
  std::unordered_set<ValueId> drawn_;
  std::string text_;
};

}  // namespace

std::string write_graph(const Graph& graph) { return TextWriter(graph, false).write(); }
std::string describe_graph(const Graph& graph) { return TextWriter(graph, true).write(); }
std::string graph_to_dot(const Graph& graph) { return DotWriter(graph).write(); }

}  // namespace tautomer::ir
