#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "samples.hpp"
#include "tautomer/ir/definition.hpp"

namespace tautomer::synth {

/// No tensor in a kernel has more elements.
inline constexpr std::size_t max_elements = 4096;

inline constexpr std::size_t most_operands = 3;

/// An operator of up to three operands at fixed sizes, unrolled into a straight line of instructions on samples.
/// Steps that only move data are resolved while compiling, and cost nothing to run.
class Kernel {
 public:
  /// The elements of each operand.
  using Operands = std::array<const Sample*, most_operands>;

  /// Empty where the definition is undefined at these sizes, or passes `max_elements`. Throws `Error` for a step whose
  /// values are not real numbers.
  static std::optional<Kernel> compile(const ir::Definition& definition, const ir::SizeValues& sizes);

  /// `scratch` is working memory, which the caller may keep between calls.
  void run(const Operands& operands, Samples& scratch, Samples& result) const;
  /// A hash of the result, which is not built. An approximate one is empty if no element is a number.
  std::optional<std::uint64_t> fingerprint(const Operands& operands, Samples& scratch, Precision precision) const;
  /// Exact unless it has a function that is not rational, or divides by an operand.
  Precision precision() const { return precision_; }

  /// Where a sample lies.
  struct Address {
    enum Buffer : std::uint8_t { constants = most_operands, scratch };

    /// The position of an operand, or a `Buffer`.
    std::uint32_t buffer : 3;
    std::uint32_t offset : 29;
  };

  /// A unary function ignores `right`.
  struct Instruction {
    ir::Function function;
    std::uint32_t target;
    Address left;
    Address right;
  };

 private:
  friend class KernelCompiler;

  std::vector<Instruction> instructions_;
  std::vector<Address> result_;
  Samples constants_;
  std::uint32_t scratch_size_ = 0;
  bool compares_ = false;
  Precision precision_ = Precision::exact;
};

/// Equals `Kernel::fingerprint` for the same elements.
std::uint64_t fingerprint(std::span<const Sample> samples, Precision precision = Precision::exact);

/// Runs one instruction. Functions that are not rational get a residue that depends on their operands' alone.
Sample apply(ir::Function function, const Sample& left, const Sample& right);

}  // namespace tautomer::synth
