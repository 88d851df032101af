#pragma once

// The types that a written model declares.

#include "file/document.hpp"
#include "write/draft.hpp"

namespace tautomer::onnx {

void declare(pb::ValueInfoProto& value, const std::string& name, const ir::Type& type);
/// A declaration can be wrong unnoticed behind an `If`, until the branch is inlined.
bool contradicts(const pb::ValueInfoProto& declaration, const ir::Type& type);

/// Adds the inputs and outputs of the main graph, whose initializers are there already.
void add_signature(const Draft& draft, const Origin& origin, pb::GraphProto& graph);

}  // namespace tautomer::onnx
