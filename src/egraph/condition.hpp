#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "number.hpp"
#include "tautomer/egraph/language.hpp"

namespace tautomer::egraph {

/// What follows `if` in a rule file, as a callback. It judges a class by the leaves that it had at the last rebuild.
class Condition {
 public:
  static constexpr std::size_t max_size = 1000;

  /// Throws an `Error` without a place.
  Condition(Pattern test, Language& language);

  bool operator()(const Match& match) const { return holds(test_.root(), match); }

 private:
  enum class Test : std::uint8_t { negation, conjunction, disjunction, number, integer, symbol, equal, comparison };

  void compile(Term::Index node);
  bool holds(Term::Index node, const Match& match) const;
  std::optional<ClassId> class_of(Term::Index node, const Match& match) const;
  std::optional<Number> number_of(Term::Index node, const Match& match) const;

  Pattern test_;
  /// It shares the names of the original, which gains those of new numbers.
  std::shared_ptr<Language> language_;
  /// By node.
  std::vector<Test> tests_;
  std::vector<Arithmetic> arithmetic_;
  std::vector<std::optional<Number>> literals_;
};

}  // namespace tautomer::egraph
