#pragma once

#include <span>
#include <vector>

#include "tautomer/ir/tensor.hpp"
#include "tautomer/loop/program.hpp"

namespace tautomer::loop {

/// Runs a program an element at a time, every loop in order, and returns its outputs. It is the tests' reference for
/// schedules, and far too slow for more. Throws an `Error` where the result is undefined, and also where a schedule is
/// wrong: an access outside a buffer or its window, or a read of what has not been written.
std::vector<ir::Tensor> interpret(const Program& program, std::span<const ir::Tensor> inputs,
                                  const ir::SizeValues& sizes);

}  // namespace tautomer::loop
