#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tautomer/ir/operator.hpp"

namespace tautomer::synth {

/// The number of operands that the search gives `op`. Throws `Error` unless it can take up to three, and every
/// attribute that it requires is of a kind that can be searched.
std::size_t searched_arity(const ir::Operator& op);

/// The operations of `op` worth trying on a first operand of this shape, found from the kinds of its attributes alone.
/// Some may not apply. `targets` are further values for an attribute that is a shape.
std::vector<ir::Operation> search_attributes(const ir::Operator& op, const ir::Shape& operand,
                                             std::span<const ir::Shape> targets);

/// Whether it sets a flag, names several axes or has a 1 in a shape. Such an operation usually abbreviates two plainer
/// ones, so the search counts it as two: otherwise each rule about those would be found again in every abbreviation.
bool is_compound(const ir::Operation& operation);

/// Empty if the operands do not fit.
std::optional<ir::Application> try_apply(const ir::Operation& operation, std::span<const ir::Type> operands);

/// The summands of `size`, a monomial with a small coefficient being repeated: 2*m + n gives m, m and n.
std::vector<ir::Size> summands(const ir::Size& size);

}  // namespace tautomer::synth
