#include "analysis/constants.hpp"

#include <algorithm>
#include <cmath>

namespace tautomer::optimize {
namespace {

/// Of a larger constant only this many elements at each end are searched for infinities, which is where a mask shows
/// them. The rest is read by the check alone, so that weights that no rewrite touches stay on disk.
constexpr std::size_t most_scanned_elements = 8192;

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

bool ConstantFacts::looks_finite(const ir::Graph& graph, ValueId constant) {
  const auto [entry, is_new] = finite_.try_emplace(constant);
  if (is_new) {
    const ir::Tensor& data = *graph[constant].data;
    const std::size_t count = std::min(data.element_count(), most_scanned_elements);
    const std::size_t length = count * byte_width(data.element());
    const auto is_finite_from = [&](std::size_t offset) {
      const ir::Extents extents{static_cast<std::int64_t>(count)};
      return ir::Tensor(data.element(), extents, data.bytes().substr(offset, length), nullptr).is_finite();
    };
    entry->second = is_finite_from(0) && is_finite_from(data.bytes().size() - length);
  }
  return entry->second;
}

}  // namespace tautomer::optimize
