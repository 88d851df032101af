#pragma once

#include "code.hpp"
#include "storage.hpp"

namespace tautomer::codegen {

/// Writes a nest as a function, or as a GPU's kernel. It takes the flags of failures, on the CPU the range of its
/// outermost loop, the named sizes, and then each buffer of `plan` that is no array.
void write_nest(Code& code, const std::string& name, const loop::Program& program, const loop::Statement& nest,
                const NestPlan& plan);

}  // namespace tautomer::codegen
