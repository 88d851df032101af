#include "passes/fold.hpp"

#include <algorithm>
#include <set>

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
bool has_one_result(const ir::Step& step) {
  if (!is_float(step.type.element)) return true;
  if (const auto* map = std::get_if<ir::primitive::Map>(&step.primitive)) {
    return !is_approximated(map->function);
  }
  return !step.is_one_of<ir::primitive::Contract, ir::primitive::Reduce>();
}

class Folder {
 public:
  Folder(const GraphInfo& info, double allowance, Numerics numerics)
      : info_(info), graph_(info.graph()), allowance_(allowance), foldable_(graph_.node_count()) {
    UnionFind<> connected(graph_.value_count());
    std::vector<NodeId> nodes;
    for (const NodeId id : info.order()) {
      if (!can_fold(id, numerics)) continue;
      foldable_[id.index()] = true;
      nodes.push_back(id);
      for (const ValueId operand : graph_[id].operands) {
        if (graph_[operand].type.rank() > 0 || !graph_[operand].data)
          connected.unite(operand.index(), result(id).index());
      }
    }
    // Folds that share a weight free it only together, so they are weighed together first.
    for (const auto& part : connected.partition(nodes, [&](NodeId id) { return result(id).index(); })) {
      const std::vector<ValueId> roots = roots_of(part);
      if (try_fold(part, roots) || roots.size() == 1) continue;
      folded.too_large -= std::min(folded.too_large, roots.size());
      for (const ValueId root : roots) try_fold(graph_.nodes_for(std::span(&root, 1)), {root});
    }
  }

  Folded folded;
  std::vector<std::pair<ValueId, ir::Tensor>> results;

 private:
  ValueId result(NodeId node) const { return graph_[node].results.front(); }

  bool can_fold(NodeId id, Numerics numerics) const {
    if (info_.binding_time(id) != BindingTime::constant) return false;
    const ir::Node& node = graph_[id];
    // A name that the outside needs is given to a constant by an `identity`.
    if (node.operation.is("identity") && graph_[node.operands.front()].data) return false;
    const auto is_ready = [&](ValueId operand) {
      return graph_[operand].data || foldable_[graph_[operand].producer.index()];
    };
    if (!std::ranges::all_of(node.operands, is_ready)) return false;
    if (numerics == Numerics::real) return true;
    const ir::Application applied = graph_.application(id);
    const auto computes = [](const ir::Step& step) {
      return std::holds_alternative<ir::primitive::Map>(step.primitive);
    };
    return std::ranges::all_of(applied.definition.steps(), has_one_result) &&
           std::ranges::count_if(applied.definition.steps(), computes) <= 1;
  }

  std::vector<ValueId> roots_of(const std::vector<NodeId>& part) const {
    std::vector<ValueId> roots;
    for (const NodeId id : part) {
      const auto stays = [&](NodeId user) { return !foldable_[user.index()]; };
      if (info_.is_visible(result(id)) || std::ranges::any_of(info_.users(result(id)), stays))
        roots.push_back(result(id));
    }
    return roots;
  }

  /// The bytes of the constants that nothing needs once `roots` are known.
  double freed_bytes(const std::vector<NodeId>& nodes, const std::vector<ValueId>& roots) const {
    const std::set<ValueId> known(roots.begin(), roots.end());
    std::set<NodeId> dead;
    const auto is_unused = [&](ValueId value) {
      return !info_.is_visible(value) &&
             std::ranges::all_of(info_.users(value), [&](NodeId user) { return dead.contains(user); });
    };
    std::set<ValueId> constants;
    for (std::size_t at = nodes.size(); at-- > 0;) {
      if (!known.contains(result(nodes[at])) && !is_unused(result(nodes[at]))) continue;
      dead.insert(nodes[at]);
      for (const ValueId operand : graph_[nodes[at]].operands) {
        if (graph_[operand].data) constants.insert(operand);
      }
    }
    double freed = bytes_of_a_node * static_cast<double>(dead.size());
    for (const ValueId constant : constants) freed += is_unused(constant) ? byte_size(graph_[constant].type) : 0;
    return freed;
  }

  bool try_fold(const std::vector<NodeId>& nodes, const std::vector<ValueId>& roots) {
    double growth = -freed_bytes(nodes, roots);
    for (const ValueId root : roots) growth += byte_size(graph_[root].type);
    double read = 0;
    double largest = 0;
    for (const NodeId id : nodes) {
      largest = std::max(largest, byte_size(graph_[result(id)].type));
      for (const ValueId operand : graph_[id].operands)
        read += graph_[operand].data ? byte_size(graph_[operand].type) : 0;
    }
    if (growth > allowance_ || largest > (4 * read) + allowance_ + largest_intermediate) {
      folded.too_large += roots.size();
      return false;
    }
    try {
      const std::vector<ir::Tensor> values = eval::evaluate(graph_, roots, {}, {});
      for (std::size_t i = 0; i < roots.size(); ++i) results.emplace_back(roots[i], values[i]);
    } catch (const Error&) {
      return false;
    }
    allowance_ -= std::max(growth, 0.0);
    folded.values += roots.size();
    return true;
  }

  const GraphInfo& info_;
  const ir::Graph& graph_;
  double allowance_;
  std::vector<bool> foldable_;
};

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

Folded fold_constants(ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::uint64_t allowance, Numerics numerics) {
  const GraphInfo info(graph, vocabulary);
  Folder folder(info, static_cast<double>(allowance), numerics);
  std::vector<ir::Replacement> replacements;
  for (auto& [value, data] : folder.results) replacements.push_back({value, graph.add_constant({}, std::move(data))});
  graph.replace(replacements);
  return folder.folded;
}

}  // namespace tautomer::optimize
