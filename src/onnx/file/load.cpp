#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <filesystem>
#include <map>

#include "file/census.hpp"
#include "file/document.hpp"
#include "file/scopes.hpp"
#include "file/splice.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::onnx {
namespace {

namespace fs = std::filesystem;

bool lies_within(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::uint64_t parse_count(const pb::StringStringEntryProto& entry) {
  const std::optional<std::uint64_t> count = to_number<std::uint64_t>(entry.value());
  if (!count) throw Error(fmt::format("its {} {} is no number of bytes", entry.key(), quote(entry.value())));
  return *count;
}

/// Finds the bytes of external tensors. Errors have no place.
class SideFiles {
 public:
  /// `path` is empty for a model that came from no file.
  SideFiles(Document& document, const std::string& path) : document_(document) {
    if (path.empty() || path == "-") return;
    std::error_code missing;
    folder_ = fs::canonical(fs::absolute(path, missing).parent_path(), missing);
    linked_folder_ = fs::canonical(path, missing).parent_path();
  }

  Payload find(const pb::TensorProto& tensor) {
    std::string location;
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> length;
    for (const pb::StringStringEntryProto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = parse_count(entry);
      if (entry.key() == "length") length = parse_count(entry);
    }
    const MappedFile*& file = by_location_[location];
    if (file == nullptr) file = open(location);
    if (length.value_or(0) == 0) length = stored_bytes(tensor);
    const std::string_view bytes = file->bytes();
    if (offset > bytes.size() || length.value_or(0) > bytes.size() - offset) {
      throw Error(fmt::format("the side file {} is truncated: it has {} bytes, and the tensor takes {} from byte {}",
                              quote(location), bytes.size(), length.value_or(0), offset));
    }
    return {bytes.substr(offset, length.value_or(bytes.size())), file, true};
  }

 private:
  const MappedFile* open(const std::string& location) {
    const auto refusal = [&](std::string_view fault) {
      return Error(fmt::format("the side file {} {}", quote(location), fault));
    };
    if (folder_.empty()) throw refusal("cannot be found for a model that is not read from a file");
    const fs::path relative = fs::path(location).lexically_normal();
    if (relative.is_absolute() || (!relative.empty() && *relative.begin() == "..")) {
      throw refusal("lies outside the model's folder");
    }
    std::error_code missing;
    const fs::path path = fs::canonical(folder_ / location, missing);
    if (missing || location.find('\0') != std::string::npos) throw refusal("is missing");
    // A download cache links the model and its side file into one store, which is then the model's folder too.
    if (!lies_within(path, folder_) && !lies_within(path, linked_folder_)) {
      throw refusal("is a link to a file outside the model's folder");
    }
    if (!fs::is_regular_file(path, missing)) throw refusal("is no regular file");
    const MappedFile*& file = by_path_[path.string()];
    if (file == nullptr) {
      file = document_.files.emplace_back(std::make_unique<const MappedFile>(path.string())).get();
      document_.side_files.push_back(path.string());
      document_.byte_size += file->bytes().size();
    }
    return file;
  }

  Document& document_;
  fs::path folder_;
  fs::path linked_folder_;
  std::map<std::string, const MappedFile*> by_location_;
  std::map<std::string, const MappedFile*> by_path_;
};

/// The serialized model, with each tensor's bytes moved to `document.payloads`.
Rope without_weights(Document& document, const Payload& model, const std::string& path) {
  SideFiles side_files(document, path);
  const auto append_payload = [&](const Payload& payload, Rope& rope) {
    const std::string token = payload_token(document.payloads.size());
    document.payloads.push_back(payload);
    rope.append_header(raw_data_field, token.size());
    rope.append(token);
  };
  return rewrite_tensors(model.bytes, [&](const TensorParts& parts, Rope& rope) {
    if (!parts.is_external) {
      rope.append(parts.before);
      if (parts.has_raw_data) append_payload({parts.raw_data, model.file}, rope);
      rope.append(parts.after);
      return;
    }
    pb::TensorProto tensor;
    if (!tensor.ParseFromString(parts.before + parts.after)) throw Error("no ONNX model: a tensor is malformed");
    append_payload(at_place("tensor " + quote(tensor.name()), [&] { return side_files.find(tensor); }), rope);
    tensor.clear_external_data();
    tensor.clear_data_location();
    rope.append(tensor.SerializeAsString());
  });
}

void parse_model(Document& document, const std::string& bytes) {
  if (bytes.size() > max_model_bytes) throw Error("over 2 GB of the model are not raw tensor data");
  auto* model = google::protobuf::Arena::CreateMessage<pb::ModelProto>(&document.arena);
  if (!model->ParseFromString(bytes)) throw Error("no ONNX model: the file is not valid protobuf");
  if (!model->has_graph() || model->ir_version() < 1) throw Error("no ONNX model: it has no graph or no IR version");
  if (model->training_info_size() > 0) throw Error("a model with training_info changes its weights, and is not read");
  for (const pb::OperatorSetIdProto& opset : model->opset_import()) {
    if (is_default_domain(opset.domain())) document.opset = opset.version();
  }
  if (model->opset_import_size() == 0 && model->ir_version() >= 3) throw Error("truncated, or it imports no opset");

  auto* graph = google::protobuf::Arena::CreateMessage<pb::GraphProto>(&document.arena);
  pb::GraphProto& shell = *model->mutable_graph();
  graph->mutable_node()->Swap(shell.mutable_node());
  graph->mutable_initializer()->Swap(shell.mutable_initializer());
  graph->mutable_sparse_initializer()->Swap(shell.mutable_sparse_initializer());
  graph->mutable_input()->Swap(shell.mutable_input());
  graph->mutable_output()->Swap(shell.mutable_output());
  graph->mutable_value_info()->Swap(shell.mutable_value_info());
  graph->mutable_quantization_annotation()->Swap(shell.mutable_quantization_annotation());
  if (graph->output_size() == 0) throw Error("the graph has no outputs");
  document.graph = graph;
  document.shell = model;
}

void count_names(Document& document, const pb::GraphProto& graph) {
  document.node_count += static_cast<std::size_t>(graph.node_size());
  for_each_definition(graph, [&](const std::string& name) { ++document.names[name].definitions; });
  for (const pb::NodeProto& node : graph.node()) {
    for (const std::string& name : node.input()) document.names[name].is_read = true;
    for_each_subgraph(node, [&](const pb::GraphProto& inner) { count_names(document, inner); });
  }
  for (const pb::ValueInfoProto& output : graph.output()) document.names[output.name()].is_read = true;
}

void list_inputs(Document& document) {
  const pb::GraphProto& graph = *document.graph;
  boost::unordered_flat_set<std::string_view> stored;
  for (const pb::TensorProto& tensor : graph.initializer()) stored.insert(tensor.name());
  for (const pb::SparseTensorProto& tensor : graph.sparse_initializer()) stored.insert(tensor.values().name());
  const auto size_named = [&](std::string_view name) {
    return ir::Size::named(name.empty() ? fmt::format("?{}", ++document.unnamed_sizes) : std::string(name));
  };
  for (const pb::ValueInfoProto& input : graph.input()) {
    const bool has_default = stored.contains(input.name());
    if (has_default && document.lists_initializers_as_inputs()) continue;
    document.inputs.push_back({input.name(), declared_type(input.type(), size_named), has_default});
  }
}

void load(Document& document, const Payload& model, const std::string& path) {
  at_place(document.name, [&] {
    if (model.bytes.empty()) throw Error("the file is empty");
    if (model.bytes.starts_with("version https://git-lfs")) {
      throw Error("this is a Git LFS pointer, not the model; fetch that with `git lfs pull`");
    }
    document.byte_size = model.bytes.size();
    parse_without_weights(document, without_weights(document, model, path).text());
    if (model.file != nullptr) model.file->release(model.bytes);
  });
}

}  // namespace

void parse_without_weights(Document& document, const std::string& bytes) {
  parse_model(document, bytes);
  document.names.reserve(static_cast<std::size_t>(document.graph->node_size()));
  count_names(document, *document.graph);
  list_inputs(document);
}

Model Model::read(const std::string& path) {
  auto document = std::make_shared<Document>();
  document->name = path;
  const MappedFile* file = document->files.emplace_back(std::make_unique<const MappedFile>(path)).get();
  load(*document, {file->bytes(), file}, path);
  return Model(std::move(document));
}

Model Model::parse(std::string bytes, std::string name) {
  auto document = std::make_shared<Document>();
  document->name = std::move(name);
  document->buffer = std::move(bytes);
  load(*document, {document->buffer}, {});
  return Model(std::move(document));
}

const std::vector<Input>& Model::inputs() const { return document_->inputs; }
std::uint64_t Model::byte_size() const { return document_->byte_size; }
const std::vector<std::string>& Model::side_files() const { return document_->side_files; }
std::size_t Model::node_count() const { return document_->node_count; }
OperatorCounts Model::operators() const { return count_operators(*document_->graph); }

}  // namespace tautomer::onnx
