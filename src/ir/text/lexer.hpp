#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tautomer/support/error.hpp"

namespace tautomer::ir {

struct Token {
  /// `quoted` is a name or a text in double quotes. `real` is a number with a point or an exponent, `inf` or `nan`.
  enum class Kind : std::uint8_t { word, quoted, integer, real, sign, line_end, end };
  Kind kind = Kind::end;
  /// With escapes resolved.
  std::string text;
  std::size_t offset = 0;

  bool is_name() const { return kind == Kind::word || kind == Kind::quoted; }
  /// Whether it is this word or sign.
  bool is(std::string_view spelling) const { return (kind == Kind::word || kind == Kind::sign) && text == spelling; }
};

/// Whether `name` can be written without quotes.
bool is_identifier(std::string_view name);

/// The tokens of terms and text graphs, with two of lookahead. Line ends count only if asked for, outside brackets.
class Lexer {
 public:
  Lexer(std::string_view text, Location start, bool reports_line_ends = false);

  const Token& peek() const { return current_; }
  const Token& peek_second() const { return next_; }
  Token take();
  /// Takes the next token if it is this word or sign.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  Token expect_name(std::string_view what);
  void expect_end() const;

  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

  /// Runs `action`, and puts the place `offset` before the message of an `Error` that it throws.
  template <class Action>
  decltype(auto) at(std::size_t offset, const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail(offset, error.what());
    }
  }

 private:
  Token scan();
  void skip_blanks();
  Token scan_number();
  Token scan_quoted();
  char ahead(std::size_t count = 0) const { return position_ + count < text_.size() ? text_[position_ + count] : '\0'; }

  std::string_view text_;
  Location start_;
  bool reports_line_ends_;
  std::size_t position_ = 0;
  std::size_t open_brackets_ = 0;
  Token current_;
  Token next_;
};

}  // namespace tautomer::ir
