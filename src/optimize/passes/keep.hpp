#pragma once

#include "analysis/graph_info.hpp"

namespace tautomer::optimize {

/// Marks as kept each square root of a constant that scales the queries of a plain attention block. ONNX Runtime's
/// transformer optimizer knows PyTorch's spelling of attention by that node, so folding it would hide the block.
void keep_attention_scales(ir::Graph& graph, rewrite::Vocabulary& vocabulary);

/// Marks as kept each padding and pool that a few nodes or other users keep apart, and those nodes. ONNX Runtime merges
/// a pair wrongly, so the writer would only have to part them again by a copy.
void keep_pads_from_pools(ir::Graph& graph, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
