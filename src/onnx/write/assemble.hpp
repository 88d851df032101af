#pragma once

#include <string>
#include <vector>

#include "file/document.hpp"
#include "tautomer/onnx/model.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {

/// The opset of a model that is made from nothing, and the first that has `RMSNormalization` too.
inline constexpr std::int64_t fresh_opset = 20;
inline constexpr std::int64_t fullest_opset = 23;

struct Assembled {
  /// With tokens in place of its tensors' bytes.
  std::string model;
  OperatorCounts operators;
};

/// The serialized model of a finished draft. Its tokens index `payloads`, which starts as those of the model read and
/// gains views into the draft.
Assembled assemble(const Draft& draft, const Origin& origin, std::vector<Payload>& payloads);

}  // namespace tautomer::onnx
