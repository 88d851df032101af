#pragma once

#include <algorithm>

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

/// Empty if it overflows.
inline std::optional<std::int64_t> at_example(const ir::Size& size, const optimize::Report& report) {
  const ir::Size value = at_known(size, {report.example.begin(), report.example.end()});
  return value.is_constant() ? std::optional(value.constant_part()) : std::nullopt;
}

/// The names of the report's example: those of the inputs in their order, and then the others, by how much the FLOPs
/// depend on them.
inline std::vector<std::string> example_names(const OptimizeResult& result) {
  std::vector<std::string> names = result.input_sizes;
  for (const auto& entry : result.report.example) {
    if (std::ranges::count(result.input_sizes, entry.first) == 0) names.push_back(entry.first);
  }
  const ir::Size flops = result.report.before ? result.report.before->flops : 0;
  std::map<std::string, std::int64_t> without;
  const auto others = names.begin() + std::ssize(result.input_sizes);
  for (const std::string& name : std::span(others, names.end()))
    without[name] = at_example(at_known(flops, {{name, 0}}), result.report).value_or(0);
  std::stable_sort(others, names.end(),
                   [&](const std::string& a, const std::string& b) { return without[a] < without[b]; });
  std::erase_if(names, [&](const std::string& name) { return !result.report.example.contains(name); });
  return names;
}

}  // namespace tautomer::api
