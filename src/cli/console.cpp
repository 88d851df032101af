#include "console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

std::atomic<bool> interrupted;  // A signal handler can reach nothing but a global.

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

void erase_status() {
  if (on_terminal()) fmt::print(stderr, "\r\x1b[K");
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
  fmt::print(stderr, "{}\n", line);
}

void warn(std::string_view message) { note(fmt::format("warning: {}", message)); }

Progress status_line() {
  if (!on_terminal()) return {};
  return [](std::string_view status) { fmt::print(stderr, "\r\x1b[K{}", status); };
}

const std::atomic<bool>& catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  return interrupted;
}

}  // namespace tautomer::cli
