#pragma once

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

/// An operator of one or two operands at fixed sizes, unrolled into a straight line of instructions on samples.
/// Steps that only move data are resolved while compiling, and cost nothing to run.
class Kernel {
 public:
  using Operand = std::span<const Sample>;

  /// Empty where the definition is undefined at these sizes, or passes `max_elements`. Throws `Error` for a step whose
  /// values are not real numbers.
  static std::optional<Kernel> compile(const ir::Definition& definition, const ir::SizeValues& sizes);

  /// `scratch` is working memory, which the caller may keep between calls.
  void run(Operand first, Operand second, Samples& scratch, Samples& result) const;
  /// A hash of the exact result, which is not built.
  std::uint64_t fingerprint(Operand first, Operand second, Samples& scratch) const;

  /// Where a sample lies.
  struct Address {
    enum Buffer : std::uint8_t { first, second, constants, scratch };
    std::uint32_t buffer : 2;
    std::uint32_t offset : 30;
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
};

/// Equals `Kernel::fingerprint` for the same elements.
std::uint64_t fingerprint(std::span<const Sample> samples);

/// Runs one instruction. Functions that are not rational get a residue that depends on their operands' alone.
Sample apply(ir::Function function, const Sample& left, const Sample& right);

}  // namespace tautomer::synth
