#pragma once

#include "analysis/graph_info.hpp"

namespace tautomer::optimize {

/// Marks as kept each square root of a constant that scales the queries of a plain attention block. ONNX Runtime's
/// transformer optimizer knows PyTorch's spelling of attention by that node, so folding it would hide the block.
void keep_attention_scales(ir::Graph& graph, rewrite::Vocabulary& vocabulary);

/// Marks as kept each padding and pool that a few nodes or other users keep apart. Once they are a pair, ONNX Runtime
/// merges them: a maximum then ignores the zeros, and a model whose pads reach the kernel no longer loads.
void keep_pads_from_pools(ir::Graph& graph, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
