#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "file/document.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are read in place, and ONNX is little-endian");

using ir::ElementType;
using Proto = pb::TensorProto;

struct DataType {
  ElementType ours;
  std::int32_t theirs;
};

constexpr auto data_types = std::to_array<DataType>({
    {ElementType::f16, Proto::FLOAT16},
    {ElementType::bf16, Proto::BFLOAT16},
    {ElementType::f32, Proto::FLOAT},
    {ElementType::f64, Proto::DOUBLE},
    {ElementType::i8, Proto::INT8},
    {ElementType::i16, Proto::INT16},
    {ElementType::i32, Proto::INT32},
    {ElementType::i64, Proto::INT64},
    {ElementType::u8, Proto::UINT8},
    {ElementType::u16, Proto::UINT16},
    {ElementType::u32, Proto::UINT32},
    {ElementType::u64, Proto::UINT64},
    {ElementType::boolean, Proto::BOOL},
    {ElementType::other, Proto::UNDEFINED},
});

template <class Number>
std::string_view bytes_of(const google::protobuf::RepeatedField<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), static_cast<std::size_t>(numbers.size()) * sizeof(Number)};
}

template <class Number>
std::string low_bytes(const google::protobuf::RepeatedField<Number>& numbers, std::size_t width) {
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(numbers.size()) * width);
  for (const Number& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

ir::Type type_with(std::int32_t data_type, const google::protobuf::RepeatedField<std::int64_t>& dims) {
  if (std::ranges::any_of(dims, [](std::int64_t size) { return size < 0; })) throw Error("a size is negative");
  if (static_cast<std::size_t>(dims.size()) > ir::max_rank) return unknown_type(element_of(data_type));
  return {element_of(data_type), {dims.begin(), dims.end()}};
}

}  // namespace

ElementType element_of(std::int64_t data_type) {
  const auto* found = std::ranges::find(data_types, data_type, &DataType::theirs);
  return found == data_types.end() ? ElementType::other : found->ours;
}

std::int32_t data_type_of(ElementType element) {
  return std::ranges::find(data_types, element, &DataType::ours)->theirs;
}

std::optional<std::uint64_t> stored_bytes(const pb::TensorProto& tensor) {
  // The types that the graph lacks, by their numbers, most of which the schema in use lacks too.
  constexpr auto other_bits = std::to_array<std::pair<std::int32_t, std::size_t>>(
      {{14, 64}, {15, 128}, {17, 8}, {18, 8}, {19, 8}, {20, 8}, {21, 4}, {22, 4}, {23, 4}, {24, 8}, {25, 2}, {26, 2}});
  std::size_t bits = 8 * byte_width(element_of(tensor.data_type()));
  for (const auto& [data_type, width] : other_bits) bits = data_type == tensor.data_type() ? width : bits;
  if (bits == 0) return std::nullopt;
  const ir::Size count = static_cast<std::int64_t>(ir::element_count({tensor.dims().begin(), tensor.dims().end()}));
  return floor_div((count * static_cast<std::int64_t>(bits)) + 7, 8).constant_part();
}

std::string payload_token(std::size_t index) {
  const auto narrow = static_cast<std::uint32_t>(index);
  return {reinterpret_cast<const char*>(&narrow), sizeof(narrow)};
}

std::size_t payload_index(std::string_view token) {
  std::uint32_t index = 0;
  std::memcpy(&index, token.data(), sizeof(index));
  return index;
}

ir::Type stored_type(const pb::TensorProto& tensor) { return type_with(tensor.data_type(), tensor.dims()); }
ir::Type stored_type(const pb::SparseTensorProto& tensor) {
  return type_with(tensor.values().data_type(), tensor.dims());
}

std::optional<ir::Tensor> to_tensor(const pb::TensorProto& tensor, const std::shared_ptr<const Document>& document) {
  const ir::Type type = stored_type(tensor);
  if (tensor.has_segment()) return std::nullopt;
  if (!type.is_modelled()) {
    const std::optional<std::uint64_t> needed = tensor.has_raw_data() ? stored_bytes(tensor) : std::nullopt;
    if (needed && document->payloads[payload_index(tensor.raw_data())].bytes.size() < *needed)
      throw Error(fmt::format("its shape needs {} bytes of data, and it has fewer", *needed));
    return std::nullopt;
  }
  const ElementType element = type.element;
  const ir::Extents extents(tensor.dims().begin(), tensor.dims().end());
  const auto in_place = [&](std::string_view bytes) { return ir::Tensor(element, extents, bytes, document); };
  if (tensor.has_raw_data()) return in_place(document->payloads[payload_index(tensor.raw_data())].bytes);
  switch (element) {
    case ElementType::f32: return in_place(bytes_of(tensor.float_data()));
    case ElementType::f64: return in_place(bytes_of(tensor.double_data()));
    case ElementType::i64: return in_place(bytes_of(tensor.int64_data()));
    case ElementType::u32:
    case ElementType::u64: return ir::Tensor(element, extents, low_bytes(tensor.uint64_data(), byte_width(element)));
    default: return ir::Tensor(element, extents, low_bytes(tensor.int32_data(), byte_width(element)));
  }
}

ir::Type declared_type(const pb::TypeProto& type, const std::function<ir::Size(std::string_view)>& size_named) {
  if (!type.has_tensor_type()) return unknown_type();
  const pb::TypeProto::Tensor& tensor = type.tensor_type();
  ir::Type result{element_of(tensor.elem_type())};
  result.ranked = tensor.has_shape() && static_cast<std::size_t>(tensor.shape().dim_size()) <= ir::max_rank;
  if (!result.ranked) return result;
  for (const pb::TensorShapeProto::Dimension& size : tensor.shape().dim()) {
    // Some converters write these for a size that is open, and do not mean that all such sizes are equal.
    const std::string_view name = size.dim_param();
    const bool is_placeholder = name.starts_with('?') || name == "None" || name == "-1";
    const bool is_number = size.has_dim_value() && size.dim_value() >= 0;
    result.shape.push_back(is_number ? ir::Size(size.dim_value()) : size_named(is_placeholder ? "" : name));
  }
  return result;
}

}  // namespace tautomer::onnx
