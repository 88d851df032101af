#pragma once

// What the reader and the writer of s-expressions must agree on.
namespace tautomer::egraph {

constexpr bool is_space(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

/// Whether a name that is not in quotes stops at this character.
constexpr bool ends_name(char letter) {
  return is_space(letter) || letter == '(' || letter == ')' || letter == '"' || letter == ',' || letter == ';';
}

}  // namespace tautomer::egraph
