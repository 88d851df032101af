#include "match_filter.hpp"

#include <bit>

namespace tautomer::egraph {

inline Node MatchFilter::gather(const Batch& batch, const Batch::Run& run, const Build& build, int match) {
  for (std::size_t child = 0; child < build.children.size(); ++child)
    children_[child] = batch.column(run, build.children[child])[match];
  return {build.op, {children_.data(), build.children.size()}};
}

/// Asks for the cache lines of the nodes whose children are known, and leaves those matches as the build's own bits.
inline const Bucket** MatchFilter::locate(Batch& batch, const Batch::Run& run, const Build& build, Known known,
                                          const Bucket** homes) {
  std::uint64_t wanted = run.all();
  for (const Slot child : build.children) wanted &= known[child];
  known[build.out] = wanted;
  if (build.children.size() > 2) {
    if (children_.size() < build.children.size()) children_.resize(build.children.size());
    for_each_bit(wanted,
                 [&](int match) { __builtin_prefetch(store_->table().home(gather(batch, run, build, match))); });
    return homes;
  }
  if (build.children.empty()) return homes;
  const Op op = build.op;
  const auto [a, b] = batch.operands(run, build);
  const Table::Homes home_of = store_->table().homes();
  for_each_bit(wanted, [&](int match) { __builtin_prefetch(*homes++ = home_of(op, a[match], b[match])); });
  return homes;
}

inline const Bucket** MatchFilter::resolve(Batch& batch, const Batch::Run& run, const Build& build, Known known,
                                           const Bucket** homes) {
  const Table& table = store_->table();
  const ClassSets& sets = store_->sets();
  const std::uint64_t wanted = known[build.out];
  ClassId* out = batch.column(run, build.out);
  if (build.children.empty()) {
    const Entry* leaf = table.probe({build.op, {}});
    std::fill_n(out, run.count, leaf->empty() ? missing : sets.root(leaf->eclass()));
    known[build.out] = leaf->empty() ? 0 : wanted;
    return homes;
  }
  if (wanted != run.all()) std::fill_n(out, run.count, missing);
  if (wanted == 0) return homes;
  if (build.children.size() > 2) {
    for_each_bit(wanted, [&](int match) { out[match] = table.probe(gather(batch, run, build, match))->eclass(); });
  } else {
    const Op op = build.op;
    const auto [a, b] = batch.operands(run, build);
    for_each_bit(wanted, [&](int match) { out[match] = table.probe(*homes++, op, a[match], b[match])->eclass(); });
  }
  known[build.out] = wanted & ~missing_among(out, run.count);
  if (!store_->table_is_canonical())
    for_each_bit(known[build.out], [&](int match) { out[match] = sets.parent(out[match]); });
  return homes;
}

inline void MatchFilter::keep_open(const Batch& batch, const Batch::Run& run, Batch& kept) {
  const Action& action = program_->actions[run.rule];
  std::uint64_t open = action.declarative ? 0 : run.all();
  for (const auto& [left, right] : action.merges) {
    open |= ~equal_among(batch.column(run, left), batch.column(run, right), run.count) & run.all();
    if (left >= action.inputs) open |= missing_among(batch.column(run, left), run.count);
  }
  if (open == 0) return;
  std::array<std::uint8_t, Batch::longest_run> matches;
  std::uint32_t count = 0;
  for_each_bit(open, [&](int match) { matches[count++] = static_cast<std::uint8_t>(match); });
  auto [cells, stride] = kept.append(run.rule, count, action.slots);
  const ClassId* column = batch.column(run, 0);
  for (Slot slot = 0; slot < action.slots; ++slot, cells += stride, column += run.capacity) {
#pragma GCC unroll 2
    for (std::uint32_t at = 0; at < count; ++at) cells[at] = column[matches[at]];
  }
}

void MatchFilter::filter(Batch& batch, Batch& kept) {
  if (homes_.size() < batch.matches()) homes_.resize(batch.matches());
  known_.assign(batch.columns(), ~std::uint64_t{0});
  unfinished_.clear();
  std::uint64_t* known = known_.data();
  for (const Batch::Run& run : batch.runs()) {
    const Action& action = program_->actions[run.rule];
    if (!action.builds.empty()) unfinished_.push_back({&run, action.builds, known});
    known += action.slots;
  }
  // A round looks up one more node of every match: first it asks for all their cache lines, and then it reads them.
  while (!unfinished_.empty()) {
    const Bucket** homes = homes_.data();
    for (const Progress& one : unfinished_) homes = locate(batch, *one.run, one.builds.front(), one.known, homes);
    homes = homes_.data();
    for (Progress& one : unfinished_) {
      homes = resolve(batch, *one.run, one.builds.front(), one.known, homes);
      one.builds = one.builds.subspan(1);
    }
    std::erase_if(unfinished_, [](const Progress& one) { return one.builds.empty(); });
  }
  for (const Batch::Run& run : batch.runs()) keep_open(batch, run, kept);
}

}  // namespace tautomer::egraph
