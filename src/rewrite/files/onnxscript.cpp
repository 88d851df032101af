#include <fmt/core.h>

#include "pattern.hpp"

namespace tautomer::rewrite {
namespace {

using ir::Size;
using ir::Term;

template <class Items, class Text>
std::string joined(const Items& items, std::string_view separator, const Text& text_of) {
  std::string text;
  for (const auto& item : items) (text += text.empty() ? "" : separator) += text_of(item);
  return text;
}

std::string python_size(const Size& size);

/// Names are keys of the dictionary `s`, so that none is read as code.
std::string python_size(const ir::Symbol& symbol) {
  if (symbol.kind() == ir::Symbol::Kind::named) {
    return fmt::format("{}s[{}]", symbol.name().starts_with('*') ? "*" : "", string_literal(symbol.name()));
  }
  const std::string left = python_size(symbol.left());
  const std::string right = python_size(symbol.right());
  if (symbol.kind() == ir::Symbol::Kind::floor_div) return fmt::format("(({}) // ({}))", left, right);
  return fmt::format("{}({}, {})", symbol.kind() == ir::Symbol::Kind::min ? "min" : "max", left, right);
}

std::string python_size(const Size& size) {
  const std::string sum = joined(size.monomials(), " + ", [](const ir::Monomial& monomial) {
    return (monomial.coefficient == 1 ? "" : fmt::format("{} * ", monomial.coefficient)) +
           joined(monomial.symbols, " * ", [](const ir::Symbol& symbol) { return python_size(symbol); });
  });
  if (sum.empty()) return std::to_string(size.constant_part());
  return size.constant_part() == 0 ? sum : fmt::format("{} + {}", sum, size.constant_part());
}

/// A size of the left side: a number, or a name to bind.
std::string slot(const Size& size) {
  return size.is_constant() ? std::to_string(size.constant_part()) : string_literal(size.as_symbol()->name());
}

using SizeText = std::string (*)(const Size&);

std::string python_list(std::span<const Size> sizes, SizeText size_text) {
  return "[" + joined(sizes, ", ", size_text) + "]";
}

std::string node_text(const Term::Node& node, SizeText size_text) {
  if (const auto* name = std::get_if<Term::Variable>(&node)) return fmt::format("Var({})", string_literal(name->name));
  if (const auto* size = std::get_if<Size>(&node)) return fmt::format("Scalar({})", size_text(*size));
  if (const auto* real = std::get_if<double>(&node)) return fmt::format("Scalar(float(\"{}\"))", *real);
  const auto& [operation, operands] = std::get<Term::Call>(node);
  std::string attributes;
  for (const ir::AttributeSpec& spec : operation.op().attributes) {
    const ir::Attribute& value = operation.attribute(spec.name);
    const auto* size = std::get_if<Size>(&value);
    attributes +=
        fmt::format("{}\"{}\": {}", attributes.empty() ? "" : ", ", spec.name,
                    size != nullptr ? size_text(*size) : python_list(std::get<std::vector<Size>>(value), size_text));
  }
  return fmt::format("Call(\"{}\", [{}], {{{}}})", operation.name(),
                     joined(operands, ", ", [](std::size_t operand) { return std::to_string(operand); }), attributes);
}

std::string python_term(const Term& term, SizeText size_text) {
  return "[" + joined(term.nodes, ", ", [&](const Term::Node& node) { return node_text(node, size_text); }) + "]";
}

std::string python_rule(const ExportPattern& pattern) {
  const std::string shapes = joined(pattern.shapes, ", ", [](const ir::Declaration& variable) {
    return fmt::format("{}: {}", string_literal(variable.name), python_list(variable.shape, slot));
  });
  const std::string derived = joined(pattern.derived, ", ", [](const std::pair<std::string, Size>& entry) {
    return fmt::format("{}: lambda s: {}", string_literal(entry.first), python_size(entry.second));
  });
  const std::string guard = joined(pattern.guard, " and ", [](const ir::Comparison& comparison) {
    constexpr std::array relations{"==", "!=", "<", "<="};
    return fmt::format("known({}) {} known({})", python_size(comparison.left),
                       relations.at(static_cast<std::size_t>(comparison.relation)), python_size(comparison.right));
  });
  return fmt::format(
      "    Rule(\n        {},\n        shapes={{{}}},\n        lhs={},\n        derived={{{}}},\n"
      "        guard=lambda s: {},\n        rhs=lambda s: {},\n        offsets=[{}],\n    ).compiled(),\n",
      string_literal(pattern.name), shapes, python_term(pattern.lhs, slot), derived, guard.empty() ? "True" : guard,
      python_term(pattern.rhs, python_size),
      joined(pattern.ranges.declared, ", ", [](const auto& offset) { return string_literal(offset.first); }));
}

}  // namespace

std::string write_onnxscript(std::span<const ExportPattern> patterns, std::span<const Omission> omitted) {
  std::string text = std::string(onnxscript_runtime_text()) + "\n\nRULES += [\n";
  for (const ExportPattern& pattern : patterns) text += python_rule(pattern);
  text += "]\n\nOMITTED |= {\n";
  for (const Omission& rule : omitted) {
    text += fmt::format("    {}: {},\n", string_literal(rule.name), string_literal(rule.reason));
  }
  return text + "}\n";
}

}  // namespace tautomer::rewrite
