#include "passes/fold.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/sizes.hpp"
#include "tautomer/eval/evaluate.hpp"
#include "tautomer/support/union_find.hpp"

namespace tautomer::optimize {
namespace {

/// A fold may pass through a value this much larger than all that it reads and may add.
constexpr double largest_intermediate = 64.0 * 1024 * 1024;
/// About what the node that a fold removes takes in a file, so that folding a scalar or a shape is never growth.
constexpr double bytes_of_a_node = 32;

double byte_size(const ir::Type& type) { return SizePoint().bytes(type); }

/// Whether every correct implementation gives the same bits.
bool has_one_result(const ir::Definition& definition) {
  namespace primitive = ir::primitive;
  std::size_t roundings = 0;
  for (const ir::Step& step : definition.steps()) {
    if (!is_float(step.type.element)) continue;
    if (step.is_one_of<primitive::Contract, primitive::Reduce>()) return false;
    if (const auto* map = std::get_if<primitive::Map>(&step.primitive)) {
      if (is_approximated(map->function) || ++roundings > 1) return false;
    }
    if (step.is_one_of<primitive::Cast>() && byte_width(step.type.element) == 2) {
      // A run-time may narrow by way of `f32`, and so round twice.
      const ir::ElementType from = definition.element(step.inputs.front());
      if (byte_width(from) > 2 && from != ir::ElementType::f32) return false;
    }
  }
  return true;
}

bool has_kernel(const ir::Node& opaque) { return !opaque.kept && opaque.facts && opaque.facts->evaluate; }

/// Chooses the values to fold. It takes time in proportion to the graph.
class FoldPlanner {
 public:
  FoldPlanner(const GraphInfo& info, NumericsAnalysis& numerics, double allowance)
      : info_(info), graph_(info.graph()), numerics_(numerics), allowance_(allowance), extents_(graph_.node_count()) {
    UnionFind<> connected(graph_.value_count());
    std::vector<NodeId> nodes;
    for (const NodeId id : info.order()) {
      if (!can_fold(id)) continue;
      extents_[id.index()] = extent_of(id);
      nodes.push_back(id);
      for (const ValueId other : graph_[id].results) connected.unite(other.index(), result(id).index());
      for (const ValueId operand : graph_[id].operands) {
        if (graph_[operand].type.rank() > 0 || !graph_[operand].data)
          connected.unite(operand.index(), result(id).index());
      }
    }
    // Folds that share a weight free it only together, so they are weighed together first.
    for (const auto& part : connected.partition(nodes, [&](NodeId id) { return result(id).index(); })) {
      std::vector<ValueId> part_roots;
      for (const NodeId id : part) {
        std::ranges::copy_if(graph_[id].results, std::back_inserter(part_roots),
                             [&](ValueId value) { return is_root(value); });
      }
      if (take(part, part_roots)) continue;
      for (const ValueId root : part_roots) too_large += take(own_nodes(root), {root}) ? 0 : 1;
    }
  }

  /// Operands first.
  std::vector<ValueId> roots;
  std::size_t too_large = 0;

 private:
  /// The bytes that computing a value goes through.
  struct Extent {
    double largest_read = 0;
    double largest_written = 0;
  };

  ValueId result(NodeId node) const { return graph_[node].results.front(); }
  bool is_foldable(NodeId node) const { return node.valid() && extents_[node.index()].has_value(); }
  bool is_root(ValueId value) const {
    return info_.is_visible(value) ||
           !std::ranges::all_of(info_.users(value), [&](NodeId user) { return is_foldable(user); });
  }

  bool can_fold(NodeId id) {
    const ir::Node& node = graph_[id];
    if (node.operation.is_opaque() ? !has_kernel(node) : info_.is_run_time(id) || node.kept) return false;
    // A name that the outside needs is given to a constant by an `identity`.
    if (node.operation.is("identity") && graph_[node.operands.front()].data) return false;
    const auto is_ready = [&](ValueId operand) {
      return graph_[operand].data || is_foldable(graph_[operand].producer);
    };
    if (!std::ranges::all_of(node.operands, is_ready)) return false;
    const auto has_numbers = [&](ValueId value) { return ir::constant_extents(graph_[value].type.shape).has_value(); };
    if (node.results.empty() || !std::ranges::all_of(node.results, has_numbers)) return false;
    if (numerics_.numerics() == Numerics::real) {
      if (guards_.empty()) guards_ = numerics_.guards(info_);
      if (!guards_[result(id).index()].is_exact()) return true;
    }
    return node.operation.is_opaque() ? node.facts->is_exact : has_one_result(graph_.application(id).definition);
  }

  Extent extent_of(NodeId id) const {
    const ir::Type& type = graph_[result(id)].type;
    Extent extent{0, byte_size(type)};
    if (!graph_[id].operation.is_opaque()) {
      const double within = eval::effort_of(graph_.application(id).definition.steps(), {}).peak_elements;
      extent.largest_written = std::max(extent.largest_written, within * static_cast<double>(byte_width(type.element)));
    }
    double read = 0;
    for (const ValueId operand : graph_[id].operands) {
      const Extent from =
          graph_[operand].data ? Extent{byte_size(graph_[operand].type)} : *extents_[graph_[operand].producer.index()];
      read += graph_[operand].data ? from.largest_read : 0;
      extent.largest_read = std::max({extent.largest_read, from.largest_read, read});
      extent.largest_written = std::max(extent.largest_written, from.largest_written);
    }
    return extent;
  }

  /// The nodes that serve `root` alone, operands first.
  std::vector<NodeId> own_nodes(ValueId root) const {
    std::vector nodes{graph_[root].producer};
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      for (const ValueId operand : graph_[nodes[at]].operands) {
        const bool is_own = info_.users(operand).size() == 1 && !info_.is_visible(operand);
        if (is_own && is_foldable(graph_[operand].producer)) nodes.push_back(graph_[operand].producer);
      }
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  /// The bytes of the constants that nothing needs once `wanted` are known.
  double freed_bytes(const std::vector<NodeId>& nodes, const std::vector<ValueId>& wanted) const {
    const std::set<ValueId> known(wanted.begin(), wanted.end());
    std::set<NodeId> dead;
    const auto is_unused = [&](ValueId value) {
      return !info_.is_visible(value) &&
             std::ranges::all_of(info_.users(value), [&](NodeId user) { return dead.contains(user); });
    };
    std::set<ValueId> constants;
    for (std::size_t at = nodes.size(); at-- > 0;) {
      const auto is_done = [&](ValueId value) { return known.contains(value) || is_unused(value); };
      if (!std::ranges::all_of(graph_[nodes[at]].results, is_done)) continue;
      dead.insert(nodes[at]);
      for (const ValueId operand : graph_[nodes[at]].operands) {
        if (graph_[operand].data) constants.insert(operand);
      }
    }
    double freed = bytes_of_a_node * static_cast<double>(dead.size());
    for (const ValueId constant : constants) freed += is_unused(constant) ? byte_size(graph_[constant].type) : 0;
    return freed;
  }

  bool take(const std::vector<NodeId>& nodes, const std::vector<ValueId>& wanted) {
    double growth = -freed_bytes(nodes, wanted);
    for (const ValueId root : wanted) {
      growth += byte_size(graph_[root].type);
      const Extent& extent = *extents_[graph_[root].producer.index()];
      if (extent.largest_written > (4 * extent.largest_read) + allowance_ + largest_intermediate) return false;
    }
    if (growth > allowance_) return false;
    allowance_ -= std::max(growth, 0.0);
    roots.insert(roots.end(), wanted.begin(), wanted.end());
    return true;
  }

  const GraphInfo& info_;
  const ir::Graph& graph_;
  NumericsAnalysis& numerics_;
  /// Empty until they are needed.
  Guards guards_;
  double allowance_;
  /// By node; empty for one that cannot be folded.
  std::vector<std::optional<Extent>> extents_;
};

/// The value of each root that is defined, and is reached before `stop`. Each node is computed once, and each
/// intermediate is dropped after its last use.
std::unordered_map<ValueId, ir::Tensor> evaluate_roots(const ir::Graph& graph, const std::vector<ValueId>& roots,
                                                       const Stop& stop) {
  const std::vector<NodeId> nodes = graph.nodes_for(roots);
  std::unordered_map<ValueId, std::size_t> uses;
  for (const ValueId root : roots) ++uses[root];
  for (const NodeId id : nodes) {
    for (const ValueId operand : graph[id].operands) ++uses[operand];
  }
  std::unordered_map<ValueId, ir::Tensor> values;
  for (const NodeId id : nodes) {
    std::vector<ir::Tensor> operands;
    for (const ValueId operand : graph[id].operands) {
      if (graph[operand].data || values.contains(operand)) {
        operands.push_back(graph[operand].data ? *graph[operand].data : values.at(operand));
      }
      if (--uses[operand] == 0) values.erase(operand);
    }
    if (operands.size() < graph[id].operands.size()) continue;
    try {
      const ir::Node& node = graph[id];
      std::vector<ir::Tensor> results = node.operation.is_opaque()
                                            ? node.facts->evaluate(operands)
                                            : std::vector{eval::evaluate(node.operation, operands, {}, stop)};
      for (std::size_t i = 0; i < std::min(results.size(), node.results.size()); ++i) {
        if (results[i].type() == graph[node.results[i]].type) values.emplace(node.results[i], std::move(results[i]));
      }
    } catch (const Error&) {  // It is undefined, and so is what reads it.
    } catch (const eval::Stopped&) {
      break;
    }
  }
  return values;
}

}  // namespace

std::uint64_t constant_bytes(const GraphInfo& info) {
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < info.graph().value_count(); ++index) {
    const ValueId value(index);
    const std::optional<ir::Tensor>& data = info.graph()[value].data;
    if (data && (info.is_visible(value) || !info.users(value).empty())) bytes += data->bytes().size();
  }
  return bytes;
}

Folded fold_constants(ir::Graph& graph, const FoldContext& context, std::uint64_t allowance) {
  const GraphInfo info(graph, context.vocabulary);
  const FoldPlanner planner(info, context.numerics, static_cast<double>(allowance));
  std::unordered_map<ValueId, ir::Tensor> values = evaluate_roots(graph, planner.roots, context.stop);
  std::vector<ir::Replacement> replacements;
  for (const ValueId root : planner.roots) {
    if (values.contains(root)) replacements.push_back({root, graph.add_constant({}, std::move(values.at(root)))});
  }
  graph.replace(replacements);
  return {replacements.size(), planner.too_large};
}

}  // namespace tautomer::optimize
