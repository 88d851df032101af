// The variables of a rule, as in `a=[*B,m] i=i64[] p>=0 q=perm(B)`.

#include <fmt/core.h>

#include <algorithm>

#include "notation.hpp"
#include "tautomer/ir/attribute_variables.hpp"
#include "term_parser.hpp"

namespace tautomer::ir {
namespace {

using Declared = Declaration::Kind;

Declaration read_declaration(Lexer& lexer) {
  const bool is_star = lexer.accept("*");
  const Token token = lexer.expect_name("a declaration such as a=[m,n]");
  const std::string name = (is_star ? "*" : "") + token.text;
  if (is_star) return {name, {Size::named(name)}, Declared::size};
  if (lexer.accept(">=")) {
    const std::int64_t least = read_integer(lexer);
    if (least != 0 && least != 1)
      lexer.fail(token.offset, "a size is declared from 0 or from 1; say more in a condition");
    return {name, {Size::named(name)}, least == 0 ? Declared::offset : Declared::size};
  }
  lexer.expect("=");
  if (lexer.accept("perm")) {
    lexer.expect("(");
    const std::string star = lexer.expect_name("a starred name, without its star").text;
    lexer.expect(")");
    return {name, {Size::named("*" + star)}, Declared::permutation};
  }
  Declaration tensor{name};
  for (const ElementType element : {ElementType::i64, ElementType::boolean}) {
    if (tensor.element == ElementType::f64 && lexer.accept(to_string(element))) tensor.element = element;
  }
  tensor.shape = read_shape(lexer);
  if (tensor.shape.size() > max_rank)
    lexer.fail(token.offset, fmt::format("a tensor may have at most {} axes", max_rank));
  return tensor;
}

std::string declaration_text(const Declaration& declaration) {
  const std::string name = name_text(declaration.name);
  const auto star = [&] { return unstarred(declaration.shape.front()); };
  switch (declaration.kind) {
    case Declared::size: return star() ? "*" + name_text(*star()) : name + ">=1";
    case Declared::offset: return name + ">=0";
    case Declared::permutation: return fmt::format("{}=perm({})", name, name_text(*star()));
    case Declared::tensor: break;
  }
  std::string shape = list_text(declaration.shape, ",");
  if (shape.find('"') == std::string::npos) std::erase(shape, ' ');
  return fmt::format("{}={}{}", name, declaration.element == ElementType::f64 ? "" : to_string(declaration.element),
                     shape);
}

}  // namespace

std::vector<std::string> size_names(const Declarations& declarations) {
  std::vector<std::string> names = starred_names(declarations);
  for (const Declaration& declaration : declarations) {
    for (const Size& size : declaration.shape) collect_names(size, names);
  }
  return names;
}

Declarations parse_declarations(std::string_view text, const Location& start) {
  constexpr std::size_t max_variables = 1024;  // Every term looks through them all.
  Lexer lexer(text, start);
  Declarations declarations;
  std::vector<std::size_t> offsets;
  while (lexer.peek().kind != Token::Kind::end) {
    const std::size_t offset = offsets.emplace_back(lexer.peek().offset);
    if (declarations.size() == max_variables) {
      lexer.fail(offset, fmt::format("at most {} variables may be declared together", max_variables));
    }
    Declaration next = read_declaration(lexer);
    if (std::ranges::count(declarations, next.name, &Declaration::name) != 0) {
      lexer.fail(offset, fmt::format("{} is declared twice", quote(next.name)));
    }
    declarations.push_back(std::move(next));
    lexer.accept(",");
  }
  const std::vector<std::string> sizes = size_names(declarations);
  const std::vector<std::string> stars = starred_names(declarations);
  for (std::size_t i = 0; i < declarations.size(); ++i) {
    const Declaration& one = declarations[i];
    const bool is_size = one.kind == Declared::size || one.kind == Declared::offset;
    if (std::ranges::count(is_size ? stars : sizes, one.name) == 0) continue;
    const std::string_view kinds = is_size ? "starred axes" : one.is_tensor() ? "a tensor" : "a permutation";
    lexer.fail(offsets[i], fmt::format("{} names both {} and a size", quote(one.name), kinds));
  }
  return declarations;
}

std::string to_string(const Declarations& declarations) {
  std::string text;
  for (const Declaration& declaration : declarations) text += (text.empty() ? "" : " ") + declaration_text(declaration);
  return text;
}

}  // namespace tautomer::ir
