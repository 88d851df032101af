#include "match_filter.hpp"

#include <bit>

namespace tautomer::egraph {

static_assert(ClassId(Row::vacant & ~Row::flag) == missing);

/// Puts one match's children for `build` in `children_`. False if one is missing.
inline bool MatchFilter::gather(const Batch& batch, const Batch::Run& run, const Build& build, std::uint32_t match) {
  children_.clear();
  for (const Slot slot : build.children) children_.push_back(batch.column(run, slot)[match]);
  return std::ranges::find(children_, missing) == children_.end();
}

inline void MatchFilter::locate(Batch& batch, const Batch::Run& run, const Build& build, const Row** homes) {
  const Table& table = store_->table();
  if (build.children.size() != 2) {
    for (std::uint32_t match = 0; match < run.count; ++match) {
      if (gather(batch, run, build, match)) __builtin_prefetch(table.home(Node{build.op, children_}));
    }
    return;
  }
  const Op op = build.op;
  const ClassId* a = batch.column(run, build.children[0]);
  const ClassId* b = batch.column(run, build.children[1]);
  for (std::uint32_t match = 0, count = run.count; match < count; ++match) {
    homes[match] = table.home(op, a[match], b[match]);
    __builtin_prefetch(homes[match]);
  }
}

inline void MatchFilter::resolve(Batch& batch, const Batch::Run& run, const Build& build, const Row* const* homes) {
  const Table& table = store_->table();
  const auto class_in = [](const Row* slot) { return slot->eclass(); };  // A vacant slot reads as `missing`.
  ClassId* out = batch.column(run, build.out);
  if (build.children.size() != 2) {
    for (std::uint32_t match = 0; match < run.count; ++match) {
      out[match] = gather(batch, run, build, match) ? class_in(table.probe({build.op, children_})) : missing;
    }
  } else {
    const Op op = build.op;
    const ClassId* a = batch.column(run, build.children[0]);
    const ClassId* b = batch.column(run, build.children[1]);
    for (std::uint32_t match = 0, count = run.count; match < count; ++match) {
      out[match] = class_in(table.probe(homes[match], op, a[match], b[match]));
    }
  }
  if (store_->pending_merges() == 0) return;
  const ClassSets& sets = store_->sets();
  for (ClassId& id : std::span(out, run.count)) id = id == missing ? missing : sets.parent(id);
}

inline void MatchFilter::keep_open(const Batch& batch, const Batch::Run& run, Batch& kept) {
  const Action& action = program_->actions[run.rule];
  std::uint64_t open = action.declarative ? 0 : ~std::uint64_t{0} >> (64 - run.count);
  for (const auto& [left_slot, right_slot] : action.merges) {
    const ClassId* left = batch.column(run, left_slot);
    const ClassId* right = batch.column(run, right_slot);
    std::uint32_t difference = 0;
    for (std::uint32_t match = 0, count = run.count; match < count; ++match) {
      difference |= (left[match].index() ^ right[match].index()) | static_cast<std::uint32_t>(left[match] == missing);
    }
    if (difference == 0) continue;
    for (std::uint32_t match = 0; match < run.count; ++match) {
      open |= static_cast<std::uint64_t>(left[match] != right[match] || left[match] == missing) << match;
    }
  }
  if (open == 0) return;
  ClassId* cell = kept.append(run.rule, static_cast<std::uint32_t>(std::popcount(open)), action.slots);
  for (Slot slot = 0; slot < action.slots; ++slot) {
    const ClassId* column = batch.column(run, slot);
    for (std::uint64_t rest = open; rest != 0; rest &= rest - 1) *cell++ = column[std::countr_zero(rest)];
  }
}

void MatchFilter::filter(Batch& batch, Batch& kept) {
  if (homes_.size() < batch.matches()) homes_.resize(batch.matches());
  std::size_t rounds = 0;
  for (const Batch::Run& run : batch.runs()) rounds = std::max(rounds, program_->actions[run.rule].builds.size());
  // A round looks up one more node of every match: first it asks for all their cache lines, and then it reads them.
  for (std::size_t round = 0; round < rounds; ++round) {
    const auto for_each_build = [&](const auto& visit) {
      const Row** homes = homes_.data();
      for (const Batch::Run& run : batch.runs()) {
        const std::vector<Build>& builds = program_->actions[run.rule].builds;
        if (round < builds.size()) visit(run, builds[round], homes);
        homes += run.count;
      }
    };
    for_each_build([&](const Batch::Run& run, const Build& build, const Row** at) { locate(batch, run, build, at); });
    for_each_build([&](const Batch::Run& run, const Build& build, const Row** at) { resolve(batch, run, build, at); });
  }
  for (const Batch::Run& run : batch.runs()) keep_open(batch, run, kept);
}

}  // namespace tautomer::egraph
