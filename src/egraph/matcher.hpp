#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "batch.hpp"
#include "class_sets.hpp"
#include "index.hpp"
#include "program.hpp"
#include "uses.hpp"

namespace tautomer::egraph {

/// Which matches are wanted. A match is fresh if one of its rows is; the others were found in an earlier iteration.
enum class Demand : std::uint8_t { none, fresh, all };

/// The order in which classes are searched.
enum class ClassOrder : std::uint8_t {
  /// Young classes are small, and are the likely duplicates of old ones. Merging them first keeps the large old classes
  /// from building a node for every copy.
  youngest_first,
  /// For a rule that may be cut off. Its quota then goes to the terms nearest to the input, and no match waits for
  /// ever.
  oldest_first,
};

/// What the matchers of one iteration share. They only read it.
class MatchContext {
 public:
  MatchContext(const Program& compiled, const Index& frozen, const ClassSets& live)
      : program(compiled), index(frozen), sets(live) {}

  /// Call it whenever the index has been rebuilt. Only matches whose first row is one of `roots`, ascending, are found.
  void prepare(ClassOrder wanted_order, const std::optional<std::vector<std::uint32_t>>& roots = std::nullopt);
  /// Takes a demand for each rule.
  void demand(std::span<const Demand> rules);

  const Program& program;
  const Index& index;
  const ClassSets& sets;

  /// The first rows, in the order in which they are searched.
  std::vector<RowRange> blocks;
  Uses uses;
  std::vector<Demand> rule_demand;
  /// The highest demand for a rule at or below each branch.
  std::vector<Demand> branch_demand;
};

/// Walks the trie over a share of the index. It keeps its own stack, so that it can pause anywhere.
class Matcher {
 public:
  explicit Matcher(const MatchContext& search);

  /// Gives the classes of the variables that were compiled as known.
  void know(std::span<const ClassId> classes) { std::ranges::copy(classes, registers_.begin()); }
  /// Takes on the matches whose first row lies in share `share` of `shares`.
  void start(std::uint32_t share, std::uint32_t shares);
  bool done() const { return depth_ == 0 && block_.empty() && next_block_ >= search_->blocks.size(); }
  std::size_t blocks_begun() const { return next_block_ / stride_; }
  /// Appends matches until it is done or has spent about `budget`, and returns what it spent. A row tried and a match
  /// found each cost 1.
  std::size_t advance(Batch& batch, std::size_t budget);

 private:
  /// The rows that one scan still has to try. With `via`, the positions index that list of rows.
  struct Frame {
    std::uint32_t branch;
    std::uint32_t last_branch;
    bool fresh;
    const std::uint32_t* via;
    std::uint32_t next_to_yield;
    std::uint32_t next_to_enter;
    std::uint32_t end;
  };

  void take_rows();
  void push(std::uint32_t first_branch, std::uint32_t last_branch, bool fresh);
  bool open(Frame& frame);
  RowRange open_members(Frame& frame);
  RowRange seek(Frame& frame, const Scan& scan, RowRange rows) const;
  ClassId field(const Row& row, std::uint32_t position) const;
  bool fits(const Scan& scan, std::uint32_t position) const;
  std::size_t yield(Frame& frame, Batch& batch);
  void load(const Scan& scan, const Row& row);
  void emit(const Scan& scan, const Yield& yield, std::span<const Row* const> rows, Batch& batch);
  void enter(Frame& frame);

  const MatchContext* search_;
  const Row* rows_ = nullptr;
  std::vector<ClassId> registers_;
  std::vector<Frame> stack_;
  std::uint32_t depth_ = 0;
  /// A share is every `stride_`-th block of rows. `block_` is what is left of one, and `first_rows_` what the first
  /// scans read.
  std::size_t next_block_ = 0;
  std::size_t stride_ = 0;
  RowRange block_;
  RowRange first_rows_;
};

}  // namespace tautomer::egraph
