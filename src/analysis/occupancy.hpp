#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace wg::analysis {

enum class OccupancyLimit { kThreads, kRegisters, kSharedMemory, kBlocks };
constexpr auto enum_names(OccupancyLimit) {
  return std::to_array<std::string_view>({"threads", "registers", "shared_memory", "blocks"});
}

// How much of a kernel one SM can hold.
struct Occupancy {
  int64_t blocks = 0;
  int64_t warps = 0;
  int64_t most_warps = 0;
  OccupancyLimit limit = OccupancyLimit::kThreads;

  double share() const { return static_cast<double>(warps) / static_cast<double>(most_warps); }
};

// For a block of this many threads. Nothing for an architecture that is not in the table, or a block that cannot run.
std::optional<Occupancy> occupancy_of(int architecture, int64_t threads, int64_t registers, int64_t shared_bytes);

}  // namespace wg::analysis
