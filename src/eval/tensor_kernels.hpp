#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tautomer/eval/evaluate.hpp"
#include "tautomer/eval/interpreter.hpp"
#include "tautomer/ir/tensor.hpp"

namespace tautomer::eval {

/// Flat, aligned elements of one type.
struct Storage {
  ir::ElementType element = ir::ElementType::f32;
  std::size_t count = 0;
  std::shared_ptr<const void> data;

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data.get());
  }
  /// For the kernel that has just allocated it.
  template <class T>
  T* fill_as() {
    return const_cast<T*>(as<T>());
  }
};

/// Not initialized. Throws `Error` past the limit on a tensor, and `std::bad_alloc` if memory runs out.
Storage allocate(ir::ElementType element, std::size_t count);
/// Shares the tensor's bytes if they are aligned.
Storage storage_of(const ir::Tensor& tensor);
ir::Tensor tensor_of(const Storage& storage, ir::Extents extents);

/// What arithmetic on `element` is done in: `f32`, `f64`, or `i64` for all integers, of which `u64` keeps its bits.
ir::ElementType working_type(ir::ElementType element);
/// Floats round, and integers keep their low bits. A float that becomes an integer must be in range.
Storage convert(const Storage& input, ir::ElementType to);
/// Whether the integer type `element` holds `value`.
bool holds(ir::ElementType element, std::int64_t value);

/// Calls `kernel` with a zero of the C++ type for `working_type(element)`.
template <class Kernel>
void with_working_type(ir::ElementType element, const Kernel& kernel) {
  if (element == ir::ElementType::f64) return kernel(0.0);
  if (ir::is_float(element)) return kernel(0.0F);
  return kernel(std::uint64_t());  // Unsigned, so that it wraps.
}

/// The result of arithmetic on `element`: integers wrap at once, and half-width floats stay wide until the operator
/// ends.
inline Storage settle(const Storage& worked, ir::ElementType element) {
  return ir::is_float(element) ? worked : convert(worked, element);
}

/// Walks layouts of equal extents together, a matrix at a time, with as few and as large matrices as it can.
class Planes {
 public:
  struct Cursor {
    std::int64_t offset = 0;
    std::int64_t row_stride = 0;
    std::int64_t column_stride = 0;
  };

  /// The first layout is the destination, and the second the main source.
  explicit Planes(std::vector<Layout> layouts);

  /// Moves to the next matrix, at first to the first. False at the end.
  bool next();
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  const Cursor& operator[](std::size_t layout) const { return cursors_[layout]; }

 private:
  std::vector<Layout> outer_;
  std::vector<Cursor> cursors_;
  ir::Extents index_;
  std::int64_t rows_ = 1;
  std::int64_t columns_ = 1;
  std::size_t visited_ = 0;
  std::size_t total_ = 0;
};

/// The interpreter's kernels for machine numbers. `ScalarKernels` describes the members.
struct TensorKernels {
  using Buffer = Storage;

  const Stop& stop;

  void poll() const {
    if (stop.requested()) throw Stopped();
  }
  static std::size_t count(const Storage& storage) { return storage.count; }
  static Storage number(double value, ir::ElementType element);
  static Storage integers(const ir::Extents& values, ir::ElementType element);
  static Storage cast(const Storage& input, ir::ElementType from, ir::ElementType to);
  static std::vector<std::int64_t> indices(const Storage& input);
  static Storage assemble(std::span<const View<Storage>> parts, std::span<const Layout> targets, std::size_t total);
  static Storage gather(const Storage& input, const Lanes& lanes, std::span<const std::int64_t> picks);
  static Storage map(ir::Function function, std::span<const View<Storage>> inputs, ir::ElementType operand,
                     ir::ElementType result);
  static Storage reduce(ir::Fold fold, const Storage& input, const Lanes& lanes, ir::ElementType element);
  Storage multiply(const Storage& left, const Storage& right, const MatrixProduct& shape,
                   ir::ElementType element) const;
};

}  // namespace tautomer::eval
