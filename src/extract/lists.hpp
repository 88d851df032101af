#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

// The flat containers that every algorithm of the layer is built on.
namespace tautomer::extract {

inline auto indices(std::size_t count) { return std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(count)); }

/// Lists of indices, stored end to end.
class Lists {
 public:
  /// `count` lists. `visit(add)` is run twice, and calls `add(list, item)` for the same items each time.
  template <class Visit>
  static Lists gather(std::size_t count, const Visit& visit) {
    Lists lists;
    lists.starts_.assign(count + 2, 0);
    visit([&](std::uint32_t list, std::uint32_t /*item*/) { ++lists.starts_[list + 2]; });
    std::partial_sum(lists.starts_.begin(), lists.starts_.end(), lists.starts_.begin());
    lists.items_.resize(lists.starts_.back());
    visit([&](std::uint32_t list, std::uint32_t item) { lists.items_[lists.starts_[list + 1]++] = item; });
    lists.starts_.pop_back();
    return lists;
  }

  void push_back(std::span<const std::uint32_t> list) {
    for (const std::uint32_t item : list) items_.push_back(item);
    starts_.push_back(static_cast<std::uint32_t>(items_.size()));
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::size_t item_count() const { return items_.size(); }
  std::span<const std::uint32_t> operator[](std::size_t list) const {
    return {items_.data() + starts_[list], items_.data() + starts_[list + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_ = {0};
  std::vector<std::uint32_t> items_;
};

/// A set of indices that empties in constant time.
class Marks {
 public:
  explicit Marks(std::size_t count) : stamps_(count, 0) {}

  bool contains(std::uint32_t index) const { return stamps_[index] == now_; }
  /// Whether the index is new.
  bool insert(std::uint32_t index) { return std::exchange(stamps_[index], now_) != now_; }
  void erase(std::uint32_t index) { stamps_[index] = 0; }
  void clear() {
    if (++now_ != 0) return;
    std::ranges::fill(stamps_, 0);
    now_ = 1;
  }

 private:
  std::vector<std::uint32_t> stamps_;
  std::uint32_t now_ = 1;
};

/// Gives indices new numbers from 0, in the order in which they are first met.
class Numbering {
 public:
  explicit Numbering(std::size_t count) : numbers_(count, unmet) {}

  std::uint32_t number(std::uint32_t index) {
    if (numbers_[index] == unmet) {
      numbers_[index] = static_cast<std::uint32_t>(met_.size());
      met_.push_back(index);
    }
    return numbers_[index];
  }
  std::size_t size() const { return met_.size(); }
  /// The index that has a number.
  std::uint32_t operator[](std::size_t number) const { return met_[number]; }

 private:
  static constexpr std::uint32_t unmet = -1;

  std::vector<std::uint32_t> numbers_;
  std::vector<std::uint32_t> met_;
};

/// Indices by rising key, then by rising index.
template <class Key>
using MinQueue =
    std::priority_queue<std::pair<Key, std::uint32_t>, std::vector<std::pair<Key, std::uint32_t>>, std::greater<>>;

template <class Item>
Item take_last(std::vector<Item>& items) {
  const Item last = items.back();
  items.pop_back();
  return last;
}

}  // namespace tautomer::extract
