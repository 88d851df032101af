#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tautomer {

/// A place in a user's text. Lines and columns count from 1; 0 means unknown.
struct Location {
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;
};

/// `file:line:column`, less the unknown parts.
std::string to_string(const Location& location);

/// The line and column of byte `offset` in `text`.
Location locate(std::string file, std::string_view text, std::size_t offset);

/// Bad input or usage. The message is complete, and reads `place: cause`. Broken invariants assert instead.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause) : std::runtime_error(cause) {}
  Error(const Location& location, std::string_view cause);
  Error(std::string_view place, std::string_view cause);
};

/// Arithmetic on sizes has no result: it passes 64 bits or the limits on a polynomial, or divides by 0.
class Overflow : public Error {
 public:
  using Error::Error;
};

/// A user's text in single quotes for a message, with control characters escaped and the middle of a long one cut.
std::string quote(std::string_view text);

}  // namespace tautomer
