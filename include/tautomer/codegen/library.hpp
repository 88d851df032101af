#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/ir/tensor.hpp"
#include "tautomer/loop/program.hpp"

// Shared libraries, made by the system's C compiler: the command in `CC`, or else `cc`. The same programs give the same
// bytes. Each function throws an `Error` if the compiler is missing or fails.
namespace tautomer::codegen {

struct Library {
  std::string bytes;
  std::string header;
};

/// With one function, `tautomer_` and what `name` has of letters and digits. It takes the sizes, the inputs and the
/// outputs. The program's last inputs are `constants`, which the library holds.
Library build_library(const loop::Program& program, const Machine& machine, std::string_view name,
                      std::span<const ir::Tensor> constants);

/// The bytes of a library for ONNX Runtime's CPU provider, in which each program is the operator of that name in
/// `domain`. A program has one output, and each of its sizes is the length of some axis of an input.
std::string build_operators(std::span<const loop::Program> programs, std::span<const std::string> names,
                            std::string_view domain, const Machine& machine);

/// A program that is loaded into this process, for good. Any thread may call it.
class Executable {
 public:
  Executable(const loop::Program& program, const Machine& machine);

  /// Throws an `Error` where the result is undefined, or the device is missing.
  std::vector<ir::Tensor> run(std::span<const ir::Tensor> inputs, const ir::SizeValues& sizes, int threads) const;

 private:
  std::vector<std::string> sizes_;
  std::vector<loop::Buffer> buffers_;
  const char* (*entry_)(const std::int64_t*, void* const*, int) = nullptr;
};

}  // namespace tautomer::codegen
