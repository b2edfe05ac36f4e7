#pragma once

#include <cstddef>
#include <functional>

namespace wg {

// Calls `work` for each index below `count`, on up to `threads` threads; 0 means one for each usable core.
// After an exception no further index is started, and it is thrown again here.
void parallel_for(size_t count, const std::function<void(size_t)>& work, size_t threads = 0);

}  // namespace wg
