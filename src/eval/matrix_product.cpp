// Eigen cuts a product into blocks that fit the caches, and the blocks decide the order of additions. Fixed sizes make
// the result the same on every processor.
#define EIGEN_NO_CPUID
#define EIGEN_DEFAULT_L1_CACHE_SIZE 32768
#define EIGEN_DEFAULT_L2_CACHE_SIZE 524288
#define EIGEN_DEFAULT_L3_CACHE_SIZE 4194304
#define EIGEN_DONT_PARALLELIZE

#include <Eigen/Core>
#include <algorithm>

#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

/// A large product is done in blocks of rows, so that it can be stopped.
constexpr std::size_t products_between_polls = 200'000'000;
constexpr std::size_t least_block_rows = 128;

/// Adds the product of one pair of matrices to `out`.
template <class T>
void multiply_plainly(const T* left, const T* right, T* out, const MatrixProduct& shape) {
  for (std::size_t row = 0; row < shape.rows; ++row, out += shape.columns) {
    for (std::size_t k = 0; k < shape.depth; ++k) {
      const T factor = left[row * shape.depth + k];
      for (std::size_t i = 0; i < shape.columns; ++i) out[i] += factor * right[k * shape.columns + i];
    }
  }
}

template <class T>
void multiply_pair(const T* left, const T* right, T* out, const MatrixProduct& shape) {
  if constexpr (std::is_floating_point_v<T>) {
    // For dot products and tiny matrices, Eigen's order of additions depends on the operands' addresses.
    if (shape.rows * shape.columns > 1 &&
        shape.rows + shape.depth + shape.columns >= EIGEN_GEMM_TO_COEFFBASED_THRESHOLD) {
      using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
      const auto rows = static_cast<Eigen::Index>(shape.rows);
      const auto depth = static_cast<Eigen::Index>(shape.depth);
      const auto columns = static_cast<Eigen::Index>(shape.columns);
      Eigen::Map<Matrix>(out, rows, columns).noalias() +=
          Eigen::Map<const Matrix>(left, rows, depth) * Eigen::Map<const Matrix>(right, depth, columns);
      return;
    }
  }
  multiply_plainly(left, right, out, shape);
}

}  // namespace

Storage TensorKernels::multiply(const Storage& left, const Storage& right, const MatrixProduct& shape,
                                ir::ElementType element) const {
  const Storage a = convert(left, working_type(element));
  const Storage b = convert(right, working_type(element));
  Storage result = allocate(a.element, shape.batch * shape.rows * shape.columns);
  const std::size_t block_rows = least_block_rows + (products_between_polls / ((shape.depth * shape.columns) + 1));
  std::size_t unpolled = 0;
  with_working_type(element, [&]<class T>(T zero) {
    std::fill_n(result.fill_as<T>(), result.count, zero);
    for (std::size_t i = 0; result.count > 0 && i < shape.batch; ++i) {
      for (std::size_t first = 0; first < shape.rows; first += block_rows) {
        const std::size_t row = (i * shape.rows) + first;
        const MatrixProduct block{1, std::min(block_rows, shape.rows - first), shape.depth, shape.columns};
        multiply_pair(a.as<T>() + (row * shape.depth), b.as<T>() + (i * shape.depth * shape.columns),
                      result.fill_as<T>() + (row * shape.columns), block);
        unpolled += block.rows * block.depth * block.columns;
        if (unpolled >= products_between_polls) {
          unpolled = 0;
          poll();
        }
      }
    }
  });
  return settle(result, element);
}

}  // namespace tautomer::eval
