#pragma once

#include <map>
#include <string>
#include <vector>

#include "tautomer/codegen/device.hpp"
#include "tautomer/loop/program.hpp"

namespace tautomer::codegen {

/// Where one nest finds a buffer.
struct Storage {
  enum class Kind : std::uint8_t {
    whole,    ///< An argument of the nest, with all its elements.
    array,    ///< A window in an array of the nest: on the stack, in registers or in shared memory.
    scratch,  ///< A window that is too large for that. It is an argument, with one copy for each that runs at once.
  };

  const loop::Buffer* buffer = nullptr;
  Kind kind = Kind::whole;
  loop::Window window;
  /// Of a block that has a window.
  loop::Home home;
  bool is_written = false;

  loop::Index position(const std::vector<loop::Index>& indices) const;
};

/// What a nest needs to run.
struct NestPlan {
  NestPlan(const loop::Program& program, const loop::Statement& nest, const Machine& target);

  Machine machine;
  std::vector<loop::Site> sites;
  std::map<std::string, Storage, std::less<>> storage;
  /// The outermost loop, if its iterations are shared out among jobs or a GPU's blocks.
  const loop::Loop* shared_out = nullptr;
  /// In a GPU's block.
  std::int64_t threads = 1;
};

}  // namespace tautomer::codegen
