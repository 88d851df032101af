#include "tautomer/support/error.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/text.hpp"
#include "tautomer/support/utf8.hpp"

namespace tautomer {

std::string to_string(const Location& location) {
  std::string text = location.file;
  if (location.line != 0) text += fmt::format(":{}", location.line);
  if (location.line != 0 && location.column != 0) text += fmt::format(":{}", location.column);
  return text;
}

Location locate(std::string file, std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return {std::move(file), 1 + static_cast<std::size_t>(std::ranges::count(before, '\n')),
          1 + line.size() - static_cast<std::size_t>(std::ranges::count_if(line, continues_character))};
}

Error::Error(const Location& location, std::string_view cause) : Error(to_string(location), cause) {}

Error::Error(std::string_view place, std::string_view cause)
    : std::runtime_error(place.empty() ? std::string(cause) : fmt::format("{}: {}", place, cause)) {}

std::string quote(std::string_view text) {
  constexpr std::size_t longest_quoted = 160;
  return fmt::format("'{}'", printable(abridged(text, longest_quoted)));
}

}  // namespace tautomer
