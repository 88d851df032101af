#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

namespace tautomer {

/// A 32-bit index that cannot be mistaken for one with another `Tag`. The default value names nothing.
template <class Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(std::size_t index) : index_(static_cast<std::uint32_t>(index)) {}

  constexpr std::uint32_t index() const { return index_; }
  constexpr bool valid() const { return index_ != none; }

  friend constexpr auto operator<=>(Id, Id) = default;
  friend constexpr std::size_t hash_value(Id id) { return id.index_; }

 private:
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t index_ = none;
};

}  // namespace tautomer

template <class Tag>
struct std::hash<tautomer::Id<Tag>> {
  std::size_t operator()(tautomer::Id<Tag> id) const noexcept { return id.index(); }
};
