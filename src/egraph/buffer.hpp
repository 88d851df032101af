#pragma once

#include <cstddef>
#include <vector>

namespace tautomer::egraph {

/// Blocks start at a cache line.
void* allocate_block(std::size_t bytes);
void free_block(void* block, std::size_t bytes) noexcept;

/// Puts large arrays on huge pages, where random access misses the TLB far less and first touch faults far less, and
/// hands them back to the system as soon as they are freed.
template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() = default;
  template <class Other>
  explicit BlockAllocator(const BlockAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_block(block, count * sizeof(T)); }
  /// `resize` leaves new elements unset, so that the threads that fill them are the first to touch their pages.
  void construct(T* /*element*/) {}
  friend bool operator==(BlockAllocator, BlockAllocator) = default;
};

template <class T>
using Buffer = std::vector<T, BlockAllocator<T>>;

template <class... Vectors>
std::size_t bytes_of(const Vectors&... vectors) {
  return ((vectors.capacity() * sizeof(typename Vectors::value_type)) + ...);
}

/// Resizes a buffer whose contents are not needed, without holding its old and its new block at once.
template <class T>
void renew(Buffer<T>& buffer, std::size_t size) {
  if (size > buffer.capacity()) {
    buffer = Buffer<T>();
    buffer.reserve(size + (size / 4));
  }
  buffer.resize(size);
}

}  // namespace tautomer::egraph
