#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tautomer/rewrite/tensor_egraph.hpp"

namespace tautomer::optimize {

using rewrite::ClassId;

/// Builds terms in an e-graph. What does not fit yields an invalid id, and so does all that is built from one, so
/// that a rule states its result and leaves the checking of shapes to this.
class EGraphBuilder {
 public:
  explicit EGraphBuilder(rewrite::TensorEGraph& graph) : graph_(graph) {}

  rewrite::TensorEGraph& graph() const { return graph_; }
  const ir::Shape& shape(ClassId id) const { return graph_.type(id).shape; }
  ir::ElementType element(ClassId id) const { return graph_.type(id).element; }
  bool is_known_early(ClassId id) const { return graph_.facts(id).binding_time != rewrite::BindingTime::run_time; }
  /// The value of a scalar constant.
  std::optional<ir::Tensor> scalar(ClassId id) const { return graph_.scalar(id); }

  ClassId add(const ir::Operation& operation, std::span<const ClassId> operands) const;
  ClassId add(const ir::Operation& operation, std::initializer_list<ClassId> operands) const {
    return add(operation, std::span(operands));
  }
  ClassId add(std::string_view name, std::initializer_list<ClassId> operands) const {
    return add(ir::Operation(name), operands);
  }
  ClassId number(double value, ir::ElementType type) const { return add(rewrite::scalar_operation(value, type), {}); }
  /// These three add nothing where nothing would change.
  ClassId reshape(ClassId id, const ir::Shape& to) const;
  ClassId broadcast(ClassId id, const ir::Shape& to) const;
  ClassId transpose(ClassId id, const ir::Axes& order) const;

 private:
  rewrite::TensorEGraph& graph_;
};

struct Form {
  const ir::Operation& operation;
  std::span<const ClassId> operands;
};

/// One e-node that a computed rule looks at.
class RuleContext : public EGraphBuilder {
 public:
  RuleContext(rewrite::TensorEGraph& graph, ClassId at, Form matched, egraph::Reason reason)
      : EGraphBuilder(graph), root(at), call(matched), reason_(reason) {}

  /// The operations in a class, or only those of one operator.
  std::vector<Form> forms(ClassId id, std::string_view name = {}) const;
  ir::Application application(const Form& form) const;
  /// Whether it applies a function of scalars to each element, with broadcasting.
  bool is_elementwise(const Form& form) const;
  /// Declares `result` equal to the matched node, unless it is invalid or has another type.
  void equate(ClassId result) const;

  ClassId root;
  Form call;

 private:
  egraph::Reason reason_;
};

/// A rule that C++ computes, because it holds at every rank or for every operator of a kind.
struct RuleDefinition {
  std::string_view name;
  std::string_view summary;
  /// The operators that it looks at.
  std::vector<std::string_view> roots;
  rewrite::Laws needs;
  void (*apply)(const RuleContext&);
  /// Its forms suit the kernels of one run-time, and are never cheaper in FLOPs.
  bool saves_time_alone = false;
};

std::vector<RuleDefinition> layout_rules();
std::vector<RuleDefinition> selection_rules();
std::vector<RuleDefinition> layer_rules();
std::vector<RuleDefinition> kernel_form_rules();

}  // namespace tautomer::optimize
