#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <new>
#include <thread>

#include "command.hpp"
#include "console.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/suggest.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::cli {
namespace {

constexpr std::int64_t most_threads = 1024;

template <class Number>
Number parse_number(const std::string& text) {
  const std::optional<Number> number = to_number<Number>(text);
  if (!number || *number < 0 || !std::isfinite(static_cast<double>(*number))) {
    throw Error(
        fmt::format("{} is not {} from 0 up", quote(text), std::is_integral_v<Number> ? "a whole number" : "a number"));
  }
  return *number;
}

void store(bool* target, const std::string& /*text*/) { *target = true; }
void store(std::string* target, const std::string& text) { *target = text; }
void store(std::vector<std::string>* target, const std::string& text) { target->push_back(text); }
template <class Number>
void store(Number* target, const std::string& text) {
  *target = parse_number<Number>(text);
}
template <class Number>
void store(std::optional<Number>* target, const std::string& text) {
  *target = parse_number<Number>(text);
}

std::string long_name(const Argument& argument) { return argument.name.substr(argument.name.rfind(',') + 1); }

void receive(const Argument& argument, const std::string& text) {
  at_place(long_name(argument), [&] {
    if (!argument.choices.empty() && std::ranges::count(argument.choices, text) == 0) {
      throw Error(fmt::format("unknown choice {}{}", quote(text), suggestion(text, argument.choices)));
    }
    std::visit([&](auto* target) { store(target, text); }, argument.target);
  });
}

void declare(CLI::App& app, const Argument& argument) {
  if (std::holds_alternative<bool*>(argument.target)) {
    app.add_flag_callback(argument.name, [&argument] { receive(argument, ""); }, argument.help);
    return;
  }
  const auto receive_all = [&argument](const CLI::results_t& texts) {
    for (const std::string& text : texts) receive(argument, text);
    return true;
  };
  CLI::Option* option = app.add_option(argument.name, receive_all, argument.help);
  option->type_name(argument.value_name)->required(argument.required);
  if (std::holds_alternative<std::vector<std::string>*>(argument.target)) option->take_all();
}

void declare(CLI::App& parent, const std::vector<Command>& commands, const Command*& chosen) {
  parent.require_subcommand(1);
  for (const Command& command : commands) {
    CLI::App* app = parent.add_subcommand(command.name, command.summary);
    app->footer(command.example.empty() ? "" : "Example:\n  " + command.example);
    for (const Argument& argument : command.arguments) declare(*app, argument);
    if (command.subcommands.empty()) {
      app->require_subcommand(0, 0)->callback([&] { chosen = &command; });
    } else {
      declare(*app, command.subcommands, chosen);
    }
  }
}

void refuse_unknown_flags(const Command& command, std::span<const char* const> words) {
  std::vector<std::string> flags{"--help"};
  for (const Argument& argument : command.arguments) flags.push_back(long_name(argument));
  std::erase_if(flags, [](const std::string& flag) { return !flag.starts_with("--"); });
  for (const std::string_view word : words) {
    if (word == "--") return;
    const std::string_view flag = word.substr(0, word.find('='));
    if (flag.starts_with("--") && std::ranges::count(flags, flag) == 0) {
      throw Error(fmt::format("'{}' has no option {}{}", command.name, quote(flag), suggestion(flag, flags)));
    }
  }
}

/// Says more than the parser does of a misspelt command or flag.
void refuse_unknown_words(const std::vector<Command>& commands, std::span<const char* const> words) {
  if (words.empty() || *words.front() == '-') return;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == words.front()) {
      return command.subcommands.empty() ? refuse_unknown_flags(command, words.subspan(1))
                                         : refuse_unknown_words(command.subcommands, words.subspan(1));
    }
    names.push_back(command.name);
  }
  throw Error(fmt::format("unknown command {}{}", quote(words.front()), suggestion(words.front(), names)));
}

/// Returns the exit status if there is nothing to run.
std::optional<int> parse(CLI::App& app, const std::vector<Command>& commands, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    refuse_unknown_words(commands, {argv + 1, argv + argc});
    note(argc == 1 ? app.help() : fmt::format("error: {}\nAdd --help for usage.", error.what()));
    return static_cast<int>(Exit::bad_input);
  }
}

}  // namespace

std::vector<Argument> SearchFlags::after(std::vector<Argument> own) {
  own.push_back({"--threads", &threads, "N", "Threads to use (default: all cores); results do not depend on it"});
  own.push_back({"--time-limit", &time_limit, "SECONDS", "Stop then, with the best result so far"});
  own.push_back({"--report", &report, "FILE.json", "Write a report of the run"});
  return own;
}

int SearchFlags::thread_count() const {
  if (threads > most_threads) throw Error("--threads", fmt::format("at most {} threads", most_threads));
  return static_cast<int>(threads > 0 ? threads : std::max(1U, std::thread::hardware_concurrency()));
}

Stop SearchFlags::start() const { return Stop(time_limit, &catch_interrupt()); }

int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App app("Tautomer finds the cheapest form of a tensor graph by equality saturation.", "tautomer");
  try {
    const Command* chosen = nullptr;
    app.set_version_flag("--version", "tautomer " TAUTOMER_VERSION);
    declare(app, commands, chosen);
    if (const std::optional<int> status = parse(app, commands, argc, argv)) return *status;
    return static_cast<int>(chosen->run());
  } catch (const Error& error) {
    note(fmt::format("error: {}", error.what()));
  } catch (const std::bad_alloc&) {
    note("error: out of memory");
  } catch (const std::exception& error) {
    note(fmt::format("error: a fault in Tautomer: {}", error.what()));
  }
  return static_cast<int>(Exit::bad_input);
}

}  // namespace tautomer::cli
