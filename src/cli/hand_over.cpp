#include "hand_over.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

/// Python's own status for an exception is 1, which here means that two models differ.
constexpr const char* launcher = R"(
import os, sys, traceback
def fail(*error):
    traceback.print_exception(*error)
    os._exit(2)
sys.excepthook = fail
sys.path = [folder for folder in sys.path if folder]
try:
    from tautomer._command import main
except ImportError as error:
    print("error: this needs the Python package and ONNX Runtime, and", sys.executable, "says:", error, file=sys.stderr)
    print("Run pip install 'tautomer[check]', or set TAUTOMER_PYTHON to a Python that has them.", file=sys.stderr)
    sys.exit(2)
sys.exit(main(sys.argv[1:]))
)";

std::string python_program() {
  if (const char* chosen = std::getenv("TAUTOMER_PYTHON"))
    return chosen;  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::error_code missing;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", missing).parent_path() / "python3";
  return beside.is_absolute() && exists(beside, missing) ? beside.string() : "python3";
}

}  // namespace

Exit hand_over(std::string_view purpose, Json::Object request, const std::vector<std::string>& paths) {
  request.insert(request.end(), {{"purpose", purpose}, {"version", TAUTOMER_VERSION}});
  std::vector<std::string> words{python_program(), "-c", launcher, Json(std::move(request)).dump(0)};
  words.insert(words.end(), paths.begin(), paths.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int failure = posix_spawnp(&child, arguments.front(), nullptr, nullptr, arguments.data(), environ);
      failure != 0) {
    throw Error(
        fmt::format("{} needs Python, and {} does not start: {}; set TAUTOMER_PYTHON to one that has run "
                    "pip install 'tautomer[check]'",
                    purpose, quote(words.front()), std::generic_category().message(failure)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!WIFEXITED(status)) throw Error(fmt::format("{}: Python was ended by signal {}", purpose, WTERMSIG(status)));
  return static_cast<Exit>(WEXITSTATUS(status));
}

}  // namespace tautomer::cli
