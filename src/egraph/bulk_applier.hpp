#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "batch.hpp"
#include "program.hpp"
#include "store.hpp"

namespace tautomer::egraph {

/// What the matches of plain rules in one batch ask for: merges, and the nodes that they lack at each level of their
/// right sides. It only reads the e-graph, so each thread can draw up its own.
class Requests {
 public:
  /// Takes the runs of the rules that are `chosen`. The batch must outlive its use.
  void draw_up(Batch& batch, const Program& program, const std::vector<bool>& chosen);
  std::size_t node_count() const { return node_count_; }

 private:
  friend class BulkApplier;

  /// The nodes that one build lacks in one run.
  struct Lack {
    const Batch::Run* run;
    const Build* build;
    /// A bit for each match.
    std::uint64_t matches;
    std::uint32_t count;
  };
  struct Level {
    std::vector<Lack> lacks;
    std::size_t nodes = 0;
    /// The nodes below the root of a right side each get a class.
    std::size_t classes = 0;
  };
  struct Merge {
    ClassId root;
    ClassId result;
    std::uint32_t rule;
  };

  void write_rows(std::size_t level, Row* rows, ClassId first_id, const ClassSets& sets);

  Batch* batch_ = nullptr;
  std::vector<Merge> merges_;
  std::vector<Level> levels_;
  std::size_t node_count_ = 0;
};

/// Carries out the requests of many batches together, a level at a time: threads write the rows, and then put them in
/// the table. The result is that of going through each level's nodes in order.
class BulkApplier {
 public:
  /// Told how many of a rule's matches changed the e-graph.
  using Count = std::function<void(std::uint32_t rule, std::size_t applications)>;

  BulkApplier(Store& store, ThreadPool& workers, Count count)
      : store_(store), workers_(workers), count_(std::move(count)) {}

  void apply(std::span<Requests* const> batches);

 private:
  void add_level(std::span<Requests* const> batches, std::size_t level);

  Store& store_;
  ThreadPool& workers_;
  Count count_;
};

}  // namespace tautomer::egraph
