#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "file/splice.hpp"
#include "tautomer/onnx/model.hpp"
#include "tautomer/support/error.hpp"
#include "write/assemble.hpp"

namespace tautomer::onnx {
namespace {

namespace fs = std::filesystem;

/// How much is written at once, and so how much of a weight is in memory.
constexpr std::size_t block_bytes = std::size_t{4} << 20U;
/// Run-times map a large tensor in place if it starts on a page.
constexpr std::uint64_t page_bytes = 4096;
constexpr std::uint64_t cache_line_bytes = 64;

/// The contents of the files to be written.
struct FileContents {
  /// The new weights lie in it.
  Draft draft;
  std::vector<Payload> payloads;
  Rope model;
  Rope side;
  /// Empty if there is none.
  std::string side_file;
  OperatorCounts operators;
};

void move_to_side_file(const TensorParts& parts, std::size_t payload, FileContents& contents, Rope& rope) {
  const std::uint64_t size = contents.payloads[payload].bytes.size();
  const std::uint64_t alignment = size >= page_bytes * cache_line_bytes ? page_bytes : cache_line_bytes;
  contents.side.append(std::string((alignment - contents.side.size() % alignment) % alignment, '\0'));
  pb::TensorProto tensor;
  tensor.ParseFromString(parts.before + parts.after);
  tensor.clear_external_data();
  tensor.set_data_location(pb::TensorProto::EXTERNAL);
  for (const auto& [key, value] :
       {std::pair("location", fs::path(contents.side_file).filename().string()),
        std::pair("offset", std::to_string(contents.side.size())), std::pair("length", std::to_string(size))}) {
    pb::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  contents.side.append_gap(payload, size);
  rope.append(tensor.SerializeAsString());
}

template <class Predicate>
void place_tensors(const std::string& model, FileContents& contents, const Predicate& goes_aside) {
  contents.side = {};
  contents.model = rewrite_tensors(model, [&](const TensorParts& parts, Rope& rope) {
    if (!parts.has_raw_data) return rope.append(parts.before);
    const std::size_t index = payload_index(parts.raw_data);
    const Payload& payload = contents.payloads[index];
    if (!payload.bytes.empty() && goes_aside(payload)) return move_to_side_file(parts, index, contents, rope);
    rope.append(parts.before);
    rope.append_header(raw_data_field, payload.bytes.size());
    rope.append_gap(index, payload.bytes.size());
    rope.append(parts.after);
  });
}

/// A model with side files cannot be replaced in one step, and other models may share those.
void refuse_overwriting_input(const FileContents& contents, const Document& input, const std::string& path) {
  for (const std::string& output : {path, contents.side_file}) {
    const auto is_output = [&](const std::string& file) { return !output.empty() && same_file(output, file); };
    const bool is_one_file = input.side_files.empty() && contents.side_file.empty();
    if (std::ranges::any_of(input.side_files, is_output) || (!is_one_file && is_output(input.name))) {
      throw Error(fmt::format("writing {} would overwrite a file of the input; choose another name", quote(output)));
    }
  }
}

/// A run-time looks for weights beside the name that it was given, so a link into another folder cannot serve both
/// names.
void refuse_separating_link(const FileContents& contents, const std::string& path) {
  if (contents.side_file.empty()) return;
  const fs::path target = resolved_path(path);
  if (target.parent_path() != fs::path(resolved_path(fs::absolute(path).parent_path()))) {
    throw Error(
        fmt::format("this link would be separated from its weights; write to {} itself", quote(target.string())));
  }
  std::error_code missing;
  if (fs::is_symlink(contents.side_file, missing)) {
    throw Error(fmt::format("{} is a link, so other models may need it; remove it first", quote(contents.side_file)));
  }
}

FileContents serialize(const ir::Graph& graph, const Origin& origin, const std::string& path,
                       const std::string& side_file) try {
  FileContents contents{draft_graph(graph, origin)};
  finish(contents.draft, origin);
  if (origin.document != nullptr) contents.payloads = origin.document->payloads;
  const auto [model, operators] = assemble(contents.draft, origin, contents.payloads);
  contents.operators = operators;

  std::error_code missing;
  const bool is_stream = path == "-" || fs::is_other(fs::status(path, missing));
  const bool had_side_files = origin.document != nullptr && !origin.document->side_files.empty();
  contents.side_file = side_file;
  place_tensors(model, contents,
                [&](const Payload& payload) { return had_side_files && !is_stream && payload.in_side_file; });
  if (contents.model.size() > max_model_bytes) {
    if (is_stream) throw Error("a model over 2 GB needs a side file, and so cannot be written to a stream");
    place_tensors(model, contents,
                  [](const Payload& payload) { return payload.bytes.size() >= least_side_file_bytes; });
  }
  if (contents.model.size() > max_model_bytes) throw Error("over 2 GB of the model cannot go into a side file");
  if (contents.side.size() == 0) contents.side_file.clear();
  refuse_separating_link(contents, path);
  if (origin.document != nullptr) refuse_overwriting_input(contents, *origin.document, path);
  return contents;
} catch (const Error& error) {
  throw Error(path, error.what());
}

void stream(const Rope& rope, const std::vector<Payload>& payloads, AtomicFile& file) {
  constexpr std::size_t worth_a_call = std::size_t{64} << 10U;
  std::string buffer;
  const auto flush = [&] {
    file.write(buffer);
    buffer.clear();
  };
  const auto put = [&](const Payload& payload) {
    if (buffer.size() >= block_bytes || payload.bytes.size() >= worth_a_call) flush();
    for (std::size_t done = 0; done < payload.bytes.size(); done += block_bytes) {
      const std::string_view block = payload.bytes.substr(done, block_bytes);
      if (payload.bytes.size() >= worth_a_call) {
        file.write(block);
      } else {
        buffer += block;
      }
      if (payload.file != nullptr && block.size() >= page_bytes) payload.file->release(block);
    }
  };
  const std::string_view text = rope.text();
  std::size_t done = 0;
  for (const Rope::Gap& gap : rope.gaps()) {
    put({text.substr(done, gap.offset - done)});
    put(payloads[gap.payload]);
    done = gap.offset;
  }
  put({text.substr(done)});
  flush();
}

Written summary(const FileContents& contents) {
  std::size_t nodes = 0;
  for (const auto& entry : contents.operators) nodes += entry.second;
  return {contents.model.size() + contents.side.size(), nodes, contents.draft.changed, contents.side_file,
          contents.operators};
}

FileContents serialize(const ir::Graph& graph, const std::shared_ptr<const Origin>& origin, const std::string& path,
                       const std::string& side_file) {
  if (origin != nullptr) return serialize(graph, *origin, path, side_file);
  const auto is_recent = [&](ir::NodeId node) {
    const ir::Operation& operation = graph[node].operation;
    return operation.is("rms_norm") || operation.is("attention") || operation.is("rotary_embedding");
  };
  const std::int64_t opset = std::ranges::any_of(graph.live_nodes(), is_recent) ? fullest_opset : fresh_opset;
  return serialize(graph, Origin{nullptr, opset}, path, side_file);
}

void write_rope(const Rope& rope, const FileContents& contents, const std::string& path) {
  AtomicFile file(path);
  stream(rope, contents.payloads, file);
  file.commit();
}

/// The model is streamed first, so that a full disk leaves no side file without it.
void write_files(const FileContents& contents, const std::string& path) {
  AtomicFile model(path);
  stream(contents.model, contents.payloads, model);
  if (!contents.side_file.empty()) write_rope(contents.side, contents, contents.side_file);
  model.commit();
}

std::string unused_name(const std::string& stem) {
  std::string name = stem;
  std::error_code missing;
  for (int number = 1; fs::exists(fs::symlink_status(name, missing)); ++number)
    name = fmt::format("{}.{}", stem, number);
  return name;
}

}  // namespace

std::string side_file_of(const std::string& path) {
  std::error_code missing;
  return (fs::is_symlink(path, missing) ? resolved_path(path) : path) + ".data";
}

target::OnnxFormat Writer::format() const {
  return origin_ == nullptr ? target::OnnxFormat{fullest_opset} : target::OnnxFormat{origin_->opset, origin_->ranges};
}

Written Writer::measure(const ir::Graph& graph, const std::string& path) const {
  return summary(serialize(graph, origin_, path, side_file_of(path)));
}

std::optional<Model> Writer::reread(const ir::Graph& graph) const {
  const auto owner =
      std::make_shared<std::pair<std::shared_ptr<const Origin>, Draft>>(origin_, draft_graph(graph, *origin_));
  finish(owner->second, *origin_);
  if (!owner->second.changed) return std::nullopt;
  auto document = std::make_shared<Document>();
  document->name = origin_->document->name;
  document->side_files = origin_->document->side_files;
  document->payloads = origin_->document->payloads;
  document->owner = owner;
  parse_without_weights(*document, assemble(owner->second, *origin_, document->payloads).model);
  return Model(std::move(document));
}

Written Writer::write(const ir::Graph& graph, const std::string& path) const {
  const FileContents contents = serialize(graph, origin_, path, side_file_of(path));
  std::error_code failure;
  if (!fs::exists(contents.side_file, failure)) {
    write_files(contents, path);
    return summary(contents);
  }
  // Two files cannot be replaced at once. The new model first takes over with its weights under another name, which
  // frees the old side file.
  const FileContents interim = serialize(graph, origin_, path, unused_name(contents.side_file));
  write_files(interim, path);
  fs::remove(contents.side_file, failure);
  fs::create_hard_link(interim.side_file, contents.side_file, failure);
  if (failure) write_rope(contents.side, contents, contents.side_file);
  write_rope(contents.model, contents, path);
  fs::remove(interim.side_file, failure);
  return summary(contents);
}

}  // namespace tautomer::onnx
