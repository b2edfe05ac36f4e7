#include <algorithm>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "explain/rules.hpp"

namespace wg::explain {
namespace {

using analysis::OccupancyLimit;

// A grid that fills no more than this share of the card is what holds its warps back.
constexpr double kSmallGridWaves = 0.5;

double waves_of(const Case& subject, const Scenario& scenario) {
  return scenario.blocks / (scenario.resident_blocks * subject.card.multiprocessors);
}

// Into how many parts a thread's work could be split. One that loads many elements in turn can hand some to others. A
// long chain of arithmetic seldom can, and is only asked to where whole SMs are idle.
double parts_of_a_thread(const Case& subject, const Scenario& scenario) {
  if (subject.is_partial) return INFINITY;
  constexpr double kShortestThread = 32;
  const bool counts_all = scenario.blocks < subject.card.multiprocessors;
  const double parts = scenario.sum(
      [&](const Item& item) { return std::max(item.waits, counts_all ? item.executions / kShortestThread : 0); });
  return std::max(1.0, parts / (scenario.blocks * scenario.warps_per_block));
}

// What holds it back, and what to do.
std::pair<std::string, std::string> limit_and_advice(const Case& subject) {
  const Observation* launch = subject.launch;
  switch (subject.occupancy->limit) {
    case OccupancyLimit::kRegisters:
      return {wg::format("its {} registers a thread",
                         launch != nullptr ? launch->registers : subject.kernel->facts.registers),
              "let each thread hold less, or ask for more blocks in __launch_bounds__ and see that it does not spill"};
    case OccupancyLimit::kSharedMemory:
      return {wg::format("its {} of shared memory a block",
                         format_bytes(static_cast<double>(launch != nullptr ? launch->shared_bytes
                                                                            : subject.kernel->facts.shared_bytes))),
              "ask for less shared memory, or share it among more threads"};
    default:
      return {wg::format(
                  "its blocks of {}",
                  plural(launch != nullptr ? launch->threads() : subject.kernel->facts.threads.value_or(0), "thread")),
              "use blocks of 128 to 512 threads"};
  }
}

}  // namespace

std::optional<Diagnosis> mend_low_occupancy(const Case& subject, Scenario& scenario) {
  if (!subject.occupancy || feeds_tensor_cores(scenario)) return std::nullopt;
  const analysis::Occupancy& occupancy = *subject.occupancy;
  const bool is_launched = subject.launch != nullptr;
  if (occupancy.share() > (is_launched ? 0.5 : 0.25) || (is_launched && waves_of(subject, scenario) <= kSmallGridWaves))
    return std::nullopt;
  const auto [limit, advice] = limit_and_advice(subject);
  // Registers can seldom be more than halved.
  const double more = std::min(1 / occupancy.share(), occupancy.limit == OccupancyLimit::kRegisters ? 2.0 : 64.0);
  if (occupancy.limit == OccupancyLimit::kBlocks) {
    scenario.blocks /= 2 * more, scenario.warps_per_block *= 2 * more, scenario.resident_blocks /= 2;
  } else {
    scenario.resident_blocks *= more;
  }
  if (const double waves = is_launched ? waves_of(subject, scenario) : 2; waves <= 1) {
    scenario.wave_rounding = 1;
    // A grid that was sized for what an SM holds grows with that.
    scenario.blocks *= std::min(1 / waves, parts_of_a_thread(subject, scenario));
  }
  const bool assumes_block = !is_launched && !subject.kernel->facts.required_block;
  return Diagnosis{wg::format("an SM holds {} of its {} warps, too few to hide their waits, because of {}",
                              occupancy.warps, occupancy.most_warps, limit),
                   advice,
                   assumes_block ? std::optional(wg::format("That is for blocks of {:.0f} threads.",
                                                            sass::kLanes * subject.actual.warps_per_block))
                                 : std::nullopt};
}

std::optional<Diagnosis> mend_small_grid(const Case& subject, Scenario& scenario) {
  if (subject.launch == nullptr) return std::nullopt;
  const int multiprocessors = subject.card.multiprocessors;
  const double waves = waves_of(subject, scenario);
  const bool leaves_some_idle = scenario.blocks < multiprocessors;
  if (!leaves_some_idle && (waves > kSmallGridWaves || feeds_tensor_cores(scenario))) return std::nullopt;
  const double more =
      std::min(parts_of_a_thread(subject, scenario), feeds_tensor_cores(scenario) ? scenario.imbalance : 1 / waves);
  const std::string detail =
      leaves_some_idle
          ? wg::format("its {} {} of the {} SMs idle",
                       plural(std::llround(scenario.blocks), "block leaves", "blocks leave"),
                       multiprocessors - std::llround(scenario.blocks), multiprocessors)
          : wg::format("its {} blocks fill {} of what the {} SMs can hold at once",
                       format_count(std::llround(scenario.blocks)), format_percent(waves), multiprocessors);
  scenario.blocks *= more;
  // Smaller blocks spread the same threads over more SMs.
  if (leaves_some_idle) scenario.imbalance = std::max(1.0, scenario.imbalance / (more * scenario.warps_per_block));
  return Diagnosis{detail, wg::format("split the work into more blocks, {} or more, or batch several launches into one",
                                      format_count(std::llround(subject.actual.resident_blocks * multiprocessors)))};
}

std::optional<Diagnosis> mend_tail(const Case& subject, Scenario& scenario) {
  const int multiprocessors = subject.card.multiprocessors;
  constexpr double kEvenEnough = 1.1;
  if (subject.launch == nullptr || scenario.blocks <= multiprocessors ||
      std::max(scenario.imbalance, scenario.wave_rounding) < kEvenEnough)
    return std::nullopt;
  const double at_once = scenario.resident_blocks * multiprocessors;
  const double waves = waves_of(subject, scenario);
  const double per_sm = scenario.blocks / multiprocessors;
  const double by_shape = std::max(std::ceil(per_sm) / per_sm, waves > 1 ? std::ceil(waves) / waves : 1);
  const double imbalance = std::exchange(scenario.imbalance, 1);
  scenario.wave_rounding = 1;
  const std::string blocks = format_count(std::llround(scenario.blocks));
  if (imbalance > kEvenEnough * by_shape) {
    return Diagnosis{
        wg::format("some blocks take longer than others, so the busiest SM works {:.2g} times as long as the mean",
                   imbalance),
        "split the long blocks, or start them first"};
  }
  return Diagnosis{
      waves > 1
          ? wg::format("its {} blocks run {:.0f} at a time, in {:.2f} waves, and the last leaves {} of the card idle",
                       blocks, at_once, waves, format_percent(std::ceil(waves) - waves))
          : wg::format("its {} blocks give some of the {} SMs {:.0f} and the others {:.0f}", blocks, multiprocessors,
                       std::ceil(per_sm), std::floor(per_sm)),
      wg::format("use smaller blocks, or a number of them at or just under a multiple of {:.0f}",
                 waves > 1 ? at_once : multiprocessors)};
}

}  // namespace wg::explain
