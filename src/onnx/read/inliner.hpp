#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "file/document.hpp"

namespace tautomer::onnx {

/// Copies subgraphs and functions under names that no other graph of the model has. Each copy is made once, so that
/// every pass over the model meets the same nodes and names.
class Inliner {
 public:
  explicit Inliner(const Document& document) : document_(document) {}

  /// The graph itself if its names are unique already.
  const pb::GraphProto& renamed(const pb::GraphProto& subgraph);
  /// A branch that makes the outputs of `node` itself.
  const pb::GraphProto& branch(const pb::GraphProto& subgraph, const pb::NodeProto& node);
  /// The nodes of a function, which read the inputs of `call` and make its outputs.
  /// Throws an `Error` without a place if they do not fit each other.
  const pb::GraphProto& body(const pb::FunctionProto& function, const pb::NodeProto& call);

  /// A name that the model lacks, for a part of `value`. The same arguments give the same name.
  const std::string& derived_name(const std::string& value, const std::string& part);
  /// It lasts as long as the model.
  pb::GraphProto& new_graph() const;

 private:
  using Renaming = boost::unordered_flat_map<std::string, std::string>;

  bool is_unique(const std::string& name) const;
  std::string unused_name(const std::string& stem);
  Renaming unique_names(const pb::GraphProto& graph);
  void connect(pb::GraphProto& graph, Renaming renaming, const pb::NodeProto& node) const;

  const Document& document_;
  std::map<std::pair<const void*, const pb::NodeProto*>, const pb::GraphProto*> copies_;
  std::map<std::pair<std::string, std::string>, std::string> derived_;
  std::size_t renamings_ = 0;
};

}  // namespace tautomer::onnx
