#pragma once

#include <map>

#include "read/context.hpp"
#include "read/inliner.hpp"

namespace tautomer::onnx {

/// Follows sequences whose items are known, so that reading one at a constant place needs no sequence.
class Sequences {
 public:
  Sequences(ImportState& state, Inliner& inliner) : state_(state), inliner_(inliner) {}

  /// Returns nodes to import in place of the standard node of `source`, or null.
  const pb::GraphProto* visit(const Source& source);

 private:
  struct Sequence {
    /// The names of its items.
    std::vector<std::string> items;
    /// For the parts of a tensor, which exist only once `split` is imported: that node, and the scope that needs it.
    pb::GraphProto* split = nullptr;
    ScopeId scope;
  };

  void note_split(NodeContext& context, const pb::NodeProto& node);
  void note_edit(NodeContext& context, const pb::NodeProto& node, Sequence sequence);
  pb::GraphProto* read(NodeContext& context, const pb::NodeProto& node, const Sequence& sequence);
  /// Adds the node `op` with a list of axes or lengths, as the opset wants it.
  pb::NodeProto& add_with_list(pb::GraphProto& graph, const char* op, const std::string& input, const char* list_name,
                               const Integers& list);

  ImportState& state_;
  Inliner& inliner_;
  std::map<std::string, Sequence> known_;
};

}  // namespace tautomer::onnx
