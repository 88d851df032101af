#include "tautomer/support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "tautomer/support/error.hpp"
#include "tautomer/support/stop.hpp"

namespace tautomer {
namespace {

/// In a process group of its own, so that Ctrl-C is ours to handle. Returns an `errno`.
int spawn(std::vector<std::string> words, const std::string& folder, int output, pid_t& child) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int failure = posix_spawnp(&child, words.front().c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

/// False if time ran out first.
bool read_to_end(int descriptor, const Stop& stop, std::string& text) {
  std::array<char, 4096> block{};
  while (!stop.timed_out()) {
    pollfd waiting{descriptor, POLLIN, 0};
    if (poll(&waiting, 1, 1 + static_cast<int>(1000 * std::clamp(stop.seconds_left().value_or(1), 0.0, 1.0))) <= 0)
      continue;
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0) return true;
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  }
  return false;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::error_code failure;
  path_ = std::filesystem::absolute(std::filesystem::temp_directory_path(failure) / "tautomer-XXXXXX");
  if (failure || mkdtemp(path_.data()) == nullptr)
    throw Error("cannot make a temporary folder: " +
                std::generic_category().message(failure ? failure.value() : errno));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ProcessEnd run_process(const std::vector<std::string>& words, const std::string& folder,
                       std::optional<double> seconds) {
  std::array<int, 2> ends{-1, -1};
  pid_t child = 0;
  const int failure = pipe2(ends.data(), O_CLOEXEC) == 0 ? spawn(words, folder, ends[1], child) : errno;
  close(ends[1]);
  ProcessEnd outcome;
  const bool has_ended = failure == 0 && read_to_end(ends[0], Stop(seconds), outcome.output);
  close(ends[0]);
  if (failure != 0)
    throw Error(fmt::format("cannot start {}: {}", quote(words.front()), std::generic_category().message(failure)));
  if (!has_ended) kill(-child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!has_ended) {
    outcome.failure = too_slow;
  } else if (WIFSIGNALED(status)) {
    outcome.failure = fmt::format("signal {}", WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    outcome.failure = fmt::format("exit status {}", WEXITSTATUS(status));
  }
  return outcome;
}

}  // namespace tautomer
