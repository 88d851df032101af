#pragma once

#include "command.hpp"

// One function for each command, defined in the file of its name.
namespace tautomer::cli {

Command optimize_command();
Command compare_command();
Command calibrate_command();
Command synth_command();
Command prove_command();
Command derive_command();
Command rules_command();
Command saturate_command();
Command extract_command();
Command show_command();
Command run_command();
Command schedule_command();
Command compile_command();
Command view_command();

}  // namespace tautomer::cli
