#pragma once

#include <cstdint>
#include <vector>

#include "lists.hpp"

// Boost.Graph's algorithms, on a directed graph that is given as each vertex's successors.
namespace tautomer::extract {

/// Numbers the strongly connected components so that no edge leads to a higher number.
std::vector<std::uint32_t> strong_components(const Lists& successors);

/// Which vertices lie on every path from an entry to which others.
class Dominators {
 public:
  /// Boost's path compression recurses, once for each vertex at worst.
  static constexpr std::size_t most_vertices = 20'000;

  Dominators(const Lists& successors, std::span<const std::uint32_t> entries);

  /// Meaningful if the entries reach both.
  bool dominates(std::uint32_t above, std::uint32_t below) const {
    return first_[above] <= first_[below] && first_[below] < first_[above] + size_[above];
  }

 private:
  // A vertex's subtree in the dominator tree is an interval of the tree's preorder.
  std::vector<std::uint32_t> first_;
  std::vector<std::uint32_t> size_;
};

}  // namespace tautomer::extract
