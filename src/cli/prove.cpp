#include "commands.hpp"

namespace tautomer::cli {

Command prove_command() {
  return {.name = "prove", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
