#include "excerpt.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <unordered_set>

#include "cost.hpp"

namespace tautomer::optimize {
namespace {

/// How many nodes deep an excerpt follows a constant subgraph.
constexpr int deepest_constant = 8;
/// Of a larger constant only this many elements at each end are searched for infinities, which is where a mask shows
/// them. The rest is read by the check alone, so that weights that no rewrite touches stay on disk.
constexpr std::size_t most_scanned_elements = 8192;

/// Whether the result is finite even where an operand is an infinity, as after a masked softmax.
bool absorbs_infinities(const ir::Operation& operation) {
  constexpr auto names = std::to_array<std::string_view>({"softmax", "sigmoid", "tanh", "erf", "equal", "less"});
  return std::ranges::count(names, operation.name()) != 0;
}

bool is_transposed(const ir::Graph& graph, ValueId value) {
  return graph[value].producer.valid() && graph[graph[value].producer].operation.is("transpose");
}

}  // namespace

const std::optional<ir::Operation>& ConstantFacts::uniform(const ir::Graph& graph, ValueId value) {
  const auto [entry, is_new] = uniform_.try_emplace(value);
  const std::optional<ir::Tensor>& data = graph[value].data;
  if (!is_new || !data || data->bytes().empty() || data->bytes().size() > most_inspected_bytes) return entry->second;
  // Rules speak of no other fill, and telling fills apart would keep equal layers from sharing a search.
  if (const double first = data->real_at(0); data->element_count() == 1 || first == 0 || std::abs(first) == 1) {
    entry->second = rewrite::uniform_scalar(*data);
  }
  return entry->second;
}

bool ConstantFacts::looks_finite(const ir::Graph& graph, ValueId constant) {
  const auto [entry, is_new] = finite_.try_emplace(constant);
  if (is_new) {
    const ir::Tensor& data = *graph[constant].data;
    const std::size_t count = std::min(data.element_count(), most_scanned_elements);
    const std::size_t length = count * byte_width(data.element());
    const auto is_finite_from = [&](std::size_t offset) {
      const ir::Extents extents{static_cast<std::int64_t>(count)};
      return ir::Tensor(data.element(), extents, data.bytes().substr(offset, length), nullptr).is_finite();
    };
    entry->second = is_finite_from(0) && is_finite_from(data.bytes().size() - length);
  }
  return entry->second;
}

Excerpter::Excerpter(const Survey& survey, const FusablePatterns& patterns, rewrite::Vocabulary& vocabulary,
                     ConstantFacts& constants, Numerics numerics)
    : survey_(survey), graph_(survey.graph()), patterns_(patterns), vocabulary_(vocabulary), constants_(constants) {
  find_laws(numerics);
}

void Excerpter::find_laws(Numerics numerics) {
  std::vector<bool> nonfinite(graph_.value_count());
  for (const NodeId id : survey_.order()) {
    const ir::Node& node = graph_[id];
    bool any = false;
    for (const ValueId operand : node.operands) {
      if (graph_[operand].data) nonfinite[operand.index()] = !constants_.looks_finite(graph_, operand);
      any |= nonfinite[operand.index()];
    }
    for (const ValueId result : node.results) {
      nonfinite[result.index()] = any && !absorbs_infinities(node.operation) && is_float(graph_[result].type.element);
    }
  }
  laws_.assign(graph_.value_count(), Laws::real);
  for (std::size_t index = 0; index < laws_.size(); ++index) {
    // Integer arithmetic keeps every bit under any ring identity.
    const bool is_exact = numerics == Numerics::exact && is_float(graph_[ValueId(index)].type.element);
    if (is_exact || nonfinite[index]) laws_[index] = Laws::exact;
  }
}

const Work& Excerpter::pattern_work(std::size_t pattern) {
  pattern_work_.resize(std::max(pattern_work_.size(), pattern + 1));
  if (!pattern_work_[pattern]) pattern_work_[pattern] = survey_.work(patterns_.nodes(pattern));
  return *pattern_work_[pattern];
}

Excerpt::Input Excerpter::input(ValueId value) {
  const ir::Value& outer = graph_[value];
  return {{{}, outer.type, survey_.timing(value), laws_[value.index()]},
          constants_.uniform(graph_, value),
          is_transposed(graph_, value)};
}

char32_t Excerpter::local(ValueId value, Placement& placement, int depth) {
  if (const auto found = locals_.find(value); found != locals_.end()) return found->second;
  if (survey_.timing(value) != Timing::run_time && survey_.rewritable(value) != nullptr && depth < deepest_constant) {
    add_node(graph_[value].producer, placement, depth + 1);
    return locals_.at(value);
  }
  const auto [entry, is_new] =
      locals_.try_emplace(constants_.equal.representative(graph_, value), placement.values.size());
  const char32_t index = entry->second;
  if (is_new) {
    placement.values.push_back(value);
    placement.operands.emplace_back();
    const std::optional<ir::Operation>& uniform = constants_.uniform(graph_, value);
    placement.signature += {is_transposed(graph_, value) ? U't' : U'i', survey_.type(value).index(),
                            static_cast<char32_t>(survey_.timing(value)), static_cast<char32_t>(laws_[value.index()]),
                            (uniform ? vocabulary_.intern(*uniform) : rewrite::OperationId()).index()};
  }
  return index;
}

void Excerpter::add_node(NodeId id, Placement& placement, int depth) {
  const ir::Node& node = graph_[id];
  std::vector<ValueId> operands;
  for (const ValueId operand : node.operands) operands.emplace_back(local(operand, placement, depth));
  placement.signature +=
      {node.charged ? U'n' : U'f', survey_.inferred(id)->operation.index(), static_cast<char32_t>(operands.size())};
  for (const ValueId operand : operands) placement.signature += operand.index();
  if (const std::optional<std::size_t> pattern = patterns_.pattern_of(id)) {
    const auto position = std::ranges::find(placement.patterns, *pattern) - placement.patterns.begin();
    if (std::cmp_equal(position, placement.patterns.size())) placement.patterns.push_back(*pattern);
    const Work& work = pattern_work(*pattern);
    const ir::Type as_shape{ir::ElementType::other, {work.flops, work.operators}};
    placement.signature += {U'p', static_cast<char32_t>(position), vocabulary_.intern(as_shape).index()};
  }
  locals_[node.results.front()] = static_cast<char32_t>(placement.values.size());
  placement.values.push_back(node.results.front());
  placement.operands.emplace_back(std::move(operands));
}

Placement Excerpter::place(const Region& region) {
  locals_ = {};
  Placement placement;
  for (const NodeId id : region) add_node(id, placement, 0);
  const std::unordered_set<NodeId> members(region.begin(), region.end());
  for (const NodeId id : region) {
    const ValueId result = graph_[id].results.front();
    const auto is_inside = [&](NodeId user) { return members.contains(user); };
    if (!survey_.is_visible(result) && std::ranges::all_of(survey_.users(result), is_inside)) continue;
    placement.outputs.emplace_back(locals_.at(result));
    placement.signature += {U'o', locals_.at(result)};
  }
  return placement;
}

Excerpt Excerpter::excerpt(const Placement& placement, const ir::Ranges& ranges) {
  Excerpt excerpt;
  ir::Graph& local = excerpt.graph;
  for (std::size_t index = 0; index < placement.values.size(); ++index) {
    const ValueId value = placement.values[index];
    if (!placement.operands[index]) {
      const bool waits = survey_.timing(value) == Timing::run_time;
      local.add_input({}, graph_[value].type, waits ? ir::ValueKind::input : ir::ValueKind::param);
      excerpt.inputs.push_back(input(value));
      continue;
    }
    const NodeId outer = graph_[value].producer;
    const ValueId result = local.add(graph_[outer].operation, *placement.operands[index]);
    local.edit(local[result].producer).charged = graph_[outer].charged;
    std::optional<std::size_t>& pattern = excerpt.pattern_of.emplace_back(patterns_.pattern_of(outer));
    if (pattern) pattern = std::ranges::find(placement.patterns, *pattern) - placement.patterns.begin();
  }
  for (const ValueId output : placement.outputs) local.add_output({}, output);
  // Only its own, since a graph may have as many ranges as regions.
  local.ranges.default_low = ranges.default_low;
  for (const std::string& name : size_names(local)) local.ranges.declared[name] = ranges.of(name);
  for (const std::size_t pattern : placement.patterns) excerpt.pattern_work.push_back(pattern_work(pattern));
  return excerpt;
}

}  // namespace tautomer::optimize
