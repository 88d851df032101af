#include "tautomer/ir/lower.hpp"

#include <numeric>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/ir/graph_text.hpp"
#include "tautomer/ir/index_map.hpp"
#include "testing.hpp"

namespace tautomer::ir {
namespace {

using Elements = std::vector<double>;

/// Runs a program of sums, products and data movement as plain loops, by its index maps alone.
class LoopNest {
 public:
  LoopNest(const Program& program, std::vector<Elements> operands) : program_(program), values(std::move(operands)) {
    while (values.size() < program.size()) values.push_back(run(program[values.size()]));
  }

 private:
  /// Empty if a partial access misses its input.
  std::optional<double> read(const Step& step, const IndexMap& map, std::size_t input, const Extents& counters) const {
    const Access& access = map.inputs[input];
    const Extents extents = evaluate(program_[step.inputs[input].index()].type.shape, {});
    std::int64_t flat = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      std::int64_t at = access.indices[axis].offset.constant_part();
      for (const auto& [loop, stride] : access.indices[axis].terms) at += stride.constant_part() * counters[loop];
      if (access.kind == Access::Kind::indirect && axis == access.axis) {
        at = static_cast<std::int64_t>(*read(step, map, input + 1, counters));
      }
      if (at < 0 || at >= extents[axis]) return std::nullopt;
      flat = (flat * extents[axis]) + at;
    }
    return values[step.inputs[input].index()][static_cast<std::size_t>(flat)];
  }

  Elements run(const Step& step) const {
    if (const auto* number = std::get_if<primitive::Number>(&step.primitive)) return {number->value};
    const IndexMap map = index_map(program_, step);
    if (map.inputs[0].kind == Access::Kind::row_major) return values[step.inputs[0].index()];
    Extents loops = evaluate(step.type.shape, {});
    Elements result(element_count(loops));
    for (const Size& length : map.folded) loops.push_back(length.constant_part());
    const std::size_t total = element_count(loops);
    const std::size_t factors = step.is_one_of<primitive::Gather>() ? 1 : step.inputs.size();
    for (std::size_t point = 0; point < total; ++point) {
      Extents counters(loops.size());
      auto rest = static_cast<std::int64_t>(point);
      for (std::size_t loop = loops.size(); loop-- > 0; rest /= loops[loop]) counters[loop] = rest % loops[loop];
      double product = 1;
      for (std::size_t input = 0; input < factors; ++input) product *= read(step, map, input, counters).value_or(1);
      result[point / (total / result.size())] += product;
    }
    return result;
  }

  const Program& program_;

 public:
  std::vector<Elements> values;
};

}  // namespace

TEST_CASE("a lowered graph, run as loops over its index maps, gives what the interpreter does") {
  const Graph graph = parse_graph(R"(
input x: f64[2, 3, 6]
input k: f64[4, 3, 2]
input s: f64[3, 1]
const picks: i64[2, 2] = [2, 0, 1, 1]
c = conv(mul(x, s), k, strides=[2], dilations=[2], pads=[1, 2])
g = gather(transpose(c, perm=[2, 0, 1]), picks, axis=2)
j = concat(g, slice(g, axis=0, start=1, stop=3), axis=0)
output y = einsum(j, broadcast_to(s, shape=[3, 2]), equation="abcc,db->da")
output z = sum(mul(reshape(j, shape=[3, 4, 4]), 2), axis=[0, 2])
output s)",
                                  "g.tg");
  eval::Bindings inputs;
  for (const ValueId input : graph.inputs()) {
    const Extents extents = evaluate(graph[input].type.shape, {});
    Elements ramp(element_count(extents));
    std::iota(ramp.begin(), ramp.end(), -2);
    inputs.emplace(input, Tensor::of_reals(ElementType::f64, extents, ramp));
  }
  const auto elements_of = [&](ValueId value) {
    const Tensor tensor = eval::evaluate(graph, std::span(&value, 1), inputs, {}).front();
    Elements elements;
    for (std::size_t i = 0; i < tensor.element_count(); ++i) elements.push_back(tensor.real_at(i));
    return elements;
  };
  std::vector<ValueId> roots;
  for (const Output& output : graph.outputs()) roots.push_back(output.value);
  const Lowered lowered = lower(graph, roots);
  REQUIRE(lowered.operands.size() == 4);
  std::vector<Elements> operands;
  for (const ValueId operand : lowered.operands) operands.push_back(elements_of(operand));
  const LoopNest nest(lowered.program, operands);
  for (std::size_t i = 0; i < roots.size(); ++i)
    CHECK(nest.values[lowered.results[i].index()] == elements_of(roots[i]));
}

}  // namespace tautomer::ir
