#include "tautomer/eval/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

std::string describe_node(const ir::Graph& graph, ir::NodeId node) {
  const std::string& name = display_name(graph, node);
  return graph[node].operation.name() + (name.empty() ? "" : " " + quote(name));
}

void check_fit(const ir::Value& value, const ir::Tensor& tensor, const ir::SizeValues& sizes) {
  if (!value.type.is_modelled()) return;
  const ir::Type type{value.type.element, ir::to_shape(ir::evaluate(value.type.shape, sizes))};
  if (tensor.type() != type) {
    throw Error(fmt::format("{} must be {}, but is {}", quote(value.name), to_string(type), to_string(tensor.type())));
  }
}

/// Floats could divide by 0, but runtimes disagree on the mean of nothing.
void refuse_division_by_empty_count(std::span<const ir::Step> steps, const ir::SizeValues& sizes) {
  for (const ir::Step& step : steps) {
    const auto* map = std::get_if<ir::primitive::Map>(&step.primitive);
    if (map == nullptr || map->function != ir::Function::div) continue;
    const auto* count = std::get_if<ir::primitive::Sizes>(&steps[step.inputs[1].index()].primitive);
    if (count != nullptr && std::ranges::count(ir::evaluate(count->values, sizes), 0) > 0) {
      throw Error("the mean of nothing is undefined");
    }
  }
}

/// Computes values of a graph. It holds only what they need, so a small region of a large graph costs little.
class GraphRun {
 public:
  GraphRun(const ir::Graph& graph, const Bindings& given, const ir::SizeValues& sizes)
      : graph_(graph), given_(given), sizes_(sizes) {}

  std::vector<ir::Tensor> run(std::span<const ir::ValueId> wanted) {
    for (const ir::ValueId root : wanted) schedule(root);
    for (const ir::ValueId value : order_) {
      const ir::Node& node = graph_[graph_[value].producer];
      const std::vector<ir::Tensor> operands = take(node.operands);
      try {
        slots_.at(value).tensor = evaluate(node.operation, operands, sizes_);
      } catch (const Error& error) {
        throw Error(describe_node(graph_, graph_[value].producer), error.what());
      }
    }
    return take(wanted);
  }

 private:
  struct Slot {
    std::size_t uses = 0;
    std::optional<ir::Tensor> tensor;
  };

  /// Counts a use of `root`, and appends what it needs to the order, operands first.
  void schedule(ir::ValueId root) {
    std::vector<std::pair<ir::ValueId, bool>> work{{root, false}};
    while (!work.empty()) {
      const auto [value, operands_done] = work.back();
      work.pop_back();
      if (operands_done) {
        order_.push_back(value);
        continue;
      }
      Slot& slot = slots_[value];
      if (slot.uses++ > 0 || (slot.tensor = leaf(value))) continue;
      const ir::Node& node = graph_[graph_[value].producer];
      if (node.operation.is_opaque()) {
        throw Error(describe_node(graph_, graph_[value].producer), "cannot evaluate an operator of unknown meaning");
      }
      work.emplace_back(value, true);
      for (std::size_t i = node.operands.size(); i-- > 0;) work.emplace_back(node.operands[i], false);
    }
  }

  /// Empty for a value that must be computed.
  std::optional<ir::Tensor> leaf(ir::ValueId id) const {
    const ir::Value& value = graph_[id];
    if (const auto found = given_.find(id); found != given_.end()) {
      check_fit(value, found->second, sizes_);
      return found->second;
    }
    if (!value.data && value.kind != ir::ValueKind::result) {
      throw Error(fmt::format("no value was given for {}", quote(value.name)));
    }
    return value.data;
  }

  std::vector<ir::Tensor> take(std::span<const ir::ValueId> values) {
    std::vector<ir::Tensor> tensors;
    for (const ir::ValueId value : values) {
      Slot& slot = slots_.at(value);
      tensors.push_back(*slot.tensor);
      if (--slot.uses == 0) slot.tensor.reset();
    }
    return tensors;
  }

  const ir::Graph& graph_;
  const Bindings& given_;
  const ir::SizeValues& sizes_;
  std::unordered_map<ir::ValueId, Slot> slots_;
  std::vector<ir::ValueId> order_;
};

}  // namespace

ir::Tensor evaluate(const ir::Operation& operation, std::span<const ir::Tensor> operands, const ir::SizeValues& sizes,
                    const Stop& stop) {
  std::vector<ir::Type> types;
  std::vector<Storage> buffers;
  for (const ir::Tensor& operand : operands) {
    types.push_back(operand.type());
    buffers.push_back(storage_of(operand));
  }
  const ir::Application application =
      ir::apply(ir::map_sizes(operation, [&](const ir::Size& size) { return ir::evaluate(size, sizes); }), types);
  refuse_division_by_empty_count(application.definition.steps(), sizes);
  TensorKernels kernels{stop};
  View<Storage> result = Interpreter(kernels, sizes).run(application.definition.steps(), buffers);
  return tensor_of(convert(result.buffer, application.type().element), std::move(result.layout.extents));
}

std::vector<ir::Tensor> evaluate(const ir::Program& program, std::span<const ir::Tensor> operands,
                                 std::span<const ir::StepId> wanted, const ir::SizeValues& sizes, const Stop& stop) {
  refuse_division_by_empty_count(program, sizes);
  std::vector<Storage> buffers;
  for (const ir::Tensor& operand : operands) buffers.push_back(storage_of(operand));
  TensorKernels kernels{stop};
  std::vector<ir::Tensor> results;
  for (View<Storage>& result : Interpreter(kernels, sizes).run(program, buffers, wanted)) {
    const ir::ElementType element = program[wanted[results.size()].index()].type.element;
    results.push_back(tensor_of(convert(result.buffer, element), std::move(result.layout.extents)));
  }
  return results;
}

std::vector<ir::Tensor> evaluate(const ir::Graph& graph, std::span<const ir::ValueId> wanted, const Bindings& given,
                                 const ir::SizeValues& sizes) {
  return GraphRun(graph, given, sizes).run(wanted);
}

}  // namespace tautomer::eval
