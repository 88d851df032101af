#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/schedule/primitives.hpp"
#include "tautomer/schedule/trace.hpp"

namespace tautomer::schedule {

struct Decision {
  std::vector<std::int64_t> candidates;
  /// A position among them.
  std::size_t chosen = 0;
};

/// Gets the number of a decision, and that with a good guess. Returns the position to take.
using Decider = std::function<std::size_t(std::size_t number, const Decision& guess)>;

/// A program, and the trace that led to it.
class Schedule {
 public:
  /// Guesses are made for the `typical` sizes, and a size that is not given counts as 64.
  explicit Schedule(Program program, ir::SizeValues typical = {});

  const Program& program() const { return program_; }
  const Trace& trace() const { return trace_; }
  const std::vector<Decision>& decisions() const { return decisions_; }
  /// A size, or the product of some, at the typical sizes.
  double typical(const loop::Size& size) const;
  double typical(std::span<const loop::Size> sizes) const;

  /// Carries out and records one instruction, with a good guess for a sample. A block or a loop may be given by name.
  /// Throws an `Error` that names the instruction, and then changes nothing.
  std::vector<Ref> run(const std::string& name, std::vector<Argument> arguments);
  /// For one with one result.
  Ref make(const std::string& name, std::vector<Argument> arguments) { return run(name, std::move(arguments)).at(0); }
  /// On a schedule without a trace. Without a `decider`, the trace's own decisions hold.
  void replay(const Trace& trace, const Decider& decider = {});

  const std::string& name_of(const Argument& argument) const;
  std::int64_t number_of(const Argument& argument) const;

 private:
  using Result = std::variant<std::int64_t, std::string>;

  std::vector<Ref> execute(Instruction instruction, const Decider& decider);
  std::vector<Result> query_or_edit(const Instruction& instruction);
  Result sample(Instruction& instruction, const Decider& decider);

  Program program_;
  ir::SizeValues typical_;
  Trace trace_;
  std::vector<Result> results_;
  std::vector<Decision> decisions_;
};

inline constexpr std::int64_t inlined_location = -2;
inline constexpr std::int64_t unchanged_location = -1;

/// The position of the candidate that is nearest to `value`: by ratio if both are positive, and else by difference.
std::size_t nearest(std::span<const std::int64_t> candidates, std::int64_t value);

}  // namespace tautomer::schedule
