#pragma once

#include <any>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tautomer/egraph/rule.hpp"
#include "tautomer/egraph/term.hpp"

// Terms and rules as s-expressions. The e-graph itself needs none of this. Bad text throws an `Error` located in
// `file`.
namespace tautomer::egraph {

/// Names for operators, which it numbers from 0 as it meets them, and the values that some leaves carry.
///
/// ```
/// Language language;
/// language.carry<double>();
/// const Term term = parse_term("(scale 2.50 x)", language);
/// assert(*language.payload<double>(term.op(0)) == 2.5 && term.op(0) == language.leaf(2.5));
/// assert(to_string(term, language) == "(scale 2.5 x)");
/// ```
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

  /// Makes each name that `read` accepts a leaf that carries a `T`, and that is spelled as `write` does. Call it before
  /// parsing. Of several types, the first to accept a name gets it.
  template <class T>
  void carry(std::function<std::optional<T>(std::string_view)> read, std::function<std::string(const T&)> write) {
    add_payloads(
        typeid(T),
        [read = std::move(read)](std::string_view name) {
          std::optional<T> value = read(name);
          return value ? std::any(std::move(*value)) : std::any();
        },
        [write = std::move(write)](const std::any& value) { return write(std::any_cast<const T&>(value)); });
  }
  /// For an integer or floating-point type. Only names that end in a digit are numbers, so `inf` stays a symbol.
  template <class T>
  void carry() {
    carry<T>(
        [](std::string_view name) {
          T value{};
          const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), value);
          const bool is_number = error == std::errc() && end == name.data() + name.size() && name.back() <= '9';
          return is_number ? std::optional(value) : std::nullopt;
        },
        [](const T& value) {
          std::array<char, 64> text{};
          return std::string(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
        });
  }
  /// The leaf for a value. Throws an `Error` if `carry` was not called for its type.
  template <class T>
  Op leaf(const T& value) {
    return leaf_for(std::any(value));
  }
  /// Null unless the operator carries a `T`.
  template <class T>
  const T* payload(Op op) const {
    return std::any_cast<T>(&payload_of(op));
  }

 private:
  friend class Condition;
  struct Names;

  void add_payloads(const std::type_info& type, std::function<std::any(std::string_view)> read,
                    std::function<std::string(const std::any&)> write);
  Op leaf_for(const std::any& value);
  const std::any& payload_of(Op op) const;

  /// Null until there is a name. The conditions of parsed rules share it.
  std::shared_ptr<Names> names_;
};

/// Parentheses may nest this deep.
inline constexpr std::size_t max_nesting = 10'000;

/// One term without variables, such as `(add x (neg 1))`.
Term parse_term(std::string_view text, Language& language, const std::string& file = "term");
/// As `parse_term`, with variables such as `?a`. They are numbered in the order of their first appearance.
Pattern parse_pattern(std::string_view text, Language& language, const std::string& file = "pattern");
/// The same, with the names of the variables by number. Those that `variables` lacks are appended to it.
Pattern parse_pattern(std::string_view text, Language& language, std::vector<std::string>& variables,
                      const std::string& file = "pattern");
/// A pattern in the variables of a rule, which its callbacks can add or look up with `Match::bindings`.
Pattern parse_pattern_of(const Rule& rule, std::string_view text, Language& language,
                         const std::string& file = "pattern");
/// A value for `Rule::condition`, from what may follow `if` in a rule file.
std::function<bool(const Match&)> parse_condition_of(const Rule& rule, std::string_view text, Language& language,
                                                     const std::string& file = "condition");
/// Rules such as `comm: (add ?a ?b) => (add ?b ?a)`; docs/engine.md has the syntax. Each rule's variables
/// are numbered in the order of their first appearance.
std::vector<Rule> parse_rules(std::string_view text, Language& language, const std::string& file = "rules");

inline constexpr std::uint32_t max_written_nodes = 100'000'000;

/// Text that parses back to the term. A shared node is written out at each use, and variable 0 as `?0` unless
/// `variables` names it. Throws `Error` if that makes over `max_written_nodes`.
std::string to_string(const Term& term, const Language& language, std::span<const std::string> variables = {});

}  // namespace tautomer::egraph
