#pragma once

#include "fusion/claim.hpp"

// Around one telling node, each of these guesses what the operands of a fused operator might be. They know no spelling,
// and need not be right: the prover decides.
namespace tautomer::optimize {

inline constexpr std::string_view fuse_attention = "fuse-attention";
inline constexpr std::string_view fuse_gelu = "fuse-gelu";
inline constexpr std::string_view fuse_norm = "fuse-norm";
inline constexpr std::string_view fuse_rotary_embedding = "fuse-rotary-embedding";

struct Guessing {
  const Neighbours& around;
  rewrite::Vocabulary& vocabulary;
  /// Returns whether the claim holds, in which case the guessing ends.
  std::function<bool(FusionClaim&)> offer;

  /// Offers a claim once `fill` has given it its forms, unless that throws `Misfit`.
  bool guess(std::string_view rule, ValueId root, std::span<const ValueId> operands,
             const std::function<void(FusionClaim&)>& fill) const try {
    FusionClaim claim(around, vocabulary, rule, root, operands);
    fill(claim);
    return offer(claim);
  } catch (const Misfit&) {
    return false;
  }
};

/// Around a `softmax` or an `exp`.
void guess_attention(const Guessing& guessing, ValueId anchor);
/// Around an `erf` or a `tanh`.
void guess_gelu(const Guessing& guessing, ValueId anchor);
/// Around a square root.
void guess_norm(const Guessing& guessing, ValueId anchor);
/// Around a `concat`.
void guess_rotary_embedding(const Guessing& guessing, ValueId anchor);

}  // namespace tautomer::optimize
