#pragma once

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

namespace tautomer {

/// Numbers distinct items from 0, in the order in which it meets them. References to them last as long as it does.
template <class Item, class Hash = boost::hash<Item>>
class Interner {
 public:
  Interner() = default;
  Interner(const Interner& other) {
    for (const Item& item : other.items_) intern(item);
  }
  Interner& operator=(const Interner&) = delete;

  /// `key` is an item, or something that makes one and hashes and compares as it does, such as a view of a string.
  template <class Key>
  std::uint32_t intern(const Key& key) {
    if (const auto found = numbers_.find(&key); found != numbers_.end()) return found->second;
    const auto number = static_cast<std::uint32_t>(items_.size());
    numbers_.emplace(&items_.emplace_back(key), number);
    return number;
  }
  template <class Key>
  std::optional<std::uint32_t> find(const Key& key) const {
    const auto found = numbers_.find(&key);
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
  }
  const Item& operator[](std::size_t number) const { return items_[number]; }
  std::size_t size() const { return items_.size(); }

 private:
  struct ByValue {
    using is_transparent = void;
    std::size_t operator()(const auto* item) const { return Hash()(*item); }
    bool operator()(const auto* a, const auto* b) const { return *a == *b; }
  };

  std::deque<Item> items_;
  boost::unordered_flat_map<const Item*, std::uint32_t, ByValue, ByValue> numbers_;
};

}  // namespace tautomer
