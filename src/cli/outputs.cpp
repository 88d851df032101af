#include "outputs.hpp"

#include <algorithm>
#include <filesystem>

#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& path) {
  std::error_code failed;
  fs::path full = fs::weakly_canonical(fs::absolute(path, failed), failed);
  return failed ? fs::path(path) : full;
}

/// Whether writing to both paths would write to one file, which need not exist yet.
bool collide(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  if (a == "-" || b == "-") return a == b;
  std::error_code missing;
  return !fs::is_other(a, missing) && (same_file(a, b) || resolved(a) == resolved(b));
}

}  // namespace

void check_outputs(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto collides = [&](const std::string& other) { return collide(*output, other); };
    if (*output != "-" && std::ranges::any_of(inputs, collides)) {
      throw Error(*output, "this would overwrite an input; each output needs a file of its own");
    }
    if (std::any_of(outputs.begin(), output, collides)) {
      throw Error(*output, "another output is written there; each needs a file of its own");
    }
  }
}

std::vector<std::string> rule_files(std::vector<std::string> sets) {
  std::erase_if(sets, rewrite::is_builtin_set);
  return sets;
}

OptionalFile::OptionalFile(const std::string& path) {
  if (!path.empty()) file_.emplace(path);
}

void OptionalFile::write(std::string_view contents) {
  file_->write(contents);
  file_->commit();
}

}  // namespace tautomer::cli
