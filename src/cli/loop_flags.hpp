#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "tautomer/codegen/device.hpp"
#include "tautomer/schedule/sketches.hpp"

namespace tautomer::cli {

Argument device_argument(std::string& device, std::string help);
Argument instructions_argument(std::string& instructions);
Argument rule_argument(std::vector<std::string>& rules);

/// The flags that choose one schedule.
struct LoopFlags {
  std::string device;
  std::string instructions;
  std::vector<std::string> rules;
  std::vector<std::string> parameters;
  std::optional<std::int64_t> sketch;
  std::string decisions;
  std::string trace;

  /// `own`, followed by these flags but the first.
  std::vector<Argument> after(std::vector<Argument> own);
  bool chooses() const { return sketch || !decisions.empty() || !trace.empty(); }

  codegen::Machine machine() const { return codegen::machine_named(device, instructions); }
  schedule::Parameters rule_parameters() const;
  /// Warns if there are too many to list.
  std::vector<schedule::Schedule> sketches(const schedule::Schedule& start) const;
  /// What is left open gets a good guess.
  schedule::Schedule chosen(const schedule::Schedule& start) const;
};

/// A sketch's decisions as they are listed: each after the first candidate of those before it.
std::vector<schedule::Decision> open_decisions(const schedule::Schedule& start, const schedule::Schedule& sketch);

}  // namespace tautomer::cli
