#include "commands.hpp"

namespace tautomer::cli {

Command extract_command() {
  return {.name = "extract", .run = [] { return Exit::undecided; }};
}

}  // namespace tautomer::cli
