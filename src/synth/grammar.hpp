#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernel.hpp"
#include "tautomer/support/id.hpp"
#include "tautomer/synth/workload.hpp"

namespace tautomer::synth {

/// A fingerprint covers this many assignments of sizes.
inline constexpr std::size_t fingerprint_trials = 3;

using TypeId = Id<struct SearchedTypeTag>;
using ProductionId = Id<struct ProductionTag>;
/// Invalid beyond the last operand.
using OperandTypes = std::array<TypeId, most_operands>;

/// The same in every process.
std::uint64_t hash_text(std::string_view text);
/// The sizes that `ir::map_sizes` meets, in order.
std::vector<ir::Size> sizes_in(const ir::Operation& operation);

/// An operation on operands of known types, ready to run.
struct Production {
  ir::Operation operation;
  /// The workload's operator, which the operation may spell in another way.
  const ir::Operator* searched = nullptr;
  OperandTypes operands;
  TypeId result;
  /// A hash of the operation without its sizes, which is the same in every process.
  std::uint64_t head = 0;
  /// The operators that it counts as: 2 for a compound operation of one operand, else 1.
  std::size_t weight = 1;
  /// Its FLOPs at small sizes, and a far larger charge for its weight.
  double cost = 0;
  /// Whether the workload is about its operator, or about any.
  bool is_subject = true;
  std::array<Kernel, fingerprint_trials> kernels;
};

/// The types and productions of one workload. All symbolic work happens here, once for each list of operand types, so
/// that a candidate term costs only a table look-up and a kernel. Ids depend on the order of calls alone.
class Grammar {
 public:
  explicit Grammar(const Workload& workload);

  TypeId intern(const ir::Type& type);
  const ir::Type& type(TypeId id) const { return types_[id.index()]; }
  const ir::SizeValues& sizes(std::size_t trial) const { return trials_[trial]; }
  /// That which all of its operators allow.
  Precision precision() const { return precision_; }
  /// The most operands that one of them takes.
  std::size_t arity() const { return arity_; }

  /// Finds the productions of those operand types that are new.
  void prepare(std::span<const OperandTypes> wanted);
  /// None unless prepared.
  std::span<const ProductionId> productions(const OperandTypes& operands) const;
  /// Of a canonical operation. Invalid if there is no such production.
  ProductionId find(const OperandTypes& operands, const ir::Operation& operation) const;
  bool has_production(const ir::Operator& op) const;

  const Production& operator[](ProductionId id) const { return productions_[id.index()]; }
  std::size_t size() const { return productions_.size(); }

 private:
  struct Prepared {
    Production production;
    ir::Type result;
  };

  std::vector<Prepared> search(const OperandTypes& operands) const;
  std::optional<Prepared> build(const ir::Operation& operation, std::span<const ir::Type> operands) const;

  const Workload& workload_;
  std::array<ir::SizeValues, fingerprint_trials> trials_;
  std::vector<ir::Shape> targets_;
  Precision precision_ = Precision::exact;
  std::size_t arity_ = 1;
  std::ptrdiff_t most_unit_axes_ = 1;
  std::vector<ir::Type> types_;
  boost::unordered_flat_map<ir::Type, TypeId> type_ids_;
  std::vector<Production> productions_;
  boost::unordered_flat_map<OperandTypes, std::vector<ProductionId>> by_operands_;
};

}  // namespace tautomer::synth
