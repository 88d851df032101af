#pragma once

#include <atomic>
#include <string_view>

#include "tautomer/support/progress.hpp"

namespace tautomer::cli {

/// Writes results to standard output.
void print(std::string_view text);
/// As `print`, but to standard error if a file goes to standard output.
void print_aside(std::string_view text, bool is_output_taken);
/// Writes a line to standard error.
void note(std::string_view line);
void warn(std::string_view message);

/// A status line on standard error that later output erases; empty unless that is a terminal.
Progress status_line();

/// The flag that the first Ctrl-C raises from now on. A second one ends the process.
const std::atomic<bool>& catch_interrupt();

}  // namespace tautomer::cli
