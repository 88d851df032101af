#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <string>

#include "file/functions.hpp"
#include "origin.hpp"
#include "read/context.hpp"
#include "read/declarations.hpp"
#include "read/readers.hpp"

namespace tautomer::onnx {

enum class Treatment : std::uint8_t {
  open,
  kept,    ///< Modelled, but not to be rewritten.
  opaque,  ///< Not even evaluated as shape arithmetic.
};

/// Turns nodes of the model into values of the graph.
class NodeImporter {
 public:
  NodeImporter(ImportState& state, Origin& origin, DeclaredTypes& declarations, const Functions& functions)
      : state_(state), origin_(origin), declarations_(declarations), functions_(functions) {}

  /// `source` has its node, inputs and captures; this fills in the rest.
  /// Throws an `Error` without a file if the node cannot run.
  void add(Source& source, Treatment treatment);
  /// The same for a node whose subgraphs are scopes, and whose results are known to have these types.
  void add_owner(Source& source, std::vector<ir::Type> types);
  /// For a source without a node. Its one output has this name and type.
  void add_placeholder(Source& source, std::string_view name, ir::Type type);
  /// For a graph whose names the model may not read.
  void note_reads(const pb::GraphProto& inlined);
  /// Whether the node is the standard operator of that name.
  bool is(const pb::NodeProto& node, std::string_view op) const { return key_of(node) == op; }

 private:
  std::string key_of(const pb::NodeProto& node) const;
  Trust trust_in(const pb::NodeProto& node, bool knows_ranks) const;
  bool is_one_node(ir::ValueId value) const;
  bool is_read(std::string_view name) const;
  bool is_shape_arithmetic(NodeContext& context, const Source& source) const;
  bool is_modelled(NodeContext& context, const Source& source) const;
  void add_evaluated(NodeContext& context, Source& source);
  void add_modelled(NodeContext& context, Source& source);
  void add_unmodelled(NodeContext& context, Source& source, bool is_understood, bool can_merge);
  /// Returns whether the node was understood in full.
  bool run_reader(const Reader& reader, NodeContext& context, const pb::NodeProto& node);
  bool can_stand_in(NodeContext& context) const;
  /// Names what is unknown of `types`, which have one entry for each output. Returns the node.
  ir::NodeId add_opaque(Source& source, std::vector<ir::Type> types, bool can_merge);
  bool name_sizes(std::string_view name, std::string_view maker, ir::Type& type,
                  std::map<ir::Size, ir::Size, ir::SizeOrder>& named);
  void note_fresh_sizes(ir::ValueId value);

  ImportState& state_;
  Origin& origin_;
  DeclaredTypes& declarations_;
  /// They may have the names of known operators.
  const Functions& functions_;
  boost::unordered_flat_set<std::string_view> read_in_branches_;
};

}  // namespace tautomer::onnx
