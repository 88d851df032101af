#include "commands.hpp"

namespace tautomer::cli {

Command synth_command() {
  return {.name = "synth", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
