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

using ScopeId = Id<struct ScopeTag>;
inline constexpr ScopeId main_scope(0);

/// Stands between the node and the axis in the name of a size that depends on data.
inline constexpr std::string_view data_size_mark = ":dim";

/// The main graph, or a subgraph of `If`, `Loop` or `Scan`. The nodes of all scopes lie in one graph. There, a
/// subgraph's results are operands of the opaque node that owns it, and it reads outer values through opaque nodes of
/// its own.
struct Scope {
  /// With names that no other scope has.
  const pb::GraphProto* graph = nullptr;
  ScopeId parent;
  std::size_t depth = 0;
  /// Of the owner.
  std::string_view attribute;
  bool repeats = false;
  bool runs_at_least_once = false;
  /// Its nodes need something of outer sizes, which need not hold unless it runs.
  bool constrains_sizes = false;
  std::vector<ir::ValueId> inputs;
  std::vector<ir::ValueId> outputs;
};

struct Capture {
  std::string_view name;
  ir::ValueId value;
};

/// A part of the model, and the values that it became. At most one of the pointers is set.
struct Source {
  enum class Role : std::uint8_t {
    computes,
    measures,  ///< Reads only the shape of its input.
    forwards,  ///< `Identity`.
    captures,  ///< No node: a value of the parent scope, as this one sees it.
    enters,    ///< No node: an input of a subgraph.
    calls,     ///< A call of a local function, whose nodes are sources of their own.
  };

  const pb::NodeProto* node = nullptr;
  const pb::TensorProto* initializer = nullptr;
  const pb::SparseTensorProto* sparse_initializer = nullptr;
  Role role = Role::computes;
  ScopeId scope = main_scope;
  /// One for each input and output of the node, invalid where it has none or the graph has no value for it. Inputs that
  /// became attributes are here too.
  std::vector<ir::ValueId> inputs;
  std::vector<ir::ValueId> outputs;
  std::vector<std::string_view> output_names;
  /// The node's subgraphs are either scopes, or sealed and read `captures`.
  std::vector<ScopeId> bodies;
  std::vector<Capture> captures;
  /// Where it became a chain of nodes, the results of all but the last.
  std::vector<ir::ValueId> links;
};

/// An outermost call of a local function in the main graph.
struct Call {
  const pb::FunctionProto* function = nullptr;
  /// The sources of the function's nodes start at `first`, and end before that of the call.
  SourceId first;
  SourceId source;
  /// In the function and in what it calls or owns, without `Constant`.
  std::size_t node_count = 0;
};

/// What a writer must know of how a graph was imported.
struct Origin {
  std::shared_ptr<const Document> document;
  std::int64_t opset = 0;
  ir::Ranges ranges;

  /// Initializers in the model's order, and nodes in an order in which they can run.
  std::vector<Source> sources;
  /// Parents first.
  std::vector<Scope> scopes{Scope()};
  std::vector<Call> calls;
  /// For each instance of a size in a subgraph, what it is in the parent scope.
  std::map<ir::Symbol, ir::Size> outer_sizes;
  /// By value. Invalid for a bound input, for an input without a default, and for what no node has as an output.
  std::vector<SourceId> source_of;
  boost::unordered_flat_map<std::string_view, ir::ValueId> value_named;
  /// The types that the model gives its values.
  boost::unordered_flat_map<std::string_view, const pb::ValueInfoProto*> declarations;
  /// For each size that no input has, the first value that has it.
  std::map<std::string, ir::ValueId, std::less<>> fresh_sizes;

  /// Importing alone bound an input, decided a branch, or evaluated or replaced a node.
  bool specialized = false;
  /// The declared shapes contradict the nodes, and were not used.
  bool stale_declarations = false;
  /// Named sizes that the signature is to show as numbers.
  ir::SizeValues declared_sizes;
  /// Inputs whose shapes it is to show in full.
  std::map<std::string, ir::Extents, std::less<>> input_shapes;

  SourceId source(ir::ValueId value) const {
    return value.index() < source_of.size() ? source_of[value.index()] : SourceId();
  }
};

}  // namespace tautomer::onnx
