#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>

#include "origin.hpp"
#include "read/contents.hpp"
#include "read/size_facts.hpp"

namespace tautomer::onnx {

/// The graph under construction, and what is known beside it.
struct ImportState {
  std::shared_ptr<const Document> document;
  SizeFacts& facts;
  ir::Graph graph;
  /// Where new nodes lie.
  ScopeId scope = main_scope;
  /// Of results; those of constants are read when asked for.
  boost::unordered_flat_map<ir::ValueId, Contents> contents;
  /// The numbers of elements of the last few tensors that a `Shape` or `Size` read.
  std::vector<ir::Size> measured_counts;
  /// For each size that came of broadcasting, the sizes that went into it.
  std::map<ir::Size, std::vector<ir::Size>, ir::SizeOrder> broadcast_from;
  /// By value: whether it is a result that follows from constants alone.
  std::vector<bool> is_derived;
  std::size_t unknown_sizes = 0;

  std::optional<Contents> contents_of(ir::ValueId value) const;
  /// Stands for a size that a reader cannot tell. It gets its name with the node's results.
  ir::Size unknown_size();
  /// Whether the value follows from constants alone.
  bool is_constant(ir::ValueId value) const;
  /// The elements of such a value, if they are few and computing them rounds nothing.
  std::optional<ir::Tensor> compute(ir::ValueId value) const;
  /// Puts the nodes from `first` on in the current scope, and notes which are constant.
  void settle_nodes(std::size_t first);
};

/// Whether it has a size from `unknown_size` in it.
bool is_unknown(const ir::Size& size);

}  // namespace tautomer::onnx
