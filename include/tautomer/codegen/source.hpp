#pragma once

#include <span>
#include <string>

#include "tautomer/codegen/device.hpp"
#include "tautomer/loop/program.hpp"

namespace tautomer::codegen {

/// The loops alone, in the device's language: a file of C, OpenCL C or CUDA. Loops of a kind that the device lacks are
/// serial.
std::string device_source(const loop::Program& program, const Machine& machine);

/// A file of C that defines `tt_program0`, `tt_program1` and so on, as runtime/call.h declares them. For a GPU it holds
/// the device's source as text, and compiles that when it is first called.
std::string host_source(std::span<const loop::Program> programs, const Machine& machine);

}  // namespace tautomer::codegen
