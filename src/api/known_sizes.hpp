#pragma once

#include "tautomer/api/optimize_file.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::api {

/// The sizes that are assumed or pinned.
inline ir::Substitution known_sizes(const OptimizeRequest& request, const OptimizeResult& result) {
  ir::Substitution known(request.assumed.begin(), request.assumed.end());
  for (const auto& [name, range] : result.dims) {
    if (range.high == range.low) known.emplace(name, range.low);
  }
  return known;
}

/// `size` at the known sizes; as it is if that overflows.
inline ir::Size at_known(const ir::Size& size, const ir::Substitution& known) {
  try {
    return substitute(size, known);
  } catch (const Overflow&) {
    return size;
  }
}

}  // namespace tautomer::api
