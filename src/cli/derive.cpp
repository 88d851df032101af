#include "commands.hpp"

namespace tautomer::cli {

Command derive_command() {
  return {.name = "derive", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
