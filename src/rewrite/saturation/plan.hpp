#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tautomer/rewrite/tensor_rules.hpp"

namespace tautomer::rewrite {

/// A hash table whose keys are short lists of numbers, looked up without allocating.
template <class Mapped>
class ListMap {
 public:
  /// The entry for `key`, made by `make` if it is new. The reference lasts as long as the table.
  template <class Make>
  Mapped& get(std::span<const std::uint32_t> key, const Make& make) {
    const std::string_view bytes(reinterpret_cast<const char*>(key.data()), key.size_bytes());
    if (const auto found = table_.find(bytes); found != table_.end()) return *found->second;
    auto made = std::make_unique<Mapped>(make());
    return *table_.emplace(bytes, std::move(made)).first->second;
  }

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view bytes) const { return std::hash<std::string_view>()(bytes); }
  };

  boost::unordered_flat_map<std::string, std::unique_ptr<Mapped>, Hash, std::equal_to<>> table_;
};

struct Plans {
  std::vector<RewritePlan> plans;
  /// The rules before this position have been tried.
  std::size_t tried = 0;
};

/// The plans of one rule set, by pattern and by what its variables are bound to.
class PlanCache {
 public:
  /// Forgets the plans of any other set. Holding on to `set` keeps its address from being used again.
  template <class Set>
  ListMap<Plans>& of(const std::shared_ptr<Set>& set) {
    if (set_.get() != set.get()) {
      set_ = set;
      plans_ = {};
    }
    return plans_;
  }

 private:
  std::shared_ptr<const void> set_;
  ListMap<Plans> plans_;
};

template <class Item>
using ShortList = boost::container::small_vector<Item, 16>;

template <class Item>
std::span<const Item> items(const ShortList<Item>& list) {
  return {list.data(), list.size()};
}

}  // namespace tautomer::rewrite
