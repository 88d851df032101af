#pragma once

#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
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
    if (key.size() >= std::tuple_size_v<Short>) return find_or_make(long_, {key.begin(), key.end()}, make);
    Short padded{static_cast<std::uint32_t>(key.size())};
    for (std::size_t at = 0; at < key.size(); ++at) padded[at + 1] = key[at];
    return find_or_make(short_, padded, make);
  }

 private:
  /// The length, and then the numbers.
  using Short = std::array<std::uint32_t, 8>;

  struct Hash {
    std::size_t operator()(const Short& key) const {
      const auto words = std::bit_cast<std::array<std::uint64_t, 4>>(key);
      return (words[0] * 0x9e3779b97f4a7c15ULL) + std::rotl(words[1] * 0xbf58476d1ce4e5b9ULL, 17) +
             std::rotl(words[2] * 0x94d049bb133111ebULL, 31) + std::rotl(words[3] * 0xd6e8feb86659fd93ULL, 47);
    }
  };
  struct Equal {
    bool operator()(const Short& a, const Short& b) const {
      return __builtin_memcmp(a.data(), b.data(), sizeof(Short)) == 0;
    }
  };

  template <class Table, class Make>
  Mapped& find_or_make(Table& table, const typename Table::key_type& key, const Make& make) {
    if (const auto found = table.find(key); found != table.end()) return *found->second;
    Mapped made = make();
    return *table.emplace(key, &values_.emplace_back(std::move(made))).first->second;
  }

  boost::unordered_flat_map<Short, Mapped*, Hash, Equal> short_;
  boost::unordered_flat_map<std::vector<std::uint32_t>, Mapped*> long_;
  std::deque<Mapped> values_;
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
