#include "outputs.hpp"

#include <algorithm>
#include <filesystem>

#include "tautomer/onnx/model.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::cli {
namespace {

namespace fs = std::filesystem;

/// Whether writing to both paths would write to one file, which need not exist yet.
bool collide(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  if (a == "-" || b == "-") return a == b;
  std::error_code missing;
  return !fs::is_other(a, missing) && (same_file(a, b) || resolved_path(a) == resolved_path(b));
}

/// With the side files of each model. Only a file that exists can be one, so models are read only if an output does.
std::vector<std::string> with_side_files(const std::vector<std::string>& inputs,
                                         const std::vector<std::string>& outputs) {
  std::vector<std::string> files = inputs;
  std::error_code missing;
  const auto is_file = [&](const std::string& path) { return fs::is_regular_file(path, missing); };
  for (const std::string& input : inputs) {
    if (extension_of(input) != ".onnx" || !is_file(input) || std::ranges::none_of(outputs, is_file)) continue;
    std::ranges::copy(onnx::Model::read(input).side_files(), std::back_inserter(files));
  }
  return files;
}

}  // namespace

void check_outputs(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  const std::vector<std::string> files = with_side_files(inputs, outputs);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto collides = [&](const std::string& other) { return collide(*output, other); };
    if (*output != "-" && std::ranges::any_of(files, collides)) {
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
