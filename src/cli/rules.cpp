#include "commands.hpp"

namespace tautomer::cli {

Command rules_command() {
  return {.name = "rules", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
