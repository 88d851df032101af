#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tautomer::optimize {

/// A rule of the `core` set that holds at every rank, and so is written in C++.
struct ComputedRule {
  std::string name;
  std::string summary;
};

std::vector<ComputedRule> computed_rules();

/// The rules that `optimize` uses, compiled. Immutable and cheap to copy.
class Rules {
 public:
  struct Compiled;

  /// Each of `sets` is a file, "synthesized" or "core"; none means both built-in sets. Throws `Error` if a file holds a
  /// rule that can be refuted, or if one of `skipped` names no rule.
  explicit Rules(std::span<const std::string> sets = {}, std::span<const std::string> skipped = {});

  const Compiled& compiled() const { return *compiled_; }

 private:
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tautomer::optimize
