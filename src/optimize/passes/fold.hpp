#pragma once

#include <cstddef>
#include <cstdint>

#include "analysis/numerics.hpp"

namespace tautomer::optimize {

struct Folded {
  std::size_t values = 0;
  /// Those that the limit held back.
  std::size_t too_large = 0;
};

/// The bytes of the constants that the outputs need.
std::uint64_t constant_bytes(const GraphInfo& info);

/// What folding needs beside a graph.
struct FoldContext {
  rewrite::Vocabulary& vocabulary;
  NumericsAnalysis& numerics;
  const Stop& stop;
};

/// Computes what depends on constants alone, so long as the constants grow by at most `allowance` bytes in all.
/// Whatever is undefined stays as it is, and so does what run-times round differently, where every bit matters.
Folded fold_constants(ir::Graph& graph, const FoldContext& context, std::uint64_t allowance);

}  // namespace tautomer::optimize
