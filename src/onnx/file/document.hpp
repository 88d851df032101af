#pragma once

#include <onnx/onnx-ml.pb.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "file/schema.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/file.hpp"

namespace tautomer::onnx {

/// Protobuf's limit on a message.
inline constexpr std::size_t max_model_bytes = 0x7fff'ffff;
/// Smaller tensors are not moved to a side file: shapes and axes must stay where shape inference can read them.
inline constexpr std::size_t least_side_file_bytes = 1024;

/// The bytes of a tensor.
struct Payload {
  std::string_view bytes;
  /// The file that they lie in, if any.
  const MappedFile* file = nullptr;
  /// They came from a side file, or would go to one if the model has any.
  bool in_side_file = false;
};

/// In a parsed model, `raw_data` holds the index of the tensor's payload, and no tensor is external.
std::string payload_token(std::size_t index);
std::size_t payload_index(std::string_view token);

/// How a model uses one name, in all of its graphs.
struct NameUse {
  std::uint32_t definitions = 0;
  bool is_read = false;
};

/// A parsed and validated model.
struct Document {
  /// For messages.
  std::string name;
  std::uint64_t byte_size = 0;

  std::string buffer;
  std::vector<std::unique_ptr<const MappedFile>> files;
  std::vector<std::string> side_files;
  std::vector<Payload> payloads;
  /// Holds the payloads of a model that was never a file.
  std::shared_ptr<const void> owner;

  /// Also takes the branches that imports inline, since tensors point into them. It is safe for several threads.
  mutable google::protobuf::Arena arena;
  /// The main graph's nodes, initializers, inputs, outputs, value_info and annotations.
  const pb::GraphProto* graph = nullptr;
  /// All else.
  const pb::ModelProto* shell = nullptr;

  /// Of the default domain; 0 if the model does not import it.
  std::int64_t opset = 0;
  std::vector<Input> inputs;
  /// How many of the sizes of `inputs` have no name of the model's.
  std::size_t unnamed_sizes = 0;
  boost::unordered_flat_map<std::string_view, NameUse> names;
  /// Those of subgraphs included.
  std::size_t node_count = 0;

  bool lists_initializers_as_inputs() const { return shell->ir_version() < 4; }
};

/// Parses a serialized model whose tensors hold tokens for `document.payloads`. Throws an `Error` without a file.
void parse_without_weights(Document& document, const std::string& bytes);

inline bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }
/// An operator's name, after its domain unless that is the default.
inline std::string qualified(const std::string& domain, const std::string& name) {
  return is_default_domain(domain) ? name : domain + "." + name;
}

/// The data of a tensor of `document`, which the result keeps alive; empty unless its type is modelled.
/// Throws an `Error` without a place if the data does not fit the shape.
std::optional<ir::Tensor> to_tensor(const pb::TensorProto& tensor, const std::shared_ptr<const Document>& document);
/// `size_named` stands in for each size that is no number. It gets an empty name for one that the model leaves open.
ir::Type declared_type(const pb::TypeProto& type, const std::function<ir::Size(std::string_view)>& size_named);

}  // namespace tautomer::onnx
