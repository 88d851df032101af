#include "lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "tautomer/support/utf8.hpp"

namespace tautomer::ir {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t word_length(std::string_view text) {
  if (text.empty() || !is_letter(text.front())) return 0;
  std::size_t length = 0;
  while (length < text.size() && (is_letter(text[length]) || is_digit(text[length])) &&
         !text.substr(length).starts_with(no_break_space)) {
    ++length;
  }
  return length;
}

}  // namespace

bool is_identifier(std::string_view name) {
  constexpr auto reserved =
      std::to_array<std::string_view>({"true", "false", "True", "False", "and", "inf", "nan", "None"});
  return !name.empty() && word_length(name) == name.size() && is_utf8(name) && std::ranges::count(reserved, name) == 0;
}

Lexer::Lexer(std::string_view text, Location start, bool reports_line_ends)
    : text_(text), start_(std::move(start)), reports_line_ends_(reports_line_ends) {
  current_ = scan();
  next_ = scan();
}

Token Lexer::take() { return std::exchange(current_, std::exchange(next_, scan())); }

bool Lexer::accept(std::string_view spelling) {
  if (!current_.is(spelling)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) fail_expecting(quote(spelling));
}

Token Lexer::expect_name(std::string_view what) {
  if (!current_.is_name() || current_.text.empty()) fail_expecting(what);
  return take();
}

void Lexer::expect_end() const {
  if (current_.kind != Token::Kind::end) fail_expecting("the end");
}

void Lexer::fail(std::size_t offset, std::string_view cause) const {
  Location place = locate(start_.file, text_, offset);
  if (place.line == 1 && start_.column != 0) place.column += start_.column - 1;
  if (start_.line != 0) place.line += start_.line - 1;
  throw Error(place, cause);
}

void Lexer::fail_expecting(std::string_view what) const {
  std::string found = quote(current_.text);
  if (current_.kind == Token::Kind::end) found = "the end";
  if (current_.kind == Token::Kind::line_end) found = "the end of the line";
  fail(current_.offset, fmt::format("expected {}, found {}", what, found));
}

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    const char c = ahead();
    if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && (!reports_line_ends_ || open_brackets_ > 0))) {
      ++position_;
    } else if (text_.substr(position_).starts_with(no_break_space)) {
      position_ += no_break_space.size();
    } else {
      return;
    }
  }
}

Token Lexer::scan() {
  skip_blanks();
  const std::size_t start = position_;
  const std::string_view rest = text_.substr(start);
  const auto cut = [&](Token::Kind kind, std::size_t length) {
    position_ += length;
    return Token{kind, std::string(rest.substr(0, length)), start};
  };
  if (rest.empty()) return cut(Token::Kind::end, 0);
  const char c = rest.front();
  if (c == '\n') return cut(Token::Kind::line_end, 1);
  // Such a name would match none that the user types. One that is meant so has escapes.
  const auto checked = [&](Token name) {
    if (!is_utf8(rest.substr(0, position_ - start))) fail(start, "this name is not UTF-8; save the file as UTF-8");
    return name;
  };
  if (c == '"') return checked(scan_quoted());
  if (is_digit(c) || (c == '.' && is_digit(ahead(1)))) return scan_number();
  if (const std::size_t length = word_length(rest); length > 0) {
    const std::string_view word = rest.substr(0, length);
    return checked(cut(word == "inf" || word == "nan" ? Token::Kind::real : Token::Kind::word, length));
  }
  for (const std::string_view sign : {"..", "//", "**", "==", "!=", "<=", ">="}) {
    if (rest.starts_with(sign)) return cut(Token::Kind::sign, sign.size());
  }
  if (c == '(' || c == '[') ++open_brackets_;
  if ((c == ')' || c == ']') && open_brackets_ > 0) --open_brackets_;
  return cut(Token::Kind::sign, 1);
}

Token Lexer::scan_number() {
  Token token{Token::Kind::integer, {}, position_};
  const auto skip_digits = [&] {
    while (is_digit(ahead())) ++position_;
  };
  skip_digits();
  if (ahead() == '.' && ahead(1) != '.') {
    token.kind = Token::Kind::real;
    ++position_;
    skip_digits();
  }
  if (const std::size_t sign = ahead(1) == '-' || ahead(1) == '+' ? 1 : 0;
      (ahead() == 'e' || ahead() == 'E') && is_digit(ahead(1 + sign))) {
    token.kind = Token::Kind::real;
    position_ += 1 + sign;
    skip_digits();
  }
  token.text = text_.substr(token.offset, position_ - token.offset);
  return token;
}

Token Lexer::scan_quoted() {
  Token token{Token::Kind::quoted, {}, position_++};
  for (; ahead() != '"'; ++position_) {
    if (position_ >= text_.size() || ahead() == '\n') fail(token.offset, "the quotes are not closed");
    if (ahead() != '\\') {
      token.text += ahead();
    } else if (ahead(1) == '"' || ahead(1) == '\\' || ahead(1) == 'n') {
      ++position_;
      token.text += ahead() == 'n' ? '\n' : ahead();
    } else {
      const std::array digits{ahead(2), ahead(3)};
      unsigned code = 0;
      if (ahead(1) != 'x' || std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end()) {
        fail(position_, R"(unknown escape; write \", \\, \n or \xHH)");
      }
      token.text += static_cast<char>(code);
      position_ += 3;
    }
  }
  ++position_;
  return token;
}

}  // namespace tautomer::ir
