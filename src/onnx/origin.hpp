#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "file/schema.hpp"
#include "tautomer/ir/graph.hpp"

namespace tautomer::onnx {

struct Document;

using SourceId = Id<struct SourceTag>;

struct Capture {
  std::string_view name;
  ir::ValueId value;
};

/// A node or an initializer of the model, and the values that it became. Exactly one of the pointers is set.
struct Source {
  enum class Role : std::uint8_t {
    computes,
    measures,  ///< Reads only the shape of its input.
    forwards,  ///< `Identity`.
  };

  const pb::NodeProto* node = nullptr;
  const pb::TensorProto* initializer = nullptr;
  const pb::SparseTensorProto* sparse_initializer = nullptr;
  Role role = Role::computes;
  /// One for each input and output of the node, invalid where it has none or the graph has no value for it. Inputs that
  /// became attributes are here too.
  std::vector<ir::ValueId> inputs;
  std::vector<ir::ValueId> outputs;
  std::vector<std::string_view> output_names;
  std::vector<Capture> captures;
  /// Where it became a chain of nodes, the results of all but the last.
  std::vector<ir::ValueId> links;
};

/// What a writer must know of how a graph was imported.
struct Origin {
  std::shared_ptr<const Document> document;
  std::int64_t opset = 0;
  ir::Ranges ranges;

  /// Initializers in the model's order, and nodes in an order in which they can run.
  std::vector<Source> sources;
  /// By value. Invalid for a bound input, for an input without a default, and for what no node has as an output.
  std::vector<SourceId> source_of;
  boost::unordered_flat_map<std::string_view, ir::ValueId> value_named;
  /// The types that the model gives its values.
  boost::unordered_flat_map<std::string_view, const pb::ValueInfoProto*> declarations;
  /// For each size that no input has, the first value that has it.
  std::map<std::string, ir::ValueId, std::less<>> fresh_sizes;

  /// Importing alone bound an input, decided a branch or evaluated a node.
  bool specialized = false;
  /// The declared shapes contradict the nodes, and were not used.
  bool stale_declarations = false;

  SourceId source(ir::ValueId value) const {
    return value.index() < source_of.size() ? source_of[value.index()] : SourceId();
  }
};

}  // namespace tautomer::onnx
