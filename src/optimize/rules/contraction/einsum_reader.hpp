#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "analysis/graph_info.hpp"
#include "rules/context.hpp"
#include "rules/contraction/network.hpp"

namespace tautomer::optimize {

/// What is read as a part of a product, and not as one of its factors.
struct Expansion {
  /// Values that something else needs too, and which are then computed anyway.
  bool shared_values = false;
  /// Sums, which are multiplied out.
  bool sums = false;
};

/// A value in index notation.
struct EinsumSum {
  LabelTable labels;
  /// Of the value itself.
  AxisLabels layout;
  /// With every label resolved.
  Sum terms;
  /// The parts of the expansion that made a difference.
  Expansion used;
  /// The nodes read.
  std::size_t nodes = 0;
};

/// Reads the operators' definitions to write values of a graph in index notation.
class EinsumReader {
 public:
  enum class Kind : std::uint8_t { other, product, sum };

  EinsumReader(const GraphInfo& info, std::span<const ClassId> classes, const EGraphBuilder& builder);

  /// What an operation is: multilinear in its operands, a sum of such parts, or neither.
  static Kind classify(const ir::Definition& definition, ClassId result, std::span<const ClassId> operands,
                       const EGraphBuilder& builder);
  Kind kind(NodeId node) const { return kinds_[node.index()]; }
  bool is_shared(ValueId value) const;
  /// Empty if `root`'s own node cannot be read, or the result would be too long.
  std::optional<EinsumSum> read(ValueId root, Expansion expansion) const;

 private:
  class Walk;

  const GraphInfo& info_;
  std::span<const ClassId> classes_;
  const EGraphBuilder& builder_;
  std::vector<ir::Definition> definitions_;
  std::vector<Kind> kinds_;
};

}  // namespace tautomer::optimize
