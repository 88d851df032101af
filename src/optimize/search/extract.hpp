#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/replacements.hpp"
#include "analysis/time.hpp"
#include "report/explain.hpp"
#include "search/saturate.hpp"
#include "tautomer/extract/extract.hpp"
#include "tautomer/target/node_cost.hpp"

namespace tautomer::optimize {

/// Another form of an outline.
struct Candidate {
  /// The outline's graph, with the new nodes after its own.
  ir::Graph graph;
  /// What puts them to use. None if the outline is the cheapest form.
  Replacements replacements;
  NewScalars scalars;
};

/// A saturated e-graph as an extraction problem, and the way back from a choice to a graph.
class RegionExtractor {
 public:
  /// Tensors beyond the region's memory limit are used only `with_oversized`.
  RegionExtractor(const Outline& outline, SaturatedRegion& saturated, const target::Target& target,
                  const Options& options, bool with_oversized = false);

  /// The cheapest form at `point`. Among equals it prefers what is cheaper at `typical`, and then the original.
  Candidate cheapest(const SizePoint& point, const SizePoint& typical);
  /// The same by estimated time, for a target with a profile. Each unit of cost counts as the time of `cost_weight`
  /// FLOPs, which by default only decides among forms of equal time.
  Candidate fastest(const SizePoint& point, double cost_weight = 0.01);

 private:
  /// An e-node of the problem.
  struct Entry {
    /// Null for a leaf.
    const rewrite::Inferred* inferred = nullptr;
    /// The first of the outline's values that is this very node, if any.
    ValueId original;
    bool at_run_time = false;
    /// A leaf, a fence, or what the outline computes ahead of time already.
    bool is_free = false;
    target::NodeCost cost;
  };
  /// The operands' classes, and then the operation.
  using NodeKey = std::vector<std::uint32_t>;

  const ir::Operation& operation(const Entry& entry) const { return saturated_.vocabulary[entry.inferred->operation]; }
  extract::ClassIndex class_of(ValueId value) const;
  std::map<NodeKey, ValueId> original_nodes();
  bool can_write(const Entry& entry, std::span<const ClassId> operands);
  target::NodeCost cost_of(const Entry& entry, std::span<const ClassId> operands, bool charged);
  std::vector<ir::Type> types_of(std::span<const ClassId> operands) const;
  void add_node(ClassId owner, const rewrite::TensorNode& node, const std::map<NodeKey, ValueId>& originals);
  double cost(extract::NodeIndex node, const SizePoint& point) const;
  double seconds(extract::NodeIndex node, const SizePoint& point) const;
  Candidate solve();
  bool can_stay(const Entry& entry, const std::vector<ValueId>& operands) const;
  Candidate build(const extract::Choice& choice) const;

  const ir::Graph& source_;
  std::size_t borrowed_;
  SaturatedRegion& saturated_;
  rewrite::TensorEGraph& graph_;
  const target::Target& target_;
  const Options& options_;
  extract::Problem problem_;
  extract::Choice start_;
  std::vector<Entry> entries_;
  /// By value: whether the region computes it at run time, and so may replace it.
  std::vector<bool> is_own_;
  /// By class: whether some `matmul` reads it.
  std::vector<bool> is_factor_;
  std::unordered_map<const rewrite::Inferred*, bool> writable_;
  std::map<std::pair<const rewrite::Inferred*, bool>, target::NodeCost> costs_;
};

}  // namespace tautomer::optimize
