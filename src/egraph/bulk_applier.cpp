#include "bulk_applier.hpp"

#include <algorithm>

namespace tautomer::egraph {

void Requests::draw_up(Batch& batch, const Program& program, const std::vector<bool>& chosen) {
  batch_ = &batch;
  merges_.clear();
  node_count_ = 0;
  for (Level& level : levels_) {
    level.lacks.clear();
    level.nodes = level.classes = 0;
  }
  for (const Batch::Run& run : batch.runs()) {
    if (!chosen[run.rule]) continue;
    const Action& action = program.actions[run.rule];
    std::uint64_t lacking = 0;
    for (const Build& build : action.builds) {
      lacking = missing_among(batch.column(run, build.out), run.count);
      if (lacking == 0) continue;
      const auto count = static_cast<std::uint32_t>(std::popcount(lacking));
      if (build.level >= levels_.size()) levels_.resize(build.level + 1);
      Level& level = levels_[build.level];
      level.lacks.push_back({&run, &build, lacking, count});
      level.nodes += count;
      level.classes += build.target == build.out ? count : 0;
      node_count_ += count;
    }

    const ClassId* roots = batch.column(run, 0);
    const ClassId* results = batch.column(run, action.merges[0].second);
    for_each_bit(~lacking & run.all(), [&](int match) { merges_.push_back({roots[match], results[match], run.rule}); });
  }
}

void Requests::write_rows(std::size_t level, Row* rows, ClassId first_id, const ClassSets& sets) {
  std::uint32_t next_id = first_id.index();
  for (const Lack& lack : levels_[level].lacks) {
    const Build& build = *lack.build;
    const std::array operands = batch_->operands(*lack.run, build);
    const ClassId* target = build.target != build.out ? batch_->column(*lack.run, build.target) : nullptr;
    ClassId* out = batch_->column(*lack.run, build.out);
    const auto root = [&](ClassId id) { return id.valid() ? sets.root(id) : id; };
    for_each_bit(lack.matches, [&](int match) {
      const ClassId id = out[match] = target != nullptr ? sets.root(target[match]) : ClassId(next_id++);
      *rows++ = {build.op, {root(operands[0][match]), root(operands[1][match])}, id.index() | Row::fresh_flag};
    });
  }
}

void BulkApplier::apply(std::span<Requests* const> batches) {
  std::size_t levels = 0;
  for (const Requests* batch : batches) {
    levels = std::max(levels, batch->levels_.size());
    for (const auto& [root, result, rule] : batch->merges_) {
      if (store_.merge(root, result)) count_(rule, 1);
    }
  }
  for (std::size_t level = 0; level < levels; ++level) add_level(batches, level);
}

void BulkApplier::add_level(std::span<Requests* const> batches, std::size_t level) {
  constexpr std::size_t worth_sharing = 1024;
  struct Part {
    Requests* batch;
    std::size_t first_row;
    std::size_t first_class;
  };
  std::vector<Part> parts;
  std::size_t rows = 0;
  std::size_t classes = 0;
  for (Requests* batch : batches) {
    if (level >= batch->levels_.size() || batch->levels_[level].nodes == 0) continue;
    parts.push_back({batch, rows, classes});
    rows += batch->levels_[level].nodes;
    classes += batch->levels_[level].classes;
  }
  if (rows == 0) return;

  const Store::Reservation reserved = store_.reserve(rows, classes, workers_);
  ThreadPool alone(1);
  (rows < worth_sharing ? alone : workers_).for_each(parts.size(), [&](std::size_t at) {
    const auto& [batch, first_row, first_class] = parts[at];
    batch->write_rows(level, &reserved.rows[first_row], ClassId(reserved.first_id.index() + first_class),
                      store_.sets());
  });
  const std::vector<std::uint32_t> idle = store_.add_reserved(reserved, workers_);

  // A match has changed the e-graph unless the root of its right side was in its class already.
  auto next_idle = idle.begin();
  std::size_t end = 0;
  for (const Part& part : parts) {
    for (const auto& [run, build, matches, count] : part.batch->levels_[level].lacks) {
      end += count;
      if (build->target == build->out) continue;
      std::size_t applications = count;
      for (; next_idle != idle.end() && *next_idle < end; ++next_idle) --applications;
      count_(run->rule, applications);
    }
  }
}

}  // namespace tautomer::egraph
