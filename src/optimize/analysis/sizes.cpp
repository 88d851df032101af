#include "analysis/sizes.hpp"

#include <algorithm>
#include <cmath>

namespace tautomer::optimize {
namespace {

/// Notes that `size >= low`, if that bounds a single name.
void require_at_least(ir::Ranges& ranges, const ir::Size& size, std::int64_t low) {
  const ir::Size name = size - size.constant_part();
  const ir::Symbol* symbol = name.as_symbol();
  if (symbol == nullptr || symbol->kind() != ir::Symbol::Kind::named || symbol->instance() != 0) return;
  ir::Range range = ranges.of(symbol->name());
  range.low = std::max(range.low, (low - ir::Size(size.constant_part())).constant_part());
  if (range.low <= range.high.value_or(range.low)) ranges.declared[symbol->name()] = range;
}

}  // namespace

double SizePoint::signed_value(const ir::Size& size) const {
  auto total = static_cast<double>(size.constant_part());
  for (const ir::Monomial& monomial : size.monomials()) {
    auto term = static_cast<double>(monomial.coefficient);
    for (const ir::Symbol& symbol : monomial.symbols) {
      if (symbol.kind() == ir::Symbol::Kind::named) {
        const auto found = values_.find(symbol.name());
        term *= found == values_.end() ? otherwise_ : found->second;
        continue;
      }
      const double left = signed_value(symbol.left());
      const double right = signed_value(symbol.right());
      if (symbol.kind() == ir::Symbol::Kind::floor_div) {
        term *= right == 0 ? 0 : std::floor(left / right);
      } else {
        term *= symbol.kind() == ir::Symbol::Kind::min ? std::min(left, right) : std::max(left, right);
      }
    }
    total += term;
  }
  return total;
}

double SizePoint::operator()(const ir::Size& size) const {
  constexpr double ceiling = 1e30;  // Sums of costs must stay finite.
  const double value = signed_value(size);
  return value < ceiling ? std::max(value, 0.0) : ceiling;
}

double SizePoint::elements(const ir::Shape& shape) const {
  double count = 1;
  for (const ir::Size& size : shape) count = std::min(count * (*this)(size), 1e30);
  return count;
}

std::vector<std::string> size_names(const ir::Graph& graph) {
  std::vector<std::string> names = input_size_names(graph);
  for (std::size_t index = 0; index < graph.node_count(); ++index) {
    map_sizes(graph[ir::NodeId(index)].operation, [&](const ir::Size& size) {
      collect_names(size, names);
      return size;
    });
  }
  return names;
}

ir::Ranges implied_ranges(const ir::Graph& graph) {
  constexpr std::int64_t largest_index = std::int64_t{1} << 40U;
  ir::Ranges ranges = graph.ranges;
  for (const ir::NodeId id : graph.live_nodes()) {
    const ir::Node& node = graph[id];
    if (node.operation.is("gather")) {
      const std::optional<ir::Tensor>& indices = graph[node.operands[1]].data;
      if (!indices || indices->element_count() != 1) continue;
      const std::int64_t index = indices->integer_at(0);
      if (index < -largest_index || index > largest_index) continue;
      require_at_least(ranges, graph[node.operands[0]].type.shape[node.operation.axis()],
                       index < 0 ? -index : index + 1);
    } else if (node.operation.is("slice")) {
      const ir::Size& length = graph[node.operands[0]].type.shape[node.operation.axis()];
      require_at_least(ranges, node.operation.size("start"), 0);
      require_at_least(ranges, length - node.operation.size("stop"), 0);
    }
  }
  // What holds of one instance of a name says nothing of the others, and they share its range.
  for (const ir::ValueId input : graph.inputs()) {
    for (const ir::Size& size : graph[input].type.shape) {
      const ir::Symbol* symbol = size.as_symbol();
      if (symbol != nullptr && symbol->instance() != 0)
        ranges.declared[symbol->name()] = graph.ranges.of(symbol->name());
    }
  }
  return ranges;
}

}  // namespace tautomer::optimize
