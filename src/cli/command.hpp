#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/support/stop.hpp"

// Commands are plain data, so that only one translation unit pays for the argument parser.
namespace tautomer::cli {

enum class Exit : std::uint8_t { yes = 0, no = 1, bad_input = 2, undecided = 3 };

/// One argument, and the variable that receives it. The variable's first value is the default.
struct Argument {
  /// "NAME" for a positional argument, or flags such as "-o,--output".
  std::string name;
  /// A `bool` is a switch, and a vector repeats. Numbers may not be negative.
  std::variant<bool*, std::int64_t*, double*, std::string*, std::optional<std::int64_t>*, std::optional<double>*,
               std::vector<std::string>*>
      target;
  /// How help names the value, as in "FILE".
  std::string value_name;
  std::string help;
  bool required = false;
  /// If not empty, the values allowed.
  std::vector<std::string> choices;
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments;
  /// Owns the variables of `arguments`. Reports bad input by throwing `Error`.
  std::function<Exit()> run;
  /// If there are any, the user names one and it runs in place of `run`.
  std::vector<Command> subcommands;
};

/// The flags that every search takes.
struct SearchFlags {
  std::int64_t threads = 0;  // 0: one for each core.
  std::optional<double> time_limit;
  std::string report;

  /// `own`, followed by these flags.
  std::vector<Argument> after(std::vector<Argument> own);
  int thread_count() const;
  /// Starts the clock, and turns the first Ctrl-C into a request to stop.
  Stop start() const;
};

/// Parses the arguments, runs the command that they name, and returns the exit status.
int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace tautomer::cli
