#include <algorithm>

#include "rules/context.hpp"

// Rules that give a layer a form for which a run-time may have a faster kernel.
namespace tautomer::optimize {
namespace {

using ir::Operation;
using ir::Shape;
using ir::Size;

/// With stride s, output s*i + r of a transposed convolution sees only the taps s*j + r. So each phase r is a filter of
/// a plain convolution, and the phases are interleaved afterwards.
class PhaseSplit {
 public:
  explicit PhaseSplit(const RuleContext& context)
      : context_(context),
        kernel_(context.shape(context.call.operands[1])),
        strides_(context.call.operation.sizes("strides")) {
    for (std::size_t i = 0; i < strides_.size(); ++i)
      taps_.push_back(floor_div(kernel_[2 + i] + strides_[i] - 1, strides_[i]));
  }

  ClassId result() const {
    Shape pads;
    for (std::size_t i = 0; i < 2 * taps_.size(); ++i) pads.push_back(taps_[i % taps_.size()] - 1);
    std::vector operands{context_.call.operands[0], filters()};
    if (context_.call.operands.size() == 3) {
      const ClassId column = context_.reshape(context_.call.operands[2], {kernel_[1], 1});
      operands.push_back(
          context_.reshape(context_.broadcast(column, {kernel_[1], product(strides_)}), {filter_count()}));
    }
    return cropped(interleaved(context_.add(Operation("conv", {{"pads", pads}}), operands)));
  }

 private:
  Size filter_count() const { return kernel_[1] * product(strides_); }

  /// [filters * phases, channels, mirrored taps]
  ClassId filters() const {
    const std::size_t count = strides_.size();
    Shape pads(2 * kernel_.size(), 0);
    Shape split{kernel_[0], kernel_[1]};
    Shape joined{filter_count(), kernel_[0]};
    ir::Axes order{1};
    for (std::size_t i = 0; i < count; ++i) {
      pads[kernel_.size() + 2 + i] = (taps_[i] * strides_[i]) - kernel_[2 + i];
      split.insert(split.end(), {taps_[i], strides_[i]});
      joined.push_back(taps_[i]);
      order.push_back(3 + (2 * i));
    }
    order.push_back(0);
    ClassId weights = context_.call.operands[1];
    if (pads != Shape(pads.size(), 0)) weights = context_.add(Operation("pad", {{"pads", pads}}), {weights});
    weights = context_.reshape(weights, split);
    for (std::size_t i = 0; i < count; ++i) {
      const Size axis = static_cast<std::int64_t>(order.emplace_back(2 + (2 * i)));
      weights = context_.add(
          Operation("strided_slice", {{"axis", axis}, {"start", Size(0)}, {"stop", taps_[i]}, {"step", Size(-1)}}),
          {weights});
    }
    return context_.reshape(context_.transpose(weights, order), joined);
  }

  ClassId interleaved(ClassId phases) const {
    if (!phases.valid()) return {};
    const Shape shape = context_.shape(phases);
    Shape split{shape[0], kernel_[1]};
    Shape joined = split;
    split.insert(split.end(), strides_.begin(), strides_.end());
    ir::Axes order{0, 1};
    for (std::size_t i = 0; i < strides_.size(); ++i) {
      split.push_back(shape[2 + i]);
      joined.push_back(shape[2 + i] * strides_[i]);
      order.insert(order.end(), {2 + strides_.size() + i, 2 + i});
    }
    return context_.reshape(context_.transpose(context_.reshape(phases, split), order), joined);
  }

  ClassId cropped(ClassId whole) const {
    const Shape& wanted = context_.shape(context_.root);
    for (std::size_t axis = 2; axis < wanted.size() && whole.valid(); ++axis) {
      const Size& start = context_.call.operation.sizes("pads")[axis - 2];
      const Size rest = context_.shape(whole)[axis] - start - wanted[axis];
      if (!rest.is_constant() || rest.constant_part() < 0 || start.constant_part() < 0) return {};
      if (start == 0 && rest == 0) continue;
      whole = context_.add(Operation("slice", {{"axis", Size(static_cast<std::int64_t>(axis))},
                                               {"start", start},
                                               {"stop", start + wanted[axis]}}),
                           {whole});
    }
    return whole;
  }

  const RuleContext& context_;
  Shape kernel_;
  Shape strides_;
  Shape taps_;
};

void conv_transpose_as_conv(const RuleContext& context) {
  const Operation& operation = context.call.operation;
  const Shape& dilations = operation.sizes("dilations");
  const auto is_known = [&](ClassId id) { return context.is_known_early(id); };
  if (operation.integer("group") == 1 && dilations == Shape(dilations.size(), 1) &&
      std::ranges::all_of(context.call.operands.subspan(1), is_known)) {
    context.equate(PhaseSplit(context).result());
  }
}

}  // namespace

std::vector<RuleDefinition> kernel_form_rules() {
  using rewrite::Laws;
  return {
      {"conv-transpose-as-conv",
       "a transposed convolution is a convolution with a filter for each phase, and a shuffle",
       {"conv_transpose"},
       Laws::real,
       conv_transpose_as_conv,
       true},

  };
}

}  // namespace tautomer::optimize
