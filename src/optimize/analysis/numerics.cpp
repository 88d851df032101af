#include "analysis/numerics.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/sizes.hpp"

namespace tautomer::optimize {
namespace {

/// Half the range of `f32`. The other half is left to the inputs.
constexpr float safe_exponent = 64;

/// What the users of a value need of it.
struct Demand {
  /// Every bit.
  bool bits = false;
  /// Its sign, and whether it is 0.
  bool sign = false;
  /// It is a term of a difference.
  bool cancels = false;

  void operator|=(const Demand& other) { *this = {bits || other.bits, sign || other.sign, cancels || other.cancels}; }
  friend bool operator==(const Demand&, const Demand&) = default;
};

/// Places guards, from the outputs back.
class GuardPlacer {
 public:
  GuardPlacer(const GraphInfo& info, const std::vector<Provenance>& provenance, Guards& guards)
      : graph_(info.graph()), provenance_(provenance), guards_(guards), demands_(guards.size()) {}

  void visit(NodeId id) {
    const ir::Node& node = graph_[id];
    if (node.facts && node.facts->only_forwards) return forward_demands(node);
    const Arithmetic* arithmetic = node.results.empty() ? nullptr : of(node.results.front()).arithmetic;
    if (node.facts && node.facts->evaluate &&
        std::ranges::any_of(node.results, [&](ValueId result) { return demands_[result.index()].bits; })) {
      guards_[node.results.front().index()].exact = Hazard::discontinuity;
    }
    if (arithmetic == nullptr || arithmetic->is_discontinuous()) return demand(node, &Demand::bits);
    if (!is_float(graph_[node.results.front()].type.element)) return;
    keep_bits(node, *arithmetic);
    fence_differences(node, *arithmetic);
    if (arithmetic->contracts() || arithmetic->is(ir::Function::mul) || arithmetic->is(ir::Function::div)) {
      fence_extreme_scales(node);
      if (!arithmetic->is(ir::Function::div)) fence_factors(node);
    }
  }

  /// What the inputs of subgraphs need. Their values come of their owners' operands, in a way that the graph does not
  /// show, so a second visit passes this on to all of those.
  Demand entering;

 private:
  const Provenance& of(ValueId value) const { return provenance_[value.index()]; }

  void forward_demands(const ir::Node& node) {
    Demand wanted = node.charged ? entering : Demand();
    for (const ValueId result : node.results) {
      if (is_float(graph_[result].type.element) || graph_[result].type.element == ir::ElementType::other)
        wanted |= demands_[result.index()];
    }
    for (const ValueId operand : node.operands) demands_[operand.index()] |= wanted;
    if (node.operands.empty()) entering |= wanted;
  }
  void demand(const ir::Node& node, bool Demand::* what) {
    for (const ValueId operand : node.operands) demands_[operand.index()].*what = true;
  }
  /// A fence around anything but arithmetic that rules reach into would only be in the way.
  void put_fence(ValueId value, Hazard hazard) {
    const Arithmetic* arithmetic = of(of(value).source).arithmetic;
    Guard& guard = guards_[of(value).source.index()];
    if (arithmetic != nullptr && arithmetic->is_affine() && !guard.is_fenced()) guard.fence = hazard;
  }

  /// Nobody can count on the last bits of a noisy value or a long sum, so demands for them end there.
  void keep_bits(const ir::Node& node, const Arithmetic& arithmetic) {
    const ValueId result = node.results.front();
    const Demand wanted = demands_[result.index()];
    const std::optional<std::size_t> singular = arithmetic.singular_operand();
    if (singular && !(arithmetic.is(ir::Function::pow) && is_square(node))) {
      demands_[node.operands[*singular].index()].sign = true;
    }
    // A negative base has a power only if the exponent is whole.
    if (arithmetic.is(ir::Function::pow) && !of(node.operands[0]).is_nonnegative)
      demands_[node.operands[1].index()].bits = true;
    if (of(result).is_noisy || arithmetic.has_long_sums()) return;
    if (wanted.bits && !arithmetic.is(ir::Function::neg)) guards_[result.index()].exact = Hazard::discontinuity;
    if (wanted.bits || (wanted.sign && of(result).is_difference && !guards_rounded_sum(node, arithmetic))) {
      demand(node, &Demand::bits);
    } else if (wanted.sign && !of(result).is_nonnegative) {
      demand(node, &Demand::sign);
    }
  }

  /// As in `sum + 1e-6`, where the sum's own rounding already decides the sign near 0.
  bool guards_rounded_sum(const ir::Node& node, const Arithmetic& arithmetic) const {
    const Provenance& a = of(node.operands.front());
    const Provenance& b = of(node.operands.back());
    return arithmetic.is(ir::Function::add) && (a.is_rounded || b.is_rounded) && !a.is_negated && !b.is_negated;
  }

  bool is_square(const ir::Node& power) const {
    const ConstantProfile* exponent = of(power.operands[1]).constant;
    return exponent != nullptr && exponent->lowest == 2 && exponent->highest == 2;
  }

  /// `(x + c) - c` is there to round, so a sum that is a term of a difference is fenced like the difference itself.
  void fence_differences(const ir::Node& node, const Arithmetic& arithmetic) {
    const ValueId result = node.results.front();
    const bool is_term = demands_[result.index()].cancels;
    if (of(result).is_difference || (is_term && arithmetic.is(ir::Function::add)))
      put_fence(result, Hazard::cancellation);
    if (of(result).is_difference ||
        (is_term && arithmetic.is_affine() && !arithmetic.contracts() && !arithmetic.is(ir::Function::add))) {
      demand(node, &Demand::cancels);
    }
  }

  void fence_extreme_scales(const ir::Node& node) {
    const auto factors = std::span(node.operands).first(node.operation.is("einsum") ? node.operands.size() : 2);
    const auto is_extreme = [&](ValueId value) {
      return of(value).is_extreme || std::abs(of(value).exponent) > safe_exponent;
    };
    if (!is_extreme(node.results.front()) && std::ranges::none_of(factors, is_extreme)) return;
    put_fence(node.results.front(), Hazard::magnitude);
    for (const ValueId factor : factors) put_fence(factor, Hazard::magnitude);
  }

  /// Rearranging a product is safe while it stays linear in all that could cancel or be rescaled.
  void fence_factors(const ir::Node& node) {
    const std::size_t count = node.operation.is("einsum") ? node.operands.size() : 2;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < i; ++k) {
        const ValueId a = node.operands[k];
        const ValueId b = node.operands[i];
        const bool is_matrix_power = a == b && node.operation.is("matmul");
        if (of(a).source == of(b).source && !is_matrix_power) {
          put_fence(a, Hazard::product);
        } else if (of(a).is_rescaled && of(b).is_rescaled) {
          put_fence(before_scale(a), Hazard::magnitude);
          put_fence(before_scale(b), Hazard::magnitude);
        } else if (of(a).has_open_sum && of(b).has_open_sum) {
          put_fence(before_scale(elements(b) < elements(a) ? b : a), Hazard::product);
        }
      }
    }
  }

  /// What `value` is a multiple of by a number near 1, such as the scale of attention. That may move as it likes.
  ValueId before_scale(ValueId value) const {
    constexpr double farthest = 256;
    const Provenance& made = of(of(value).source);
    if (made.arithmetic == nullptr || !made.arithmetic->is(ir::Function::mul)) return value;
    const std::vector<ValueId>& factors = graph_[graph_[made.source].producer].operands;
    for (const std::size_t side : {0, 1}) {
      const ConstantProfile* scale = of(factors[side]).constant;
      if (scale != nullptr && scale->lowest == scale->highest && scale->lowest > 1 / farthest &&
          scale->lowest < farthest)
        return factors[1 - side];
    }
    return value;
  }

  /// With each named size taken to be large.
  double elements(ValueId value) const {
    double count = 1;
    for (const ir::Size& size : graph_[value].type.shape) count *= size.is_constant() ? SizePoint()(size) : 64;
    return count;
  }

  const ir::Graph& graph_;
  const std::vector<Provenance>& provenance_;
  Guards& guards_;
  std::vector<Demand> demands_;
};

}  // namespace

std::string_view describe(Hazard hazard) {
  switch (hazard) {
    case Hazard::cancellation: return "is, or is part of, a difference that may be exact or small";
    case Hazard::magnitude: return "holds a scale that could overflow or underflow elsewhere";
    case Hazard::product: return "is a factor of a product that would lose digits if multiplied out";
    case Hazard::discontinuity: return "reaches an operator for which its last bit may matter";
    case Hazard::failed_check: return "was part of a rewrite that failed its check";
    case Hazard::none: break;
  }
  return {};
}

const ir::Operation& fence() {
  static const ir::Operator op{.name = "fence", .define = [](ir::Definition& steps, const ir::Operation&) {
                                 const ir::StepId value = ir::Definition::operand(0);
                                 return steps.cast(value, steps.element(value));
                               }};
  static const ir::Operation operation(op);
  return operation;
}

Guards NumericsAnalysis::guards(const GraphInfo& info) {
  const ir::Graph& graph = info.graph();
  const std::vector<Provenance> provenance = provenance_.find(info);
  Guards guards(graph.value_count());
  if (numerics_ == Numerics::real) {
    GuardPlacer placer(info, provenance, guards);
    for (std::optional<Demand> before; before != placer.entering;) {
      before = placer.entering;
      std::for_each(info.order().rbegin(), info.order().rend(), [&](NodeId id) { placer.visit(id); });
    }
  }
  for (const auto& [value, learned] : learned_) {
    if (learned.is_fenced()) guards[value.index()].fence = learned.fence;
    if (learned.is_exact()) guards[value.index()].exact = learned.exact;
  }
  for (std::size_t index = 0; index < guards.size(); ++index) {
    // Integer arithmetic keeps every bit under any ring identity.
    const bool is_exact = numerics_ == Numerics::exact && is_float(graph[ValueId(index)].type.element);
    if (is_exact || provenance[index].is_nonfinite) guards[index].laws = Laws::exact;
  }
  return guards;
}

bool NumericsAnalysis::tighten(const ir::Graph& graph, std::span<const NodeId> nodes) {
  const auto raise = [&](Hazard Guard::* guard, bool elementwise_alone) {
    bool has_changed = false;
    for (const NodeId node : nodes) {
      if (elementwise_alone && !Arithmetic(graph.application(node).definition).function()) continue;
      Hazard& hazard = learned_[graph[node].results.front()].*guard;
      has_changed |= std::exchange(hazard, Hazard::failed_check) == Hazard::none;
    }
    return has_changed;
  };
  return raise(&Guard::fence, true) || raise(&Guard::fence, false) || raise(&Guard::exact, false);
}

}  // namespace tautomer::optimize
