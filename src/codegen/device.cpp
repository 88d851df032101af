#include "tautomer/codegen/device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::codegen {
namespace {

Instructions best_instructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? Instructions::avx512
                                                                                   : Instructions::avx2;
#endif
  return Instructions::baseline;
}

template <class Enumeration>
Enumeration chosen(const std::array<std::string_view, 3>& names, std::string_view name, std::string_view flag) {
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(flag, fmt::format("{} is none of {}", quote(name), fmt::join(names, ", ")));
  return static_cast<Enumeration>(found - names.begin());
}

}  // namespace

Machine machine_named(std::string_view device, std::string_view instructions) {
  Machine machine{chosen<Device>(device_names, device, "--device"), best_instructions()};
  if (!instructions.empty())
    machine.instructions = chosen<Instructions>(instruction_names, instructions, "--instructions");
  if (machine.instructions > best_instructions())
    throw Error("--instructions", fmt::format("this processor lacks {}", instructions));
  if (machine.is_gpu()) machine.instructions = Instructions::baseline;
  return machine;
}

}  // namespace tautomer::codegen
