#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tautomer {

/// Empty unless all of `text` is one number, and `Number` can hold it.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const char* const first = text.data();
  const auto [rest, error] = std::from_chars(first, first + text.size(), number);
  return error == std::errc() && rest == first + text.size() ? std::optional(number) : std::nullopt;
}

/// Without spaces, tabs and line ends at either end.
std::string_view trimmed(std::string_view text);

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// A text of over `most` bytes gets "..." for its middle. UTF-8 characters stay whole.
std::string abridged(std::string_view text, std::size_t most);

/// A quoted string that Graphviz shows as it is, with "\n" starting a line. A long one is abridged.
std::string dot_string(std::string_view text);

/// `1,234`
std::string with_commas(std::int64_t number);

/// `1 rule`, `1,234 rules`
std::string counted(std::size_t count, std::string_view noun);

/// `a, b and c`. Past `most` items, it ends as in `and 2 more`.
std::string listed(const std::vector<std::string>& items, std::size_t most = 4);

/// `digits * 10^exponent`
struct Decimal {
  std::int64_t digits = 0;
  int exponent = 0;
};

/// The shortest that reads back as `value`, which is finite.
Decimal shortest_decimal(double value);

/// With its control characters escaped.
std::string printable(std::string_view text);

}  // namespace tautomer
