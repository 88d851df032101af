#include "rules/contraction/multilinear_view.hpp"

#include <algorithm>
#include <map>

#include "rules/contraction/einsum_reader.hpp"

namespace tautomer::optimize {
namespace {

class ViewBuilder {
 public:
  ViewBuilder(const ir::Graph& source, const EGraphBuilder& builder) : source_(source), builder_(builder) {
    view_.graph.ranges = source.ranges;
  }

  std::optional<GraphView> build(std::span<const ClassId> classes) {
    bool differs = false;
    std::vector<ValueId> copies;
    for (std::size_t index = 0; index < source_.value_count(); ++index) {
      const NodeId producer = source_[ValueId(index)].producer;
      const ClassId id = classes[index];
      ValueId copy;
      if (!producer.valid()) {
        copy = input(id);
      } else if (!stays(source_[producer], id, classes)) {
        copy = multilinear_form(id);
        differs |= copy.valid();
      }
      if (!copy.valid()) {
        std::vector<ValueId> operands;
        for (const ValueId operand : source_[producer].operands) operands.push_back(copies[operand.index()]);
        copy = add(source_[producer].operation, operands);
      }
      values_[find(id)] = copies.emplace_back(copy);
    }
    if (!differs) return std::nullopt;
    for (const ir::Output& output : source_.outputs()) view_.graph.add_output({}, copies[output.value.index()]);
    return std::move(view_);
  }

 private:
  ClassId find(ClassId id) const { return builder_.graph().engine().find(id); }

  bool is_multilinear(const ir::Operation& operation, ClassId result, std::span<const ClassId> operands) const {
    std::vector<ir::Type> types;
    for (const ClassId operand : operands) types.push_back(builder_.graph().type(operand));
    return EinsumReader::classify(ir::apply(operation, types).definition, result, operands, builder_) !=
           EinsumReader::Kind::other;
  }

  bool stays(const ir::Node& node, ClassId result, std::span<const ClassId> classes) const {
    if (std::ranges::distance(builder_.graph().engine().nodes(find(result))) == 1) return true;
    std::vector<ClassId> operands;
    for (const ValueId operand : node.operands) operands.push_back(classes[operand.index()]);
    return is_multilinear(node.operation, result, operands);
  }

  ValueId input(ClassId id) {
    view_.classes.push_back(id);
    return view_.graph.add_input({}, builder_.graph().type(id),
                                 builder_.is_known_early(id) ? ir::ValueKind::param : ir::ValueKind::input);
  }

  ValueId add(const ir::Operation& operation, const std::vector<ValueId>& operands) {
    std::vector<ClassId> ids;
    for (const ValueId operand : operands) ids.push_back(view_.classes[operand.index()]);
    view_.classes.push_back(builder_.graph().add(operation, ids));
    return view_.graph.add(operation, operands);
  }

  /// Invalid if the class has none, or only those that read a class on the way to it.
  ValueId multilinear_form(ClassId id) {
    if (builder_.is_known_early(id)) return {};
    path_.push_back(find(id));
    ValueId result;
    for (const egraph::Node node : builder_.graph().engine().nodes(find(id))) {
      const rewrite::TensorNode tensor = builder_.graph().view(node);
      if (!tensor.operation.valid()) continue;
      // Copies, since the e-graph grows below.
      const ir::Operation operation = builder_.graph().vocabulary()[tensor.operation];
      const std::vector<ClassId> ids(tensor.operands.begin(), tensor.operands.end());
      const auto is_on_path = [&](ClassId operand) { return std::ranges::count(path_, find(operand)) != 0; };
      if (std::ranges::any_of(ids, is_on_path) || !is_multilinear(operation, id, ids)) continue;
      std::vector<ValueId> operands;
      for (const ClassId operand : ids) operands.push_back(value_of(operand));
      result = add(operation, operands);
      break;
    }
    path_.pop_back();
    return result;
  }

  ValueId value_of(ClassId id) {
    if (const auto known = values_.find(find(id)); known != values_.end()) return known->second;
    const ValueId form = multilinear_form(id);
    return values_[find(id)] = form.valid() ? form : input(id);
  }

  const ir::Graph& source_;
  const EGraphBuilder& builder_;
  GraphView view_;
  std::map<ClassId, ValueId> values_;
  std::vector<ClassId> path_;
};

}  // namespace

std::optional<GraphView> multilinear_view(const ir::Graph& source, std::span<const ClassId> classes,
                                          const EGraphBuilder& builder) {
  return ViewBuilder(source, builder).build(classes);
}

}  // namespace tautomer::optimize
