#pragma once

#include "buffer.hpp"
#include "tautomer/egraph/egraph.hpp"

namespace tautomer::egraph {

/// Disjoint sets whose root is the smallest id. Old classes thus keep their names, and their rows stay unchanged.
class UnionFind {
 public:
  std::size_t size() const { return parents_.size(); }
  std::size_t memory() const { return bytes_of(parents_); }

  /// A new id: a root, or else a member of the set of `root`.
  ClassId add(ClassId root = {}) {
    const ClassId id(parents_.size());
    parents_.push_back(root.valid() ? root : id);
    return id;
  }

  /// Halves the path. After `flatten` it writes nothing, so that threads may share it.
  ClassId find(ClassId id) const {
    ClassId up = parent(id);
    for (ClassId above = parent(up); above != up; above = parent(up)) {
      parents_[id.index()] = above;
      id = above;
      up = parent(id);
    }
    return up;
  }

  /// The root after `flatten`, and usually otherwise. It never writes.
  ClassId parent(ClassId id) const { return parents_[id.index()]; }

  /// For two roots, of which `kept` is the smaller.
  void link(ClassId kept, ClassId lost) { parents_[lost.index()] = kept; }

  void flatten() {
    for (ClassId& up : parents_) up = parent(up);
  }

 private:
  mutable Buffer<ClassId> parents_;
};

}  // namespace tautomer::egraph
