#include "axis_flow.hpp"

#include <algorithm>
#include <variant>

namespace tautomer::optimize {
namespace {

namespace primitive = ir::primitive;

/// The axis along which a step is needed in part; nothing if all of it is needed.
using Need = std::optional<std::size_t>;

/// What a step needs of one input, given that it is itself needed along `axis`; empty if it mixes that axis.
struct InputNeed {
  const ir::Shape& result;
  const ir::Shape& input;
  std::size_t position;
  std::size_t axis;

  using Answer = std::optional<Need>;

  static Answer along(std::size_t input_axis) { return Need(input_axis); }
  static Answer whole() { return Answer(std::in_place); }
  Answer unless_broadcast(std::size_t input_axis) const {
    return input[input_axis] == result[axis] ? along(input_axis) : whole();
  }
  Answer aligned() const {
    const std::size_t missing = result.size() - input.size();
    return axis < missing ? whole() : unless_broadcast(axis - missing);
  }
  Answer unless_on(std::size_t mixed) const { return axis == mixed ? Answer() : along(axis); }

  Answer operator()(const primitive::Operand& /*step*/) const { return {}; }
  Answer operator()(const primitive::Number& /*step*/) const { return {}; }
  Answer operator()(const primitive::Sizes& /*step*/) const { return {}; }
  Answer operator()(const primitive::Map& /*step*/) const { return aligned(); }
  Answer operator()(const primitive::Cast& /*step*/) const { return aligned(); }
  Answer operator()(const primitive::Broadcast& /*step*/) const { return aligned(); }
  Answer operator()(const primitive::Permute& step) const { return along(step.order[axis]); }
  Answer operator()(const primitive::Slice& step) const { return unless_on(step.axis); }
  Answer operator()(const primitive::Concat& step) const { return unless_on(step.axis); }
  Answer operator()(const primitive::Windows& step) const {
    return axis == input.size() ? Answer() : unless_on(step.axis);
  }

  Answer operator()(const primitive::Reduce& step) const {
    std::size_t input_axis = axis;
    for (const std::size_t folded : step.axes) input_axis += folded <= input_axis ? 1 : 0;
    return along(input_axis);
  }

  Answer operator()(const primitive::Contract& step) const {
    const ir::Labels& labels = step.inputs[position];
    const auto count = std::ranges::count(labels, step.result[axis]);
    if (count != 1) return count == 0 ? whole() : Answer();
    return unless_broadcast(static_cast<std::size_t>(std::ranges::find(labels, step.result[axis]) - labels.begin()));
  }

  Answer operator()(const primitive::Reshape& /*step*/) const {
    const ir::Size outer = product(std::span(result).first(axis));
    const ir::Size inner = product(std::span(result).subspan(axis + 1));
    for (std::size_t at = 0; at < input.size(); ++at) {
      if (input[at] == result[axis] && product(std::span(input).first(at)) == outer &&
          product(std::span(input).subspan(at + 1)) == inner) {
        return along(at);
      }
    }
    return {};
  }

  /// The result has the data's leading axes, then those of the indices, then the data's others.
  Answer operator()(const primitive::Gather& step) const {
    const std::size_t index_rank = position == 1 ? input.size() : result.size() + 1 - input.size();
    const bool on_indices = axis >= step.axis && axis < step.axis + index_rank;
    if (on_indices != (position == 1)) return whole();
    if (on_indices) return along(axis - step.axis);
    return along(axis < step.axis ? axis : axis + 1 - index_rank);
  }
};

}  // namespace

std::optional<OperandAxes> trace_axis(const ir::Definition& definition, std::size_t axis) {
  const std::span<const ir::Step> steps = definition.steps();
  std::vector<std::optional<Need>> needs(steps.size());
  needs.back() = Need(axis);
  for (std::size_t at = steps.size(); at-- > definition.operand_count();) {
    const ir::Step& step = steps[at];
    if (!needs[at]) continue;
    if (*needs[at] && step.inputs.empty()) return std::nullopt;
    for (std::size_t position = 0; position < step.inputs.size(); ++position) {
      const std::size_t input = step.inputs[position].index();
      const InputNeed::Answer need =
          *needs[at]
              ? std::visit(InputNeed{step.type.shape, steps[input].type.shape, position, **needs[at]}, step.primitive)
              : InputNeed::whole();
      if (!need || (needs[input] && *needs[input] != *need)) return std::nullopt;
      needs[input] = need;
    }
  }
  OperandAxes axes;
  for (std::size_t operand = 0; operand < definition.operand_count(); ++operand)
    axes.push_back(needs[operand].value_or(Need()));
  return axes;
}

}  // namespace tautomer::optimize
