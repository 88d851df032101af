#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <set>

#include "read/node.hpp"
#include "read/sequences.hpp"
#include "tautomer/onnx/model.hpp"

namespace tautomer::onnx {

/// An axis of a value that a loop carries; `any_axis` stands for its rank.
struct CarriedAxis {
  static constexpr std::size_t any_axis = -1;
  const pb::GraphProto* body;
  std::size_t input;
  std::size_t axis;

  friend auto operator<=>(const CarriedAxis&, const CarriedAxis&) = default;
};

/// What earlier passes over a model have found.
struct Lessons {
  explicit Lessons(const Document& document) : inliner(document) {}

  SizeFacts sizes;
  Inliner inliner;
  bool stale_declarations = false;
  /// Nodes that must stay exactly as they are.
  boost::unordered_flat_set<const pb::NodeProto*> frozen;
  /// Nodes whose subgraphs or function are not looked into, or else all such nodes.
  boost::unordered_flat_set<const pb::NodeProto*> sealed;
  bool seals_all = false;
  /// Those that change from one iteration to the next, and those that the last pass found to.
  std::set<CarriedAxis> varying;
  std::set<CarriedAxis> found_varying;
};

/// Thrown once a node was added to `Lessons::sealed`. The import starts over.
struct NodeSealed {};

/// One pass over a model: its graph, subgraphs and functions. Errors have no file.
class Importer {
 public:
  Importer(const std::shared_ptr<const Document>& document, const ImportOptions& options, Lessons& lessons);

  Imported run();

 private:
  /// The types of a subgraph's inputs, in the sizes of the scope around it.
  using Types = std::vector<ir::Type>;

  // importer.cpp
  void add_inputs();
  void add_initializer(Source source, const std::string& name);
  ir::ValueId add_stored(ir::Type type);
  void add_body(const pb::GraphProto& graph);
  void add_inlined(const pb::GraphProto& graph);
  void add_node(const pb::NodeProto& node);
  bool add_call(const Source& source, const pb::FunctionProto& function);
  /// Runs `look_into`, and seals the outermost node around it if that fails.
  bool try_opening(const pb::NodeProto& node, const std::function<bool()>& look_into);
  void define(std::string_view name, ir::ValueId value);
  void record(Source source);
  void define_outputs(Source source);
  ScopeId owner_scope(ir::ValueId value) const;
  /// The value `name` as the current scope sees it.
  ir::ValueId value_read_by(const pb::NodeProto& node, std::string_view name);

  // control_flow.cpp
  const pb::GraphProto* decided_branch(const Source& source) const;
  /// These return false for a node that is not well formed.
  bool add_control_flow(Source& source);
  bool add_if(Source& source);
  bool add_loop(Source& source);
  bool add_scan(Source& source);
  ScopeId add_scope(Source& source, std::string_view attribute, const pb::GraphProto& subgraph, const Types& inputs);
  /// Invalid if the value lies in no scope around this one.
  ir::ValueId seen_from(ScopeId scope, ir::ValueId value);
  ir::Type inside(ir::Type type, ScopeId scope);
  /// The type of an output of a subgraph, in the sizes of the scope around it.
  ir::Type result_type(ScopeId scope, std::size_t output);
  /// `type`, with those sizes unknown that change in input `input` of `body`.
  ir::Type carried_type(const pb::GraphProto& body, std::size_t input, ir::Type type);
  void compare_carried(const pb::GraphProto& body, ScopeId scope, std::size_t input, std::size_t output);
  Scope& scope_at(ScopeId id) { return origin_->scopes[id.index()]; }
  SizeFacts::Place place_of(ScopeId id) { return id == main_scope ? nullptr : scope_at(id).graph; }

  const Document& document_;
  const ImportOptions& options_;
  Lessons& lessons_;
  ImportState state_;
  std::shared_ptr<Origin> origin_;
  Functions functions_;
  DeclaredTypes declarations_;
  NodeImporter nodes_;
  Sequences sequences_;
  /// The values that are quantized, and those that dequantizing gives.
  boost::unordered_flat_set<std::string_view> quantized_;
  boost::unordered_flat_set<std::string_view> dequantized_;
  std::map<std::pair<ScopeId, ir::ValueId>, ir::ValueId> captured_;
  /// By value, for those that have a name.
  std::vector<ScopeId> scope_of_;
  /// The main graph, and what was inlined into it.
  std::vector<const pb::GraphProto*> outer_graphs_;
  /// How many subgraphs and functions are being looked into.
  std::size_t open_depth_ = 0;
  /// The nodes met so far, without `Constant`.
  std::size_t operator_count_ = 0;
  /// Likewise, the decided conditionals and their branches that are not taken.
  std::size_t untaken_count_ = 0;
};

}  // namespace tautomer::onnx
