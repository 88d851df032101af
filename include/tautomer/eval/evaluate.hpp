#pragma once

#include <map>
#include <span>
#include <vector>

#include "tautomer/ir/lower.hpp"
#include "tautomer/support/stop.hpp"

// Evaluation in the tensors' own element types, with bits that do not depend on the processor's caches or extensions.
// `f16` and `bf16` are computed in `f32` and rounded after each operator. Integers wrap, and their division truncates.
// What is undefined throws an `Error`: integer division by 0, an index or slice out of range, the mean of nothing, or a
// cast of a float to an integer type that cannot hold it. The maximum of nothing is the type's lowest value, as in
// ONNX. Any thread may call these.
namespace tautomer::eval {

/// Thrown soon after the `Stop` of an evaluation is requested.
struct Stopped {};

/// `sizes` gives the names that the attributes use. Errors have no place.
ir::Tensor evaluate(const ir::Operation& operation, std::span<const ir::Tensor> operands,
                    const ir::SizeValues& sizes = {}, const Stop& stop = {});

/// The steps `wanted` of a program. Half-width floats are rounded only where a step casts them, and at the end.
std::vector<ir::Tensor> evaluate(const ir::Program& program, std::span<const ir::Tensor> operands,
                                 std::span<const ir::StepId> wanted, const ir::SizeValues& sizes,
                                 const Stop& stop = {});

/// What evaluating takes. Operands are not counted.
struct Effort {
  double flops = 0;
  /// Of the largest tensor, those within a step included.
  double peak_elements = 0;
  double total_elements = 0;
};
Effort effort_of(std::span<const ir::Step> steps, const ir::SizeValues& sizes);

using Bindings = std::map<ir::ValueId, ir::Tensor>;

/// The values `wanted`, computing only what they need and freeing each intermediate after its last use. `given` may
/// hold any value, whose producer is then not run; constants need not be given. Throws an `Error` that names the
/// node, also for a needed node that is opaque, a needed input that is missing, or a tensor that does not fit its type.
std::vector<ir::Tensor> evaluate(const ir::Graph& graph, std::span<const ir::ValueId> wanted, const Bindings& given,
                                 const ir::SizeValues& sizes);

/// The named sizes that make the types of the `given` values fit their tensors. Throws an `Error` that names the value
/// if there are none, if they are not determined, or if they leave the graph's ranges.
ir::SizeValues infer_sizes(const ir::Graph& graph, const Bindings& given);

}  // namespace tautomer::eval
