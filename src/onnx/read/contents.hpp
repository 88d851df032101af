#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tautomer/ir/definition.hpp"
#include "tautomer/ir/ranges.hpp"
#include "tautomer/ir/tensor.hpp"

// Shape arithmetic: small tensors evaluated with named sizes as their elements.
namespace tautomer::onnx {

/// Two pads for each axis of the highest rank.
inline constexpr std::size_t max_contents = 2 * ir::max_rank;

/// The elements of a tensor of type `bool`, `i32`, `i64`, `f32` or `f64`. Only integers may be symbolic.
struct Contents {
  ir::ElementType element = ir::ElementType::i64;
  ir::Extents extents;
  /// A real number is held as the bits of a `double`, so that moving data is the same for all types.
  std::vector<ir::Size> values;

  bool is_constant() const;
};

double real_of(const ir::Size& value);
/// Rounded to `element`.
ir::Size held_real(double value, ir::ElementType element);

/// Empty if the tensor is too large, or of another type.
std::optional<Contents> contents_of(const ir::Tensor& tensor);
/// For constant integers or booleans.
ir::Tensor tensor_of(const Contents& contents);

/// Whether a size is small enough to compute with. Without a bound, a chain of nodes could double it at each step.
bool is_manageable(const ir::Size& size);

/// The result of an operator, if it is small and the same throughout `ranges`.
std::optional<Contents> evaluate(const ir::Definition& definition, std::vector<Contents> operands,
                                 const ir::Ranges& ranges);

}  // namespace tautomer::onnx
