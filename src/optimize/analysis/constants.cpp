#include "analysis/constants.hpp"

#include <algorithm>
#include <cmath>

namespace tautomer::optimize {
namespace {

/// Of a larger constant only this many elements at each end are profiled, which is where a mask shows its
/// infinities. The rest is read by the check alone, so that weights that no rewrite touches stay on disk.
constexpr std::size_t most_scanned_elements = 8192;
/// A weight with this many different inexact elements counts as trained.
constexpr std::size_t least_trained_values = 16;

ConstantProfile profile_of(const ir::Tensor& data) {
  ConstantProfile profile;
  const std::size_t count = data.element_count();
  const std::size_t scanned = std::min(count, 2 * most_scanned_elements);
  std::size_t inexact = 0;
  std::vector<double> distinct;
  for (std::size_t i = 0; i < scanned; ++i) {
    const double value = data.real_at(i < most_scanned_elements ? i : count - scanned + i);
    profile.is_finite &= std::isfinite(value);
    profile.lowest = i == 0 ? value : std::min(profile.lowest, value);
    profile.highest = i == 0 ? value : std::max(profile.highest, value);
    if (!(std::abs(value) < 0x1p50) || value * 256 == static_cast<double>(static_cast<std::int64_t>(value * 256)))
      continue;
    ++inexact;
    if (distinct.size() < least_trained_values && std::ranges::count(distinct, value) == 0) distinct.push_back(value);
  }
  profile.is_inexact = 2 * inexact > scanned;
  profile.is_trained = profile.is_inexact && distinct.size() == least_trained_values;
  return profile;
}

}  // namespace

ValueId EqualConstants::representative(const ir::Graph& graph, ValueId value) {
  const std::optional<ir::Tensor>& data = graph[value].data;
  if (!data || data->bytes().size() > most_inspected_bytes) return value;
  const auto [entry, is_new] = known_.try_emplace(value, value);
  if (!is_new) return entry->second;
  const std::size_t hash = hash_value(*data);
  // The hash reads only the first elements, so many unequal constants may share one.
  constexpr int most_compared = 16;
  int compared = 0;
  for (auto [at, end] = by_hash_.equal_range(hash); at != end; ++at, ++compared) {
    if (*graph[at->second].data == *data) return entry->second = at->second;
  }
  if (compared < most_compared) by_hash_.emplace(hash, value);
  return value;
}

const std::optional<ir::Operation>& ConstantFacts::uniform(const ir::Graph& graph, ValueId value) {
  const auto [entry, is_new] = uniform_.try_emplace(value);
  const std::optional<ir::Tensor>& data = graph[value].data;
  if (!is_new || !data || data->bytes().empty() || data->bytes().size() > most_inspected_bytes) return entry->second;
  // Rules speak of no other fill, and telling fills apart would keep equal layers from sharing a search.
  if (const double first = data->real_at(0); data->element_count() == 1 || first == 0 || std::abs(first) == 1) {
    entry->second = rewrite::uniform_scalar(*data);
  }
  return entry->second;
}

ir::Signs ConstantFacts::signs(const ir::Graph& graph, ValueId value) {
  const std::optional<ir::Tensor>& data = graph[value].data;
  if (!data || !is_float(data->element()) || data->element_count() > 2 * most_scanned_elements) return {};
  const ConstantProfile& whole = profile(graph, value);
  return whole.is_finite ? ir::Signs::between(whole.lowest, whole.highest) : ir::Signs();
}

const ConstantProfile& ConstantFacts::profile(const ir::Graph& graph, ValueId constant) {
  const auto [entry, is_new] = profiles_.try_emplace(constant);
  if (is_new) entry->second = profile_of(*graph[constant].data);
  return entry->second;
}

}  // namespace tautomer::optimize
