#include "index.hpp"

#include <algorithm>
#include <utility>

#include "sort_rows.hpp"

namespace tautomer::egraph {
namespace {

/// An index of fewer rows is always read and sorted whole.
constexpr std::size_t small_index = 512;

template <class Item>
void sort_distinct(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

std::size_t Index::memory() const {
  return list_.memory() + bytes_of(places_, classes_) + (parents_ ? parents_->memory() : 0);
}

RowRange Index::all_members(ClassId id) const {
  RowRange range = members(id);
  while (range.last < list_.rows.size() && list_.rows[range.last].eclass() == id) ++range.last;
  return range;
}

std::optional<std::uint32_t> Index::find(ClassId id, const Node& node) const {
  const RowRange range = all_members(id);
  for (const std::uint32_t flag : {0U, Row::subsumed_flag}) {
    const std::uint64_t key = sort_key({node.op, Row::inline_children(node), flag});
    for (const Row& row : std::ranges::equal_range(rows().subspan(range.first, range.size()), key, {}, sort_key)) {
      if (std::ranges::equal(row.children(pool()), node.children)) return &row - rows().data();
    }
  }
  return std::nullopt;
}

std::vector<std::uint32_t> Index::users(std::span<const ClassId> ids, const Marks& marks, ThreadPool& workers) {
  // Listing the parents takes about as long as this many scans, and following one class's as reading this many rows.
  constexpr int scans_for_parents = 8;
  constexpr std::size_t rows_per_class = 128;
  const bool are_few = rows().size() > small_index && ids.size() * rows_per_class < rows().size();
  if (are_few && !parents_ && ++scans_for_few_ > scans_for_parents) {
    parents_.emplace();
    for (const Row& row : rows()) parents_->add(row.eclass(), row.children(pool()));
  }
  std::vector<std::uint32_t> found;
  if (are_few && parents_) {
    std::vector<ClassId> classes;
    for (const ClassId id : ids) parents_->for_each(id, [&](ClassId parent) { classes.push_back(parent); });
    sort_distinct(classes);
    for (const ClassId id : classes) {
      for (auto [row, last] = all_members(id); row < last; ++row) {
        if (list_.uses(list_.rows[row], marks)) found.push_back(row);
      }
    }
    std::ranges::sort(found);
  } else {
    found = list_.users(ids, marks, workers);
  }
  std::erase_if(found, [&](std::uint32_t row) { return is_retired(row); });
  return found;
}

void Index::retire(std::uint32_t row) {
  if (row >= retired_.size()) retired_.resize(rows().size());
  retired_[row] = true;
  retired_rows_.push_back(row);
}

void Index::age() {
  if (is_aged_) clear_fresh_flags();
  is_aged_ = true;
}

void Index::clear_fresh_flags() {
  for (Row& row : std::span(list_.rows).subspan(first_fresh_row_)) {
    if (row.empty()) continue;
    row.tag &= ~Row::fresh_flag;
    places_[row.eclass().index()].last &= ~Row::fresh_flag;
  }
  first_fresh_row_ = static_cast<std::uint32_t>(rows().size());
}

inline void Index::settle(ClassId id, RowRange rows, Buffer<Row>& scratch) {
  const std::span<Row> own = std::span(list_.rows).subspan(rows.first, rows.size());
  if (own.size() > 1) sort_rows(own, scratch);
  std::uint32_t flags = 0;
  for (const Row& row : own) {
    flags |= row.tag;
    rows.last -= static_cast<std::uint32_t>(row.subsumed());
  }
  places_[id.index()] = {rows.first, rows.last | (flags & Row::fresh_flag)};
}

void Index::update(RowList& log, std::span<const ClassId> lost, ClassSets& sets, ThreadPool& workers) {
  if (!log.pool.empty()) {
    for (Row& row : log.rows) row = Row::of({row.op, row.children(log.pool)}, row.tag, list_.pool);
  }
  if (!move_touched_classes(log, lost, sets)) {
    sets.flatten();
    sort_all(log, sets, workers);
  }
  for (const std::uint32_t row : retired_rows_) retired_[row] = false;
  retired_rows_.clear();
  is_aged_ = false;
  log.clear();
}

void Index::vacate(RowRange rows, Buffer<Row>& taken) {
  for (std::uint32_t row = rows.first; row < rows.last; ++row) {
    if (!is_retired(row)) taken.push_back(list_.rows[row]);
    list_.rows[row] = Row();
  }
  empty_rows_ += rows.size();
}

bool Index::move_touched_classes(const RowList& log, std::span<const ClassId> lost, const ClassSets& sets) {
  if (rows().size() < small_index || (log.rows.size() + lost.size() + retired_rows_.size()) * 8 > rows().size())
    return false;
  places_.resize(sets.size(), Place());
  std::vector<ClassId> touched;
  for (const ClassId id : lost) touched.push_back(sets.parent(id));
  for (const std::uint32_t row : retired_rows_) touched.push_back(sets.parent(rows()[row].eclass()));
  for (const Row& row : log.rows) {
    if (!row.empty()) touched.push_back(sets.parent(row.eclass()));
  }
  sort_distinct(touched);
  std::size_t empty = empty_rows_;
  for (const std::span<const ClassId> ids : {std::span<const ClassId>(touched), lost}) {
    for (const ClassId id : ids) empty += all_members(id).size();
  }
  if (empty * 2 > rows().size()) return false;

  if (is_aged_) clear_fresh_flags();
  Buffer<Row> arriving;
  for (const ClassId id : lost) {
    vacate(all_members(id), arriving);
    places_[id.index()] = Place();
  }
  std::ranges::remove_copy_if(log.rows, std::back_inserter(arriving), &Row::empty);
  for (Row& row : arriving) row.move_to(sets.parent(row.eclass()));
  std::ranges::stable_sort(arriving, {}, &Row::eclass);

  Buffer<Row> staying;
  Buffer<Row> scratch;
  auto next = arriving.begin();
  for (const ClassId id : touched) {
    staying.clear();
    vacate(all_members(id), staying);
    const auto first = static_cast<std::uint32_t>(rows().size());
    list_.rows.insert(list_.rows.end(), staying.begin(), staying.end());
    for (; next != arriving.end() && next->eclass() == id; ++next) {
      list_.rows.push_back(*next);
      if (parents_) parents_->add(id, next->children(pool()));
    }
    const RowRange range{first, static_cast<std::uint32_t>(rows().size())};
    settle(id, range, scratch);
    largest_class_ = std::max(largest_class_, range.size());
  }
  unlisted_.insert(unlisted_.end(), lost.begin(), lost.end());
  return true;
}

/// A counting sort by class, in which each thread counts and then scatters a part of the old rows and the new.
void Index::sort_all(RowList& log, const ClassSets& sets, ThreadPool& workers) {
  constexpr std::size_t rows_per_task = 8192;
  constexpr std::size_t most_parts = 4;  // Each has a count for every id.
  for (const std::uint32_t row : retired_rows_) list_.rows[row] = Row();
  Buffer<Row> old = std::exchange(list_.rows, {});
  const std::size_t total = old.size() + log.rows.size();
  const std::size_t tasks = 1 + (total / rows_per_task);
  std::vector<Buffer<std::uint32_t>> next(std::min({tasks, workers.threads(), most_parts}));
  const auto for_each_part = [&](const auto& visit) {
    workers.for_each(next.size(), [&](std::size_t part) {
      const std::size_t first = total * part / next.size();
      const std::size_t last = total * (part + 1) / next.size();
      const auto within = [&](Buffer<Row>& rows, std::size_t offset) {
        const auto at = [&](std::size_t row) {
          return rows.data() + (std::clamp(row, offset, offset + rows.size()) - offset);
        };
        return std::span(at(first), at(last));
      };
      visit(next[part], within(old, 0), within(log.rows, old.size()));
    });
  };

  for_each_part([&](Buffer<std::uint32_t>& counts, std::span<Row> indexed, std::span<Row> logged) {
    counts.assign(sets.size(), 0);
    const auto count = [&](std::span<Row> rows, std::uint32_t kept_bits) {
      for (Row& row : rows) {
        if (row.empty()) continue;
        const ClassId root = sets.parent(row.eclass());
        row.tag = (row.tag & kept_bits) | root.index() | (root != row.eclass() ? Row::fresh_flag : 0);
        ++counts[root.index()];
      }
    };
    count(indexed, Row::subsumed_flag | (is_aged_ ? 0 : Row::fresh_flag));
    count(logged, Row::subsumed_flag | Row::fresh_flag);
  });

  renew(places_, sets.size());
  renew(classes_, sets.size());
  std::uint32_t size = 0;
  std::uint32_t largest = 0;
  std::size_t classes = 0;
  for (std::size_t id = 0; id < sets.size(); ++id) {
    const std::uint32_t first = size;
    for (Buffer<std::uint32_t>& counts : next) size += std::exchange(counts[id], size);
    places_[id] = {first, size};
    largest = std::max(largest, size - first);
    classes_[classes] = ClassId(id);
    classes += static_cast<std::size_t>(sets.parent(ClassId(id)) == ClassId(id));
  }
  classes_.resize(classes);
  largest_class_ = largest;

  renew(list_.rows, size);
  for_each_part([&](Buffer<std::uint32_t>& positions, std::span<Row> indexed, std::span<Row> logged) {
    for (const std::span<Row> part : {indexed, logged}) {
      for (const Row& row : part) {
        if (!row.empty()) list_.rows[positions[row.eclass().index()]++] = row;
      }
    }
  });

  std::vector<std::size_t> starts;
  for (std::size_t task = 0; task <= tasks; ++task) {
    const auto is_before = [&](ClassId id) { return task == tasks || members(id).first < size * task / tasks; };
    starts.push_back(static_cast<std::size_t>(std::ranges::partition_point(classes_, is_before) - classes_.begin()));
  }
  workers.for_each(tasks, [&](std::size_t task) {
    Buffer<Row> scratch;
    for (std::size_t at = starts[task]; at < starts[task + 1]; ++at)
      settle(classes_[at], members(classes_[at]), scratch);
  });

  if (!pool().empty()) {
    const ChildPool scattered = std::exchange(list_.pool, {});
    for (Row& row : list_.rows) {
      if (row.wide()) row = Row::of({row.op, row.children(scattered)}, row.tag, list_.pool);
    }
  }
  first_fresh_row_ = 0;
  empty_rows_ = 0;
  unlisted_.clear();
  listed_ids_ = sets.size();
  parents_.reset();
  scans_for_few_ = 0;
}

void Index::list_classes(const ClassSets& sets) {
  std::ranges::sort(unlisted_);
  auto kept = classes_.begin();
  auto unread = classes_.begin();
  const auto keep_until = [&](auto end) { kept = kept == unread ? end : std::copy(unread, end, kept); };
  for (const ClassId id : unlisted_) {
    const auto at = std::lower_bound(unread, classes_.end(), id);
    if (at == classes_.end()) break;
    keep_until(at);
    unread = at + 1;
  }
  keep_until(classes_.end());
  classes_.erase(kept, classes_.end());
  unlisted_.clear();
  for (; listed_ids_ < places_.size(); ++listed_ids_) {
    if (const ClassId id(listed_ids_); sets.parent(id) == id) classes_.push_back(id);
  }
}

std::size_t Index::subsume_if(ClassId id, const std::function<bool(std::uint32_t)>& is_subsumed) {
  const RowRange all = all_members(id);
  std::size_t count = 0;
  for (auto [row, last] = members(id); row < last; ++row) {
    if (!is_subsumed(row)) continue;
    list_.rows[row].tag |= Row::subsumed_flag;
    ++count;
  }
  Buffer<Row> scratch;
  if (count != 0) settle(id, all, scratch);
  return count;
}

void Index::erase(std::uint32_t row) {
  const ClassId id = rows()[row].eclass();
  const RowRange all = all_members(id);
  if (!rows()[row].subsumed()) --places_[id.index()].last;
  *std::shift_left(list_.rows.begin() + row, list_.rows.begin() + all.last, 1) = Row();
  ++empty_rows_;
}

}  // namespace tautomer::egraph
