#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/schedule/sketches.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::testing {

/// The text of a small `f32` graph with awkward sizes, of which `m` and `n` are named.
std::string random_graph_text(Random& random);

/// Splits that overshoot, and producers that are computed again, soon multiply beyond what the interpreter can take.
bool is_quick(const loop::Program& program, double most = 1e5);

/// By the rules with random decisions, by random edits, or by both.
schedule::Schedule random_schedule(const schedule::Schedule& start, const schedule::Parameters& parameters,
                                   Random& random);

/// Each that TAUTOMER_DEVICES lists, as in "cpu,cpu:baseline,cuda"; by default the CPU and OpenCL.
std::vector<codegen::Machine> tested_machines();

}  // namespace tautomer::testing
