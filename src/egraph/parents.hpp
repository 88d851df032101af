#pragma once

#include <cstdint>
#include <span>

#include "row.hpp"

namespace tautomer::egraph {

/// For each class, a list of the classes that have it as a child. A list may repeat a class, or name one that no longer
/// has such a node.
class Parents {
 public:
  void add(ClassId parent, std::span<const ClassId> children) {
    for (const ClassId child : children) {
      if (child.index() >= heads_.size()) heads_.resize(child.index() + 1, none);
      std::uint32_t& head = heads_[child.index()];
      if (head != none && links_[head].parent == parent) continue;
      links_.push_back({parent, head});
      head = static_cast<std::uint32_t>(links_.size() - 1);
    }
  }

  template <class Visit>
  void for_each(ClassId child, const Visit& visit) const {
    if (child.index() >= heads_.size()) return;
    for (std::uint32_t at = heads_[child.index()]; at != none; at = links_[at].next) visit(links_[at].parent);
  }

  std::size_t memory() const { return bytes_of(heads_, links_); }

 private:
  static constexpr std::uint32_t none = 0xffff'ffff;

  struct Link {
    ClassId parent;
    std::uint32_t next;
  };

  Buffer<std::uint32_t> heads_;
  Buffer<Link> links_;
};

}  // namespace tautomer::egraph
