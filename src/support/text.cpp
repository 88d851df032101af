#include "tautomer/support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "tautomer/support/utf8.hpp"

namespace tautomer {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, std::min(text.find(separator, start), text.size()) - start));
  }
  return parts;
}

std::string abridged(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  std::size_t head = most / 2;
  std::size_t tail = text.size() - head;
  while (head > 0 && continues_character(text[head])) --head;
  while (tail < text.size() && continues_character(text[tail])) ++tail;
  return fmt::format("{}...{}", text.substr(0, head), text.substr(tail));
}

std::string dot_string(std::string_view text) {
  // Graphviz refuses a string of 16,384 bytes, and a box that is some thousands of characters wide.
  constexpr std::size_t longest_label = 1000;
  std::string result = "\"";
  for (const char c : abridged(text, longest_label)) {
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

std::string with_commas(std::int64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > (number < 0 ? 4 : 3); end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  std::string text;
  for (std::size_t at = 0; at < std::min(items.size(), most); ++at)
    text += (at == 0 ? "" : at + 1 == items.size() ? " and " : ", ") + items[at];
  return items.size() > most ? text + " and " + std::to_string(items.size() - most) + " more" : text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<std::int64_t>(count)), noun, count == 1 ? "" : "s");
}

Decimal shortest_decimal(double value) {
  assert(std::isfinite(value));
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  Decimal decimal{.exponent = 1};
  const char* at = text.data();
  for (; *at != 'e'; ++at) {
    if (*at != '.') decimal = {(decimal.digits * 10) + (*at - '0'), decimal.exponent - 1};
  }
  int exponent = 0;
  std::from_chars(at + (at[1] == '+' ? 2 : 1), end, exponent);
  return {value < 0 ? -decimal.digits : decimal.digits, decimal.exponent + exponent};
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

}  // namespace tautomer
