#pragma once

#include <cstdint>
#include <optional>

#include "tautomer/ir/type.hpp"

// What the layer needs of the ONNX schema without its header, which is slow to compile.
namespace onnx {
class AttributeProto;
class FunctionProto;
class GraphProto;
class ModelProto;
class NodeProto;
class SparseTensorProto;
class TensorProto;
class TypeProto;
class ValueInfoProto;
}  // namespace onnx

namespace tautomer::onnx {

namespace pb = ::onnx;

/// From and to `TensorProto.DataType`. `other` is 0, which means undefined.
ir::ElementType element_of(std::int64_t data_type);
std::int32_t data_type_of(ir::ElementType element);

/// Both throw an `Error` without a place for a negative size.
ir::Type stored_type(const pb::TensorProto& tensor);
ir::Type stored_type(const pb::SparseTensorProto& tensor);

/// The bytes that a tensor's shape takes. Empty for strings, and for a type that is newer than this program.
std::optional<std::uint64_t> stored_bytes(const pb::TensorProto& tensor);

/// What is known of a value of which nothing is.
inline ir::Type unknown_type(ir::ElementType element = ir::ElementType::other) { return {element, {}, false}; }

}  // namespace tautomer::onnx
