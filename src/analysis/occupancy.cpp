#include "analysis/occupancy.hpp"

#include <algorithm>

namespace wg::analysis {
namespace {

struct SmLimits {
  int architecture;
  int64_t warps;
  int64_t blocks;
  int64_t shared_kib;
};

constexpr SmLimits kSmLimits[] = {{70, 64, 32, 96},   {75, 32, 16, 64},   {80, 64, 32, 164},  {86, 48, 16, 100},
                                  {87, 48, 16, 164},  {89, 48, 24, 100},  {90, 64, 32, 228},  {100, 64, 32, 228},
                                  {103, 64, 32, 228}, {110, 48, 24, 228}, {120, 48, 24, 100}, {121, 48, 24, 100}};

int64_t rounded_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

std::optional<Occupancy> occupancy_of(int architecture, int64_t threads, int64_t registers, int64_t shared_bytes) {
  const auto* sm = std::ranges::find(kSmLimits, architecture, &SmLimits::architecture);
  if (sm == std::end(kSmLimits) || threads <= 0) return std::nullopt;
  constexpr int64_t kQuarters = 4;
  constexpr int64_t kRegistersOfAQuarter = 16384;
  const int64_t warps = rounded_up(threads, 32) / 32;
  // From Ampere on the driver keeps a KiB of each block's shared memory.
  const int64_t shared = architecture >= 80 ? rounded_up(shared_bytes + 1024, 128) : rounded_up(shared_bytes, 256);
  const std::array<int64_t, 4> allowed = {
      sm->warps / warps,
      kRegistersOfAQuarter / rounded_up(32 * std::max<int64_t>(registers, 1), 256) * kQuarters / warps,
      sm->shared_kib * 1024 / std::max<int64_t>(shared, 1), sm->blocks};
  const auto* least = std::ranges::min_element(allowed);
  if (*least <= 0) return std::nullopt;
  return Occupancy{*least, *least * warps, sm->warps, static_cast<OccupancyLimit>(least - allowed.begin())};
}

}  // namespace wg::analysis
