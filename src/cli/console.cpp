#include "console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <tuple>

#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

std::atomic<bool> interrupted;  // A signal handler can reach nothing but a global.

/// If this fails, there is nowhere left to say so.
void write_error(std::string_view text) { std::ignore = std::fwrite(text.data(), 1, text.size(), stderr); }

/// Overwrites the status with spaces, which needs no escape codes and so suits any terminal and NO_COLOR.
void show_status(std::string_view status) {
  static std::atomic<std::size_t> shown;
  if (const std::size_t old = shown.exchange(status.size()); old > 0 || !status.empty()) {
    write_error(fmt::format("\r{}\r{}", std::string(old, ' '), status));
  }
}

void erase_status() { show_status(""); }

/// A line that wrapped could not be overwritten.
std::size_t status_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

}  // namespace

void print(std::string_view text) {
  erase_status();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

void note(std::string_view line) {
  erase_status();
  write_error(fmt::format("{}\n", line));
}

void print_aside(std::string_view text, bool is_output_taken) {
  if (!is_output_taken) return print(text);
  erase_status();
  write_error(text);
}

void warn(std::string_view message) { note(fmt::format("warning: {}", message)); }

Progress status_line() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [](std::string_view status) { show_status(status.substr(0, status_width())); };
}

const std::atomic<bool>& catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  return interrupted;
}

}  // namespace tautomer::cli
