#include "explain/scenario.hpp"

#include <algorithm>
#include <cmath>

namespace wg::explain {
namespace {

using sass::kLanes;
using sass::kLineBytes;
using sass::kSectorBytes;

// Rates of an SM and latencies in its cycles. They differ little from Volta to Blackwell, and only their proportions
// reach an estimate, which is scaled to the time that was measured.
constexpr double kIssuedPerCycle = 4;
constexpr double kIntegerLanes = 64;
constexpr double kSpecialLanes = 16;
constexpr double kCyclesOfAMemoryInstruction = 2;
constexpr double kCyclesOfABarrier = 2;
constexpr double kL2ReadCycles = 0.7;
constexpr double kL2WriteCycles = 1.6;
// A request costs as much as this many sectors, however few it asks for.
constexpr double kSectorsOfARequest = 2;
constexpr double kL2AtomicCycles = 2;
constexpr double kCyclesBetweenUpdates = 3.5;
constexpr double kCyclesBetweenBlocks = 1.2;
constexpr double kL1Latency = 40;
constexpr double kL2Latency = 280;
constexpr double kDramLatency = 900;
constexpr double kBarrierLatency = 40;
constexpr double kWarpStartLatency = 400;

double lines_moved(const Item& item) { return item.working_threads * item.bytes / kLineBytes; }

// In cycles of one SM, had it all the work.
void add_demands(const Item& item, int architecture, Times& cycles) {
  const double lanes = kLanes * item.executions;
  cycles[Unit::kIssue] += item.executions / kIssuedPerCycle;
  const bool has_fast_doubles = f64_lanes(architecture) > kSpecialLanes;
  if (item.sort == Sort::kFloat) cycles[Unit::kFma] += lanes / f32_lanes(architecture);
  if (item.sort == Sort::kMultiply) cycles[Unit::kFma] += lanes / f32_lanes(architecture);
  if (item.sort == Sort::kBarrier) cycles[Unit::kBarriers] += item.executions * kCyclesOfABarrier;
  // Even updates that never meet take a cycle for each sector.
  if (item.sort == Sort::kGlobalAtomic) cycles[Unit::kAtomics] += item.sectors;
  if (item.sort == Sort::kInteger) cycles[Unit::kAlu] += lanes / kIntegerLanes;
  if (item.sort == Sort::kDouble || (item.sort == Sort::kDoubleConversion && !has_fast_doubles))
    cycles[Unit::kF64] += lanes / f64_lanes(architecture);
  if (item.sort == Sort::kSpecial || (item.sort == Sort::kDoubleConversion && has_fast_doubles))
    cycles[Unit::kSpecial] += lanes / kSpecialLanes;
  if (sass::is_memory(item.sort) || item.sort == Sort::kShuffle) {
    const double passes = sass::is_shared(item.sort) ? item.wavefronts : std::max(item.lines, lines_moved(item));
    cycles[Unit::kL1] += std::max(passes, kCyclesOfAMemoryInstruction * item.working_threads / kLanes);
  }
  if (sass::is_global(item.sort) && item.sectors > 0) {
    const double per_sector = item.sort == Sort::kGlobalAtomic  ? kL2AtomicCycles
                              : item.sort == Sort::kGlobalStore ? kL2WriteCycles
                                                                : kL2ReadCycles;
    cycles[Unit::kL2] += item.l2_sectors * per_sector * std::max(1.0, kSectorsOfARequest * item.lines / item.sectors);
  }
  // Stores go through L1.
  if (item.sort == Sort::kLocalStore)
    cycles[Unit::kL2] += kL2WriteCycles * lines_moved(item) * kLineBytes / kSectorBytes;
}

double load_latency(const Item& item, double dram_share) {
  if (sass::is_local(item.sort)) return 2 * kL1Latency;
  const double from_l2 = item.sectors > 0 ? item.l2_sectors / item.sectors : 1;
  const double lines = item.executions > 0 ? item.lines / item.executions : 0;
  // A batch waits for its slowest load, so a few misses count as many.
  return kL1Latency + 2 * lines +
         std::sqrt(from_l2) * (kL2Latency + std::sqrt(dram_share) * (kDramLatency - kL2Latency));
}

}  // namespace

int f64_lanes(int architecture) {
  return architecture == 90 || architecture == 100 ? 64 : architecture == 70 || architecture == 80 ? 32 : 2;
}

int f32_lanes(int architecture) { return architecture <= 80 ? 64 : 128; }

double sm_cycles(const Item& item, int architecture) {
  Times cycles;
  add_demands(item, architecture, cycles);
  // An SM's tensor cores do about this many flops of 16 bits in a cycle.
  constexpr double kMatrixFlops = 2048;
  return std::max(std::ranges::max(cycles.unit_ns), item.executions * item.matrix_flops / kMatrixFlops);
}

Times price(const Scenario& scenario, const Card& card, double clock_mhz) {
  const double cycle_ns = 1e3 / clock_mhz;
  Times times;
  for (const Item& item : scenario.items) add_demands(item, card.architecture, times);
  for (double& unit : times.unit_ns) unit *= cycle_ns / card.multiprocessors;

  std::array<double, enum_names(analysis::Math{}).size()> flops{};
  for (const Item& item : scenario.items) flops[static_cast<size_t>(item.math)] += item.executions * item.matrix_flops;
  for (size_t math = 0; math < flops.size(); ++math) {
    if (flops[math] == 0) continue;
    // Where the peak is not published, tensor cores are at least twice as fast as the plain ones.
    const double least = 4.0 * f32_lanes(card.architecture) * card.multiprocessors * clock_mhz * 1e6;
    times[Unit::kTensor] +=
        1e9 * flops[math] / analysis::peak_flops_per_s(card, static_cast<analysis::Math>(math)).value_or(least);
  }
  if (const double peak = analysis::peak_bytes_per_s(card); peak > 0)
    times[Unit::kDram] = 1e9 * (scenario.dram_read_bytes + scenario.dram_written_bytes) / peak;
  for (const Item& item : scenario.items)
    times[Unit::kAtomics] = std::max(times[Unit::kAtomics], item.serial_updates * kCyclesBetweenUpdates * cycle_ns);
  times[Unit::kBlocks] = scenario.blocks * kCyclesBetweenBlocks * cycle_ns;

  const double l2_read_bytes = kSectorBytes * scenario.sum([](const Item& item) {
    return item.sort == Sort::kGlobalLoad || item.sort == Sort::kAsyncCopy ? item.l2_sectors : 0;
  });
  const double dram_share = l2_read_bytes > 0 ? std::min(1.0, scenario.dram_read_bytes / l2_read_bytes) : 0;
  times[Wait::kExecution] = scenario.blocks * scenario.warps_per_block * kWarpStartLatency;
  for (const Item& item : scenario.items) {
    times[Wait::kMemory] += item.waits * load_latency(item, dram_share);
    times[Wait::kExecution] += item.executions * item.cycles + item.wavefronts;
    times[Wait::kBarrier] += item.awaited_executions * item.cycles;
    if (item.sort == Sort::kBarrier) times[Wait::kBarrier] += item.executions * kBarrierLatency;
  }
  const double blocks_at_once = std::min(scenario.blocks, scenario.resident_blocks * card.multiprocessors);
  for (double& wait : times.wait_ns)
    wait *= cycle_ns * scenario.wave_rounding / (blocks_at_once * scenario.warps_per_block);
  return times;
}

}  // namespace wg::explain
