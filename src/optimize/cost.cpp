#include "cost.hpp"

#include <algorithm>
#include <cmath>

namespace tautomer::optimize {
namespace {

/// Stands for a size that has no upper bound.
constexpr std::int64_t large_size = 1024;
/// With more free sizes than this, each is not tried large on its own.
constexpr std::size_t most_varied_sizes = 4;

}  // namespace

double Point::signed_value(const ir::Size& size) const {
  auto total = static_cast<double>(size.constant_part());
  for (const ir::Monomial& monomial : size.monomials()) {
    auto term = static_cast<double>(monomial.coefficient);
    for (const ir::Symbol& symbol : monomial.symbols) {
      if (symbol.kind() == ir::Symbol::Kind::named) {
        const auto found = values_.find(symbol.name());
        term *= found == values_.end() ? 1 : found->second;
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

double Point::operator()(const ir::Size& size) const {
  constexpr double ceiling = 1e30;  // Sums of costs must stay finite.
  const double value = signed_value(size);
  return value < ceiling ? std::max(value, 0.0) : ceiling;
}

double Point::elements(const ir::Shape& shape) const {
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

CostModel::CostModel(ir::Ranges ranges, const Options& options)
    : ranges_(std::move(ranges)), op_cost_(options.op_cost) {
  ranges_.default_low = 1;
  for (auto& [name, range] : ranges_.declared) {
    if (range.high != 0) range.low = std::max<std::int64_t>(range.low, 1);
  }
  for (const auto& [name, value] : options.assumed) assumed_.emplace(name, value);
}

bool CostModel::is_gain(const ir::Size& saving) const {
  return provably_nonnegative(saving, ranges_) && !provably_nonnegative(-saving, ranges_);
}

bool CostModel::improves(const Work& before, const Work& after) const {
  const ir::Size saving = total(before) - total(after);
  const ir::Size typical_saving = substitute(saving, assumed_);
  if (is_gain(typical_saving) || (!assumed_.empty() && is_gain(saving))) return true;
  const bool ties = provably_nonnegative(saving, ranges_) && provably_nonnegative(-saving, ranges_);
  return ties && is_gain(before.bytes - after.bytes);
}

bool CostModel::saves_over(const ir::Size& saving, const ir::Size& base, std::int64_t percent) const {
  std::vector<std::string> names;
  collect_names(base, names);
  collect_names(saving, names);
  const Point typical = sample_points(names).front();
  return typical(saving) * 100 > typical(base) * static_cast<double>(percent);
}

ir::Condition CostModel::cheaper_when(const Work& before, const Work& after) const {
  return {ir::reduced_less(simplify(substitute(total(after), assumed_), ranges_),
                           simplify(substitute(total(before), assumed_), ranges_))};
}

Point CostModel::point(const std::vector<std::string>& names,
                       const std::function<bool(const std::string&)>& is_large) const {
  std::map<std::string, double, std::less<>> values;
  for (const std::string& name : names) {
    const ir::Range range = ranges_.of(name);
    const std::int64_t value = is_large(name) ? range.high.value_or(std::max(large_size, range.low)) : range.low;
    const auto assumed = assumed_.find(name);
    values[name] = static_cast<double>(assumed == assumed_.end() ? value : assumed->second.constant_part());
  }
  return Point(std::move(values));
}

std::vector<Point> CostModel::sample_points(const std::vector<std::string>& names) const {
  std::vector<Point> points;
  const auto add = [&](Point sample) {
    if (std::ranges::find(points, sample) == points.end()) points.push_back(std::move(sample));
  };
  add(point(names, [](const std::string&) { return true; }));
  const Point smallest = point(names, [](const std::string&) { return false; });
  for (const std::string& varied : std::span(names).first(names.size() <= most_varied_sizes ? names.size() : 0)) {
    Point sample = point(names, [&](const std::string& name) { return name == varied; });
    if (sample != smallest) add(std::move(sample));
  }
  add(smallest);
  return points;
}

}  // namespace tautomer::optimize
