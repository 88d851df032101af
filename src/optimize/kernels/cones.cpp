#include "kernels/cones.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

constexpr std::size_t largest_cone = 48;
/// A cone computes a shared value again only if it then reads at most this many times as much. Otherwise each block
/// along a residual stream would add up all the blocks before it.
constexpr double most_extra_reading = 1.25;
/// A node with a step this many times as large as its operands and result, such as a `cumsum`, has a better algorithm.
constexpr double most_step_growth = 4;

template <std::size_t Count>
bool is_any_of(const ir::Operation& operation, const std::array<const char*, Count>& names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return operation.is(name); });
}

class ConeFinder {
 public:
  ConeFinder(const GraphInfo& info, const Guards& guards, const FusedGroups& fusions, const Timer& timer)
      : info_(info), graph_(info.graph()), fits_(graph_.node_count()), owner_(graph_.node_count()) {
    std::vector<bool> is_fused(graph_.node_count());
    for (const NodeId id : info.order()) {
      is_fused[id.index()] = joins_convolution(id, is_fused);
      const std::optional<std::size_t> group = fusions.group_of(id);
      const bool is_left_to_runtime =
          is_fused[id.index()] || (group && fusions.all()[*group].spelling->fusing == target::Fusing::on_load);
      fits_[id.index()] = !is_left_to_runtime && can_be_generated(id, guards);
    }
    // What costs nothing where it stands does not end a cone.
    for (const NodeId id : std::views::reverse(info.order())) {
      if (!fits_[id.index()] || (!only_reshapes(id) && !timer.sized_node(id, SizePoint()).is_beside_product)) continue;
      fits_[id.index()] = !is_needed_outside(id);
    }
  }

  std::vector<Cone> run() {
    std::map<NodeId, Cone> parts;
    for (const NodeId id : std::views::reverse(info_.order())) {
      if (!fits_[id.index()]) continue;
      const std::span<const NodeId> users = info_.users(graph_[id].results.front());
      NodeId owner = is_needed_outside(id) ? id : owner_[users.front().index()];
      const auto has_other_owner = [&](NodeId user) { return owner_[user.index()] != owner; };
      if (std::ranges::any_of(users, has_other_owner) || parts[owner].size() == largest_cone) owner = id;
      parts[owner_[id.index()] = owner].push_back(id);
    }
    std::vector<Cone> cones;
    for (const NodeId id : info_.order()) {
      if (owner_[id.index()] != id) continue;
      const Cone part(parts[id].rbegin(), parts[id].rend());
      if (is_worth_trying(part)) cones.push_back(part);
      const Cone whole = is_needed_outside(id) ? all_behind(id) : part;
      if (whole.size() > part.size() && elements_read(whole) <= most_extra_reading * elements_read(part) &&
          is_worth_trying(whole))
        cones.push_back(whole);
    }
    return cones;
  }

 private:
  bool can_be_generated(NodeId id, const Guards& guards) const {
    const ir::Node& node = graph_[id];
    if (info_.inferred(id) == nullptr || !info_.is_run_time(id) || node.scope != 0) return false;
    const auto suits = [&](ValueId value) {
      const ir::Value& own = graph_[value];
      // The run-time fuses what stands between these into an operator on integers.
      const bool is_quantized = own.producer.valid() && graph_[own.producer].operation.is_opaque() &&
                                graph_[own.producer].operation.text("label").ends_with("DequantizeLinear");
      return (own.type.element == ir::ElementType::f32 || own.type.element == ir::ElementType::boolean) &&
             !is_quantized;
    };
    const Guard& guard = guards[node.results.front().index()];
    if (guard.is_exact() || guard.laws != Laws::real || !suits(node.results.front()) ||
        !std::ranges::all_of(node.operands, suits))
      return false;
    const SizePoint large({}, large_size);
    double elements = large.elements(graph_[node.results.front()].type.shape);
    for (const ValueId operand : node.operands) elements += large.elements(graph_[operand].type.shape);
    const auto is_heavy = [&](const ir::Step& step) {
      return step.is_one_of<ir::primitive::Contract, ir::primitive::Windows, ir::primitive::Scatter>() ||
             large.elements(step.type.shape) > most_step_growth * std::max(elements, 1.0);
    };
    return std::ranges::none_of(graph_.application(id).definition.steps(), is_heavy) && outline_cone(graph_, {&id, 1});
  }

  bool only_reshapes(NodeId id) const {
    return std::ranges::all_of(graph_.application(id).definition.steps(), [](const ir::Step& step) {
      return step.is_one_of<ir::primitive::Operand, ir::primitive::Reshape>();
    });
  }

  bool is_needed_outside(NodeId id) const {
    const ValueId result = graph_[id].results.front();
    return info_.is_visible(result) ||
           std::ranges::any_of(info_.users(result), [&](NodeId user) { return !fits_[user.index()]; });
  }

  bool is_convolution(NodeId id) const { return id.valid() && graph_[id].operation.is("conv"); }

  /// ONNX Runtime folds a scale or a bias into the convolution before it, and applies an activation there.
  bool joins_convolution(NodeId id, const std::vector<bool>& is_fused) const {
    const ir::Node& node = graph_[id];
    if (!is_any_of(node.operation, std::array{"add", "mul", "batch_norm", "relu", "leaky_relu", "clip", "sigmoid",
                                              "hard_sigmoid", "tanh"}))
      return false;
    return std::ranges::all_of(node.operands, [&](ValueId operand) {
      const NodeId before = graph_[operand].producer;
      return !info_.is_run_time(operand) || (before.valid() && (is_convolution(before) || is_fused[before.index()]) &&
                                             info_.users(operand).size() == 1);
    });
  }

  /// Between convolutions, ONNX Runtime keeps a blocked layout through some operators, and a kernel would end that.
  bool is_worth_trying(const Cone& cone) const {
    const auto keeps_layout = [&](NodeId id) {
      return graph_[graph_[id].results.front()].type.rank() == 4 &&
             is_any_of(graph_[id].operation, std::array{"add", "mul", "relu", "sigmoid", "hard_sigmoid", "tanh",
                                                        "concat", "batch_norm", "mean"});
    };
    const auto meets_convolution = [&](NodeId id) {
      const auto is_made_so = [&](ValueId operand) { return is_convolution(graph_[operand].producer); };
      return std::ranges::any_of(graph_[id].operands, is_made_so) ||
             std::ranges::any_of(info_.users(graph_[id].results.front()),
                                 [&](NodeId user) { return is_convolution(user); });
    };
    if (std::ranges::all_of(cone, keeps_layout) && std::ranges::any_of(cone, meets_convolution)) return false;
    // For one node, the gain would lie within the error of the estimate.
    return std::ranges::count_if(cone, [&](NodeId id) { return !only_reshapes(id); }) > 1;
  }

  double elements_read(const Cone& cone) const {
    const SizePoint large({}, large_size);
    std::set<ValueId> read;
    double elements = 0;
    for (const NodeId id : cone) {
      for (const ValueId operand : graph_[id].operands) {
        if (std::ranges::count(cone, graph_[operand].producer) == 0 && read.insert(operand).second)
          elements += large.elements(graph_[operand].type.shape);
      }
    }
    return elements;
  }

  /// Back to the values that are stored in any case. Empty if that is too far.
  Cone all_behind(NodeId root) const {
    std::set<NodeId> found{root};
    for (std::vector<NodeId> open{root}; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      for (const ValueId operand : graph_[id].operands) {
        const NodeId before = graph_[operand].producer;
        if (before.valid() && fits_[before.index()] && !is_needed_outside(before) && found.insert(before).second)
          open.push_back(before);
      }
      if (found.size() > largest_cone) return {};
    }
    Cone cone;
    std::ranges::copy_if(info_.order(), std::back_inserter(cone), [&](NodeId id) { return found.contains(id); });
    return cone;
  }

  const GraphInfo& info_;
  const ir::Graph& graph_;
  // By node.
  std::vector<bool> fits_;
  /// The last node of the one cone that needs it.
  std::vector<NodeId> owner_;
};

/// `size` in terms of the lengths that have names. Throws an `Error` if it cannot be put so.
ir::Size in_lengths(const ir::Size& size, const ir::Substitution& lengths) {
  if (size.is_constant()) return size;
  for (const auto& [name, length] : lengths) {
    if ((size - length).is_constant()) return ir::Size::named(name) + (size - length);
    if (const auto factor = exact_quotient(size, length); factor && factor->is_constant())
      return ir::Size::named(name) * *factor;
  }
  return map_symbols(size, [&](const ir::Symbol& symbol) {
    const auto found = std::ranges::find(lengths, ir::Size(symbol), [](const auto& entry) { return entry.second; });
    if (found == lengths.end()) throw Error("no input tells this size");
    return ir::Size::named(found->first);
  });
}

}  // namespace

std::vector<Cone> find_cones(const GraphInfo& info, const Guards& guards, const FusedGroups& fusions,
                             const Timer& timer) {
  return ConeFinder(info, guards, fusions, timer).run();
}

std::optional<ConeOutline> outline_cone(const ir::Graph& graph, std::span<const NodeId> cone) try {
  ConeOutline outline;
  std::map<ValueId, ValueId> inner;
  for (const NodeId id : cone) {
    for (const ValueId operand : graph[id].operands) {
      const ir::Value& value = graph[operand];
      if (inner.contains(operand) || std::ranges::count(cone, value.producer) != 0) continue;
      if (value.data && value.data->element_count() == 1) {
        const ValueId scalar = outline.graph.add_constant({}, value.data->reshaped({}));
        inner[operand] = value.type.rank() == 0
                             ? scalar
                             : outline.graph.add(ir::Operation("reshape", {{"shape", value.type.shape}}), {scalar});
        continue;
      }
      ir::Type type = value.type;
      for (ir::Size& size : type.shape) {
        if (size.is_constant()) continue;
        auto known = std::ranges::find(outline.sizes, size, [](const auto& entry) { return entry.second; });
        if (known == outline.sizes.end())
          known = outline.sizes.emplace("n" + std::to_string(outline.sizes.size()), size).first;
        size = ir::Size::named(known->first);
      }
      inner[operand] = outline.graph.add_input("x" + std::to_string(outline.operands.size()), std::move(type));
      outline.operands.push_back(operand);
    }
  }
  ValueId result;
  for (const NodeId id : cone) {
    std::vector<ValueId> operands;
    for (const ValueId operand : graph[id].operands) operands.push_back(inner.at(operand));
    const ir::Operation operation =
        map_sizes(graph[id].operation, [&](const ir::Size& size) { return in_lengths(size, outline.sizes); });
    inner[graph[id].results.front()] = result = outline.graph.add(operation, std::move(operands));
  }
  outline.graph.add_output("y", result);
  return outline.operands.empty() ? std::nullopt : std::optional(std::move(outline));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tautomer::optimize
