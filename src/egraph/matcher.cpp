#include "matcher.hpp"

#include <algorithm>
#include <array>

namespace tautomer::egraph {
namespace {

constexpr std::uint32_t block_size = 64;
constexpr std::uint32_t run_size = Batch::longest_run;
/// Up to this many rows are quicker to try than to search.
constexpr std::uint32_t few_rows = 8;
/// Listing the uses of every class pays for itself only if some class is larger than this.
constexpr std::uint32_t large_class = 64;

/// The first position in `range` that is not `before` the one sought.
template <class Before>
std::uint32_t partition_point(RowRange range, const Before& before) {
  if (range.empty()) return range.first;
  std::uint32_t at = range.first;
  for (std::uint32_t size = range.size(); size > 1; size -= size / 2) {
    at += before(at + (size / 2) - 1) ? size / 2 : 0;
  }
  return at + (before(at) ? 1 : 0);
}

}  // namespace

void MatchContext::prepare(ClassOrder wanted_order, const std::optional<std::vector<std::uint32_t>>& roots) {
  blocks.clear();
  if (roots) {
    for (const std::uint32_t row : *roots) {
      if (blocks.empty() || blocks.back().last != row || blocks.back().size() == block_size)
        blocks.push_back({row, row});
      ++blocks.back().last;
    }
  } else {
    const auto size = static_cast<std::uint32_t>(index.rows().size());
    for (std::uint32_t row = 0; row < size; row += block_size)
      blocks.push_back({row, std::min(size, row + block_size)});
  }
  if (wanted_order == ClassOrder::youngest_first) std::ranges::reverse(blocks);
  const bool wanted = program.needs_uses || (program.seeks_by_use && !roots && index.largest_class() > large_class);
  uses = wanted ? Uses(index, sets.size()) : Uses();
}

void MatchContext::demand(std::span<const Demand> rules) {
  if (std::ranges::equal(rules, rule_demand)) return;
  rule_demand.assign(rules.begin(), rules.end());
  if (std::ranges::adjacent_find(rules, std::not_equal_to()) == rules.end()) {
    branch_demand.assign(program.branches.size(), rules[0]);
    return;
  }
  branch_demand.resize(program.branches.size());
  for (std::size_t at = program.branches.size(); at-- > 0;) {
    const Branch& branch = program.branches[at];
    Demand highest = Demand::none;
    for (const Yield& yield : branch.yields) highest = std::max(highest, rules[yield.rule]);
    for (std::uint32_t child = branch.first_child; child < branch.last_child; ++child) {
      highest = std::max(highest, branch_demand[child]);
    }
    branch_demand[at] = highest;
  }
}

Matcher::Matcher(const MatchContext& search)
    : search_(&search), registers_(search.program.registers + 2), stack_(search.program.depth) {}

void Matcher::start(std::uint32_t share, std::uint32_t shares) {
  rows_ = search_->index.rows().data();
  depth_ = 0;
  block_ = {};
  next_block_ = share;
  stride_ = shares;
}

inline ClassId Matcher::field(const Row& row, std::uint32_t position) const {
  if (position == 0) return row.eclass();
  return row.wide() ? search_->index.pool()[row.offset() + position] : row.child[position - 1];
}

[[gnu::always_inline]] inline bool Matcher::fits(const Scan& scan, std::uint32_t position) const {
  const Row& row = rows_[position];
  if (scan.arity == Scan::any_class) return !row.empty() && search_->index.members(row.eclass()).first == position;
  if (row.op != scan.op || row.subsumed()) return false;
  if (scan.arity == 2 ? !row.binary() : row.children(search_->index.pool()).size() != scan.arity) return false;
  for (const Check& check : scan.checks) {
    const ClassId wanted = check.equals < scan.out ? registers_[check.equals] : field(row, check.equals - scan.out);
    if (field(row, check.field) != wanted) return false;
  }
  return true;
}

/// Narrows the rows of one class and operator to those with a child that is already known.
inline RowRange Matcher::seek(Frame& frame, const Scan& scan, RowRange rows) const {
  const auto known = std::ranges::find_if(scan.checks, [&](const Check& check) { return check.equals < scan.out; });
  if (known == scan.checks.end()) return rows;
  const ClassId child = registers_[known->equals];
  if (known->field == 1) {
    const std::uint32_t first = partition_point(rows, [&](std::uint32_t at) { return rows_[at].child[0] < child; });
    std::uint32_t last = first;
    while (last < rows.last && rows_[last].child[0] == child) ++last;
    return {first, last};
  }
  if (!search_->uses.built()) return rows;
  const std::span<const std::uint32_t> users = search_->uses.of(child);
  const RowRange all{0, static_cast<std::uint32_t>(users.size())};
  frame.via = users.data();
  return {partition_point(all, [&](std::uint32_t at) { return users[at] < rows.first; }),
          partition_point(all, [&](std::uint32_t at) { return users[at] < rows.last; })};
}

/// The rows of a class for the frame's branch. If there are none, moves the frame on to a branch that may have some:
/// the class's operators and those of the branches are both sorted, and leapfrog each other.
inline RowRange Matcher::open_members(Frame& frame) {
  const Program& program = search_->program;
  const Branch& branch = program.branches[frame.branch];
  const Op op = branch.scan.op;
  const ClassId id = registers_[branch.scan.from];
  RowRange rows = search_->index.members(id);
  if (rows.empty() || rows_[rows.last - 1].op < op) {
    frame.branch = branch.group_end;
    return {};
  }
  if (rows_[rows.first].op < op)
    rows.first = partition_point(rows, [&](std::uint32_t at) { return rows_[at].op < op; });
  if (const Op present = rows_[rows.first].op; present != op) {
    frame.branch = partition_point({frame.branch + 1, branch.group_end},
                                   [&](std::uint32_t at) { return program.ops[at] < present; });
    return {};
  }
  const bool needs_fresh_row =
      !frame.fresh && branch.first_child == branch.last_child && search_->branch_demand[frame.branch] == Demand::fresh;
  if (needs_fresh_row && !search_->index.has_fresh(id)) {
    ++frame.branch;
    return {};
  }
  if (rows_[rows.last - 1].op != op) {
    rows.last = partition_point(rows, [&](std::uint32_t at) { return rows_[at].op == op; });
  }
  if (rows.size() > few_rows) rows = seek(frame, branch.scan, rows);
  if (rows.empty()) ++frame.branch;
  return rows;
}

/// Moves the frame to the first branch, from its own on, that has rows to try. False if there is none.
bool Matcher::open(Frame& frame) {
  while (frame.branch < frame.last_branch) {
    const Branch& branch = search_->program.branches[frame.branch];
    RowRange rows;
    frame.via = nullptr;
    if (search_->branch_demand[frame.branch] == Demand::none) {
      ++frame.branch;
      continue;
    }
    switch (branch.scan.source) {
      case RowSource::members:
        rows = open_members(frame);
        if (rows.empty()) continue;
        break;
      case RowSource::share: rows = first_rows_; break;
      case RowSource::everywhere: rows.last = static_cast<std::uint32_t>(search_->index.rows().size()); break;
      case RowSource::uses:
        const std::span<const std::uint32_t> users = search_->uses.of(registers_[branch.scan.from]);
        frame.via = users.data();
        rows.last = static_cast<std::uint32_t>(users.size());
        break;
    }
    frame.next_to_yield = branch.yields.empty() ? rows.last : rows.first;
    frame.next_to_enter = branch.first_child == branch.last_child ? rows.last : rows.first;
    frame.end = rows.last;
    return true;
  }
  return false;
}

inline void Matcher::push(std::uint32_t first_branch, std::uint32_t last_branch, bool fresh) {
  if (first_branch == last_branch) return;
  Frame& frame = stack_[depth_];
  frame.branch = first_branch;
  frame.last_branch = last_branch;
  frame.fresh = fresh;
  if (open(frame)) ++depth_;
}

/// Starts the first scans: on a new block those that take any class, else those for the operator of the next rows.
void Matcher::take_rows() {
  const Program& program = search_->program;
  if (block_.empty()) {
    first_rows_ = block_ = search_->blocks[next_block_];
    next_block_ += stride_;
    push(program.first_any_class, program.first_inner, false);
    return;
  }
  const Op op = rows_[block_.first].op;
  first_rows_.first = block_.first;
  while (!block_.empty() && rows_[block_.first].op == op) ++block_.first;
  first_rows_.last = block_.first;
  const std::uint32_t first =
      partition_point({0, program.first_any_class}, [&](std::uint32_t at) { return program.ops[at] < op; });
  std::uint32_t last = first;
  while (last < program.first_any_class && program.ops[last] == op) ++last;
  push(first, last, false);
}

/// Fills the scan's registers. It may write two more, which belong to later scans.
inline void Matcher::load(const Scan& scan, const Row& row) {
  ClassId* out = &registers_[scan.out];
  *out = row.eclass();
  out[1] = row.child[0];
  out[2] = row.child[1];
  if (scan.arity > 2 && scan.arity != Scan::any_class) std::ranges::copy(row.children(search_->index.pool()), out + 1);
}

/// Ids are moved one step towards their roots, since the table knows merged classes by their new names.
inline void Matcher::emit(const Scan& scan, const Yield& yield, std::span<const Row* const> rows, Batch& batch) {
  if (rows.empty()) return;
  const ClassSets& sets = search_->sets;
  auto [column, stride] =
      batch.append(yield.rule, static_cast<std::uint32_t>(rows.size()), search_->program.actions[yield.rule].slots);
  if (rows.size() <= 2) {
    for (const Row* row : rows) {
      load(scan, *row);
      ClassId* cell = column++;
      for (const Register source : yield.registers)
        *std::exchange(cell, cell + stride) = sets.parent(registers_[source]);
    }
    return;
  }
  for (const Register source : yield.registers) {
    ClassId* cell = std::exchange(column, column + stride);
    if (source < scan.out) {
      std::fill_n(cell, rows.size(), sets.parent(registers_[source]));
    } else if (source > scan.out && scan.arity <= 2) {
      const std::uint32_t child = source - scan.out - 1;
      for (const Row* row : rows) *cell++ = sets.parent(row->child[child]);
    } else {
      for (const Row* row : rows) *cell++ = sets.parent(field(*row, source - scan.out));
    }
  }
}

/// Reports the matches that end in the frame's next few rows, and returns the cost.
inline std::size_t Matcher::yield(Frame& frame, Batch& batch) {
  const Branch& branch = search_->program.branches[frame.branch];
  const Scan& scan = branch.scan;
  const RowRange tried{frame.next_to_yield, std::min(frame.end, frame.next_to_yield + run_size)};
  frame.next_to_yield = tried.last;

  std::array<const Row*, run_size> fitting;
  std::array<const Row*, run_size> fresh;
  std::size_t fitting_count = 0;
  std::size_t fresh_count = 0;
  const auto select = [&](const Row& row, bool accepted) {
    fitting[fitting_count] = fresh[fresh_count] = &row;
    fitting_count += static_cast<std::size_t>(accepted);
    fresh_count += static_cast<std::size_t>(accepted) & static_cast<std::size_t>(row.fresh());
  };
  if (scan.arity == 2 && scan.checks.empty() && scan.source <= RowSource::members) {
    for (std::uint32_t at = tried.first; at < tried.last; ++at)
      select(rows_[at], rows_[at].binary() && !rows_[at].subsumed());
  } else {
    for (std::uint32_t at = tried.first; at < tried.last; ++at) {
      const std::uint32_t position = frame.via == nullptr ? at : frame.via[at];
      select(rows_[position], fits(scan, position));
    }
  }

  const std::size_t matches_before = batch.matches();
  for (const Yield& yield : branch.yields) {
    const Demand demand = search_->rule_demand[yield.rule];
    if (demand == Demand::none) continue;
    const bool takes_all = frame.fresh || demand == Demand::all;
    emit(scan, yield, takes_all ? std::span(fitting.data(), fitting_count) : std::span(fresh.data(), fresh_count),
         batch);
  }
  return tried.size() + batch.matches() - matches_before;
}

/// Goes on to the scans below the frame's next row, if that fits.
inline void Matcher::enter(Frame& frame) {
  const Branch& branch = search_->program.branches[frame.branch];
  const std::uint32_t at = frame.next_to_enter++;
  const std::uint32_t position = frame.via == nullptr ? at : frame.via[at];
  if (!fits(branch.scan, position)) return;
  const Row& row = rows_[position];
  load(branch.scan, row);
  push(branch.first_child, branch.last_child, frame.fresh || row.fresh());
}

std::size_t Matcher::advance(Batch& batch, std::size_t budget) {
  std::size_t spent = 0;
  while (spent < budget) {
    if (depth_ == 0) {
      if (done()) break;
      take_rows();
      ++spent;
      continue;
    }
    Frame& frame = stack_[depth_ - 1];
    if (frame.next_to_yield < frame.end) {
      spent += yield(frame, batch);
    } else if (frame.next_to_enter < frame.end) {
      enter(frame);
      ++spent;
    } else {
      ++frame.branch;
      if (!open(frame)) --depth_;
    }
  }
  return spent;
}

}  // namespace tautomer::egraph
