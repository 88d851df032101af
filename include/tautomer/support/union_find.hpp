#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <vector>

namespace tautomer {

/// Disjoint sets of the members numbered from 0. `Member` is an unsigned integer or an `Id`. The root of a set is its
/// smallest member, so an old set keeps its name. Threads may work at once on sets that they do not share.
template <class Member = std::size_t, class Allocator = std::allocator<Member>>
class UnionFind {
 public:
  explicit UnionFind(std::size_t count = 0) { grow(count); }

  std::size_t size() const { return parents_.size(); }
  std::size_t memory() const { return parents_.capacity() * sizeof(Member); }

  /// A new member, in a set of its own or in that of `root`.
  Member add() { return add_to(Member(size())); }
  Member add_to(Member root) {
    parents_.push_back(root);
    return Member(size() - 1);
  }

  /// Adds `count` members, each in a set of its own.
  void grow(std::size_t count) {
    const std::size_t first = size();
    parents_.resize(first + count);
    for (std::size_t member = first; member < first + count; ++member) parents_[member] = Member(member);
  }

  /// Halves the path. After `flatten` it writes nothing, so that threads may share it.
  Member find(Member member) const {
    Member up = parent(member);
    for (Member above = parent(up); above != up; above = parent(up)) {
      parents_[index(member)] = above;
      member = above;
      up = parent(member);
    }
    return up;
  }
  /// As `find`, but it never writes.
  Member root(Member member) const {
    for (Member up = parent(member); up != member; up = parent(member)) member = up;
    return member;
  }
  /// The root after `flatten`, and usually otherwise. It never writes.
  Member parent(Member member) const { return parents_[index(member)]; }

  /// For two roots, of which `kept` is the smaller.
  void link(Member kept, Member lost) { parents_[index(lost)] = kept; }
  void unite(Member a, Member b) {
    const auto [kept, lost] = std::minmax({find(a), find(b)});
    if (kept != lost) link(kept, lost);
  }
  /// Makes the member's root its parent.
  void compress(Member member) { parents_[index(member)] = find(member); }
  void flatten() {
    for (Member& up : parents_) up = parent(up);
  }

  /// Splits `items` by the set of `member_of(item)`, keeping their order within and among the parts.
  template <class Item, class MemberOf>
  std::vector<std::vector<Item>> partition(const std::vector<Item>& items, const MemberOf& member_of) const {
    std::vector<std::vector<Item>> parts;
    std::vector<std::size_t> part_of(size());  // Counts from 1.
    for (const Item& item : items) {
      std::size_t& part = part_of[index(find(member_of(item)))];
      if (part == 0) {
        parts.emplace_back();
        part = parts.size();
      }
      parts[part - 1].push_back(item);
    }
    return parts;
  }

 private:
  static std::size_t index(Member member) {
    if constexpr (std::integral<Member>) {
      return member;
    } else {
      return member.index();
    }
  }

  mutable std::vector<Member, Allocator> parents_;
};

}  // namespace tautomer
