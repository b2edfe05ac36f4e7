#pragma once

#include <cstddef>

namespace wg {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Asks for huge pages in fresh memory, where the system gives them on request. Taking 4 KiB pages one fault at a time
// costs as much as parsing what goes into them.
void prefer_huge_pages(void* memory, size_t size);

// Takes in one step the pages of memory that is about to be written all over.
void take_pages(void* memory, size_t size);

// resize(), for a large string or vector.
template <typename Container>
void resize_at_once(Container& container, size_t size) {
  container.reserve(size);
  take_pages(container.data(), size * sizeof(*container.data()));
  container.resize(size);
}

}  // namespace wg
