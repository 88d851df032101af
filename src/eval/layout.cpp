#include "tautomer/eval/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "tautomer/ir/tensor.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::eval {
namespace {

std::size_t count_of(const ir::Extents& extents, const ir::Axes& axes) {
  std::size_t count = 1;
  for (const std::size_t axis : axes) count *= static_cast<std::size_t>(extents[axis]);
  return count;
}

ir::Axes joined(ir::Axes first, const ir::Axes& second, const ir::Axes& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

}  // namespace

Layout Layout::dense(ir::Extents extents) {
  ir::Extents strides(extents.size());
  std::int64_t stride = ir::element_count(extents) == 0 ? 0 : 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= extents[axis];
  }
  return {std::move(extents), std::move(strides)};
}

std::size_t Layout::count() const { return ir::element_count(extents); }

bool Layout::is_dense() const {
  if (count() == 0) return true;
  std::int64_t stride = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis] != 1 && strides[axis] != stride) return false;
    stride *= extents[axis];
  }
  return offset == 0;
}

std::vector<std::size_t> Layout::positions() const {
  std::vector<std::size_t> result(count());
  if (result.empty()) return result;
  result[0] = static_cast<std::size_t>(offset);
  std::size_t done = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    const std::size_t end = done * static_cast<std::size_t>(extents[axis]);
    for (std::size_t i = done; i < end; ++i) result[i] = result[i - done] + static_cast<std::size_t>(strides[axis]);
    done = end;
  }
  return result;
}

Layout Layout::permuted(const ir::Axes& order) const {
  Layout result{ir::Extents(order.size()), ir::Extents(order.size()), offset};
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    result.extents[axis] = extents[order[axis]];
    result.strides[axis] = strides[order[axis]];
  }
  return result;
}

Layout Layout::broadcast(const ir::Extents& to) const {
  Layout result{to, ir::Extents(to.size()), offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != 1) result.strides[axis + to.size() - extents.size()] = strides[axis];
  }
  return result;
}

Layout Layout::sliced(std::size_t axis, std::int64_t start, std::int64_t length) const {
  Layout result = *this;
  result.extents[axis] = length;
  result.offset += start * strides[axis];
  return result;
}

Layout Layout::accessed(const ir::Access& access, const ir::Extents& loops, const ir::SizeValues& sizes) const {
  Layout result{loops, ir::Extents(loops.size()), offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t start = ir::evaluate(access.indices[axis].offset, sizes);
    std::int64_t length = 1;
    bool is_empty = false;
    for (const auto& [loop, step] : access.indices[axis].terms) {
      const std::int64_t stride = ir::evaluate(step, sizes);
      result.strides[loop] += stride * strides[axis];
      length += stride * (loops[loop] - 1);
      is_empty |= loops[loop] == 0;
    }
    if (is_empty) length = 0;
    if (start < 0 || start > extents[axis] - length) {
      throw Error(fmt::format("a part of length {} from {} leaves an axis of length {}", length, start, extents[axis]));
    }
    result.offset += start * strides[axis];
  }
  return result;
}

Layout Layout::labelled(const ir::Labels& labels, const ir::Extents& label_extents) const {
  Layout result{label_extents, ir::Extents(label_extents.size()), offset};
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (extents[axis] != 1) result.strides[labels[axis]] += strides[axis];
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const ir::Extents& to) const {
  Layout result = dense(to);
  if (result.count() != count()) {
    throw Error(fmt::format("{} elements do not fill the shape {}", count(), ir::to_string(ir::to_shape(to))));
  }
  if (is_dense()) return result;
  // From the last axis on, each new axis takes a factor of a run of old axes that lie one after the other.
  result.offset = offset;
  std::size_t unread = extents.size();
  std::int64_t run = 1;
  std::int64_t stride = 0;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    while (run % to[axis] != 0) {
      --unread;
      if (run == 1) stride = strides[unread];
      if (extents[unread] != 1 && strides[unread] != stride * run) return std::nullopt;
      run *= extents[unread];
    }
    result.strides[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  return result;
}

Lanes Lanes::along(const ir::Extents& extents, std::size_t first, std::size_t end) {
  Lanes lanes;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    std::size_t& part = axis < first ? lanes.outer : (axis < end ? lanes.length : lanes.inner);
    part *= static_cast<std::size_t>(extents[axis]);
  }
  return lanes;
}

ProductPlan plan_product(const Layout& left, const Layout& right, const std::vector<bool>& summed) {
  const ir::Extents& extents = left.extents;
  ir::Axes batch;
  ir::Axes rows;
  ir::Axes depth;
  ir::Axes columns;
  for (std::size_t label = 0; label < extents.size(); ++label) {
    const bool in_left = left.strides[label] != 0;
    const bool in_right = right.strides[label] != 0;
    if (summed[label]) {
      depth.push_back(label);
    } else if (in_left || in_right || extents[label] == 0) {
      (in_left == in_right ? batch : (in_left ? rows : columns)).push_back(label);
    }
  }
  // An operand that is dense in some order of its labels is then read without a copy.
  const auto outermost_first = [](ir::Axes& labels, const Layout& layout) {
    std::ranges::sort(labels, {}, [&](std::size_t label) { return std::pair(-layout.strides[label], label); });
  };
  outermost_first(batch, left);
  outermost_first(rows, left);
  outermost_first(columns, right);

  const ir::Axes result_labels = joined(batch, rows, columns);
  ir::Extents result_extents = extents;
  for (const std::size_t label : depth) result_extents[label] = 1;
  return {left.permuted(joined(batch, rows, depth)),
          right.permuted(joined(batch, depth, columns)),
          {count_of(extents, batch), count_of(extents, rows), count_of(extents, depth), count_of(extents, columns)},
          Layout::dense(left.permuted(result_labels).extents).labelled(result_labels, result_extents)};
}

void check_element_count(ir::ElementType element, std::size_t count) {
  constexpr std::size_t max_bytes = std::size_t{16} << 30U;
  if (count <= max_bytes / ir::byte_width(element)) return;
  throw Error(fmt::format("a tensor of {} {} elements is over the limit of {} GiB", count, ir::to_string(element),
                          max_bytes >> 30U));
}

void resolve_indices(std::span<std::int64_t> indices, std::size_t length) {
  const auto end = static_cast<std::int64_t>(length);
  for (std::int64_t& index : indices) {
    if (index < -end || index >= end) throw Error(fmt::format("index {} is outside an axis of length {}", index, end));
    if (index < 0) index += end;
  }
}

ScatterPlan plan_scatter(std::span<const std::int64_t> targets, std::size_t rows, bool takes_all) {
  check_element_count(ir::ElementType::i64, rows);
  std::vector<std::size_t> counts(rows);
  ScatterPlan plan{.sources = std::vector<std::int64_t>(rows)};
  std::iota(plan.sources.begin(), plan.sources.end(), 0);
  const auto at = [](auto& list, std::int64_t row) -> auto& { return list[static_cast<std::size_t>(row)]; };
  for (const std::int64_t row : targets) {
    if (at(counts, row) == 0) plan.touched.push_back(row);
    at(counts, row) = takes_all ? at(counts, row) + 1 : 1;
  }
  std::ranges::stable_sort(plan.touched, std::greater(), [&](std::int64_t row) { return at(counts, row); });
  std::vector<std::size_t> ranks(rows);
  for (std::size_t rank = 0; rank < plan.touched.size(); ++rank) {
    const std::int64_t row = plan.touched[rank];
    at(ranks, row) = rank;
    plan.rounds.resize(std::max(plan.rounds.size(), at(counts, row)));
    for (std::size_t round = 0; round < at(counts, row); ++round) plan.rounds[round].emplace_back();
  }
  std::vector<std::int64_t> finishing = plan.touched;
  std::ranges::stable_sort(finishing, {}, [&](std::int64_t row) { return at(counts, row); });
  for (std::size_t i = 0; i < finishing.size(); ++i)
    at(plan.sources, finishing[i]) = static_cast<std::int64_t>(rows + i);
  std::ranges::fill(counts, 0);
  for (std::int64_t update = 0; update < std::ssize(targets); ++update) {
    const std::int64_t row = at(targets, update);
    plan.rounds[takes_all ? at(counts, row)++ : 0][at(ranks, row)] = update;
  }
  return plan;
}

}  // namespace tautomer::eval
