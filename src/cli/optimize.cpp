#include "commands.hpp"

namespace tautomer::cli {

Command optimize_command() {
  return {.name = "optimize", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
