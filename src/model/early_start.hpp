#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>

namespace wg {

// From Hopper on, XLA and cuBLAS let a kernel start before the one ahead of it in the stream has ended (programmatic
// dependent launch). It then waits, and profilers count that in its duration.
class EarlyStarts {
 public:
  // Takes one device's work in order of start, and gives how long this waited. What ends first did not wait.
  int64_t wait_ns(uint64_t stream, int64_t start_ns, int64_t end_ns) {
    int64_t& free_at_ns = free_at_ns_.try_emplace(stream, start_ns).first->second;
    return end_ns <= free_at_ns ? 0 : std::max(start_ns, std::exchange(free_at_ns, end_ns)) - start_ns;
  }

 private:
  std::unordered_map<uint64_t, int64_t> free_at_ns_;
};

}  // namespace wg
