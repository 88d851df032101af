#include "commands.hpp"

namespace tautomer::cli {

Command run_command() {
  return {.name = "run", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
