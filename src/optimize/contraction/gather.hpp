#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "network.hpp"
#include "rules/site.hpp"
#include "survey.hpp"

namespace tautomer::optimize {

/// How far gathering goes.
struct Reach {
  /// Into values that something else needs too, and which are then computed anyway.
  bool through_shared = false;
  /// Into sums, by multiplying out.
  bool through_sums = false;
};

struct Gathered {
  LabelTable labels;
  /// Of the value gathered.
  Layout layout;
  /// With every label resolved.
  Sum terms;
  /// The kinds of place below the root at which a shorter reach would have stopped.
  Reach passed;
  /// The nodes looked into.
  std::size_t nodes = 0;
};

/// Reads the operators' definitions to write values of a graph in index notation.
class Gatherer {
 public:
  enum class Kind : std::uint8_t { other, product, sum };

  Gatherer(const Survey& survey, std::span<const ClassId> classes, const Builder& builder);

  /// What a node is: multilinear in its operands, a sum of such parts, or neither.
  Kind kind(NodeId node) const { return kinds_[node.index()]; }
  bool is_shared(ValueId value) const;
  /// Empty if `root`'s own node cannot be read, or the result would be too long.
  std::optional<Gathered> gather(ValueId root, Reach reach) const;

 private:
  class Walk;

  Kind classify(NodeId node) const;

  const Survey& survey_;
  std::span<const ClassId> classes_;
  const Builder& builder_;
  std::vector<ir::Definition> definitions_;
  std::vector<Kind> kinds_;
};

}  // namespace tautomer::optimize
