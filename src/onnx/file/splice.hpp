#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Weights never pass through protobuf, which would copy them and stops at 2 GB. They are cut out of a serialized model
// before it is parsed, and spliced back in after it is serialized.
namespace tautomer::onnx {

/// Bytes with gaps, each of which a payload fills when they are written.
class Rope {
 public:
  struct Gap {
    /// Into `text()`.
    std::size_t offset;
    std::size_t payload;
  };

  void append(std::string_view bytes) { text_ += bytes; }
  void append(const Rope& other);
  void append_gap(std::size_t payload, std::uint64_t size);
  /// Starts a field of `size` bytes.
  void append_header(std::uint32_t field, std::uint64_t size);

  const std::string& text() const { return text_; }
  const std::vector<Gap>& gaps() const { return gaps_; }
  /// With the gaps filled.
  std::uint64_t size() const { return text_.size() + gap_bytes_; }

 private:
  std::string text_;
  std::vector<Gap> gaps_;
  std::uint64_t gap_bytes_ = 0;
};

/// A serialized `TensorProto`, split around its `raw_data`.
struct TensorParts {
  std::string before;
  bool has_raw_data = false;
  std::string_view raw_data;
  std::string after;
  bool is_external = false;
};

inline constexpr std::uint32_t raw_data_field = 9;

/// A serialized `ModelProto` in which every tensor, wherever it lies, is what `rewrite` appends for it.
/// Throws an `Error` without a place if the bytes are no protobuf message.
Rope rewrite_tensors(std::string_view model, const std::function<void(const TensorParts&, Rope&)>& rewrite);

}  // namespace tautomer::onnx
