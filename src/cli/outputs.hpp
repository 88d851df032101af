#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/support/file.hpp"

namespace tautomer::cli {

/// Throws an `Error` if an output would overwrite an input or its side files, or two outputs would go to one place. An
/// empty path names nothing.
void check_outputs(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

/// Those of `sets` that are files, and not built in.
std::vector<std::string> rule_files(std::vector<std::string> sets);

/// An optional file. It is opened before a search, so that a bad path costs none, and appears once it is written.
class OptionalFile {
 public:
  /// An empty path means that the user did not ask for it.
  explicit OptionalFile(const std::string& path);

  bool is_wanted() const { return file_.has_value(); }
  /// Call it once, and only if the file is wanted.
  void write(std::string_view contents);

 private:
  std::optional<AtomicFile> file_;
};

}  // namespace tautomer::cli
