#include "buffer.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace tautomer::egraph {
namespace {

constexpr std::align_val_t cache_line{64};
constexpr std::size_t huge_page = std::size_t{2} << 20U;
/// From here on, clearing a whole huge page is quicker than faulting small ones in.
constexpr std::size_t smallest_mapped = huge_page / 4;

std::size_t round_up(std::size_t bytes) { return (bytes + huge_page - 1) & ~(huge_page - 1); }

}  // namespace

void* allocate_block(std::size_t bytes) {
  if (bytes < smallest_mapped) return ::operator new(bytes, cache_line);
  const std::size_t size = round_up(bytes);
  void* mapped = mmap(nullptr, size + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address) - address;
  char* block = static_cast<char*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(block + size, huge_page - lead);
#ifdef MADV_HUGEPAGE
  madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

void free_block(void* block, std::size_t bytes) noexcept {
  if (bytes < smallest_mapped) {
    ::operator delete(block, cache_line);
  } else {
    munmap(block, round_up(bytes));
  }
}

}  // namespace tautomer::egraph
