#include "search/extract.hpp"

#include <algorithm>

#include "rules/context.hpp"

namespace tautomer::optimize {

RegionExtractor::RegionExtractor(const Outline& outline, SaturatedRegion& saturated, const target::Target& target,
                                 const Options& options, bool with_oversized)
    : source_(outline.graph),
      borrowed_(outline.borrowed),
      saturated_(saturated),
      graph_(saturated.graph),
      target_(target),
      options_(options),
      problem_(graph_.engine().id_bound()),
      start_(graph_.engine().id_bound(), extract::no_node),
      is_factor_(graph_.engine().id_bound()) {
  const std::map<NodeKey, ValueId> originals = original_nodes();
  for (const ClassId owner : graph_.engine().classes()) {
    if (!graph_.facts(owner).type.valid()) continue;
    if (saturated.has_oversized && !with_oversized && !saturated.memory.allows(graph_.type(owner).shape)) continue;
    for (const egraph::Node node : graph_.engine().nodes(owner)) add_node(owner, graph_.view(node), originals);
  }
  for (const ir::Output& output : source_.outputs()) problem_.add_root(class_of(output.value));
}

extract::ClassIndex RegionExtractor::class_of(ValueId value) const {
  return graph_.engine().find(saturated_.classes[value.index()]).index();
}

std::map<RegionExtractor::NodeKey, ValueId> RegionExtractor::original_nodes() {
  const GraphInfo info(source_, saturated_.vocabulary);
  std::map<NodeKey, ValueId> originals;
  is_own_.resize(source_.value_count());
  for (std::size_t index = 0; index < source_.node_count(); ++index) {
    const ir::Node& node = source_[NodeId(index)];
    is_own_[node.results.front().index()] =
        info.is_run_time(NodeId(index)) && !is_fence(node.operation) && node.results.front().index() >= borrowed_;
    NodeKey key;
    for (const ValueId operand : node.operands) key.push_back(class_of(operand));
    key.push_back(saturated_.vocabulary.intern(node.operation).index());
    originals.try_emplace(std::move(key), node.results.front());
  }
  return originals;
}

bool RegionExtractor::can_write(const Entry& entry, std::span<const ClassId> operands) {
  const auto [known, is_new] = writable_.try_emplace(entry.inferred);
  if (!is_new) return known->second;
  const std::vector<ir::Type> types = types_of(operands);
  const ir::Operation& made = operation(entry);
  return known->second = rewrite::scalar_constant(made) || is_fence(made) || target_.can_write({made, types});
}

target::NodeCost RegionExtractor::cost_of(const Entry& entry, std::span<const ClassId> operands, bool charged) {
  const auto [known, is_new] = costs_.try_emplace({entry.inferred, charged});
  if (!is_new) return known->second;
  return known->second = {target_, operation(entry), entry.inferred->flops != 0, charged, types_of(operands)};
}

std::vector<ir::Type> RegionExtractor::types_of(std::span<const ClassId> operands) const {
  std::vector<ir::Type> types;
  for (const ClassId operand : operands) types.push_back(graph_.type(operand));
  return types;
}

void RegionExtractor::add_node(ClassId owner, const rewrite::TensorNode& node,
                               const std::map<NodeKey, ValueId>& originals) {
  Entry entry;
  NodeKey key;
  for (const ClassId operand : node.operands) {
    key.push_back(operand.index());
    entry.at_run_time |= graph_.facts(operand).binding_time == BindingTime::run_time;
  }
  if (node.operation.valid()) {
    entry.inferred = graph_.infer(node.operation, node.operands);
    entry.at_run_time |= entry.inferred->reads_sizes;
    key.push_back(node.operation.index());
    if (const auto found = originals.find(key); found != originals.end()) entry.original = found->second;
    if (!entry.original.valid() && !can_write(entry, node.operands)) return;
    const bool charged = !entry.original.valid() || source_[source_[entry.original].producer].charged;
    entry.cost = cost_of(entry, node.operands, charged);
  } else {
    entry.original = source_.inputs()[node.leaf];
  }
  entry.is_free = !node.operation.valid() || is_fence(operation(entry)) ||
                  (entry.original.valid() && (!entry.at_run_time || entry.original.index() < borrowed_));
  const extract::NodeIndex index = problem_.add_node(owner.index(), 0, std::span(key).first(node.operands.size()));
  entries_.push_back(entry);
  for (const ClassId operand : node.operands)
    is_factor_[operand.index()] = is_factor_[operand.index()] || operation(entry).is("matmul");
  // The earliest original of each class makes a choice without cycles.
  extract::NodeIndex& first = start_[owner.index()];
  if (entry.original.valid() && (first == extract::no_node || entry.original < entries_[first].original)) first = index;
}

double RegionExtractor::cost(extract::NodeIndex node, const SizePoint& point) const {
  const Entry& entry = entries_[node];
  if (entry.is_free) return 0;
  target::Load<double> load{point(entry.inferred->flops), 0, point.bytes(saturated_.vocabulary[entry.inferred->type])};
  if (!entry.at_run_time) return target::NodeCost::estimate_ahead_of_time(load);
  if (entry.cost.rates().per_byte_read != 0) {
    for (const extract::ClassIndex child : problem_.children(node))
      load.bytes_read += point.bytes(graph_.type(ClassId(child)));
  }
  return entry.cost.estimate(load);
}

Candidate RegionExtractor::cheapest(const SizePoint& point, const SizePoint& typical) {
  double typical_total = 1;
  for (extract::NodeIndex node = 0; node < entries_.size(); ++node) {
    if (entries_[node].original.valid()) typical_total += cost(node, typical);
  }
  const double tie_weight = point == typical ? 0 : 0.5 / typical_total;
  for (extract::NodeIndex node = 0; node < entries_.size(); ++node) {
    problem_.set_cost(node, cost(node, point) + (tie_weight > 0 ? tie_weight * cost(node, typical) : 0));
  }
  return solve();
}

double RegionExtractor::seconds(extract::NodeIndex node, const SizePoint& point) const {
  const Entry& entry = entries_[node];
  const EGraphBuilder builder(graph_);
  target::SizedNode sized_node{operation(entry),
                               {},
                               sized(saturated_.vocabulary[entry.inferred->type], point),
                               point(entry.inferred->flops),
                               is_factor_[problem_.owner(node)]};
  for (const extract::ClassIndex child : problem_.children(node)) {
    const ClassId operand(child);
    const std::optional<ir::Tensor> scalar = builder.scalar(operand);
    sized_node.operands.push_back(sized(graph_.type(operand), point, builder.is_known_early(operand),
                                        scalar ? std::optional(scalar->real_at(0)) : std::nullopt));
  }
  Written written{entry.cost.nodes()};
  if (!entry.original.valid() && operation(entry).is("matmul")) {
    const std::span<const extract::ClassIndex> children = problem_.children(node);
    written.expanded =
        target_.expanded_operands({operation(entry), types_of(std::array{ClassId(children[0]), ClassId(children[1])})});
  }
  return time_of(*target_.profile(), std::move(sized_node), written, point).total();
}

Candidate RegionExtractor::fastest(const SizePoint& point, double cost_weight) {
  // In this unit a FLOP takes about 1, which is the scale of what constants cost.
  constexpr double unit = 1e-11;
  for (extract::NodeIndex node = 0; node < entries_.size(); ++node) {
    const Entry& entry = entries_[node];
    const double time = entry.is_free || !entry.at_run_time ? 0 : seconds(node, point) / unit;
    problem_.set_cost(node, time + (cost_weight * cost(node, point)));
  }
  return solve();
}

Candidate RegionExtractor::solve() {
  return build(extract::solve(problem_, {.start = start_, .stop = options_.stop}).choice);
}

/// Values from outside the region are never replaced, so a node stays only if those that it reads were chosen.
bool RegionExtractor::can_stay(const Entry& entry, const std::vector<ValueId>& operands) const {
  if (!entry.original.valid() || entry.inferred == nullptr) return entry.original.valid();
  return std::ranges::equal(source_[source_[entry.original].producer].operands, operands,
                            [&](ValueId was, ValueId is) { return was == is || is_own_[was.index()]; });
}

Candidate RegionExtractor::build(const extract::Choice& choice) const {
  Candidate candidate{source_};
  std::vector<ValueId> value_of(problem_.class_count());
  for (const extract::ClassIndex owner : chosen_classes(problem_, choice)) {
    const Entry& entry = entries_[choice[owner]];
    std::vector<ValueId> operands;
    for (const extract::ClassIndex child : problem_.children(choice[owner])) operands.push_back(value_of[child]);
    if (can_stay(entry, operands)) {
      value_of[owner] = entry.original;
    } else if (std::optional<ir::Tensor> number = rewrite::scalar_constant(operation(entry))) {
      value_of[owner] = candidate.graph.add_constant({}, std::move(*number));
      candidate.scalars.emplace(value_of[owner], entry.inferred->operation);
    } else {
      value_of[owner] = candidate.graph.add(operation(entry), std::move(operands));
    }
  }
  for (std::size_t index = 0; index < source_.value_count(); ++index) {
    const ValueId value(index);
    const ValueId chosen = value_of[class_of(value)];
    if (is_own_[index] && chosen.valid() && chosen != value) candidate.replacements.push_back({value, chosen});
  }
  return candidate;
}

}  // namespace tautomer::optimize
