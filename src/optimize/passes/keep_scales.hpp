#pragma once

#include "analysis/graph_info.hpp"

namespace tautomer::optimize {

/// Marks as kept each square root of a constant that scales the queries of a plain attention block. ONNX Runtime's
/// transformer optimizer knows PyTorch's spelling of attention by that node, so folding it would hide the block.
void keep_attention_scales(ir::Graph& graph, rewrite::Vocabulary& vocabulary);

}  // namespace tautomer::optimize
