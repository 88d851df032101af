#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tautomer {

/// A new temporary folder, which goes with all that it holds. Throws an `Error` if none can be made.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// The failure of a process whose time ran out.
inline constexpr const char* too_slow = "too slow";

struct ProcessEnd {
  /// Empty on success, and else such as "exit status 1".
  std::string failure;
  /// Standard output and standard error together.
  std::string output;
};

/// Runs a program of the PATH in `folder`, without a shell. Past `seconds`, it and its children are killed. Throws an
/// `Error` if it cannot be started.
ProcessEnd run_process(const std::vector<std::string>& words, const std::string& folder,
                       std::optional<double> seconds = {});

}  // namespace tautomer
