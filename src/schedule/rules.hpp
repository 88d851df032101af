#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tautomer/schedule/sketches.hpp"

// A rule edits a schedule at one block, which may be "root". If it forks, it returns the other variant.
namespace tautomer::schedule {

using Fork = std::optional<Schedule>;

Fork auto_inline(Schedule& schedule, const std::string& block, const Parameters& parameters);
Fork multi_level_tiling(Schedule& schedule, const std::string& block, const Parameters& parameters);
Fork cross_thread_reduction(Schedule& schedule, const std::string& block, const Parameters& parameters);
Fork random_compute_location(Schedule& schedule, const std::string& block, const Parameters& parameters);
Fork parallelize_vectorize_unroll(Schedule& schedule, const std::string& block, const Parameters& parameters);
Fork auto_bind(Schedule& schedule, const std::string& block, const Parameters& parameters);

/// Alone in its nest, with one serial loop for each axis.
bool is_unscheduled(const loop::Site& site);
/// Whether it is a reduction that reads the same terms for several results, as a matrix product does.
bool reuses_operands(const loop::Block& block);
bool reads_along(const loop::Expression& load, const loop::Axis& axis);
/// How many of the outermost loops are serial, hold only the next, and reduce nothing.
std::size_t leading_spatial_loops(const loop::Site& site, const Program& program);

Ref sample_among(Schedule& schedule, std::span<const std::int64_t> candidates, std::int64_t preferred);
inline std::vector<Argument> as_arguments(std::span<const Ref> refs) { return {refs.begin(), refs.end()}; }

}  // namespace tautomer::schedule
