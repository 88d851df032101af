#include "analysis/cost.hpp"

#include <algorithm>

#include "analysis/numerics.hpp"
#include "tautomer/target/node_cost.hpp"

namespace tautomer::optimize {
namespace {

/// With more free sizes than this, each is not tried large on its own.
constexpr std::size_t most_varied_sizes = 4;

ir::Size byte_count(const ir::Type& type) {
  return product(type.shape) * static_cast<std::int64_t>(byte_width(type.element));
}

bool runs(const GraphInfo& info, NodeId id) { return info.is_run_time(id) && !is_fence(info.graph()[id].operation); }

/// Of an opaque node at most the FLOPs are known. The bytes read are left at 0.
target::Load<ir::Size> load_of(const GraphInfo& info, NodeId id) {
  const ir::Graph& graph = info.graph();
  if (graph[id].operation.is_opaque()) return {.flops = graph[id].facts ? graph[id].facts->flops : 0};
  return {.flops = info.inferred(id) != nullptr ? info.inferred(id)->flops : graph.application(id).flops(),
          .bytes_written = byte_count(graph[graph[id].results.front()].type)};
}

}  // namespace

Work work_of(const GraphInfo& info, NodeId id) {
  target::Load<ir::Size> load = load_of(info, id);
  return {std::move(load.flops), info.graph()[id].charged ? 1 : 0, std::move(load.bytes_written)};
}

Work count_work(const GraphInfo& info, std::span<const NodeId> nodes) {
  std::vector<ir::Size> flops;
  std::vector<ir::Size> bytes;
  std::int64_t operators = 0;
  for (const NodeId id : nodes) {
    if (!runs(info, id)) continue;
    Work work = work_of(info, id);
    operators += work.operators;
    flops.push_back(std::move(work.flops));
    bytes.push_back(std::move(work.bytes));
  }
  return {merge_instances(ir::sum_of(flops)), operators, merge_instances(ir::sum_of(bytes))};
}

CostModel::CostModel(const target::Target& target, ir::Ranges ranges, const ir::SizeValues& assumed)
    : target_(target), ranges_(std::move(ranges)), assumed_(assumed.begin(), assumed.end()) {
  ranges_.default_low = 1;
  for (auto& [name, range] : ranges_.declared) {
    if (range.high != 0) range.low = std::max<std::int64_t>(range.low, 1);
  }
  typical_ = point_with({});
  ir::SizeValues large;
  for (const auto& [name, size] : assumed) large[name] = std::max(size, large_end(name));
  if (large != assumed) far_ = point_with(large);
}

bool CostModel::is_settled(const ir::Size& size) const {
  std::vector<std::string> names;
  collect_names(size, names);
  return std::ranges::all_of(names, [&](const std::string& name) {
    return assumed_.contains(name) || ranges_.of(name).high == ranges_.of(name).low;
  });
}

std::int64_t CostModel::large_end(std::string_view name) const {
  const ir::Range range = ranges_.of(name);
  return range.high.value_or(std::max(large_size, range.low));
}

SizePoint CostModel::point_with(const ir::SizeValues& sizes) const {
  std::map<std::string, double, std::less<>> values(sizes.begin(), sizes.end());
  for (const auto& [name, size] : assumed_) values.emplace(name, size.constant_part());
  for (const auto& entry : ranges_.declared) values.emplace(entry.first, large_end(entry.first));
  return SizePoint(std::move(values), large_size);
}

std::vector<ir::SizeValues> CostModel::departures() const {
  std::vector<ir::SizeValues> all;
  for (const bool is_large : {true, false}) {
    ir::SizeValues together;
    for (const auto& [name, size] : assumed_) {
      const std::int64_t end = is_large ? std::max(large_end(name), size.constant_part()) : ranges_.of(name).low;
      if (end == size) continue;
      all.push_back({{name, end}});
      together[name] = end;
    }
    if (together.size() > 1) all.push_back(std::move(together));
  }
  return all;
}

Cost CostModel::cost(const GraphInfo& info, std::span<const NodeId> nodes) const {
  std::vector<ir::Size> totals;
  for (const NodeId id : nodes) {
    if (!runs(info, id)) continue;
    const ir::Node& node = info.graph()[id];
    target::Load<ir::Size> load = load_of(info, id);
    const std::vector<ir::Type> types = info.graph().types(node.operands);
    const target::NodeCost cost(target_, node.operation, load.flops != 0, node.charged, types);
    if (cost.rates().per_byte_read != 0 && !node.operation.is_opaque()) {
      for (const ValueId operand : node.operands) load.bytes_read += byte_count(info.graph()[operand].type);
    }
    totals.push_back(cost.exact(load));
  }
  return {count_work(info, nodes), merge_instances(ir::sum_of(totals))};
}

bool CostModel::is_gain(const ir::Size& saving) const {
  return provably_nonnegative(saving, ranges_) && !provably_nonnegative(-saving, ranges_);
}

bool CostModel::improves(const Cost& before, const Cost& after) const {
  const ir::Size saving = before.total - after.total;
  const ir::Size typical_saving = substitute(saving, assumed_);
  if (is_gain(typical_saving) || (!assumed_.empty() && is_gain(saving))) return true;
  const bool ties = provably_nonnegative(saving, ranges_) && provably_nonnegative(-saving, ranges_);
  return ties && is_gain(before.work.bytes - after.work.bytes);
}

bool CostModel::has_no_more_flops(const Cost& before, const Cost& after) const {
  return provably_nonnegative(substitute(before.work.flops - after.work.flops, assumed_), ranges_);
}

ir::Condition CostModel::cheaper_when(const Cost& before, const Cost& after) const {
  return {ir::reduced_less(simplify(substitute(after.total, assumed_), ranges_),
                           simplify(substitute(before.total, assumed_), ranges_))};
}

SizePoint CostModel::point(const std::vector<std::string>& names,
                           const std::function<bool(const std::string&)>& is_large) const {
  std::map<std::string, double, std::less<>> values;
  for (const std::string& name : names) {
    const std::int64_t value = is_large(name) ? large_end(name) : ranges_.of(name).low;
    const auto assumed = assumed_.find(name);
    values[name] = static_cast<double>(assumed == assumed_.end() ? value : assumed->second.constant_part());
  }
  return SizePoint(std::move(values));
}

std::vector<SizePoint> CostModel::sample_points(const std::vector<std::string>& names) const {
  std::vector<SizePoint> points;
  const auto add = [&](SizePoint sample) {
    if (std::ranges::find(points, sample) == points.end()) points.push_back(std::move(sample));
  };
  add(point(names, [](const std::string&) { return true; }));
  const SizePoint smallest = point(names, [](const std::string&) { return false; });
  for (const std::string& varied : std::span(names).first(names.size() <= most_varied_sizes ? names.size() : 0)) {
    SizePoint sample = point(names, [&](const std::string& name) { return name == varied; });
    if (sample != smallest) add(std::move(sample));
  }
  add(smallest);
  return points;
}

}  // namespace tautomer::optimize
