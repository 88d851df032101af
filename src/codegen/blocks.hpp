#pragma once

#include "loops.hpp"

namespace tautomer::codegen {

/// Writes one block with the loops that hold nothing else. A fold keeps its innermost results in registers, and a long
/// sum is made of shorter ones.
class BlockWriter {
 public:
  BlockWriter(Code& code, const NestPlan& plan, const loop::Site& site);

  /// The first loop over the terms of its fold; null if there is none.
  const loop::Loop* first_reduction() const { return site_.outermost_reduction(); }
  /// These two go around that loop, if it holds other blocks too.
  void start_fold();
  void end_fold();
  void write();

  bool combines_threads() const;

 private:
  /// The results that are kept in registers while some loops run.
  struct Tile {
    Loops spatial;
    std::int64_t registers = 1;
    std::int64_t ways = 1;
    bool has_vectors = false;
    /// Which register an iteration uses.
    std::string slot;
  };

  bool reduces(const loop::Loop* one) const { return block_.reduces_over(one->name); }
  Loops loops_between(std::size_t first, std::size_t end) const;
  std::size_t reduction_depth() const;
  /// Which of a GPU's threads take part; empty for all.
  std::string thread_guard() const;
  /// `predicate` without its parts for the terms.
  Predicate for_results(Predicate predicate) const;
  void around(const Loops& loops, Predicate predicate, const std::function<void()>& body);

  void write_identities(Predicate predicate);
  void write_fold(Predicate predicate);
  std::optional<Tile> tile_from(std::size_t depth) const;
  void write_tile(std::size_t depth, const Tile& tile, Predicate predicate);
  std::string declare_totals(const Tile& tile);
  void add_terms(const Loops& loops, Predicate predicate, const Tile& tile, const std::string& totals);
  void store_totals(const Tile& tile, const std::string& totals, const Predicate& predicate, bool adds);

  Code& code_;
  const NestPlan& plan_;
  const loop::Site& site_;
  const loop::Block& block_;
  ir::ElementType type_;
  loop::Value value_;
  std::size_t own_depth_;
  bool takes_vectors_;
  /// Of a fold across threads: this thread's part.
  std::string partial_;
};

/// The array in which a GPU's threads combine their parts.
inline std::string exchange_name(ir::ElementType type) { return fmt::format("exchange_{}", value_type(type)); }

}  // namespace tautomer::codegen
