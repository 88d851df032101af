#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tautomer/api/optimize_file.hpp"

namespace tautomer::api {

/// One row of the account of a run. `work.operators` counts nodes of the files.
struct Saving {
  /// As docs/optimize.md lists them.
  std::string_view kind;
  std::string what;
  optimize::Work work;
  /// Positions in `Report::applied`.
  std::vector<std::size_t> rewrites;
  /// What the names of their nodes have in common, such as a layer. May be empty.
  std::string place;
  /// About how much of the estimated time it saves, by its part in what all rewrites save. 0 if that is under 2%.
  double time_share = 0;
};

/// Rows that add up to the difference between the graph before and after, in FLOPs, bytes and nodes. None is all zeros,
/// unless it has rewrites. Empty if a count passes 64 bits.
std::vector<Saving> savings_of(const OptimizeResult& result);

void add_work(optimize::Work& total, const optimize::Work& more);
optimize::Work saved_by(const optimize::Rewrite& rewrite);
/// How many of a file's nodes are ONNX's `Constant`, which only holds data.
std::size_t constant_nodes(const FileSize& size);

}  // namespace tautomer::api
