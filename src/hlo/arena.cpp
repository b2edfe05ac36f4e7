#include "hlo/arena.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/pages.hpp"

namespace wg::hlo {

// Small modules stay small. One that has outgrown the first few blocks goes on in huge pages.
void Arena::add_block(size_t least_size) {
  constexpr size_t kFirstSize = 1024;
  constexpr size_t kSmallModuleSize = kHugePageBytes / 8;
  const size_t unit = total_size_ < kSmallModuleSize ? kFirstSize : kHugePageBytes;
  const size_t size = (std::max(least_size, std::min(total_size_, kHugePageBytes)) + unit - 1) / unit * unit;
  next_ = static_cast<char*>(std::aligned_alloc(unit, size));
  if (next_ == nullptr) throw std::bad_alloc();
  blocks_.emplace_back(next_, std::free);
  prefer_huge_pages(next_, size);
  total_size_ += size;
  room_ = size;
}

}  // namespace wg::hlo
