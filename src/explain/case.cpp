#include "explain/case.hpp"

#include <algorithm>
#include <cmath>

#include "explain/counted.hpp"
#include "explain/metrics.hpp"
#include "sass/walk.hpp"

namespace wg::explain {
namespace {

using sass::kLanes;

analysis::Math math_of(const sass::Instruction& instruction) {
  using enum analysis::Math;
  if (instruction.opcode.starts_with('D')) return kF64;
  if (instruction.opcode.starts_with('Q') || instruction.opcode.starts_with('O')) return kFp8;
  if (instruction.opcode.starts_with('I') || instruction.opcode.starts_with('B')) return kS8;
  if (instruction.has("TF32") || instruction.opcode.starts_with('F')) return kTf32;
  return instruction.has("BF16") ? kBf16 : kF16;
}

std::vector<Item> items_of(const sass::Kernel& kernel, const std::vector<sass::Activity>& activities) {
  std::vector<Item> items;
  items.reserve(kernel.code.size());
  for (const sass::Instruction& instruction : kernel.code) {
    Item& item = items.emplace_back(Item{activities[items.size()], instruction.sort, instruction.bytes});
    item.cycles = instruction.cycles;
    item.is_product = instruction.is_product;
    item.gathers = instruction.gathers;
    item.is_in_loop = instruction.depth > 0;
    item.math = math_of(instruction);
    if (item.sort == Sort::kTensor) item.matrix_flops = instruction.matrix_flops();
    if (instruction.awaits) {
      Item& load = items[*instruction.awaits];
      if (load.working_threads > 0) load.waits += std::min(item.executions, load.executions);
    }
  }
  return items;
}

void add_work(Case& subject) {
  const Observation& launch = *subject.launch;
  if (subject.kernel == nullptr) {
    subject.actual.items = items_from_counters(launch, subject.card);
    subject.is_partial = subject.actual.items.empty();
    if (!subject.is_partial) return;
    // Work of which nothing is known is taken for a product, which few warps can do well.
    constexpr double kLength = 1000;
    const double executions = kLength * subject.actual.blocks * subject.actual.warps_per_block;
    subject.actual.items.push_back({{executions, kLanes * executions, kLanes * executions}, Sort::kTensor});
    return;
  }
  sass::Launch shape{.parameters = launch.parameters};
  std::ranges::copy(launch.grid, shape.grid.begin());
  std::ranges::copy(launch.block, shape.block.begin());
  sass::Profile profile = sass::walk(*subject.kernel, shape);
  recount_executions(launch, *subject.kernel, profile);
  subject.has_guesses = profile.has_guesses;
  subject.is_partial = profile.is_partial;
  subject.actual.items = items_of(*subject.kernel, profile.of);
  hold_to_counters(launch, profile.has_guesses, subject.actual.items);
  subject.distinct_bytes = profile.read_bytes + profile.written_bytes + profile.unplaced_bytes;
  // What is written last is still in L2 when the kernel ends, and warm data that fits there never leaves.
  const double kept_bytes = static_cast<double>(subject.card.l2_bytes) / 2;
  if (!launch.is_cold && subject.distinct_bytes <= kept_bytes) return;
  subject.actual.dram_read_bytes = profile.read_bytes + profile.unplaced_bytes;
  subject.actual.dram_written_bytes =
      launch.is_cold
          ? std::max(0.0, profile.written_bytes - kept_bytes * profile.written_bytes / subject.distinct_bytes)
          : profile.written_bytes;
}

// Without counters, the measured time is the only check on a walk.
bool is_refuted(const Case& subject) {
  const auto is_uncounted = [](const Item& item) {
    return item.executions > 0 && (item.sort == Sort::kTexture || item.sort == Sort::kBulkCopy);
  };
  if (std::ranges::any_of(subject.actual.items, is_uncounted)) return true;
  // The peak of memory is exact, and the other rates are not.
  const Times times = price(subject.actual, subject.card, subject.launch->clock_mhz);
  return times[Unit::kDram] > 1.1 * subject.launch->time_ns ||
         std::ranges::max(times.unit_ns) > 1.5 * subject.launch->time_ns;
}

void add_shape(Case& subject) {
  const Observation& launch = *subject.launch;
  Scenario& scenario = subject.actual;
  subject.occupancy =
      analysis::occupancy_of(subject.card.architecture, launch.threads(), launch.registers, launch.shared_bytes);
  scenario.blocks = static_cast<double>(launch.blocks());
  scenario.warps_per_block = std::ceil(static_cast<double>(launch.threads()) / kLanes);
  scenario.resident_blocks = subject.occupancy ? static_cast<double>(subject.occupancy->blocks) : 1;
  const double per_sm = scenario.blocks / subject.card.multiprocessors;
  const double waves = per_sm / scenario.resident_blocks;
  scenario.imbalance = std::ceil(per_sm) / per_sm;
  scenario.wave_rounding = waves > 1 && subject.occupancy ? std::ceil(waves) / waves : 1;
  const std::optional<double> most = count_of(Count::kMostActiveCycles, launch);
  const std::optional<double> mean = count_of(Count::kMeanActiveCycles, launch);
  if (!most || !(mean > 0) || per_sm <= 1) return;
  // SMs never start and end at quite the same moment.
  constexpr double kRaggedCycles = 3000;
  const double measured = (*most - kRaggedCycles) / *mean;
  scenario.imbalance = std::max(scenario.imbalance, measured);
  scenario.wave_rounding = std::max(scenario.wave_rounding, measured);
}

}  // namespace

Case case_of_launch(const Observation& launch, const sass::Kernel* kernel, const Card& card) {
  Case subject{card, kernel, &launch};
  add_shape(subject);
  add_work(subject);
  Scenario& actual = subject.actual;
  actual.dram_read_bytes = count_of(Count::kDramReadBytes, launch).value_or(actual.dram_read_bytes);
  actual.dram_written_bytes = count_of(Count::kDramWrittenBytes, launch).value_or(actual.dram_written_bytes);
  if (subject.has_guesses) subject.distinct_bytes = std::max(subject.distinct_bytes, actual.dram_read_bytes);
  if (!subject.has_counters() && is_refuted(subject)) subject.is_partial = true;
  return subject;
}

Case case_of_code(const sass::Kernel& kernel) {
  constexpr int64_t kUsualThreads = 256;
  const sass::CubinKernel& facts = kernel.facts;
  Case subject{
      .card = {.architecture = kernel.architecture}, .kernel = &kernel, .has_guesses = true, .is_partial = true};
  const int64_t threads = facts.threads.value_or(kUsualThreads);
  subject.occupancy = analysis::occupancy_of(kernel.architecture, threads, facts.registers, facts.shared_bytes);
  subject.actual.warps_per_block = std::ceil(static_cast<double>(threads) / kLanes);
  subject.actual.items = items_of(kernel, sass::profile_by_loops(kernel).of);
  return subject;
}

}  // namespace wg::explain
