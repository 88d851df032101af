#include "kernel.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tautomer/support/random.hpp"

// The loops over lanes are written for the compiler to vectorize. Every clone computes the same bits.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TAUTOMER_VECTORIZED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define TAUTOMER_VECTORIZED
#endif

namespace tautomer::synth {
namespace {

using ir::Function;
using Buffers = std::array<const Sample*, most_operands + 2>;

const Sample& at(const Buffers& buffers, Kernel::Address source) { return buffers[source.buffer][source.offset]; }

/// For a number below twice the modulus.
std::uint32_t reduced(std::uint32_t number) { return std::min(number, number - modulus); }

std::uint32_t times(std::uint32_t a, std::uint32_t b) {
  const std::uint64_t product = std::uint64_t{a} * b;
  return reduced(static_cast<std::uint32_t>(product & modulus) + static_cast<std::uint32_t>(product >> 31U));
}

/// `result` may be one of the operands.
template <class Number, class Combine>
void each_lane(std::array<Number, lanes>& result, const std::array<Number, lanes>& a,
               const std::array<Number, lanes>& b, Combine combine) {
  std::array<Number, lanes> combined;
  for (std::size_t lane = 0; lane < lanes; ++lane) combined[lane] = combine(a[lane], b[lane]);
  result = combined;
}

/// Takes `a` in the lanes where `low` is below `high`, else `b`.
void choose(Sample& result, const Sample& low, const Sample& high, const Sample& a, const Sample& b) {
  Sample chosen;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::uint32_t a_residue = a.residue[lane];
    const std::uint32_t b_residue = b.residue[lane];
    const double a_value = a.value[lane];
    const double b_value = b.value[lane];
    const bool below = low.value[lane] < high.value[lane];
    chosen.residue[lane] = below ? a_residue : b_residue;
    chosen.value[lane] = below ? a_value : b_value;
  }
  result = chosen;
}

double transcendental(Function function, double a, double b) {
  switch (function) {
    case Function::pow: return std::pow(a, b);
    case Function::exp: return std::exp(a);
    case Function::log: return std::log(a);
    case Function::sqrt: return std::sqrt(a);
    case Function::tanh: return std::tanh(a);
    case Function::erf: return std::erf(a);
    case Function::sin: return std::sin(a);
    default: return std::cos(a);
  }
}

/// One inversion serves all lanes: that of their product, from which the other factors are taken out again.
Sample quotient(const Sample& a, const Sample& b) {
  std::array<std::uint32_t, lanes + 1> before{1};
  for (std::size_t lane = 0; lane < lanes; ++lane)
    before[lane + 1] = times(before[lane], std::max(b.residue[lane], 1U));
  std::uint32_t rest = inverse(before[lanes]);
  Sample result{};
  for (std::size_t lane = lanes; lane-- > 0;) {
    result.residue[lane] = times(a.residue[lane], times(rest, before[lane]));
    result.value[lane] = b.residue[lane] == 0 ? NAN : a.value[lane] / b.value[lane];
    rest = times(rest, std::max(b.residue[lane], 1U));
  }
  return result;
}

[[gnu::noinline]] void apply_rare(Function function, Sample& result, const Sample& a, const Sample& b) {
  if (function == Function::div) {
    result = quotient(a, b);
    return;
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::uint32_t x = a.residue[lane];
    const std::uint32_t y = b.residue[lane];
    const double u = a.value[lane];
    const double v = b.value[lane];
    if (function == Function::less || function == Function::equal) {
      const bool holds = function == Function::equal ? x == y : x != y && u < v;
      result.residue[lane] = holds ? 1 : 0;
      result.value[lane] = holds ? 1 : 0;
    } else if (function == Function::neg || function == Function::abs) {
      const bool flip = function == Function::neg || u < 0;
      result.residue[lane] = flip ? reduced(modulus - x) : x;
      result.value[lane] = flip ? -u : u;
    } else {
      result.residue[lane] = static_cast<std::uint32_t>(mix(mix(static_cast<std::uint64_t>(function), x), y) % modulus);
      result.value[lane] = transcendental(function, u, v);
    }
  }
}

/// Without `ordered`, sums and products leave the doubles out.
void apply_to(Function function, Sample& result, const Sample& a, const Sample& b, bool ordered) {
  using Residue = std::uint32_t;
  switch (function) {
    case Function::add:
      each_lane(result.residue, a.residue, b.residue, [](Residue x, Residue y) { return reduced(x + y); });
      if (ordered) each_lane(result.value, a.value, b.value, [](double x, double y) { return x + y; });
      return;
    case Function::sub:
      each_lane(result.residue, a.residue, b.residue, [](Residue x, Residue y) { return reduced(x + modulus - y); });
      if (ordered) each_lane(result.value, a.value, b.value, [](double x, double y) { return x - y; });
      return;
    case Function::mul:
      each_lane(result.residue, a.residue, b.residue, [](Residue x, Residue y) { return times(x, y); });
      if (ordered) each_lane(result.value, a.value, b.value, [](double x, double y) { return x * y; });
      return;
    case Function::maximum: return choose(result, b, a, a, b);
    case Function::minimum: return choose(result, a, b, a, b);
    default: return apply_rare(function, result, a, b);
  }
}

TAUTOMER_VECTORIZED
void execute(std::span<const Kernel::Instruction> instructions, const Buffers& buffers, Sample* scratch, bool ordered) {
  for (const auto& [function, target, left, right] : instructions) {
    apply_to(function, scratch[target], at(buffers, left), at(buffers, right), ordered);
  }
}

/// Sums the residues of each lane, with a random weight for each position.
class Hasher {
 public:
  void add(const Sample& sample) {
    const auto weight = static_cast<std::uint32_t>(mix(++count_));
    for (std::size_t lane = 0; lane < lanes; ++lane) sums_[lane] += std::uint64_t{sample.residue[lane]} * weight;
  }
  std::uint64_t hash() const {
    std::uint64_t hash = 0;
    for (const std::uint64_t sum : sums_) hash = hash * 0x9e3779b97f4a7c15ULL + (sum ^ (sum >> 29U));
    return mix(hash);
  }

 private:
  std::array<std::uint64_t, lanes> sums_{};
  std::uint64_t count_ = 0;
};

/// Sums the doubles of each lane likewise, squeezed into (-1, 1), and rounds each sum to six digits. Rounding errors
/// are far smaller, so equal terms fall on two sides of a step about once in a million.
class RoundingHasher {
 public:
  void add(const Sample& sample) {
    const double weight = 1 + (static_cast<double>(mix(++count_) >> 40U) * 0x1p-24);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double value = sample.value[lane];
      has_number_ |= std::isfinite(value);
      sums_[lane] += weight * (std::isfinite(value) ? value / (1 + std::abs(value)) : std::numbers::e);
    }
  }

  std::optional<std::uint64_t> hash() const {
    std::uint64_t hash = 0;
    for (const double sum : sums_)
      hash = mix(hash, static_cast<std::uint64_t>(std::llround((sum * 0x1p20) + std::numbers::inv_pi)));
    return has_number_ ? std::optional(hash) : std::nullopt;
  }

 private:
  std::array<double, lanes> sums_{};
  std::uint64_t count_ = 0;
  bool has_number_ = false;
};

TAUTOMER_VECTORIZED
std::uint64_t hash_sources(std::span<const Kernel::Address> sources, const Buffers& buffers) {
  Hasher hasher;
  for (const Kernel::Address source : sources) hasher.add(at(buffers, source));
  return hasher.hash();
}

}  // namespace

void Kernel::run(const Operands& operands, Samples& scratch, Samples& result) const {
  if (scratch.size() < scratch_size_) scratch.resize(scratch_size_);
  const Buffers buffers = {operands[0], operands[1], operands[2], constants_.data(), scratch.data()};
  execute(instructions_, buffers, scratch.data(), true);
  result.clear();
  result.reserve(result_.size());
  for (const Address source : result_) result.push_back(at(buffers, source));
}

std::optional<std::uint64_t> Kernel::fingerprint(const Operands& operands, Samples& scratch,
                                                 Precision precision) const {
  if (scratch.size() < scratch_size_) scratch.resize(scratch_size_);
  const Buffers buffers = {operands[0], operands[1], operands[2], constants_.data(), scratch.data()};
  execute(instructions_, buffers, scratch.data(), compares_ || precision == Precision::approximate);
  if (precision == Precision::exact) return hash_sources(result_, buffers);
  RoundingHasher hasher;
  for (const Address source : result_) hasher.add(at(buffers, source));
  return hasher.hash();
}

std::uint64_t fingerprint(std::span<const Sample> samples, Precision precision) {
  const auto hash_with = [&](auto hasher) {
    for (const Sample& sample : samples) hasher.add(sample);
    return hasher.hash();
  };
  return precision == Precision::exact ? hash_with(Hasher()) : hash_with(RoundingHasher()).value_or(0);
}

Sample apply(Function function, const Sample& left, const Sample& right) {
  Sample result{};
  apply_to(function, result, left, right, true);
  return result;
}

}  // namespace tautomer::synth
