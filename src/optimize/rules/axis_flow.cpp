#include "rules/axis_flow.hpp"

#include <algorithm>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::optimize {
namespace {

/// The axis along which a step is needed in part; nothing if all of it is needed.
using Need = std::optional<std::size_t>;

/// The axis of `from` that a reshape to `to` leaves as its `axis`, if any.
std::optional<std::size_t> axis_before_reshape(const ir::Shape& from, const ir::Shape& to, std::size_t axis) {
  const ir::Size outer = product(std::span(to).first(axis));
  const ir::Size inner = product(std::span(to).subspan(axis + 1));
  for (std::size_t at = 0; at < from.size(); ++at) {
    if (from[at] == to[axis] && product(std::span(from).first(at)) == outer &&
        product(std::span(from).subspan(at + 1)) == inner) {
      return at;
    }
  }
  return std::nullopt;
}

/// What a step needs of one input, given that it is itself needed along `axis`; empty if it mixes that axis.
std::optional<Need> input_need(const ir::Access& access, const ir::Shape& input, const ir::Shape& result,
                               std::size_t axis) {
  Need need;
  if (access.kind == ir::Access::Kind::row_major) {
    need = axis_before_reshape(input, result, axis);
    return need ? std::optional(need) : std::optional<Need>();
  }
  for (std::size_t at = 0; at < input.size(); ++at) {
    const ir::AffineIndex& index = access.indices[at];
    if (std::ranges::count(index.terms, axis, &ir::AffineIndex::Term::loop) == 0) continue;
    const bool is_set_apart = access.kind != ir::Access::Kind::affine && at == access.axis;
    if (need || is_set_apart || index.loop() != axis || input[at] != result[axis]) return std::nullopt;
    need = at;
  }
  return std::optional<Need>(std::in_place, need);
}

}  // namespace

std::optional<OperandAxes> trace_axis(const ir::Definition& definition, std::size_t axis) {
  const std::span<const ir::Step> steps = definition.steps();
  std::vector<std::optional<Need>> needs(steps.size());
  needs.back() = Need(axis);
  for (std::size_t at = steps.size(); at-- > definition.operand_count();) {
    const ir::Step& step = steps[at];
    if (!needs[at]) continue;
    if (*needs[at] && step.inputs.empty()) return std::nullopt;
    const ir::IndexMap map = index_map(steps, step);
    for (std::size_t position = 0; position < step.inputs.size(); ++position) {
      const std::size_t input = step.inputs[position].index();
      const std::optional<Need> need =
          *needs[at] ? input_need(map.inputs[position], steps[input].type.shape, step.type.shape, **needs[at])
                     : std::optional<Need>(std::in_place);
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
