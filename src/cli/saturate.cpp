#include "commands.hpp"

namespace tautomer::cli {

Command saturate_command() {
  return {.name = "saturate", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
