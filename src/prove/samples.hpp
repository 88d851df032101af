#pragma once

#include <limits>
#include <vector>

#include "claim.hpp"
#include "tautomer/support/random.hpp"

// The sizes and values at which claims are tried.
namespace tautomer::prove {

/// Whether `sizes` satisfy `when`, and give no variable a negative size.
bool admits(const Claim& claim, const ir::SizeValues& sizes);

/// Every admitted choice of sizes from 1 to `most`, the smallest first.
std::vector<ir::SizeValues> size_grid(const Claim& claim, std::int64_t most);
/// The greatest `most`, up to 3, whose grid has at most `limit` points.
std::int64_t grid_within(const Claim& claim, std::size_t limit);

/// Admitted sizes: small ones, then distinct ones, then some that are long or near a constant of the claim.
std::vector<ir::SizeValues> size_samples(const Claim& claim);

/// The operations on elements that evaluating both sides takes.
double evaluation_work(const Claim& claim, const ir::SizeValues& sizes);

/// The elements of each variable.
using Inputs = std::vector<std::vector<double>>;

/// Styles mix signs, scales, fractions and ties, since a false rule about order can hold for nearly all inputs of one
/// distribution. The first give the most readable numbers.
inline constexpr int input_styles = 13;
/// They meet the claim's assumptions, unless those are hard to meet. Each is cut off after `most_elements`.
Inputs sample_inputs(const Claim& claim, const ir::SizeValues& sizes, int style, Random& random,
                     double most_elements = std::numeric_limits<double>::infinity());
bool satisfy(const Inputs& inputs, std::span<const Assumption> given);
/// Whether some of the samples meet all of its conditions.
bool can_be_met(const Claim& claim);

}  // namespace tautomer::prove
