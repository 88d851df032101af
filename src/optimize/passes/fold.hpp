#pragma once

#include <cstddef>
#include <cstdint>

#include "analysis/graph_info.hpp"
#include "tautomer/optimize/optimize.hpp"

namespace tautomer::optimize {

struct Folded {
  std::size_t values = 0;
  /// Those that the limit held back.
  std::size_t too_large = 0;
};

/// The bytes of the constants that the outputs need.
std::uint64_t constant_bytes(const GraphInfo& info);

/// Computes what depends on constants alone, so long as the constants grow by at most `allowance` bytes in all.
/// Whatever is undefined stays as it is.
Folded fold_constants(ir::Graph& graph, rewrite::Vocabulary& vocabulary, std::uint64_t allowance, Numerics numerics);

}  // namespace tautomer::optimize
