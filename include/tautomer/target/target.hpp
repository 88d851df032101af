#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tautomer/ir/graph.hpp"

// A target is what the optimizer knows of where a graph will run. This one makes each byte that a matrix product writes
// as dear as a hundred FLOPs, and so prefers the order with the smallest intermediates:
//
//   struct SlowMemory : target::Target {
//     target::Rates rates(const ir::Operation& operation) const override {
//       return {.per_flop = 1, .per_byte_written = operation.is("matmul") ? 100 : 0};
//     }
//   };
namespace tautomer::target {

/// What a run-time node is charged. A cost is then a polynomial in the named sizes, so comparing costs is a proof.
struct Rates {
  std::int64_t per_flop = 1;
  std::int64_t per_byte_read = 0;
  std::int64_t per_byte_written = 0;
  std::int64_t per_node = 0;
};

/// A node that the optimizer would like to add. The operation is canonical.
struct NewNode {
  const ir::Operation& operation;
  std::span<const ir::Type> operands;
  /// Whether a `transpose` makes its first operand. Run-times fuse the two.
  bool reads_transpose = false;
};

/// The live part of a graph, as a search for fused operators reads it.
class Dataflow {
 public:
  virtual const ir::Graph& graph() const = 0;
  /// Operands' producers first.
  virtual const std::vector<ir::NodeId>& order() const = 0;
  /// One entry for each use.
  virtual std::span<const ir::NodeId> users(ir::ValueId value) const = 0;
  /// False if it depends on constants and parameters alone.
  virtual bool is_run_time(ir::ValueId value) const = 0;

 protected:
  ~Dataflow() = default;
};

/// Nodes that the target runs as one kernel.
struct FusedGroup {
  std::vector<ir::NodeId> nodes;
  /// A rewrite may break it up only to save more than this share of the cost of the nodes touched.
  std::int64_t margin_percent = 0;
};

/// Any thread may ask, and the answers never change.
class Target {
 public:
  virtual ~Target() = default;

  /// Also asked of opaque operations, whose bytes are not known. No rate is negative.
  virtual Rates rates(const ir::Operation& operation) const = 0;
  /// How many more nodes it takes to compute the sizes that this one needs. Each pays its `per_node`.
  virtual std::int64_t size_nodes(const NewNode& /*node*/) const { return 0; }
  virtual bool can_write(const NewNode& /*node*/) const { return true; }
  /// No node is in two groups.
  virtual std::vector<FusedGroup> fused_groups(const Dataflow& /*dataflow*/) const { return {}; }
};

}  // namespace tautomer::target
