#include "search/trial.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "analysis/numerics.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::optimize {
namespace {

/// Gives the size to use for an axis of an input.
using Resize = std::function<ir::Size(const ir::Shape&, std::size_t axis)>;

/// Copies what a trial needs of a graph, without fences.
class TrialCopier {
 public:
  const eval::Bindings* weights = nullptr;
  Resize resize;
  bool cuts_weights = false;
  /// If set, constants are folded under it.
  const Stop* folding = nullptr;
  /// By node: whether its result becomes an input.
  std::vector<bool> is_cut;

  /// Throws `Error` if the nodes do not fit the resized inputs.
  Trial copy(const ir::Graph& graph, const std::vector<ValueId>& old_values, const std::vector<ValueId>& new_values) {
    trial_.graph.ranges = graph.ranges;
    copies_.resize(graph.value_count());
    std::vector<ValueId> roots = old_values;
    roots.insert(roots.end(), new_values.begin(), new_values.end());
    for (const NodeId id : graph.nodes_for(roots)) {
      if (!is_cut.empty() && is_cut[id.index()]) continue;
      std::vector<ValueId> operands;
      for (const ValueId operand : graph[id].operands) operands.push_back(copy_of(graph, operand));
      copies_[graph[id].results.front().index()] = add(resized(graph[id].operation), std::move(operands));
    }
    for (std::size_t i = 0; i < old_values.size(); ++i) {
      const ValueId was = trial_.old_values.emplace_back(copy_of(graph, old_values[i]));
      const ValueId is = trial_.new_values.emplace_back(copy_of(graph, new_values[i]));
      if (trial_.graph[was].type != trial_.graph[is].type) throw Error("the sizes no longer agree");
    }
    return std::move(trial_);
  }

 private:
  /// An attribute that gives the result's shape changes as the inputs' shapes do.
  ir::Operation resized(const ir::Operation& operation) const {
    if (!resize || !(operation.is("reshape") || operation.is("broadcast_to") || operation.is("stretch")))
      return operation;
    ir::Shape shape = operation.sizes("shape");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = resize(operation.sizes("shape"), axis);
    return operation.with("shape", std::move(shape));
  }

  ValueId add(const ir::Operation& operation, std::vector<ValueId> operands) {
    if (is_fence(operation)) return operands.front();
    ir::Graph& graph = trial_.graph;
    const ValueId result = graph.add(operation, operands);
    if (folding == nullptr || operands.empty() || !ir::constant_extents(graph[result].type.shape)) return result;
    std::vector<ir::Tensor> tensors;
    for (const ValueId operand : operands) {
      if (!graph[operand].data) return result;
      tensors.push_back(*graph[operand].data);
    }
    return graph.add_constant({}, eval::evaluate(operation, tensors, {}, *folding));
  }

  ValueId copy_of(const ir::Graph& graph, ValueId id) {
    ValueId& copy = copies_[id.index()];
    if (copy.valid()) return copy;
    ir::Type type = graph[id].type;
    for (std::size_t axis = 0; resize && axis < type.rank(); ++axis)
      type.shape[axis] = resize(graph[id].type.shape, axis);
    const bool is_weight = weights != nullptr && weights->contains(id);
    if (!is_weight && !graph[id].data) return copy = trial_.graph.add_input({}, std::move(type));
    const ir::Tensor& data = is_weight ? weights->at(id) : *graph[id].data;
    return copy = trial_.graph.add_constant({}, cuts_weights ? first_elements(data, type.shape) : aligned(data));
  }

  /// The interpreter would otherwise copy it for each evaluation.
  static ir::Tensor aligned(const ir::Tensor& data) {
    if (reinterpret_cast<std::uintptr_t>(data.bytes().data()) % byte_width(data.element()) == 0) return data;
    return {data.element(), data.extents(), std::string(data.bytes())};
  }

  static ir::Tensor first_elements(const ir::Tensor& data, const ir::Shape& shape) {
    const ir::Extents extents = *ir::constant_extents(shape);
    if (extents == data.extents()) return data;
    const std::string_view bytes = data.bytes().substr(0, ir::element_count(extents) * byte_width(data.element()));
    return {data.element(), extents, bytes, std::make_shared<ir::Tensor>(data)};
  }

  Trial trial_;
  std::vector<ValueId> copies_;
};

}  // namespace

Trial Trial::of(const ir::Graph& graph, const Replacements& replacements, const eval::Bindings& weights) {
  std::vector<ValueId> old_values;
  std::vector<ValueId> new_values;
  for (const auto& [old_value, new_value] : replacements) {
    old_values.push_back(old_value);
    new_values.push_back(new_value);
  }
  TrialCopier copier;
  copier.weights = &weights;
  return copier.copy(graph, old_values, new_values);
}

ir::Lowered Trial::lowered() const {
  std::vector<ValueId> roots = old_values;
  roots.insert(roots.end(), new_values.begin(), new_values.end());
  return ir::lower(graph, roots);
}

Trial Trial::folded(const Stop& stop) const {
  TrialCopier copier;
  copier.folding = &stop;
  return copier.copy(graph, old_values, new_values);
}

Trial Trial::without_shared_nodes() const {
  TrialCopier copier;
  copier.is_cut.resize(graph.node_count());
  std::vector<bool> is_old(graph.node_count());
  for (const NodeId id : graph.nodes_for(old_values)) is_old[id.index()] = true;
  for (const NodeId id : graph.nodes_for(new_values)) copier.is_cut[id.index()] = is_old[id.index()];
  return copier.copy(graph, old_values, new_values);
}

std::optional<Trial> Trial::shrunk(std::int64_t most, bool cuts_weights) const {
  std::set<std::int64_t> large;
  for (std::size_t index = 0; index < graph.value_count(); ++index) {
    const ir::Value& value = graph[ValueId(index)];
    if (value.producer.valid() || (value.data && !cuts_weights)) continue;
    for (const ir::Size& size : value.type.shape) {
      if (size.is_constant() && size.constant_part() > most) large.insert(size.constant_part());
    }
  }
  constexpr std::size_t most_sizes = 16;
  if (large.size() > most_sizes) return std::nullopt;
  // A size is changed on all axes that have it, or else not on channels, or else not on the last axis.
  using Where = bool (*)(std::size_t rank, std::size_t axis);
  constexpr std::array<Where, 3> places{[](std::size_t, std::size_t) { return true; },
                                        [](std::size_t, std::size_t axis) { return axis != 1; },
                                        [](std::size_t rank, std::size_t axis) { return axis + 1 != rank; }};
  std::optional<Trial> smaller;
  for (const std::int64_t size : large) {
    for (const Where applies : places) {
      TrialCopier copier;
      copier.cuts_weights = cuts_weights;
      copier.resize = [&](const ir::Shape& shape, std::size_t axis) {
        return shape[axis] == size && applies(shape.size(), axis) ? ir::Size(most - ((size + most) % 2)) : shape[axis];
      };
      try {
        const Trial& from = smaller ? *smaller : *this;
        smaller = copier.copy(from.graph, from.old_values, from.new_values);
        break;
      } catch (const Error&) {
        continue;  // A weight or an attribute ties this size down.
      }
    }
  }
  return smaller;
}

}  // namespace tautomer::optimize
