#include "analysis/provenance.hpp"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <functional>
#include <string_view>

namespace tautomer::optimize {
namespace {

/// Two constants within this factor of 1 can be merged, and moved past each other, without nearing the ends of `f32`.
constexpr double moderate_magnitude = 0x1p16;

/// Whether the result is finite even where an operand is an infinity, as after a masked softmax.
bool absorbs_infinities(const ir::Operation& operation) {
  constexpr auto names = std::to_array<std::string_view>({"softmax", "sigmoid", "tanh", "erf", "equal", "less"});
  return std::ranges::count(names, operation.name()) != 0;
}

/// Whether it passes on elements of its operands. A masked maximum does so for a row that is all masked.
bool keeps_magnitudes(const ir::Operation& operation) {
  constexpr auto names =
      std::to_array<std::string_view>({"where", "abs", "relu", "leaky_relu", "maximum", "minimum", "max", "min"});
  return std::ranges::count(names, operation.name()) != 0;
}

/// Works out the provenance of one node's result from those of its operands.
class NodeProvenance {
 public:
  NodeProvenance(const ir::Graph& graph, const ir::Node& node, const Arithmetic& arithmetic,
                 const std::vector<Provenance>& known)
      : graph_(graph), node_(node), arithmetic_(arithmetic), known_(known) {}

  void fill(Provenance& result) const {
    result.is_nonnegative |= is_nonnegative();
    result.exponent = exponent();
    if (!arithmetic_.is_affine()) return;
    result.is_rounded = any(&Provenance::is_rounded);
    result.has_open_sum = any(&Provenance::has_open_sum);
    result.is_rescaled = any(&Provenance::is_rescaled);
    result.is_noisy = operand(0).is_noisy;
    if (arithmetic_.only_moves()) return moved(result);
    if (arithmetic_.contracts()) return contracted(result);
    if (arithmetic_.is(ir::Function::add) || arithmetic_.is(ir::Function::sub)) return summed(result);
    if (arithmetic_.is(ir::Function::mul) || arithmetic_.is(ir::Function::div)) return scaled(result);
    result.is_negated = operand(0).is_negated != arithmetic_.is(ir::Function::neg);
  }

 private:
  const Provenance& operand(std::size_t i) const { return known_[node_.operands[i].index()]; }
  template <class Test>
  bool any(const Test& test) const {
    return std::ranges::any_of(node_.operands, [&](ValueId value) { return std::invoke(test, known_[value.index()]); });
  }

  float exponent() const {
    if (node_.operands.empty()) return 0;
    if (arithmetic_.is(ir::Function::div)) return operand(0).exponent - operand(1).exponent;
    if (arithmetic_.is(ir::Function::sqrt)) return operand(0).exponent / 2;
    const bool multiplies = arithmetic_.contracts() || arithmetic_.is(ir::Function::mul);
    if (!multiplies && !arithmetic_.is_affine() && !keeps_magnitudes(node_.operation)) return 0;
    float exponent = operand(0).exponent;
    for (std::size_t i = 1; i < node_.operands.size(); ++i) {
      exponent = multiplies ? exponent + operand(i).exponent : std::max(exponent, operand(i).exponent);
    }
    return exponent;
  }

  bool is_nonnegative() const {
    if (arithmetic_.is(ir::Function::mul) && node_.operands[0] == node_.operands[1]) return true;
    if (const ConstantProfile* exponent = arithmetic_.is(ir::Function::pow) ? operand(1).constant : nullptr) {
      if (exponent->lowest == exponent->highest && std::fmod(exponent->lowest, 2) == 0) return true;
    }
    boost::container::small_vector<ir::Signs, 8> operands;
    for (const ValueId value : node_.operands) operands.push_back({known_[value.index()].is_nonnegative});
    return arithmetic_.signs({operands.data(), operands.size()}).nonnegative;
  }

  void moved(Provenance& result) const {
    result.is_extreme = any(&Provenance::is_extreme);
    result.is_negated = any(&Provenance::is_negated);
    const auto is_plain = [&](ValueId value) {
      return is_float(graph_[value].type.element) && !known_[value.index()].is_noisy;
    };
    result.is_noisy &= std::ranges::none_of(node_.operands, is_plain);
    if (node_.operands.size() > 1) return;
    result.source = operand(0).source;
    result.constant = operand(0).constant;
  }

  void contracted(Provenance& result) const {
    // A short product with round constants, such as a selection or a doubling, does not round.
    const auto is_round = [](const Provenance& factor) {
      return factor.constant != nullptr && !factor.constant->is_inexact;
    };
    const auto is_trained = [](const Provenance& factor) {
      return factor.constant != nullptr && factor.constant->is_trained;
    };
    result.is_rounded |= arithmetic_.has_long_sums() || !any(is_round);
    result.is_noisy = any(&Provenance::is_noisy) || any(is_trained);
    result.is_rescaled = false;
    result.has_open_sum |= node_.operands.size() > 2 && !node_.operation.is("einsum");  // A bias.
  }

  void summed(Provenance& result) const {
    const bool adds = arithmetic_.is(ir::Function::add);
    const bool keeps_sign = adds && operand(0).sign == operand(1).sign;
    if (keeps_sign) result.sign = operand(0).sign;
    result.is_noisy = any(&Provenance::is_noisy);
    // Where a term carries rounding error of its own size, cancelling it was never exact.
    const bool is_routine = adds && result.is_rounded && !any(&Provenance::is_negated) && !any(&Provenance::is_extreme);
    const bool may_cancel = !keeps_sign && !result.is_nonnegative;
    result.is_difference = may_cancel && !is_routine;
    result.has_open_sum = !result.is_difference && (result.has_open_sum || may_cancel);
    result.is_rounded &= !result.is_difference;
  }

  void scaled(Provenance& result) const {
    const bool swaps = arithmetic_.is(ir::Function::mul) && operand(0).constant != nullptr;
    const Provenance& value = operand(swaps ? 1 : 0);
    const ConstantProfile* scale = operand(swaps ? 0 : 1).constant;
    result.is_rescaled |= scale == nullptr;
    // A mask makes exact zeros of anything.
    result.is_noisy =
        value.is_noisy && scale != nullptr && (scale->is_inexact || scale->lowest > 0 || scale->highest < 0);
    result.is_negated = value.is_negated != (scale != nullptr && scale->highest < 0);
    if (scale != nullptr && scale->lowest > 0) result.sign = value.sign;
  }

  const ir::Graph& graph_;
  const ir::Node& node_;
  const Arithmetic& arithmetic_;
  const std::vector<Provenance>& known_;
};

}  // namespace

Provenance ProvenanceFinder::of_leaf(const ir::Graph& graph, ValueId value) {
  const ir::ElementType element = graph[value].type.element;
  Provenance leaf{.source = value, .sign = value};
  leaf.is_nonnegative = element == ir::ElementType::boolean || is_unsigned(element);
  if (!graph[value].data || !is_float(element)) return leaf;
  const ConstantProfile& profile = constants_.profile(graph, value);
  const double magnitude = profile.magnitude();
  leaf.constant = &profile;
  leaf.is_nonnegative = profile.lowest >= 0;
  leaf.is_nonfinite = !profile.is_finite;
  leaf.is_extreme = magnitude > moderate_magnitude || (magnitude > 0 && magnitude < 1 / moderate_magnitude);
  leaf.exponent = leaf.is_extreme && profile.is_finite ? static_cast<float>(std::log2(magnitude)) : 0;
  leaf.is_negated = profile.lowest == profile.highest && profile.highest < 0;
  return leaf;
}

const Arithmetic* ProvenanceFinder::arithmetic_of(const GraphInfo& info, NodeId node) {
  const rewrite::Inferred* inferred = info.inferred(node);
  if (inferred == nullptr) return nullptr;
  auto found = arithmetic_.find(inferred);
  if (found == arithmetic_.end())
    found = arithmetic_.emplace(inferred, info.graph().application(node).definition).first;
  return &found->second;
}

std::vector<Provenance> ProvenanceFinder::find(const GraphInfo& info) {
  const ir::Graph& graph = info.graph();
  std::vector<Provenance> known(graph.value_count());
  for (const NodeId id : info.order()) {
    const ir::Node& node = graph[id];
    bool reads_nonfinite = false;
    for (const ValueId operand : node.operands) {
      if (!known[operand.index()].source.valid()) known[operand.index()] = of_leaf(graph, operand);
      reads_nonfinite |= known[operand.index()].is_nonfinite;
    }
    for (const ValueId value : node.results) {
      Provenance& result = known[value.index()] = of_leaf(graph, value);
      result.is_nonfinite =
          reads_nonfinite && !absorbs_infinities(node.operation) && is_float(graph[value].type.element);
      result.arithmetic = arithmetic_of(info, id);
      if (result.arithmetic != nullptr) NodeProvenance(graph, node, *result.arithmetic, known).fill(result);
    }
  }
  return known;
}

}  // namespace tautomer::optimize
