#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "kernel.hpp"
#include "tautomer/synth/workload.hpp"

namespace tautomer::synth {

/// A fingerprint covers this many assignments of sizes.
inline constexpr std::size_t fingerprint_trials = 3;

using ShapeId = Id<struct ShapeTag>;
using ProductionId = Id<struct ProductionTag>;
/// The second is invalid for a single operand.
using OperandShapes = std::array<ShapeId, 2>;

/// A size with a large prime for each name, so that sizes are equal as polynomials where they are equal as numbers.
using GenericSize = std::int64_t;

/// The same in every process.
std::uint64_t hash_text(std::string_view text);
/// Such a hash of an operation, without the attributes that are sizes.
std::uint64_t head_of(const ir::Operation& operation);
/// Those attributes, in order.
std::vector<ir::Size> sizes_in(const ir::Operation& operation);

/// An operation on operands of known shapes, ready to run.
struct Production {
  ir::Operation operation;
  OperandShapes operands;
  ShapeId result;
  std::uint64_t head = 0;
  std::vector<GenericSize> sizes;
  /// The operators that it counts as: 2 for a compound operation of one operand, else 1.
  std::size_t weight = 1;
  /// Its FLOPs at small sizes, and a far larger charge for its weight.
  double cost = 0;
  std::array<Kernel, fingerprint_trials> kernels;

  std::size_t arity() const { return operands[1].valid() ? 2 : 1; }
};

/// The shapes and productions of one workload. All symbolic work happens here, once for each pair of operand shapes, so
/// that a candidate term costs only a table look-up and a kernel. Ids depend on the order of calls alone.
class Grammar {
 public:
  explicit Grammar(const Workload& workload);

  ShapeId intern(const ir::Shape& shape);
  const ir::Shape& shape(ShapeId id) const { return shapes_[id.index()]; }
  std::span<const GenericSize> generic(ShapeId id) const { return generic_shapes_[id.index()]; }
  const ir::SizeValues& sizes(std::size_t trial) const { return trials_[trial]; }

  /// Finds the productions of those operand shapes that are new.
  void prepare(std::span<const OperandShapes> wanted);
  /// None unless prepared.
  std::span<const ProductionId> productions(OperandShapes operands) const;
  /// Invalid if there is no such production.
  ProductionId find(OperandShapes operands, std::uint64_t head, std::span<const GenericSize> sizes) const;
  const Production& operator[](ProductionId id) const { return productions_[id.index()]; }
  /// The same as the production's own, from a table that stays in the cache.
  std::uint64_t head(ProductionId id) const { return heads_[id.index()]; }
  std::size_t size() const { return productions_.size(); }

 private:
  struct Prepared {
    Production production;
    ir::Shape result;
  };

  std::vector<Prepared> search(OperandShapes operands) const;
  std::optional<Prepared> build(const ir::Operation& operation, std::span<const ir::Type> operands) const;

  const Workload& workload_;
  std::array<ir::SizeValues, fingerprint_trials> trials_;
  ir::SizeValues generic_;
  std::vector<ir::Shape> targets_;
  std::vector<ir::Shape> shapes_;
  std::vector<std::vector<GenericSize>> generic_shapes_;
  boost::unordered_flat_map<ir::Shape, ShapeId> shape_ids_;
  std::vector<Production> productions_;
  std::vector<std::uint64_t> heads_;
  boost::unordered_flat_map<OperandShapes, std::vector<ProductionId>> by_operands_;
  boost::unordered_flat_map<std::uint64_t, ProductionId> by_key_;
};

}  // namespace tautomer::synth
