#include "base/pages.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace wg {
namespace {

// Advice is only that: a kernel that refuses it leaves the memory as good as it was.
void advise(void* memory, size_t size, size_t alignment, int advice) {
  const uintptr_t first = (reinterpret_cast<uintptr_t>(memory) + alignment - 1) / alignment * alignment;
  const uintptr_t end = (reinterpret_cast<uintptr_t>(memory) + size) / alignment * alignment;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, advice);
}

}  // namespace

void prefer_huge_pages(void* memory, size_t size) { advise(memory, size, kHugePageBytes, MADV_HUGEPAGE); }

void take_pages(void* memory, size_t size) {
  // MADV_POPULATE_WRITE, from Linux 5.14, which older headers lack.
  constexpr int kPopulate = 23;
  constexpr size_t kLargestOrdinaryPage = size_t{64} << 10;
  prefer_huge_pages(memory, size);
  advise(memory, size, kLargestOrdinaryPage, kPopulate);
}

}  // namespace wg
