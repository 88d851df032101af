#pragma once

#include <map>
#include <span>
#include <vector>

#include "tautomer/ir/graph.hpp"

// Evaluation in the tensors' own element types, with bits that do not depend on the processor's caches or extensions.
// `f16` and `bf16` are computed in `f32` and rounded after each operator. Integers wrap, and their division truncates.
// What is undefined throws an `Error`: integer division by 0, an index or slice out of range, the maximum or mean of
// nothing, or a cast to an integer type that cannot hold the value. Any thread may call these.
namespace tautomer::eval {

/// `sizes` gives the names that the attributes use. Errors have no place.
ir::Tensor evaluate(const ir::Operation& operation, std::span<const ir::Tensor> operands,
                    const ir::SizeValues& sizes = {});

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
