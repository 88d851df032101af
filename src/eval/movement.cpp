#include <algorithm>
#include <cstring>

#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

/// Drops axes of extent 1, and joins each axis to the one before it where every layout allows.
void join_axes(std::vector<Layout>& layouts) {
  const ir::Extents extents = layouts[0].extents;
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    const bool joins = kept > 0 && std::ranges::all_of(layouts, [&](const Layout& layout) {
                         return layout.strides[kept - 1] == layout.strides[axis] * extents[axis];
                       });
    if (!joins) ++kept;
    for (Layout& layout : layouts) {
      layout.extents[kept - 1] = extents[axis] * (joins ? layout.extents[kept - 1] : 1);
      layout.strides[kept - 1] = layout.strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    layout.extents.resize(kept);
    layout.strides.resize(kept);
  }
}

/// Removes an axis and returns its stride.
std::int64_t take_axis(Layout& layout, std::size_t axis) {
  const std::int64_t stride = layout.strides[axis];
  layout.extents.erase(layout.extents.begin() + static_cast<std::ptrdiff_t>(axis));
  layout.strides.erase(layout.strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return stride;
}

/// A transposed matrix is copied in squares of this side, so that both sides use whole cache lines.
constexpr std::int64_t tile = 16;

template <std::size_t Width>
void copy_elements(const char* source, char* target, Planes planes) {
  constexpr auto width = static_cast<std::int64_t>(Width);
  while (planes.next()) {
    const Planes::Cursor to = planes[0];
    const Planes::Cursor from = planes[1];
    const bool in_rows = to.column_stride == 1 && from.column_stride == 1;
    const std::int64_t span = from.column_stride > 1 ? tile : planes.columns();
    for (std::int64_t top = 0; top < planes.rows(); top += tile) {
      for (std::int64_t left = 0; left < planes.columns(); left += span) {
        const std::int64_t length = std::min(span, planes.columns() - left);
        for (std::int64_t row = top; row < std::min(top + tile, planes.rows()); ++row) {
          const char* in = source + width * (from.offset + row * from.row_stride + left * from.column_stride);
          char* out = target + width * (to.offset + row * to.row_stride + left * to.column_stride);
          if (in_rows) {
            std::memcpy(out, in, static_cast<std::size_t>(length * width));
            continue;
          }
          for (std::int64_t i = 0; i < length; ++i) {
            std::memcpy(out + width * i * to.column_stride, in + width * i * from.column_stride, Width);
          }
        }
      }
    }
  }
}

}  // namespace

Planes::Planes(std::vector<Layout> layouts) : outer_(std::move(layouts)), cursors_(outer_.size()) {
  if (outer_[0].count() == 0) return;
  join_axes(outer_);
  const ir::Extents& extents = outer_[0].extents;
  for (std::size_t i = 0; i < outer_.size(); ++i) cursors_[i].offset = outer_[i].offset;
  if (!extents.empty()) {
    const std::size_t axis = extents.size() - 1;
    columns_ = extents[axis];
    for (std::size_t i = 0; i < outer_.size(); ++i) cursors_[i].column_stride = take_axis(outer_[i], axis);
  }
  if (!extents.empty()) {
    // If the source is scattered along a row, go down the axis along which it is not.
    const ir::Extents& strides = outer_[1].strides;
    const auto contiguous = static_cast<std::size_t>(std::ranges::find(strides, 1) - strides.begin());
    const std::size_t axis = std::min(cursors_[1].column_stride > 1 ? contiguous : strides.size(), strides.size() - 1);
    rows_ = extents[axis];
    for (std::size_t i = 0; i < outer_.size(); ++i) cursors_[i].row_stride = take_axis(outer_[i], axis);
  }
  index_.resize(extents.size());
  total_ = outer_[0].count();
}

bool Planes::next() {
  if (visited_ == total_) return false;
  if (visited_++ == 0) return true;
  for (std::size_t axis = index_.size(); axis-- > 0;) {
    const std::int64_t move = index_[axis] + 1 < outer_[0].extents[axis] ? 1 : -index_[axis];
    index_[axis] += move;
    for (std::size_t i = 0; i < outer_.size(); ++i) cursors_[i].offset += move * outer_[i].strides[axis];
    if (move == 1) break;
  }
  return true;
}

Storage TensorKernels::assemble(std::span<const View<Storage>> parts, std::span<const Layout> targets,
                                std::size_t total) {
  // Some parts of a half-width tensor may have been widened already.
  ir::ElementType element = parts[0].buffer.element;
  for (const View<Storage>& part : parts) {
    if (part.buffer.element != element) element = working_type(element);
  }
  Storage result = allocate(element, total);
  const std::size_t width = ir::byte_width(element);
  const auto copy = width == 1 ? copy_elements<1>
                               : (width == 2 ? copy_elements<2> : (width == 4 ? copy_elements<4> : copy_elements<8>));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    copy(convert(parts[i].buffer, element).as<char>(), result.fill_as<char>(), Planes({targets[i], parts[i].layout}));
  }
  return result;
}

Storage TensorKernels::gather(const Storage& input, const Lanes& lanes, std::span<const std::int64_t> picks) {
  Storage result = allocate(input.element, lanes.outer * picks.size() * lanes.inner);
  if (result.count == 0) return result;
  const std::size_t row_bytes = lanes.inner * ir::byte_width(input.element);
  char* out = result.fill_as<char>();
  for (std::size_t outer = 0; outer < lanes.outer; ++outer) {
    for (const std::int64_t pick : picks) {
      const std::size_t row = outer * lanes.length + static_cast<std::size_t>(pick);
      out = std::copy_n(input.as<char>() + row * row_bytes, row_bytes, out);
    }
  }
  return result;
}

}  // namespace tautomer::eval
