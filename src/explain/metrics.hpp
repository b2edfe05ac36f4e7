#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "explain/observation.hpp"
#include "explain/scenario.hpp"

// NVIDIA's counters and states of a warp, and what they mean here.
namespace wg::explain {

// All to ask a card for. A chip may lack some, and then those of another name stand in or the figure stays unknown.
std::vector<std::string> metric_names();

enum class Count {
  kInstructions,
  kThreadInstructions,
  kDramReadBytes,
  kDramWrittenBytes,
  kL2Sectors,
  kLoadRequests,
  kLoadSectors,
  kStoreRequests,
  kStoreSectors,
  kAtomicRequests,
  kAtomicSectors,
  kLocalRequests,
  kLocalSectors,
  kSharedWavefronts,
  kBankConflicts,
  kMeanActiveCycles,
  kMostActiveCycles,
};

std::optional<double> count_of(Count count, const Observation& launch);
// The time that the unit was at work, on average over the card.
std::optional<double> busy_ns_of(Unit unit, const Observation& launch);
// Under the names of our JSON.
std::map<std::string, double> shown_counters(const Observation& launch);

struct Stall {
  std::string_view reason;
  // Nothing where the warp queues for a busy unit.
  std::optional<Wait> wait;
};

Stall stall_named(std::string_view state);
// In proportion to the time that warps spend on each. Nothing from too few samples.
std::optional<std::array<double, kWaits>> wait_shares_of(std::span<const InstructionSamples> samples);

}  // namespace wg::explain
