#include "samples.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "tautomer/support/error.hpp"
#include "tautomer/support/random.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::synth {
namespace {

std::uint32_t residue_product(std::uint64_t a, std::uint64_t b) { return static_cast<std::uint32_t>(a * b % modulus); }

std::uint32_t power(std::uint32_t base, std::uint32_t exponent) {
  std::uint32_t result = 1;
  for (; exponent != 0; exponent >>= 1U, base = residue_product(base, base)) {
    if ((exponent & 1U) != 0) result = residue_product(result, base);
  }
  return result;
}

std::uint32_t residue_of(std::int64_t integer) {
  constexpr std::int64_t signed_modulus = modulus;
  return static_cast<std::uint32_t>((integer % signed_modulus + signed_modulus) % signed_modulus);
}

/// One lane of a tensor holds (centre + u) * 2^-shift, with u drawn from the multiples of `step` within `unit` of 0.
struct Distribution {
  static constexpr int unit_bits = 24;
  static constexpr std::int64_t unit = std::int64_t{1} << unit_bits;

  std::int64_t centre;
  std::int64_t step;
  int shift;
};

Distribution distribution_of(std::size_t lane, Precision precision, Random& random) {
  constexpr std::int64_t unit = Distribution::unit;
  constexpr std::int64_t one_sign = unit + unit / 16;
  constexpr std::array<std::int64_t, 8> centres = {-one_sign, one_sign, -one_sign, one_sign, -unit / 2, unit / 2, 0, 0};
  const int shift = Distribution::unit_bits +
                    static_cast<int>(precision == Precision::exact ? random.between(-3, 3) : random.between(0, 1));
  if (lane < 2) return {centres[lane], 1, shift};
  if (lane == 2) return {0, unit / 2, Distribution::unit_bits - 1};
  return {centres[random.below(centres.size())], 1, shift};
}

}  // namespace

std::uint32_t inverse(std::uint32_t residue) { return power(residue, modulus - 2); }

Sample constant_sample(double value) {
  // An infinity only ever loses a comparison, so any residue will do.
  const auto [digits, exponent] = shortest_decimal(std::isfinite(value) ? value : 0);
  const std::uint32_t scale = power(exponent < 0 ? inverse(10) : 10, static_cast<std::uint32_t>(std::abs(exponent)));
  Sample sample{};
  sample.residue.fill(residue_product(residue_of(digits), scale));
  sample.value.fill(value);
  return sample;
}

Samples random_samples(std::size_t count, std::uint64_t seed, Precision precision, ir::ElementType element,
                       ir::Signs signs) {
  Random random(seed);
  Samples samples(count);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const auto [centre, step, shift] = distribution_of(lane, precision, random);
    for (std::size_t i = 0; i < count && !is_float(element); ++i) {
      const std::int64_t value = random.between(0, 1) * (is_integer(element) ? -1 : 1);
      samples[i].residue[lane] = residue_of(value);
      samples[i].value[lane] = static_cast<double>(value);
    }
    if (!is_float(element)) continue;
    const std::int64_t reach = Distribution::unit / step;
    const double scale = std::ldexp(1.0, -shift);
    // 2^31 is 1, so 2^-shift is 2^(31 - shift).
    const std::uint32_t scale_residue = 1U << static_cast<unsigned>(31 - shift);
    for (Sample& sample : samples) {
      std::int64_t numerator = centre + step * random.between(-reach, reach);
      if (numerator == 0 && (signs.nonzero || precision == Precision::approximate)) numerator = step;
      if (signs.nonnegative || signs.nonpositive) numerator = std::abs(numerator) * (signs.nonnegative ? 1 : -1);
      sample.residue[lane] = residue_product(residue_of(numerator), scale_residue);
      sample.value[lane] = static_cast<double>(numerator) * scale;
    }
  }
  return samples;
}

std::vector<std::string> size_names(const ir::Declarations& variables) {
  std::vector<std::string> names;
  for (const ir::Declaration& variable : variables) {
    for (const ir::Size& size : variable.shape) ir::collect_names(size, names);
  }
  return names;
}

ir::SizeValues trial_sizes(std::span<const std::string> names, std::size_t trial) {
  constexpr std::array<std::array<std::int64_t, 6>, 2> distinct = {{{2, 3, 5, 4, 7, 6}, {5, 4, 2, 3, 6, 7}}};
  Random random(trial);
  ir::SizeValues sizes;
  for (std::size_t name = 0; name < names.size(); ++name) {
    const std::int64_t small = trial == distinct.size() ? 1 : random.between(1, 3);
    sizes[names[name]] = trial < distinct.size() ? distinct[trial][name % distinct[trial].size()] : small;
  }
  return sizes;
}

}  // namespace tautomer::synth
