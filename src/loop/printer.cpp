#include <fmt/format.h>

#include <algorithm>

#include "names.hpp"
#include "tautomer/loop/text.hpp"

namespace tautomer::loop {
namespace {

std::string element_text(const std::string& buffer, std::span<const Index> indices) {
  std::vector<std::string> texts;
  for (const Index& index : indices) texts.push_back(to_string(index));
  return fmt::format("{}[{}]", buffer, fmt::join(texts, ", "));
}

std::string annotation_text(const Annotations& annotations) {
  std::string text;
  for (const auto& [key, value] : annotations) text += fmt::format(" {}={}", key, value);
  return text;
}

/// A part that occurs twice gets a line of its own, and a name such as `$0`.
class ValuePrinter {
 public:
  explicit ValuePrinter(const Value& root) {
    std::map<const Expression*, std::size_t> number_of;
    std::map<std::string, std::size_t> by_text;
    for (const Expression* node : nodes_of(root)) {
      Part part{node};
      std::vector<std::string> keys;
      for (const Value& operand : node->operands)
        keys.push_back(std::to_string(part.operands.emplace_back(number_of.at(operand.get()))));
      const auto [entry, is_new] = by_text.try_emplace(text_of(*node, keys), parts_.size());
      number_of[node] = entry->second;
      if (!is_new) continue;
      for (const std::size_t operand : part.operands) ++parts_[operand].uses;
      parts_.push_back(std::move(part));
    }
    std::vector<std::string> texts;
    for (const Part& part : parts_) {
      std::vector<std::string> operands;
      for (const std::size_t operand : part.operands) operands.push_back(texts[operand]);
      texts.push_back(text_of(*part.node, operands));
      if (part.uses < 2 || operands.empty()) continue;
      lines.push_back(fmt::format("${} = {}", lines.size(), texts.back()));
      texts.back() = fmt::format("${}", lines.size() - 1);
    }
    text = texts[number_of.at(root.get())];
  }

  std::vector<std::string> lines;
  std::string text;

 private:
  struct Part {
    const Expression* node;
    std::vector<std::size_t> operands;
    std::size_t uses = 0;
  };

  static std::string text_of(const Expression& node, const std::vector<std::string>& operands) {
    const std::string list = fmt::to_string(fmt::join(operands, ", "));
    switch (node.kind) {
      using enum Expression::Kind;
      case number: return fmt::format("{}({})", to_string(node.type), node.number);
      case position: return fmt::format("position({})", to_string(node.indices[0]));
      case load: return element_text(node.name, node.indices);
      case call: return fmt::format("{}({})", name_in(function_names, node.function), list);
      case cast: return fmt::format("{}({})", to_string(node.type), list);
      case choice: return fmt::format("if({} < {}, {})", to_string(node.indices[0]), to_string(node.indices[1]), list);
      case lookup: break;
    }
    return fmt::format("lookup({} < {}, {})", node.variable().name, to_string(node.variable().size), list);
  }

  std::vector<Part> parts_;
};

class ProgramPrinter {
 public:
  explicit ProgramPrinter(const Program& program) : program_(program) {}

  std::string print() {
    line(0, "loops 1");
    if (!program_.sizes.empty()) line(0, fmt::format("sizes {}", fmt::join(program_.sizes, ", ")));
    for (const Size& size : program_.requirements) line(0, fmt::format("require {} >= 0", to_string(size)));
    for (const Buffer& buffer : program_.buffers) {
      line(0, fmt::format("{} {}: {}{}{}", name_in(role_names, buffer.role), buffer.name, to_string(buffer.type),
                          buffer.scope == Scope::global ? "" : " ",
                          buffer.scope == Scope::global ? "" : name_in(scope_names, buffer.scope)));
    }
    line(0, "block root" + annotation_text(program_.annotations));
    for (const Statement& nest : program_.nests) statement(nest, 1);
    return std::move(text_);
  }

 private:
  void line(std::size_t depth, const std::string& text) { text_.append(2 * depth, ' ').append(text).push_back('\n'); }
  std::string renamed(const Index& index) const { return to_string(substitute(index, names_)); }

  void statement(const Statement& one, std::size_t depth) {
    if (const Block* own = one.block()) return block(*own, depth);
    const Loop& loop = *one.loop();
    const std::string name = fmt::format("i{}", loops_++);
    names_[loop.name] = Index::variable(name, loop.extent);
    const bool is_serial = loop.kind == LoopKind::serial;
    line(depth, fmt::format("for {} < {}{}{}", name, to_string(loop.extent), is_serial ? "" : ": ",
                            is_serial ? "" : name_in(kind_names, loop.kind)));
    for (const Statement& inner : loop.body) statement(inner, depth + 1);
  }

  void block(const Block& one, std::size_t depth) {
    std::vector<std::string> axes;
    std::vector<Index> target;
    for (const Axis& axis : one.axes) {
      axes.push_back(fmt::format("{}{} < {} = {}", axis.reduces ? "reduce " : "", axis.name, to_string(axis.extent),
                                 renamed(axis.binding)));
      if (!axis.reduces) target.push_back(axis.variable());
    }
    line(depth++, fmt::format("block {}({}){}", one.name, fmt::join(axes, ", "), annotation_text(one.annotations)));
    for (const Less& part : one.predicate)
      line(depth, fmt::format("where {} < {}", renamed(part.left), renamed(part.right)));
    if (one.window) {
      std::vector<std::string> ranges;
      for (std::size_t axis = 0; axis < target.size(); ++axis)
        ranges.push_back(
            fmt::format("{} +: {}", renamed(one.window->origin[axis]), to_string(one.window->shape[axis])));
      line(depth, fmt::format("window [{}]", fmt::join(ranges, ", ")));
    }
    const ValuePrinter value(one.value);
    for (const std::string& part : value.lines) line(depth, part);
    line(depth, fmt::format("{} {}= {}", element_text(one.name, target), one.fold ? name_in(fold_names, *one.fold) : "",
                            value.text));
  }

  const Program& program_;
  Substitution names_;
  std::size_t loops_ = 0;
  std::string text_;
};

}  // namespace

std::string_view name_of(ir::Function function) { return name_in(function_names, function); }

std::string to_string(const Program& program) { return ProgramPrinter(program).print(); }

}  // namespace tautomer::loop
