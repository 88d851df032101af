#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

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
  /// Whether a `transpose` can reach its first operand. Run-times move it there, and fuse the two.
  bool reads_transpose = false;
};

/// For the first two operands: the shape to which the writer must broadcast it first, if it must.
using Expansions = std::array<std::optional<ir::Shape>, 2>;

/// How the run-time treats the nodes that spell out a fused operator.
enum class Fusing : std::uint8_t {
  never,
  by_tools,  ///< Its tools for transformers look for them.
  on_load,   ///< It fuses them by itself.
};

class Profile;

/// Any thread may ask, and the answers never change.
class Target {
 public:
  virtual ~Target() = default;

  /// Also asked of opaque operations, whose bytes are not known. No rate is negative.
  virtual Rates rates(const ir::Operation& operation) const = 0;
  /// How many more nodes it takes to compute the sizes that this one needs. Each pays its `per_node`.
  virtual std::int64_t size_nodes(const NewNode& /*node*/) const { return 0; }
  virtual Expansions expanded_operands(const NewNode& /*node*/) const { return {}; }
  virtual bool can_write(const NewNode& /*node*/) const { return true; }
  /// For an operation that is often spelled out, such as `layer_norm`.
  virtual Fusing fusing(const ir::Operation& /*fused*/) const { return Fusing::never; }
  /// Whether the result may yet go through tools that fuse attention, since it cannot have that operator itself.
  virtual bool leaves_attention_to_tools() const { return false; }

  /// Whether its `layer_norm` takes the variance as `mean(x*x) - mean(x)**2`, which fails where the mean is large.
  virtual bool has_one_pass_layer_norm() const { return false; }

  /// Whether it takes a padding for that of the one pool that reads it, even where that changes the result.
  virtual bool merges_pads_into_pools() const { return false; }

  /// What estimates time, if anything does. A change that would take longer is then refused.
  virtual const Profile* profile() const { return nullptr; }
  /// Whether estimated time takes the place of the rates, which then only propose orders of contractions.
  virtual bool chooses_by_time() const { return false; }
};

}  // namespace tautomer::target
