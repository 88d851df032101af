#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tautomer/ir/graph.hpp"

namespace tautomer::rewrite {

using TypeId = Id<struct TypeTag>;
using OperationId = Id<struct OperationTag>;

/// An operation applied to operands of known types.
struct Inferred {
  /// Canonical.
  OperationId operation;
  TypeId type;
  ir::Size flops;
  /// Whether it needs a named size that its operands do not have, and so must wait for run time.
  bool reads_sizes = false;
  /// Whether it applies a function of scalars to each element, with broadcasting.
  bool is_elementwise = false;
};

class PlanCache;

/// Numbers the types and operations of tensor e-graphs, and remembers what was inferred about them and which rules fit
/// them. E-graphs on one thread may share one to save that work; no result depends on what it has seen before.
class Vocabulary {
 public:
  explicit Vocabulary(ir::Ranges ranges);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;
  ~Vocabulary();

  const ir::Ranges& ranges() const { return ranges_; }

  TypeId intern(const ir::Type& type);
  OperationId intern(const ir::Operation& operation);
  /// References last as long as the vocabulary.
  const ir::Type& operator[](TypeId type) const;
  const ir::Operation& operator[](OperationId operation) const;

  /// What an e-node needs of its operation: `engine_op`, and whether there are attributes.
  std::pair<std::uint32_t, bool> head(OperationId operation) const { return heads_[operation.index()]; }

  /// Null if the operands do not fit.
  const Inferred* infer(OperationId operation, std::span<const TypeId> operands);

  /// If set, rules add no node that it turns down. It must give the same answer for as long as the vocabulary lasts.
  std::function<bool(const Inferred&)> admits;

  /// Whether values are floating-point numbers in a graph, and not the real numbers of a proof. Set it before any use.
  bool rounds = false;

  PlanCache& plans() { return *plans_; }

 private:
  struct Tables;

  ir::Ranges ranges_;
  std::unique_ptr<Tables> tables_;
  std::unique_ptr<PlanCache> plans_;
  std::vector<std::pair<std::uint32_t, bool>> heads_;
};

/// In an e-graph a scalar is an operation without operands, so that rules can match it and make it in any element type.
ir::Operation scalar_operation(const ir::Size& value, ir::ElementType element);
ir::Operation scalar_operation(double value, ir::ElementType element);
/// The operation for the value of all elements of `tensor`, if they have one value other than -0 and NaN.
std::optional<ir::Operation> uniform_scalar(const ir::Tensor& tensor);
/// The constant that an operation stands for, if it is a scalar that names no size.
std::optional<ir::Tensor> scalar_constant(const ir::Operation& operation);

}  // namespace tautomer::rewrite
