#include "kernel.hpp"

#include <algorithm>
#include <cmath>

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
using Buffers = std::array<const Sample*, 4>;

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

[[gnu::noinline]] void apply_rare(Function function, Sample& result, const Sample& a, const Sample& b) {
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::uint32_t x = a.residue[lane];
    const std::uint32_t y = b.residue[lane];
    const double u = a.value[lane];
    const double v = b.value[lane];
    if (function == Function::div) {
      result.residue[lane] = times(x, inverse(y));
      result.value[lane] = y == 0 ? 0 : u / v;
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

TAUTOMER_VECTORIZED
std::uint64_t hash_sources(std::span<const Kernel::Address> sources, const Buffers& buffers) {
  Hasher hasher;
  for (const Kernel::Address source : sources) hasher.add(at(buffers, source));
  return hasher.hash();
}

}  // namespace

void Kernel::run(Operand first, Operand second, Samples& scratch, Samples& result) const {
  if (scratch.size() < scratch_size_) scratch.resize(scratch_size_);
  const Buffers buffers = {first.data(), second.data(), constants_.data(), scratch.data()};
  execute(instructions_, buffers, scratch.data(), true);
  result.clear();
  result.reserve(result_.size());
  for (const Address source : result_) result.push_back(at(buffers, source));
}

std::uint64_t Kernel::fingerprint(Operand first, Operand second, Samples& scratch) const {
  if (scratch.size() < scratch_size_) scratch.resize(scratch_size_);
  const Buffers buffers = {first.data(), second.data(), constants_.data(), scratch.data()};
  execute(instructions_, buffers, scratch.data(), compares_);
  return hash_sources(result_, buffers);
}

std::uint64_t fingerprint(std::span<const Sample> samples) {
  Hasher hasher;
  for (const Sample& sample : samples) hasher.add(sample);
  return hasher.hash();
}

Sample apply(Function function, const Sample& left, const Sample& right) {
  Sample result{};
  apply_to(function, result, left, right, true);
  return result;
}

}  // namespace tautomer::synth
