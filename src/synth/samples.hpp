#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tautomer/ir/signs.hpp"
#include "tautomer/ir/term.hpp"

namespace tautomer::synth {

/// The number of random inputs that are evaluated side by side.
inline constexpr std::size_t lanes = 32;
/// A Mersenne prime whose products fit the 64-bit lanes of a vector unit.
inline constexpr std::uint32_t modulus = (1U << 31U) - 1;

/// One rational number for each lane, held twice: exactly as a residue, which decides equality, and as a double,
/// which decides order.
struct alignas(32) Sample {
  std::array<std::uint32_t, lanes> residue;
  std::array<double, lanes> value;
};

/// The elements of a tensor, in row-major order.
using Samples = std::vector<Sample>;

/// The residue whose product with `residue` is 1; 0 for 0.
std::uint32_t inverse(std::uint32_t residue);

/// The shortest decimal that reads back as `value`, in every lane.
Sample constant_sample(double value);

/// What tells samples apart.
enum class Precision : std::uint8_t {
  exact,        ///< Their residues. Functions that are not rational then obey no law.
  approximate,  ///< Their doubles, which are then drawn near 1, so that few functions overflow, and are never 0.
};

/// A random tensor. Its lanes differ in scale, and are all negative, all positive, of mixed sign or full of ties, as
/// far as `signs` allow: inputs of one distribution would hide most false identities about order. An index is 0 or -1,
/// and so suits any axis.
Samples random_samples(std::size_t count, std::uint64_t seed, Precision precision = Precision::exact,
                       ir::ElementType element = ir::ElementType::f64, ir::Signs signs = {});

/// The names of sizes, in order of appearance.
std::vector<std::string> size_names(const ir::Declarations& variables);

/// Values for `names` in the given trial. Trials 0 and 1 give each name an odd and an even value that no other name
/// has (for up to six names), and put any two of the first four in both orders. Trial 2 gives each 1, where a product
/// of many factors cannot hide a difference. Later ones draw from 1 to 3.
ir::SizeValues trial_sizes(std::span<const std::string> names, std::size_t trial);

}  // namespace tautomer::synth
