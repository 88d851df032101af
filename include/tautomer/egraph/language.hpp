#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/egraph/rule.hpp"
#include "tautomer/egraph/term.hpp"

// Terms and rules as s-expressions. The e-graph itself needs none of this. Bad text throws an `Error` located in
// `file`.
namespace tautomer::egraph {

/// Names for operators, which it numbers from 0 as it meets them.
class Language {
 public:
  Language();
  Language(const Language& other);
  Language(Language&& other) noexcept;
  Language& operator=(Language other) noexcept;
  ~Language();

  /// The operator of this name, which is added if it is new.
  Op op(std::string_view name);
  /// The view lasts until the next name is added.
  std::string_view name(Op op) const;
  std::size_t size() const;

 private:
  struct Names;

  /// Null until there is a name.
  std::unique_ptr<Names> names_;
};

/// Parentheses may nest this deep.
inline constexpr std::size_t max_nesting = 10'000;

/// One term without variables, such as `(add x (neg 1))`.
Term parse_term(std::string_view text, Language& language, const std::string& file = "term");
/// As `parse_term`, with variables such as `?a`. They are numbered in the order of their first appearance.
Pattern parse_pattern(std::string_view text, Language& language, const std::string& file = "pattern");
/// One rule a line, such as `comm: (add ?a ?b) => (add ?b ?a)`; docs/engine.md has the syntax. Each rule's variables
/// are numbered in the order of their first appearance.
std::vector<Rule> parse_rules(std::string_view text, Language& language, const std::string& file = "rules");

/// Text that parses back to the term. A shared node is written out at each use, and variable 0 as `?0`.
std::string to_string(const Term& term, const Language& language);

}  // namespace tautomer::egraph
