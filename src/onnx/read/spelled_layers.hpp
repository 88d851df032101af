#pragma once

// Standard layers in the graph's operators. They stay whole, so this serves only to fold one whose inputs are constant.

#include "read/context.hpp"

namespace tautomer::onnx {

void spell_attention(NodeContext& context);
void spell_rotary_embedding(NodeContext& context);
/// `RNN`, `GRU` and `LSTM`.
void spell_recurrence(NodeContext& context);
/// `NegativeLogLikelihoodLoss` and `SoftmaxCrossEntropyLoss`.
void spell_loss(NodeContext& context);

}  // namespace tautomer::onnx
