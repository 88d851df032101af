#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <string>

#include "origin.hpp"
#include "read/context.hpp"
#include "read/declarations.hpp"

namespace tautomer::onnx {

enum class Treatment : std::uint8_t {
  open,
  kept,    ///< Modelled, but not to be rewritten.
  opaque,  ///< Not even evaluated as shape arithmetic.
};

/// Turns nodes of the model into values of the graph.
class NodeImporter {
 public:
  NodeImporter(ImportState& state, Origin& origin, DeclaredTypes& declarations);

  /// `source` has its node, inputs and captures; this fills in the rest.
  /// Throws an `Error` without a file if the node cannot run.
  void add(Source& source, Treatment treatment);
  /// For a branch that was inlined, under names that the model may not read.
  void note_reads(const pb::GraphProto& inlined);
  /// Whether the node is the standard operator of that name.
  bool is(const pb::NodeProto& node, std::string_view op) const { return key_of(node) == op; }

 private:
  std::string key_of(const pb::NodeProto& node) const;
  Trust trust_in(const pb::NodeProto& node) const;
  bool is_one_node(ir::ValueId value) const;
  bool is_read(std::string_view name) const;
  bool is_shape_arithmetic(NodeContext& context, const Source& source) const;
  bool is_modelled(NodeContext& context, const Source& source) const;
  void add_evaluated(NodeContext& context, Source& source);
  void add_modelled(NodeContext& context, Source& source);
  void add_opaque(NodeContext& context, Source& source, bool can_merge);

  ImportState& state_;
  Origin& origin_;
  DeclaredTypes& declarations_;
  /// The model's own functions, which may have the names of known operators.
  boost::unordered_flat_set<std::string> functions_;
  boost::unordered_flat_set<std::string_view> read_in_branches_;
};

}  // namespace tautomer::onnx
