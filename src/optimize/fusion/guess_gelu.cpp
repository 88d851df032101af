#include <ranges>

#include "fusion/guesses.hpp"

namespace tautomer::optimize {

void guess_gelu(const Guessing& guessing, ValueId anchor) {
  const Neighbours& around = guessing.around;
  const auto passes = [&](ValueId value) { return value == anchor || around.is_arithmetic(value); };
  const ir::Operation gelu("gelu", {{"approximate", ir::Size(around.is(anchor, {"tanh"}) ? 1 : 0)}});
  const auto is_function_of = [&](ValueId value, ValueId x) {
    const std::optional<std::vector<ValueId>> others = around.side_inputs(value, x, passes);
    return others && others->empty();
  };
  const std::vector<ValueId> roots = around.below(anchor, 4, passes);
  for (const ValueId x : around.above(anchor, 7, passes)) {
    if (x == anchor || around.info().users(x).size() < 2 || !is_function_of(anchor, x)) continue;
    for (const ValueId root : roots | std::views::drop(2)) {
      const auto fill = [&](FusionClaim& claim) { claim.add_form(claim.call(gelu, {claim.copy(x)})); };
      if (is_function_of(root, x) && guessing.guess(fuse_gelu, root, {&x, 1}, fill)) return;
    }
  }
}

}  // namespace tautomer::optimize
