#pragma once

#include <boost/container/static_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tautomer/ir/definition.hpp"

// Which elements of its inputs a step reads. A step is a nest of loops: one for each axis of its result, and then one
// for each axis that it folds away. A product of [m, k] and [k, n] has the loops i0 < m, i1 < n and i2 < k, and reads
// its inputs at (i0, i2) and (i2, i1).
namespace tautomer::ir {

/// A position along one axis of an input: `offset` plus each term's loop counter times its stride.
struct AffineIndex {
  struct Term {
    std::size_t loop;
    Size stride;
  };

  /// None where an axis of size 1 is broadcast.
  boost::container::static_vector<Term, 2> terms;
  Size offset;

  /// The loop whose counter it is, if it is just that.
  std::optional<std::size_t> loop() const {
    return terms.size() == 1 && terms[0].stride == 1 && offset == 0 ? std::optional(terms[0].loop) : std::nullopt;
  }
};

/// How a step reads one input.
struct Access {
  enum class Kind : std::uint8_t {
    affine,     ///< At `indices`. The step is undefined if one leaves its axis.
    sliced,     ///< The same, where the step sets the length of the part that it takes of `axis`.
    partial,    ///< At `indices`, wherever that on `axis` lies within the input. Another input covers the rest.
    indirect,   ///< At `indices`, but on `axis` at the position that the next input holds.
    row_major,  ///< At the same row-major position as the result's element. It has no `indices`.
  };

  Kind kind = Kind::affine;
  /// One for each axis of the input.
  std::vector<AffineIndex> indices;
  std::size_t axis = 0;
};

struct IndexMap {
  /// The lengths of the loops that follow those of the result.
  Shape folded;
  std::vector<Access> inputs;
};

/// `step` is one of `program`.
IndexMap index_map(std::span<const Step> program, const Step& step);

/// The labels of a partial product.
struct PartialProduct {
  Labels kept;
  /// Those that no later input has, and that are summed over at once.
  Labels summed;
};

/// A contraction as run-times do it: entry `i` is the product of the inputs up to `i`. Labels are ascending.
std::vector<PartialProduct> left_to_right(std::span<const Labels> inputs, const Labels& result);

}  // namespace tautomer::ir
