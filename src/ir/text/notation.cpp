#include "notation.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "common_factor.hpp"
#include "lexer.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/support/utf8.hpp"

namespace tautomer::ir {
namespace {

std::string symbol_text(const Symbol& symbol, bool stands_alone) {
  const std::string& name = symbol.name();
  if (const std::optional<std::string_view> star = ranked_star(symbol)) return fmt::format("len({})", name_text(*star));
  if (symbol.kind() == Symbol::Kind::named) return name_text(name);
  return symbol.kind() == Symbol::Kind::floor_div && !stands_alone ? "(" + name + ")" : name;
}

void append_monomial(std::string& text, const Monomial& monomial) {
  const bool is_negative = monomial.coefficient < 0;
  const bool leads_with_minus = text.empty() && is_negative;
  if (!text.empty() || is_negative) text += leads_with_minus ? "-" : (is_negative ? " - " : " + ");
  const std::string magnitude = std::to_string(monomial.coefficient).substr(is_negative ? 1 : 0);
  std::string factors = magnitude == "1" && !monomial.symbols.empty() ? "" : magnitude;
  const bool stands_alone = factors.empty() && monomial.symbols.size() == 1 && !leads_with_minus;
  for (const Symbol& symbol : monomial.symbols)
    factors += (factors.empty() ? "" : "*") + symbol_text(symbol, stands_alone);
  text += factors;
}

/// `p[q]`, or `[*p[q],-1]` beside other axes.
std::string permutation_text(const Shape& order) {
  std::string word;
  for (const std::string& name : permutation_word(order.front()))
    word += word.empty() ? name_text(name) : "[" + name_text(name) + "]";
  return order.size() == 1 ? word
                           : fmt::format("[*{},{}", word, list_text({order.begin() + 1, order.end()}, ",").substr(1));
}

std::string attribute_text(const Attribute& attribute, AttributeKind kind) {
  if (const auto* size = std::get_if<Size>(&attribute)) {
    if (kind == AttributeKind::flag) return *size == 0 ? "false" : "true";
    return to_string(*size);
  }
  if (const auto* list = std::get_if<Shape>(&attribute)) {
    if (kind == AttributeKind::permutation && !list->empty() && unstarred(list->front()))
      return permutation_text(*list);
    return kind == AttributeKind::axes && list->size() == 1 ? to_string(list->front()) : list_text(*list, ",");
  }
  if (const auto* real = std::get_if<double>(&attribute)) return real_text(*real);
  return quoted_text(std::get<std::string>(attribute));
}

std::string leaf_text(const Term::Node& node) {
  if (const auto* variable = std::get_if<Term::Variable>(&node)) return name_text(variable->name);
  if (const auto* real = std::get_if<double>(&node)) return real_text(*real);
  // As an operand, `min(` and `max(` would start a reduction.
  const std::string text = to_string(std::get<Size>(node));
  return text.starts_with("min(") || text.starts_with("max(") ? "(" + text + ")" : text;
}

}  // namespace

std::string quoted_text(std::string_view text) {
  std::string result = "\"";
  const bool is_binary = !is_utf8(text);
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      (result += '\\') += c;
    } else if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && is_binary)) {
      result += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::string list_text(const Shape& sizes, std::string_view separator) {
  std::string text = "[";
  for (const Size& size : sizes) {
    if (text.size() > 1) text += separator;
    const Symbol* symbol = size.as_symbol();
    const bool is_starred = symbol != nullptr && symbol->name().starts_with('*') && symbol->name().size() > 1;
    text += is_starred ? "*" + name_text(symbol->name().substr(1)) : to_string(size);
  }
  return text + "]";
}

std::string name_text(std::string_view name) { return is_identifier(name) ? std::string(name) : quoted_text(name); }

std::string real_text(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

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

std::string attributes_text(const Operation& operation) {
  std::string text;
  for (std::size_t i = 0; i < operation.attributes().size(); ++i) {
    const AttributeSpec& spec = operation.op().attributes[i];
    const Attribute& value = operation.attributes()[i];
    if (value.index() == 0 || value == spec.fallback) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", spec.name, attribute_text(value, spec.kind));
  }
  return text;
}

std::string to_string(const Size& size) {
  if (size.is_constant()) return std::to_string(size.constant_part());
  std::string text;
  for (const bool positive : {true, false}) {
    for (const Monomial& monomial : size.monomials()) {
      if ((monomial.coefficient > 0) == positive) append_monomial(text, monomial);
    }
    if (size.constant_part() != 0 && (size.constant_part() > 0) == positive) {
      append_monomial(text, {{}, size.constant_part()});
    }
  }
  return text;
}

std::string to_factored_string(const Size& size) {
  const Size factor = common_factor(size);
  const Size rest = *exact_quotient(size, factor);
  if (factor == 1 || rest.is_constant()) return to_string(size);
  return fmt::format("{}*({})", to_string(factor), to_string(rest));
}

std::string to_string(const Shape& shape) { return list_text(shape, ", "); }

std::string to_string(const Type& type) {
  return std::string(to_string(type.element)) + (type.ranked ? to_string(type.shape) : "[...]");
}

std::string to_string(const Condition& condition) {
  const auto sign = [](Comparison::Relation relation) {
    using enum Comparison::Relation;
    return relation == equal ? "==" : relation == not_equal ? "!=" : relation == less ? "<" : "<=";
  };
  std::string text;
  for (const Comparison& part : condition) {
    text += fmt::format("{}{} {} {}", text.empty() ? "" : " and ", to_factored_string(part.left), sign(part.relation),
                        to_factored_string(part.right));
  }
  return text.empty() ? "true" : text;
}

std::string to_string(const Term& term) {
  std::string text;
  std::vector<std::pair<std::size_t, std::size_t>> path{{term.nodes.size() - 1, 0}};  // With the operands written.
  while (!path.empty()) {
    const Term::Node& node = term.nodes[path.back().first];
    const std::size_t written = path.back().second++;
    const auto* call = std::get_if<Term::Call>(&node);
    const bool is_list = call != nullptr && call->operation == several_outputs();
    if (call != nullptr && written == 0 && !is_list) text += call->operation.name() + "(";
    if (call != nullptr && written < call->operands.size()) {
      if (written > 0) text += ", ";
      path.emplace_back(call->operands[written], 0);
      continue;
    }
    if (call == nullptr) {
      text += leaf_text(node);
    } else if (!is_list) {
      const std::string attributes = attributes_text(call->operation);
      text += (written > 0 && !attributes.empty() ? ", " : "") + attributes + ")";
    }
    path.pop_back();
  }
  return text;
}

std::string to_string(const Condition& on_sizes, std::span<const ValueCondition> on_values) {
  std::string text = on_sizes.empty() && !on_values.empty() ? "" : to_string(on_sizes);
  for (const auto& [variable, relation, bound] : on_values) {
    const double* number = std::get_if<double>(&bound);
    text += fmt::format("{}{} {} {}", text.empty() ? "" : " and ", name_text(variable),
                        relation_signs.at(static_cast<std::size_t>(relation)),
                        number != nullptr ? fmt::format("{}", *number) : name_text(std::get<std::string>(bound)));
  }
  return text;
}

}  // namespace tautomer::ir
