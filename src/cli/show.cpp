#include "commands.hpp"

namespace tautomer::cli {

Command show_command() {
  return {.name = "show", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
