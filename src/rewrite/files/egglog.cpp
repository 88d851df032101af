#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "pattern.hpp"
#include "reading.hpp"

namespace tautomer::rewrite {
namespace {

using ir::Size;
using ir::Term;

/// `expand_dims` becomes `ExpandDims`.
std::string constructor(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_') result += i == 0 || name[i - 1] == '_' ? static_cast<char>(std::toupper(name[i])) : name[i];
  }
  return result;
}

/// Other characters than those of an identifier are spelt in hexadecimal, so that no name is read as code.
std::string variable(std::string_view name) {
  std::string result = "?";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    result += std::isalnum(byte) != 0 || c == '_' || c == '*' ? std::string(1, c) : fmt::format("%{:02x}", byte);
  }
  return result;
}

std::string egglog_size(const Size& size);

std::string egglog_size(const ir::Symbol& symbol) {
  if (symbol.kind() == ir::Symbol::Kind::named) return variable(symbol.name());
  const std::string left = egglog_size(symbol.left());
  const std::string right = egglog_size(symbol.right());
  if (symbol.kind() != ir::Symbol::Kind::floor_div) {
    return fmt::format("({} {} {})", symbol.kind() == ir::Symbol::Kind::min ? "min" : "max", left, right);
  }
  // egglog's division truncates, so the remainder that rounding down leaves is taken off first.
  return fmt::format("(/ (- {0} (% (+ (% {0} {1}) {1}) {1})) {1})", left, right);
}

std::string egglog_size(const Size& size) {
  std::string sum = size.constant_part() != 0 || size.is_constant() ? std::to_string(size.constant_part()) : "";
  for (const ir::Monomial& monomial : size.monomials()) {
    std::string product = monomial.coefficient != 1 ? std::to_string(monomial.coefficient) : "";
    for (const ir::Symbol& symbol : monomial.symbols) {
      product = product.empty() ? egglog_size(symbol) : fmt::format("(* {} {})", product, egglog_size(symbol));
    }
    sum = sum.empty() ? product : fmt::format("(+ {} {})", sum, product);
  }
  return sum;
}

std::string egglog_list(std::span<const Size> sizes) {
  std::string text = "(Nil)";
  for (const Size& size : sizes) {
    const std::string item = egglog_size(size);
    text = item.starts_with("?*") ? item : fmt::format("(Snoc {} {})", text, item);
  }
  return text;
}

std::string call_text(const ir::Operation& operation, std::vector<std::string> operands) {
  const std::string head = constructor(operation.name());
  std::string text = operands[0];
  if (std::ranges::count(reductions, operation.name()) > 0) {
    // From the front, so that the places of the axes still to go do not change.
    for (const std::int64_t axis : operation.integers("axis")) {
      text = fmt::format("({} {} {} {})", head, text, axis, operation.flag("keepdims"));
    }
    return text;
  }
  if (operation.is("concat")) {
    for (std::size_t i = 1; i < operands.size(); ++i) {
      text = fmt::format("(Concat {} {} {})", text, operands[i], operation.integer("axis"));
    }
    return text;
  }
  for (std::size_t i = 1; i < operands.size(); ++i) text += " " + operands[i];
  for (const ir::Attribute& attribute : operation.attributes()) {
    const auto* size = std::get_if<Size>(&attribute);
    text += " " + (size != nullptr ? egglog_size(*size) : egglog_list(std::get<std::vector<Size>>(attribute)));
  }
  return fmt::format("({} {})", head, text);
}

/// A shared subterm is written once: `binder` names it in a line that is appended to `lines`.
std::vector<std::string> egglog_outputs(const Term& term, std::string_view prefix, std::string_view binder,
                                        std::string& lines) {
  std::vector<std::string> texts;
  std::vector<int> uses(term.nodes.size());
  for (const Term::Node& node : term.nodes) {
    const auto* call = std::get_if<Term::Call>(&node);
    for (std::size_t i = 0; call != nullptr && i < call->operands.size(); ++i) ++uses[call->operands[i]];
  }
  for (const Term::Node& node : term.nodes) {
    std::string text;
    if (const auto* name = std::get_if<Term::Variable>(&node)) text = variable(name->name);
    if (const auto* size = std::get_if<Size>(&node)) text = fmt::format("(Int {})", egglog_size(*size));
    if (const auto* real = std::get_if<double>(&node)) text = fmt::format("(Real {:#})", *real);
    if (const auto* call = std::get_if<Term::Call>(&node)) {
      std::vector<std::string> operands;
      for (const std::size_t operand : call->operands) operands.push_back(texts[operand]);
      if (call->operation == ir::several_outputs()) return operands;
      text = call_text(call->operation, std::move(operands));
      if (uses[texts.size()] > 1) {
        lines += fmt::format("({} {}{} {})\n   ", binder, prefix, texts.size(), text);
        text = fmt::format("{}{}", prefix, texts.size());
      }
    }
    texts.push_back(std::move(text));
  }
  return {texts.back()};
}

std::string egglog_rule(const ExportPattern& pattern) {
  std::string query;
  const std::vector<std::string> lhs = egglog_outputs(pattern.lhs, "left", "=", query);
  query += fmt::format("(= root {})", lhs.front());
  for (std::size_t i = 1; i < lhs.size(); ++i)
    query += fmt::format("\n   (= root{0} {1}) (!= root root{0})", i, lhs[i]);
  for (const ir::Declaration& operand : pattern.shapes) {
    query += fmt::format("\n   (= (shape {}) {})", variable(operand.name), egglog_list(operand.shape));
  }
  for (const std::string& star : pattern.stars) {
    query += fmt::format("\n   (= {} (elements {}))", variable(star), variable("*" + star));
  }
  std::vector<std::string> bound = unstarred_size_names(pattern.shapes);
  collect_size_names(pattern.lhs, bound);
  if (!bound.empty()) query += "\n  ";
  for (const std::string& name : bound)
    query += fmt::format(" (>= {} {})", variable(name), pattern.ranges.of(name).low);
  for (const auto& [name, size] : pattern.derived)
    query += fmt::format("\n   (= {} {})", variable(name), egglog_size(size));
  for (const ir::Comparison& comparison : pattern.guard) {
    constexpr std::array relations{"=", "!=", "<", "<="};
    query += fmt::format("\n   ({} {} {})", relations.at(static_cast<std::size_t>(comparison.relation)),
                         egglog_size(comparison.left), egglog_size(comparison.right));
  }
  std::string actions;
  const std::vector<std::string> rhs = egglog_outputs(pattern.rhs, "right", "let", actions);
  for (std::size_t i = 1; i < rhs.size(); ++i) actions += fmt::format("(union root{} {})\n   ", i, rhs[i]);
  return fmt::format(
      "\n; {}\n(rule\n  ({})\n  ({}(union root {}))\n  :ruleset {} :name \"{}\")\n", string_literal(pattern.name),
      query, actions, rhs.front(), rhs.size() > 1 ? "joins" : "tensors",
      std::ranges::all_of(pattern.name, [](char c) { return c >= ' ' && c != '"' && c != '\\' && c != '%'; })
          ? pattern.name
          : variable(pattern.name));
}

std::string operator_text(std::string_view name, std::string_view sorts, std::string_view operands,
                          std::string_view shape) {
  return fmt::format(
      "(constructor {0} ({1}) Tensor)\n(rule ((= t ({0} {2}))) ((union (shape t) {3})) :ruleset shapes)\n",
      constructor(name), sorts, operands, shape);
}

}  // namespace

std::string write_egglog(std::span<const ExportPattern> patterns, std::span<const Omission> omitted) {
  std::string text(egglog_prelude_text());
  for (const std::string_view name : unary_operators) text += operator_text(name, "Tensor", "a", "(shape a)");
  for (const std::string_view name : binary_operators) {
    text += operator_text(name, "Tensor Tensor", "a b", "(broadcast (shape a) (shape b))");
  }
  for (const std::string_view name : reductions) {
    text += operator_text(name, "Tensor i64 bool", "a axis keep", "(reduced (shape a) axis keep)");
  }
  for (const ExportPattern& pattern : patterns) text += egglog_rule(pattern);
  if (!omitted.empty()) text += "\n";
  for (const Omission& rule : omitted)
    text += fmt::format("; Left out: {}: {}\n", string_literal(rule.name), rule.reason);
  return text;
}

}  // namespace tautomer::rewrite
