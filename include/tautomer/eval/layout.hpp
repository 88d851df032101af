#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tautomer/ir/index_map.hpp"

namespace tautomer::eval {

/// Where a tensor's elements lie in a flat buffer: element `i` is at `offset + sum(i[axis] * strides[axis])`.
/// Transposing, broadcasting, slicing and sliding a window change only this.
struct Layout {
  ir::Extents extents;
  ir::Extents strides;
  std::int64_t offset = 0;

  /// Row-major, from the start of the buffer.
  static Layout dense(ir::Extents extents);

  std::size_t count() const;
  bool is_dense() const;
  /// The position of each element, in row-major order.
  std::vector<std::size_t> positions() const;

  /// Axis `i` of the result is axis `order[i]`.
  Layout permuted(const ir::Axes& order) const;
  Layout broadcast(const ir::Extents& to) const;
  /// For a range within the axis.
  Layout sliced(std::size_t axis, std::int64_t start, std::int64_t length) const;
  /// What an affine access reads, with an axis for each of its `loops`. Throws `Error` if an index leaves its axis.
  Layout accessed(const ir::Access& access, const ir::Extents& loops, const ir::SizeValues& sizes) const;
  /// One axis for each label, with the given extents. Labels that `labels` lacks or broadcasts along have stride 0.
  Layout labelled(const ir::Labels& labels, const ir::Extents& label_extents) const;
  /// Empty if the elements would have to move.
  std::optional<Layout> reshaped(const ir::Extents& to) const;
};

/// A dense tensor seen as `[outer, length, inner]`, to work along the middle axis.
struct Lanes {
  std::size_t outer = 1;
  std::size_t length = 1;
  std::size_t inner = 1;

  /// The middle is made of the axes from `first` up to `end`.
  static Lanes along(const ir::Extents& extents, std::size_t first, std::size_t end);
};

/// Dense `[batch, rows, depth]` times dense `[batch, depth, columns]`.
struct MatrixProduct {
  std::size_t batch = 1;
  std::size_t rows = 1;
  std::size_t depth = 1;
  std::size_t columns = 1;
};

/// How to contract two tensors that have an axis for each label, as one `MatrixProduct`.
struct ProductPlan {
  /// The operands in the order of axes that the product reads.
  Layout left;
  Layout right;
  MatrixProduct product;
  /// The product's buffer, with an axis for each label again.
  Layout result;
};

/// Sums over the labels marked in `summed`, which keep an axis of extent 1.
ProductPlan plan_product(const Layout& left, const Layout& right, const std::vector<bool>& summed);

/// Turns negative indices into positions. Throws `Error` for one that is out of range.
void resolve_indices(std::span<std::int64_t> indices, std::size_t length);

/// How to scatter updates into rows by gathering alone.
struct ScatterPlan {
  /// The rows that get updates, those with the most first.
  std::vector<std::int64_t> touched;
  /// Round `r` lists update number `r` of each touched row that has so many.
  std::vector<std::vector<std::int64_t>> rounds;
  /// Where each row of the result lies among the old rows, followed by those that each round finishes.
  std::vector<std::int64_t> sources;
};
/// Unless `takes_all`, only the last update of a row counts.
ScatterPlan plan_scatter(std::span<const std::int64_t> targets, std::size_t rows, bool takes_all);

/// Throws an `Error` if a tensor would be larger than the interpreter allows.
void check_element_count(ir::ElementType element, std::size_t count);

}  // namespace tautomer::eval
