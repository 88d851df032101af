#pragma once

#include <cstdint>
#include <span>

#include "index.hpp"

namespace tautomer::egraph {

/// For each class, the rows of an index that have it as a child and are not subsumed.
class Uses {
 public:
  Uses() = default;
  Uses(const Index& index, std::size_t id_bound);

  /// Ascending, and each once.
  std::span<const std::uint32_t> of(ClassId id) const {
    return std::span(rows_).subspan(starts_[id.index()], starts_[id.index() + 1] - starts_[id.index()]);
  }
  bool built() const { return !starts_.empty(); }

 private:
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint32_t> rows_;
};

}  // namespace tautomer::egraph
