#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/cost.hpp"
#include "fusion/claim.hpp"

namespace tautomer::optimize {

/// What was proved of one spelling of a fused operator. Repeated layers share it.
struct Spelling {
  /// Tells it from the others of a run.
  std::size_t number = 0;
  std::string_view rule;
  target::Fusing fusing = target::Fusing::never;
  /// Of the fused operator.
  std::string fused_name;
  /// Of the fused operator, at typical sizes.
  double fused_seconds = 0;
  /// The equal graphs around a fused operator that the target can write. All have the same inputs, and one output.
  std::vector<ir::Graph> forms;
};

/// Nodes that are proved to compute a fused operator.
struct Recognized {
  const Spelling* spelling = nullptr;
  ValueId root;
  /// For the inputs of the forms.
  std::vector<ValueId> inputs;
  /// As in `FusionClaim`, but in the graph's order.
  std::vector<NodeId> nodes;
  std::vector<NodeId> context;
  std::vector<NodeId> fringe;
};

/// Makes each of the group's forms equal to its root. `classes` has the class of each value.
void add_fused_forms(const Recognized& group, std::span<const rewrite::ClassId> classes, rewrite::TensorEGraph& graph,
                     egraph::Reason reason);

struct FusedOperator {
  std::string_view name;
  /// To begin a sentence with.
  std::string_view words;
};

/// The operators that the recognizer looks for.
inline constexpr auto fused_operators = std::to_array<FusedOperator>({
    {"attention", "Attention"},
    {"multi_head_attention", "Attention"},
    {"rotary_embedding", "A rotary embedding"},
    {"layer_norm", "A layer normalization"},
    {"rms_norm", "An RMS normalization"},
    {"instance_norm", "An instance normalization"},
    {"gelu", "A GELU"},
});

bool is_fused_operator(const ir::Operation& operation);

/// Finds fused operators by what nodes compute, however they spell it. It remembers its proofs from round to round.
class Recognizer {
 public:
  /// Both must outlive it.
  Recognizer(rewrite::Vocabulary& vocabulary, const CostModel& costs) : vocabulary_(vocabulary), costs_(costs) {}

  /// No node is among the `nodes` of two.
  std::vector<Recognized> find(const GraphInfo& info);

 private:
  std::optional<Spelling> prove_claim(const FusionClaim& claim, const ir::Type& type) const;

  rewrite::Vocabulary& vocabulary_;
  const CostModel& costs_;
  /// By the key of the claim; empty for one that was not proved.
  std::unordered_map<std::u32string, std::optional<Spelling>> spellings_;
};

}  // namespace tautomer::optimize
