#pragma once

#include <cstdint>
#include <span>

#include "row.hpp"
#include "table.hpp"

namespace tautomer::egraph {

struct RowRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  bool empty() const { return first == last; }
  std::uint32_t size() const { return last - first; }
};

/// A frozen copy of the table, sorted by class, operator and first child. Rules match in it while they change the
/// table.
class Index {
 public:
  void build(const Table& table, std::size_t id_bound, ThreadPool& workers);

  std::span<const Row> rows() const { return rows_; }
  std::span<const ClassId> classes() const { return classes_; }
  const ChildPool& pool() const { return pool_; }
  Node node(std::uint32_t row) const { return {rows_[row].op, rows_[row].children(pool_)}; }
  bool covers(ClassId id) const { return id.index() < has_fresh_.size(); }

  /// These two take a covered id.
  RowRange members(ClassId id) const { return {starts_[id.index()], starts_[id.index() + 1]}; }
  bool has_fresh(ClassId id) const { return has_fresh_[id.index()] != 0; }

  std::size_t memory() const { return bytes_of(rows_, pool_, starts_, has_fresh_, classes_); }

 private:
  Buffer<Row> rows_;
  ChildPool pool_;
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint8_t> has_fresh_;
  Buffer<ClassId> classes_;
};

/// For each class, the rows of an index that have it as a child.
class Uses {
 public:
  Uses() = default;
  Uses(const Index& index, std::size_t id_bound);

  /// Ascending, and each once.
  std::span<const std::uint32_t> of(ClassId id) const {
    return std::span(rows_).subspan(starts_[id.index()], starts_[id.index() + 1] - starts_[id.index()]);
  }
  bool built() const { return !starts_.empty(); }

 private:
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint32_t> rows_;
};

}  // namespace tautomer::egraph
