#include <fmt/core.h>

#include <utility>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::eval {
namespace {

/// One axis of a given tensor.
struct AxisConstraint {
  const ir::Value* value;
  const ir::Tensor* tensor;
  ir::Size size;
  std::int64_t extent;
};

[[noreturn]] void refuse(const ir::Value& value, const ir::Tensor& tensor, const ir::SizeValues& sizes) {
  std::vector<std::string> names;
  for (const ir::Size& size : value.type.shape) ir::collect_names(size, names);
  std::string known;
  for (const std::string& name : names) {
    if (sizes.contains(name))
      known += fmt::format("{} {} = {}", known.empty() ? " with" : ",", printable(name), sizes.at(name));
  }
  throw Error(fmt::format("{} must be {}{}, but is {}", quote(value.name), to_string(value.type), known,
                          to_string(tensor.type())));
}

/// Uses an equation that has no unknown name, or is linear in its only one. False if it must wait for others.
bool solve(const AxisConstraint& equation, ir::SizeValues& sizes) {
  const ir::Size size = ir::substitute(equation.size, ir::Substitution(sizes.begin(), sizes.end()));
  const std::int64_t rest = equation.extent - size.constant_part();
  if (size.is_constant()) {
    if (rest != 0) refuse(*equation.value, *equation.tensor, sizes);
    return true;
  }
  const ir::Monomial& term = size.monomials().front();
  if (size.monomials().size() > 1 || term.symbols.size() > 1 || term.symbols[0].kind() != ir::Symbol::Kind::named) {
    return false;
  }
  if (rest % term.coefficient != 0 || rest / term.coefficient < 0) refuse(*equation.value, *equation.tensor, sizes);
  const std::int64_t solution = rest / term.coefficient;
  sizes[term.symbols[0].name()] = solution;
  return true;
}

void check_ranges(const ir::Ranges& ranges, const AxisConstraint& equation, const ir::SizeValues& sizes) {
  std::vector<std::string> names;
  ir::collect_names(equation.size, names);
  for (const std::string& name : names) {
    const ir::Range range = ranges.of(name);
    const auto found = sizes.find(name);
    if (found == sizes.end() || (found->second >= range.low && found->second <= range.high.value_or(INT64_MAX))) {
      continue;
    }
    throw Error(fmt::format("{} makes {} = {}, outside its declared range {}..{}", quote(equation.value->name),
                            printable(name), found->second, range.low, range.high ? std::to_string(*range.high) : ""));
  }
}

}  // namespace

ir::SizeValues infer_sizes(const ir::Graph& graph, const Bindings& given) {
  ir::SizeValues sizes;
  std::vector<AxisConstraint> open;
  for (const auto& [id, tensor] : given) {
    const ir::Value& value = graph[id];
    if (!value.type.is_modelled()) continue;
    if (value.type.element != tensor.element() || value.type.rank() != tensor.extents().size()) {
      refuse(value, tensor, sizes);
    }
    for (std::size_t axis = 0; axis < value.type.rank(); ++axis) {
      open.push_back({&value, &tensor, value.type.shape[axis], tensor.extents()[axis]});
    }
  }
  const auto solve_some = [&] {
    std::vector<AxisConstraint> waiting;
    for (const AxisConstraint& equation : open) {
      if (!solve(equation, sizes)) waiting.push_back(equation);
      check_ranges(graph.ranges, equation, sizes);
    }
    return std::exchange(open, waiting).size() > waiting.size();
  };
  while (solve_some()) {
  }
  // A pinned size that no axis settles alone has its declared value.
  for (const auto& [name, range] : graph.ranges.declared) {
    if (range.high == range.low) sizes.emplace(name, range.low);
  }
  while (solve_some()) {
  }
  if (!open.empty()) {
    throw Error(fmt::format("the shape of {} does not determine the sizes in {}", quote(open[0].value->name),
                            to_string(open[0].size)));
  }
  return sizes;
}

}  // namespace tautomer::eval
