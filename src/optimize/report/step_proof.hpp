#pragma once

#include "term_pool.hpp"

namespace tautomer::optimize {

/// Whether the prover shows two terms of `pool` equal, which differ by one use of a rule.
bool prove_step(const TermPool& pool, const rewrite::TensorEGraph& tensors, std::size_t before, std::size_t after);

}  // namespace tautomer::optimize
