#include "spelling_hints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "notation.hpp"

namespace tautomer::ir {
namespace {

constexpr auto infix_operators = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"@", "matmul"}, {"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"/", "div"}, {"**", "pow"}, {"%", "mod"}});

bool is_number(const Token& token) { return token.kind == Token::Kind::integer || token.kind == Token::Kind::real; }

/// The token if it can be a whole operand, and else dots.
std::string operand_text(const Token* token, const Scope& scope) {
  if (token != nullptr && token->is_name() && scope.is_tensor(token->text)) return name_text(token->text);
  return token != nullptr && is_number(*token) ? token->text : "...";
}

}  // namespace

void refuse_prefix(const Lexer& lexer, const Scope& scope, const OperatorTable& operators) {
  const Token& next = lexer.peek_second();
  if (!lexer.peek().is("-") || !next.is_name() || scope.is_size(next.text) || next.is("min") || next.is("max")) return;
  if (scope.is_tensor(next.text) || operators.find(next.text) != nullptr)
    lexer.fail(lexer.peek().offset, fmt::format("operators are calls: write neg({})", operand_text(&next, scope)));
}

void refuse_unnamed_attribute(const Lexer& lexer, const Scope& scope, const Operator& op, std::size_t position) {
  const Token& token = lexer.peek();
  if (token.is_name() && scope.is_tensor(token.text)) return;
  const bool is_text = (token.kind == Token::Kind::quoted && !scope.is_size(token.text)) || token.is("'");
  if (op.name == "einsum" && is_text) {
    lexer.fail(token.offset, fmt::format("the equation comes last, by name: write einsum(a, b, equation={})",
                                         quoted_text(token.is("'") ? "ij,jk->ik" : token.text)));
  }
  if (op.attributes.empty() || position < op.max_operands) return;
  std::string value = is_number(token) ? token.text : token.is("[") || token.is("(") ? "[...]" : "...";
  if (token.is("-") && is_number(lexer.peek_second())) value = "-" + lexer.peek_second().text;
  lexer.fail(token.offset, fmt::format("attributes go by name: write {}({}, {}={})", op.name,
                                       position == 1 ? "a" : "...", op.attributes.front().name, value));
}

void refuse_suffix(const Lexer& lexer, const Scope& scope, const Token* first) {
  const Token& sign = lexer.peek();
  if (sign.kind != Token::Kind::sign) return;
  const Token& next = lexer.peek_second();
  const auto refuse = [&](std::string_view op, const std::string& rest) {
    lexer.fail(sign.offset, fmt::format("operators are calls: write {}({}{})", op, operand_text(first, scope), rest));
  };
  for (const auto& [spelling, op] : infix_operators) {
    if (sign.is(spelling)) refuse(op, ", " + operand_text(&next, scope));
  }
  if (sign.is(".") && next.is("T")) refuse("transpose", "");
  if (sign.is(".") && next.is("mT")) refuse("swapaxes", ", axis1=-2, axis2=-1");
  if (sign.is(".") && next.kind == Token::Kind::word) refuse(next.text, "");
  if (sign.is("[")) refuse("slice", ", axis=..., start=..., stop=...");
}

}  // namespace tautomer::ir
