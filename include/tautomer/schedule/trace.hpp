#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/support/id.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::schedule {

/// A block, a loop or a number that an instruction gave. The results of a trace are numbered in order.
using Ref = Id<struct RefTag>;
using Argument = std::variant<Ref, std::int64_t, std::string>;

/// A query, an edit or a sample; docs/schedules.md lists them.
struct Instruction {
  std::string name;
  std::vector<Argument> arguments;
  std::size_t results = 0;
  /// Of a sample: the position of the candidate, or for a location the position of the loop.
  std::optional<std::int64_t> decision;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

using Trace = std::vector<Instruction>;

/// Without the queries whose results nothing uses.
Trace without_unused_queries(const Trace& trace);

/// The `tautomer-trace` format. Reading throws an `Error` without a place.
Json to_json(const Trace& trace);
Trace trace_from_json(const Json& json);

}  // namespace tautomer::schedule
