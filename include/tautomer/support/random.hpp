#pragma once

#include <cstdint>

namespace tautomer {

/// A bijective mix of 64 bits (the SplitMix64 finalizer).
constexpr std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// Extends a hash by one more value. Order matters.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return mix((hash * 0x9e3779b97f4a7c15ULL) + value + 1);
}

/// A seeded generator whose draws are the same on every platform, which those of `<random>` are not.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(mix(seed)) {}

  constexpr std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15ULL); }
  /// In [0, bound), for a positive bound far below 2^64.
  constexpr std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  /// In [low, high].
  constexpr std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(static_cast<std::uint64_t>(high - low) + 1));
  }
  /// In [0, 1).
  constexpr double unit() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace tautomer
