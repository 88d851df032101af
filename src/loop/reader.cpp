#include "reader.hpp"

#include <fmt/core.h>

#include <charconv>

namespace tautomer::loop {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

}  // namespace

void Reader::skip_to_line() {
  for (std::size_t start = at_; at_ < text_.size(); start = at_) {
    if (!at_line_end()) {
      indent_ = at_ - start;
      return;
    }
    at_ = std::min(text_.find('\n', at_), text_.size() - 1) + 1;
  }
}

void Reader::end_line() {
  if (!at_line_end()) fail("expected the end of the line");
  skip_to_line();
}

char Reader::peek() {
  while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
  return at_ < text_.size() ? text_[at_] : '\n';
}

bool Reader::accept(std::string_view token) {
  peek();
  const std::size_t end = at_ + token.size();
  if (!text_.substr(at_).starts_with(token) ||
      (is_in_word(token.back()) && end < text_.size() && is_in_word(text_[end])))
    return false;
  at_ = end;
  return true;
}

void Reader::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected {}", quote(token)));
}

std::string Reader::name() {
  if (!is_in_word(peek()) || is_digit(peek())) fail("expected a name");
  const std::size_t start = at_;
  while (at_ < text_.size() && is_in_word(text_[at_])) ++at_;
  return std::string(text_.substr(start, at_ - start));
}

std::optional<double> Reader::real() {
  peek();
  double value = 0;
  const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
  const auto next = static_cast<std::size_t>(end - text_.data());
  if (error != std::errc() || !text_.substr(next).starts_with(')')) return std::nullopt;
  at_ = next;
  return value;
}

std::int64_t Reader::integer() {
  peek();
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
  if (error != std::errc()) fail("expected an integer of 64 bits");
  at_ = static_cast<std::size_t>(end - text_.data());
  return value;
}

Index Reader::index() {
  Index sum = product();
  for (;;) {
    const std::size_t start = at_;
    const bool ends = accept("+:");
    at_ = start;
    if (!ends && accept("+")) {
      sum = sum + product();
    } else if (accept("-")) {
      sum = sum - product();
    } else {
      return sum;
    }
  }
}

Size Reader::size() {
  const Index value = index();
  if (!value.is_size()) fail("a size cannot depend on a variable");
  return value.offset();
}

Index Reader::product() {
  Index value = primary();
  while (peek() == '*' || peek() == '/' || peek() == '%') {
    const char symbol = peek();
    expect(symbol == '/' ? "//" : std::string(1, symbol));
    Index other = primary();
    if (symbol == '*' && !other.is_size()) std::swap(value, other);
    if (!other.is_size()) fail("a factor or a divisor must be a size");
    if (symbol == '*') {
      value = value * other.offset();
    } else if (other.offset().is_constant() && other.offset().constant_part() <= 0) {
      fail("a divisor must be positive");
    } else if (symbol == '%') {
      value = floor_mod(value, other.offset());
    } else {
      value = value.is_size() ? ir::floor_div(value.offset(), other.offset()) : floor_div(value, other.offset());
    }
  }
  return value;
}

Index Reader::primary() {
  const Nesting nesting(*this);
  if (accept("-")) return primary() * Size(-1);
  if (is_digit(peek())) return Size(integer());
  if (accept("(")) {
    Index inner = index();
    expect(")");
    return inner;
  }
  const std::string word = name();
  if (word == "min" || word == "max") {
    expect("(");
    const Size left = size();
    expect(",");
    const Size right = size();
    expect(")");
    return word == "min" ? minimum(left, right) : maximum(left, right);
  }
  const auto found = known.find(word);
  if (found == known.end()) fail(fmt::format("{} is no size, and no variable that is in reach", quote(word)));
  return found->second;
}

}  // namespace tautomer::loop
