#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "values.hpp"

namespace tautomer::codegen {

using Loops = std::vector<const loop::Loop*>;
using Predicate = std::vector<loop::Less>;

/// What loops hold at their innermost.
struct LoopBody {
  /// `lanes` is null unless it is to take several steps at once. `way` counts the vectors of a step that has `ways`.
  std::function<void(ValueWriter& values, const Lanes* lanes, const std::string& way)> write;
  /// What it computes, if it is known.
  loop::Value value;
  /// A loop of the kind `vector` is serial without this.
  bool takes_vectors = false;
  /// These loops keep their bounds and are unrolled, so that they can index registers. One of vectors counts them in
  /// the variable `vector_counter`.
  Loops unrolled;
  /// How many vectors one step of the innermost loop takes, as long as that many are left.
  std::int64_t ways = 1;
};

inline std::string vector_counter(const loop::Loop& loop) { return loop.name + "_vector"; }

/// Writes loops that hold nothing but each other. Each part of the predicate goes as far out as it can, and becomes a
/// bound of its loop where that is possible.
void write_loops(Code& code, const NestPlan& plan, std::span<const loop::Loop* const> loops, Predicate predicate,
                 const LoopBody& body);

/// Removes the parts that depend on any of `loops`, and returns them.
Predicate take_dependent(Predicate& predicate, std::span<const loop::Loop* const> loops);
/// Whether the parts that depend on a loop can all become its bounds.
bool are_bounds(const Predicate& predicate, const loop::Loop& loop);

}  // namespace tautomer::codegen
