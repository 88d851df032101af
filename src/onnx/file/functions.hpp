#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "file/document.hpp"

namespace tautomer::onnx {

/// The local functions of a model.
class Functions {
 public:
  explicit Functions(const pb::ModelProto& model);

  bool empty() const { return by_key_.empty(); }
  /// Null unless `node` calls one.
  const pb::FunctionProto* called_by(const pb::NodeProto& node) const;
  /// Whether its nodes mean the same in the model's own graph.
  bool shares_opsets(const pb::FunctionProto& function) const;
  /// Those that `nodes` and their subgraphs call, directly or not.
  std::set<const pb::FunctionProto*> reached_from(std::vector<const pb::NodeProto*> nodes) const;

 private:
  const pb::ModelProto& model_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, const pb::FunctionProto*> by_key_;
};

/// Fills `body` with the function's nodes and outputs, and the call's attributes or their defaults put in.
void instantiate(const pb::FunctionProto& function, const pb::NodeProto& call, pb::GraphProto& body);

/// Leaves the function its signature, but no nodes and nothing that it declares of their values.
void clear_body(pb::FunctionProto& function);

}  // namespace tautomer::onnx
