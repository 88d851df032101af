#include <algorithm>
#include <array>
#include <ranges>

#include "fusion/guesses.hpp"

namespace tautomer::optimize {
namespace {

class NormGuesser {
 public:
  NormGuesser(const Guessing& guessing, ValueId anchor)
      : guessing_(guessing), around_(guessing.around), anchor_(anchor) {}

  void run() {
    const std::vector<ValueId> statistics =
        around_.above(anchor_, 6, [&](ValueId value) { return is_pointwise(value); });
    const auto fold = std::ranges::find_if(statistics, [&](ValueId value) { return is_fold(value); });
    if (fold == statistics.end()) return;
    const ValueId folded = around_.maker(*fold).operands.front();
    const ir::Axes axes = around_.maker(*fold).operation.axes();
    shape_ = around_.shape(folded);
    if (axes.empty() || axes.front() + axes.size() != shape_.size()) return;
    axis_ = axes.front();
    find_epsilon(statistics);
    // The longest pattern is tried first.
    const std::vector<ValueId> sources = around_.above(folded, 4, passes_);
    const std::vector<ValueId> roots = around_.below(anchor_, 7, [&](ValueId value) { return is_pointwise(value); });
    for (const ValueId x : std::views::reverse(sources)) {
      if (around_.shape(x) != shape_ || around_.info().users(x).size() < 2) continue;
      const std::optional<std::vector<ValueId>> others = weights_between(x, anchor_);
      if (others && others->empty() &&
          std::ranges::any_of(std::views::reverse(roots), [&](ValueId root) { return guess_from(x, root); })) {
        return;
      }
    }
  }

 private:
  bool is_fold(ValueId value) const { return around_.is(value, {"mean", "sum", "sum_of_squares"}); }
  bool is_pointwise(ValueId value) const {
    return around_.is_arithmetic(value) || around_.is_reshape(value) || around_.is(value, {"broadcast_to"});
  }

  void find_epsilon(const std::vector<ValueId>& statistics) {
    for (const ValueId value : statistics) {
      if (!around_.is(value, {"add"})) continue;
      for (const ValueId operand : around_.maker(value).operands) {
        if (const std::optional<double> epsilon = around_.uniform(operand)) {
          epsilon_ = *epsilon;
          epsilon_constant_ = operand;
          return;
        }
      }
    }
  }

  std::optional<std::vector<ValueId>> weights_between(ValueId x, ValueId root) const {
    std::optional<std::vector<ValueId>> weights = around_.side_inputs(root, x, passes_);
    if (weights) std::erase(*weights, epsilon_constant_);
    return weights;
  }

  /// Whether a gain or a bias has this shape, with ones around it and the same place from the end.
  bool varies_as(ValueId value, const ir::Shape& wanted) const {
    ir::Shape shape = around_.shape(value);
    if (shape.size() > shape_.size() || shape.size() < wanted.size()) return false;
    ir::Shape padded = wanted;
    padded.insert(padded.begin(), shape.size() - wanted.size(), 1);
    return shape == padded;
  }

  bool guess_from(ValueId x, ValueId root) const {
    if (around_.shape(root) != shape_) return false;
    std::optional<std::vector<ValueId>> weights = weights_between(x, root);
    if (!weights || weights->size() > 2) return false;
    const ir::Shape row(shape_.begin() + static_cast<std::ptrdiff_t>(axis_), shape_.end());
    ir::Shape channels(shape_.size() - 1, 1);
    if (axis_ == 2) channels.front() = shape_[1];
    const auto all_vary_as = [&](const ir::Shape& wanted) {
      return std::ranges::all_of(*weights, [&](ValueId weight) { return varies_as(weight, wanted); });
    };
    const auto is_up_to_x = [&](ValueId value) { return value != x && passes_(value); };
    const bool centres = std::ranges::count_if(around_.above(anchor_, 12, is_up_to_x),
                                               [&](ValueId value) { return value != x && is_fold(value); }) > 1;
    const ir::Attribute axis = ir::Size(static_cast<std::int64_t>(axis_));
    for (std::size_t order = 0; order < std::max<std::size_t>(weights->size(), 1); ++order) {
      if (ir::constant_extents(row) && all_vary_as(row) && (centres || weights->size() < 2)) {
        if (guess(ir::Operation(centres ? "layer_norm" : "rms_norm", {{"axis", axis}}), x, root, *weights, row))
          return true;
      } else if (centres && axis_ == 2 && all_vary_as(channels)) {
        if (guess(ir::Operation("instance_norm"), x, root, *weights, {shape_[1]})) return true;
      }
      std::ranges::reverse(*weights);
    }
    return false;
  }

  /// `weights` are the gain and the bias, as far as there are any.
  bool guess(const ir::Operation& norm, ValueId x, ValueId root, std::vector<ValueId> weights,
             const ir::Shape& shape) const {
    weights.insert(weights.begin(), x);
    return guessing_.guess(fuse_norm, root, weights, [&](FusionClaim& claim) {
      std::vector operands{claim.copy(x)};
      for (const ValueId weight : weights | std::views::drop(1)) {
        operands.push_back(around_.shape(weight) == shape ? claim.copy(weight)
                                                          : claim.reshape(claim.copy(weight), shape));
      }
      const std::vector given = operands;
      if (operands.size() < 2) operands.push_back(claim.broadcast(claim.number(1), shape));
      if (operands.size() < norm.op().min_operands) operands.push_back(claim.broadcast(claim.number(0), shape));
      claim.add_form(with_epsilon(claim, norm, operands));
      if (norm.is("layer_norm") && !is_usual(claim)) claim.add_form(by_instances(claim, given, product(shape)));
    });
  }

  ClaimValue with_epsilon(FusionClaim& claim, const ir::Operation& norm, std::span<const ClaimValue> operands) const {
    return {claim.call(norm.with("epsilon", claim.meant(epsilon_)), operands).proved,
            claim.call(norm.with("epsilon", epsilon_), operands).written};
  }

  /// Whether a layer normalization has the nodes that run-times look for.
  bool is_usual(const FusionClaim& claim) const {
    std::vector<std::string_view> names;
    for (const NodeId id : claim.nodes) names.emplace_back(around_.info().graph()[id].operation.name());
    constexpr auto usual =
        std::to_array<std::string_view>({"mean", "sub", "pow", "mean", "add", "sqrt", "div", "mul", "add"});
    return std::ranges::is_permutation(names, usual);
  }

  /// A layer normalization whose rows are instances of one channel. That kernel subtracts the mean before it squares.
  ClaimValue by_instances(FusionClaim& claim, std::span<const ClaimValue> operands, const ir::Size& row) const {
    const ClaimValue rows = claim.reshape(operands[0], {product(std::span(shape_).first(axis_)), 1, row});
    const std::array plain{rows, claim.broadcast(claim.number(1), {1}), claim.broadcast(claim.number(0), {1})};
    ClaimValue result = claim.reshape(with_epsilon(claim, ir::Operation("instance_norm"), plain), shape_);
    if (operands.size() > 1) result = claim.call("mul", {result, operands[1]});
    return operands.size() > 2 ? claim.call("add", {result, operands[2]}) : result;
  }

  const Guessing& guessing_;
  const Neighbours& around_;
  ValueId anchor_;
  Neighbours::Passes passes_ = [this](ValueId value) { return is_pointwise(value) || is_fold(value); };
  /// Of what is normalized, from `axis_` on.
  ir::Shape shape_;
  std::size_t axis_ = 0;
  double epsilon_ = 0;
  ValueId epsilon_constant_;
};

}  // namespace

void guess_norm(const Guessing& guessing, ValueId anchor) { NormGuesser(guessing, anchor).run(); }

}  // namespace tautomer::optimize
