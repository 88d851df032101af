#include "file/splice.hpp"

#include <fmt/core.h>

#include <array>

#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

enum class Message : std::uint8_t { none, model, training, function, graph, node, attribute, sparse, tensor };
enum WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Nesting {
  Message outer;
  std::uint32_t field;
  Message inner;
};

/// Every field of the ONNX schema that leads to a tensor.
constexpr auto nestings = std::to_array<Nesting>({
    {Message::graph, 1, Message::node},          {Message::graph, 5, Message::tensor},
    {Message::graph, 15, Message::sparse},       {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::tensor},    {Message::attribute, 6, Message::graph},
    {Message::attribute, 10, Message::tensor},   {Message::attribute, 11, Message::graph},
    {Message::attribute, 22, Message::sparse},   {Message::attribute, 23, Message::sparse},
    {Message::sparse, 1, Message::tensor},       {Message::sparse, 2, Message::tensor},
    {Message::model, 7, Message::graph},         {Message::model, 20, Message::training},
    {Message::model, 25, Message::function},     {Message::training, 1, Message::graph},
    {Message::training, 2, Message::graph},      {Message::function, 7, Message::node},
    {Message::function, 11, Message::attribute},
});
constexpr std::uint32_t data_location_field = 14;
/// Protobuf parses 100 levels; a subgraph takes three, and the type of a value in it five more.
constexpr int max_depth = 94;

Message nested_in(Message outer, std::uint64_t field) {
  for (const Nesting& nesting : nestings) {
    if (nesting.outer == outer && nesting.field == field) return nesting.inner;
  }
  return Message::none;
}

struct Field {
  std::uint64_t number = 0;
  bool is_delimited = false;
  std::uint64_t integer = 0;
  std::string_view contents;
  std::string_view whole;
};

class Splicer {
 public:
  Splicer(std::string_view model, const std::function<void(const TensorParts&, Rope&)>& rewrite)
      : model_(model), rewrite_(rewrite) {}

  Rope splice(Message kind, std::string_view bytes, int depth) const {
    if (depth > max_depth) throw Error(fmt::format("subgraphs are nested more than {} deep", max_depth / 3 - 1));
    Rope rope;
    if (kind == Message::tensor) {
      rewrite_(split_tensor(bytes), rope);
      return rope;
    }
    while (!bytes.empty()) {
      const Field field = take_field(bytes);
      const Message inner = field.is_delimited ? nested_in(kind, field.number) : Message::none;
      if (inner == Message::none) {
        rope.append(field.whole);
        continue;
      }
      const Rope part = splice(inner, field.contents, depth + 1);
      rope.append_header(static_cast<std::uint32_t>(field.number), part.size());
      rope.append(part);
    }
    return rope;
  }

 private:
  TensorParts split_tensor(std::string_view bytes) const {
    TensorParts parts;
    while (!bytes.empty()) {
      const Field field = take_field(bytes);
      if (field.number == raw_data_field && field.is_delimited) {
        parts.has_raw_data = true;
        parts.raw_data = field.contents;
        continue;
      }
      if (field.number == data_location_field) parts.is_external = field.integer == 1;
      (parts.has_raw_data ? parts.after : parts.before) += field.whole;
    }
    return parts;
  }

  Field take_field(std::string_view& bytes) const {
    const std::string_view start = bytes;
    const std::uint64_t tag = take_varint(bytes);
    Field field{.number = tag >> 3U};
    std::uint64_t size = 0;
    switch (tag & 7U) {
      case varint: field.integer = take_varint(bytes); break;
      case fixed64: size = 8; break;
      case fixed32: size = 4; break;
      case delimited:
        field.is_delimited = true;
        size = take_varint(bytes);
        break;
      default: fail(start, "is not valid protobuf");
    }
    if (field.number == 0) fail(start, "is not valid protobuf");
    if (size > bytes.size()) fail(start, "is cut short");
    field.contents = bytes.substr(0, size);
    bytes.remove_prefix(size);
    field.whole = start.substr(0, start.size() - bytes.size());
    return field;
  }

  std::uint64_t take_varint(std::string_view& bytes) const {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes.size() && i < 10; ++i) {
      const auto byte = static_cast<unsigned char>(bytes[i]);
      value |= std::uint64_t{byte & 0x7fU} << (7 * i);
      if (byte < 0x80) {
        bytes.remove_prefix(i + 1);
        return value;
      }
    }
    fail(bytes, "is cut short");
  }

  [[noreturn]] void fail(std::string_view at, std::string_view fault) const {
    throw Error(fmt::format("truncated, or no ONNX model: the field at byte {} {}", at.data() - model_.data(), fault));
  }

  std::string_view model_;
  const std::function<void(const TensorParts&, Rope&)>& rewrite_;
};

void append_varint(std::string& text, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) text += static_cast<char>((value & 0x7fU) | 0x80U);
  text += static_cast<char>(value);
}

}  // namespace

void Rope::append(const Rope& other) {
  for (const Gap& gap : other.gaps_) gaps_.push_back({text_.size() + gap.offset, gap.payload});
  text_ += other.text_;
  gap_bytes_ += other.gap_bytes_;
}

void Rope::append_gap(std::size_t payload, std::uint64_t size) {
  gaps_.push_back({text_.size(), payload});
  gap_bytes_ += size;
}

void Rope::append_header(std::uint32_t field, std::uint64_t size) {
  append_varint(text_, std::uint64_t{field} << 3U | delimited);
  append_varint(text_, size);
}

Rope rewrite_tensors(std::string_view model, const std::function<void(const TensorParts&, Rope&)>& rewrite) {
  return Splicer(model, rewrite).splice(Message::model, model, 0);
}

}  // namespace tautomer::onnx
