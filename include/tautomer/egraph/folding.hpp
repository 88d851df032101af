#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tautomer/egraph/analysis.hpp"
#include "tautomer/egraph/language.hpp"

namespace tautomer::egraph {

enum class Numbers : std::uint8_t {
  /// A quotient is folded only if it is whole, since languages round in different ways.
  integer,
  rational,
};

/// What a class equals.
struct Constant {
  /// Its name is an integer, or a fraction in lowest terms.
  Op leaf = 0;
  /// For explanations: which of the analysis's calculations gave it.
  std::uint32_t calculation = 0;
};

/// Folds exact arithmetic on the leaves that spell numbers, and prunes the other nodes of a class that is a number;
/// docs/engine.md lists the operators. Attach it before parsing, so that `0.5` and `1/2` become one leaf.
///
/// If two different numbers are merged it throws an `Error`, after which the e-graph is of no use.
///
/// ```
/// Language language;
/// EGraph graph;
/// const auto& folding = graph.attach<ConstantFolding>(language, Numbers::rational);
/// const ClassId sum = graph.add(parse_term("(+ 0.5 (/ 1 3))", language));
/// assert(language.name(folding.data(sum)->leaf) == "5/6");
/// ```
class ConstantFolding : public Analysis<std::optional<Constant>> {
 public:
  /// The language must outlive it. Explanations give `reason` for its steps.
  ConstantFolding(Language& language, Numbers numbers, Reason reason = no_reason);

  /// Whether a result was left unfolded because it had over 4,096 bits.
  bool has_overflowed() const { return has_overflowed_; }

  std::optional<Constant> make(Node node) override;
  bool join(std::optional<Constant>& into, const std::optional<Constant>& from) override;
  void modify(EGraph& graph, ClassId id) override;
  bool prunes(ClassId id, Node node) override { return !node.children.empty() && data(id); }

 private:
  Language* language_;
  Numbers numbers_;
  Reason reason_;
  bool has_overflowed_ = false;
  /// Each is an operator on leaves.
  std::vector<Term> calculations_;
};

}  // namespace tautomer::egraph
