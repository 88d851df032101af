#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tautomer::codegen {

enum class Device : std::uint8_t { cpu, opencl, cuda };
/// What code for the CPU may use. Each includes those before it.
enum class Instructions : std::uint8_t { baseline, avx2, avx512 };

inline constexpr auto device_names = std::to_array<std::string_view>({"cpu", "opencl", "cuda"});
inline constexpr auto instruction_names = std::to_array<std::string_view>({"baseline", "avx2", "avx512"});

struct Machine {
  Device device = Device::cpu;
  Instructions instructions = Instructions::baseline;

  bool is_gpu() const { return device != Device::cpu; }
  /// The `f32` numbers in a vector of the CPU.
  std::int64_t lanes() const { return std::int64_t{4} << static_cast<unsigned>(instructions); }
};

/// No `instructions` means the best that this processor has. Throws an `Error` for an unknown name, and for
/// instructions that it lacks.
Machine machine_named(std::string_view device, std::string_view instructions = {});

}  // namespace tautomer::codegen
