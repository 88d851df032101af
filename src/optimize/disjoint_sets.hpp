#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace tautomer::optimize {

/// Sets of the numbers below a bound, each named by its smallest member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t bound) : parent_(bound) { std::iota(parent_.begin(), parent_.end(), 0); }

  std::size_t find(std::size_t member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }
  void unite(std::size_t a, std::size_t b) {
    const auto [low, high] = std::minmax({find(a), find(b)});
    parent_[high] = low;
  }

  /// Splits `items` by the set of `member(item)`, keeping their order within and among the parts.
  template <class Item, class Member>
  std::vector<std::vector<Item>> partition(const std::vector<Item>& items, const Member& member) {
    std::vector<std::vector<Item>> parts;
    std::vector<std::size_t> part_of(parent_.size());  // Counts from 1.
    for (const Item& item : items) {
      std::size_t& part = part_of[find(member(item))];
      if (part == 0) part = parts.size() + 1;
      parts.resize(std::max(parts.size(), part));
      parts[part - 1].push_back(item);
    }
    return parts;
  }

 private:
  std::vector<std::size_t> parent_;
};

}  // namespace tautomer::optimize
