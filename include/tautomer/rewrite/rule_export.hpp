#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tautomer/rewrite/rule.hpp"

namespace tautomer::rewrite {

enum class ExportFormat : std::uint8_t { json, text, egglog, onnxscript };

/// A rule that an export leaves out.
struct Omission {
  std::string name;
  std::string reason;
};

struct Export {
  std::string text;
  std::vector<Omission> omitted;
};

/// Converts rules for another tool, as docs/rule-files.md describes. With `directed`, which `onnxscript` implies, each
/// rule is turned and guarded so that every use of it lowers the cost, and applying them greedily ends. Throws an
/// `Error` located at a rule that is ill-formed.
Export export_rules(std::span<const Rule> rules, ExportFormat format, bool directed);

/// The rules with their costs and directions, which are worked out for those that state none. Throws likewise.
RuleSet with_directions(std::span<const Rule> rules);

}  // namespace tautomer::rewrite
