#include "explain/counted.hpp"

#include <algorithm>
#include <cmath>

#include "explain/metrics.hpp"
#include "sass/walk.hpp"

namespace wg::explain {
namespace {

using sass::kLanes;
using enum Count;

// A walk that comes this near needs no correction.
constexpr double kAgreement = 0.1;

double sum_over(const auto& items, const auto& figure) {
  double total = 0;
  for (const auto& item : items) total += figure(item);
  return total;
}

// For each instruction, the mean number of samples at which those of its stretch of straight code were being issued.
std::vector<double> issue_samples(const Observation& launch, const std::vector<sass::Instruction>& code) {
  std::vector<double> issued(code.size());
  for (const auto& [offset, states] : launch.samples) {
    const size_t position = offset / sass::kInstructionBytes;
    if (position < code.size() && states.contains("selected")) issued[position] += states.at("selected");
  }
  std::vector<bool> starts(code.size() + 1);
  starts.back() = true;
  for (size_t i = 0; i < code.size(); ++i) {
    for (const size_t target : code[i].targets) starts[target] = true;
    if (code[i].sort == Sort::kBranch) starts[i + 1] = true;
  }
  for (size_t first = 0, end = 1; end <= code.size(); ++end) {
    if (!starts[end]) continue;
    const std::span stretch = std::span(issued).subspan(first, end - first);
    std::ranges::fill(stretch, sum_over(stretch, std::identity()) / static_cast<double>(stretch.size()));
    first = end;
  }
  return issued;
}

// `excess` is what the card counted beyond the ideal, of `taken` against `ideal` in the items that `is_one` picks.
void share_out(double excess, double Item::* taken, double Item::* ideal, const auto& is_one,
               std::vector<Item>& items) {
  const double walked = sum_over(items, [&](const Item& item) { return is_one(item) ? item.*taken - item.*ideal : 0; });
  const double unknown = sum_over(items, [&](const Item& item) { return is_one(item) ? item.unknown_accesses : 0; });
  for (Item& item : items) {
    if (!is_one(item) || item.*taken == 0) continue;
    const double before = item.*taken;
    if (excess < walked) {
      item.*taken = item.*ideal + (before - item.*ideal) * std::max(excess, 0.0) / std::max(walked, 1.0);
    } else if (item.unknown_accesses > 0) {
      item.*taken += std::min((excess - walked) / unknown, kLanes - 1.0) * item.unknown_accesses;
      if (!sass::is_global(item.sort)) continue;
      item.l2_sectors += item.sectors - before;
      item.lines += item.sectors - before;
    }
  }
}

}  // namespace

void recount_executions(const Observation& launch, const sass::Kernel& kernel, sass::Profile& profile) {
  const std::optional<double> counted = count_of(kInstructions, launch);
  const double walked = sum_over(profile.of, [](const sass::Activity& activity) { return activity.executions; });
  if (!counted || *counted == 0) return;
  profile.is_partial = false;
  if (std::abs(walked / *counted - 1) < kAgreement) return;
  profile.has_guesses = true;
  const std::vector<double> issued = issue_samples(launch, kernel.code);
  const double samples = sum_over(issued, std::identity());
  constexpr double kFewestSamples = 50;
  const sass::Profile plain = sass::profile_by_loops(kernel);
  for (size_t i = 0; i < profile.of.size(); ++i) {
    sass::Activity& activity = profile.of[i];
    double executions = activity.executions * *counted / walked;
    // Where no sample fell, it ran too seldom for one.
    if (samples >= kFewestSamples)
      executions =
          issued[i] > 0 ? issued[i] * *counted / samples : std::min(activity.executions, *counted / samples / 8);
    if (activity.executions == 0 && executions > 0) {
      activity = plain.of[i];
      if (sass::is_memory(kernel.code[i].sort)) activity.unknown_accesses = activity.executions;
    }
    if (activity.executions > 0) activity.scale(executions / activity.executions);
  }
}

void hold_to_counters(const Observation& launch, bool has_guesses, std::vector<Item>& items) {
  const auto hold_sectors = [&](Count count, std::initializer_list<Sort> sorts) {
    const auto is_one = [&](const Item& item) { return std::ranges::count(sorts, item.sort) > 0; };
    const double ideal = sum_over(items, [&](const Item& item) { return is_one(item) ? item.ideal_sectors : 0; });
    if (const auto sectors = count_of(count, launch))
      share_out(*sectors - ideal, &Item::sectors, &Item::ideal_sectors, is_one, items);
  };
  // These are too rare for samples to count, and mostly behind a guard that depends on data.
  const auto hold_requests = [&](Count count, bool (*is_one)(Sort)) {
    const double walked = sum_over(
        items, [&](const Item& item) { return is_one(item.sort) && item.working_threads > 0 ? item.executions : 0; });
    const std::optional<double> requests = count_of(count, launch);
    if (!requests || walked == 0 || !has_guesses) return;
    for (Item& item : items) item.scale_with_waits(is_one(item.sort) ? *requests / walked : 1);
  };
  hold_requests(kAtomicRequests, [](Sort sort) { return sort == Sort::kGlobalAtomic; });
  hold_requests(kLocalRequests, sass::is_local);
  hold_sectors(kLoadSectors, {Sort::kGlobalLoad, Sort::kAsyncCopy});
  hold_sectors(kStoreSectors, {Sort::kGlobalStore});
  hold_sectors(kAtomicSectors, {Sort::kGlobalAtomic});
  if (const auto conflicts = count_of(kBankConflicts, launch)) {
    const auto is_one = [](const Item& item) {
      return item.sort == Sort::kSharedLoad || item.sort == Sort::kSharedStore;
    };
    share_out(*conflicts, &Item::wavefronts, &Item::ideal_wavefronts, is_one, items);
  }
  const std::optional<double> threads = count_of(kThreadInstructions, launch);
  const std::optional<double> instructions = count_of(kInstructions, launch);
  if (!has_guesses || !threads || !(instructions > 0)) return;
  const double walked = sum_over(items, [](const Item& item) { return item.threads; }) /
                        sum_over(items, [](const Item& item) { return item.executions; });
  const double factor = *threads / *instructions / walked;
  if (factor > 1 - kAgreement) return;
  for (Item& item : items) item.threads *= factor, item.working_threads *= factor;
}

std::vector<Item> items_from_counters(const Observation& launch, const Card& card) {
  const auto count = [&](Count which) { return count_of(which, launch).value_or(0); };
  if (count(kInstructions) == 0) return {};
  const double lanes = count(kThreadInstructions) / count(kInstructions);
  std::vector<Item> items;
  const auto add = [&](Sort sort, double executions, double sectors = 0) -> Item& {
    // The widths are not known, so only what even the widest would not need counts as excess.
    constexpr double kSectorsOfTheWidest = 16;
    const double ideal = std::min(sectors, executions * kSectorsOfTheWidest);
    Item& item = items.emplace_back(Item{{executions, executions * lanes, executions * lanes}, sort});
    if (executions > 0) item.bytes = static_cast<int>(std::ceil(ideal / executions));
    if (!sass::is_global(sort)) return item;
    item.sectors = item.l2_sectors = sectors, item.ideal_sectors = ideal, item.lines = sectors - ideal * 3 / 4;
    return item;
  };
  const auto sm_cycles_of = [&](Unit unit) {
    return busy_ns_of(unit, launch).value_or(0) * launch.clock_mhz / 1e3 * card.multiprocessors;
  };
  add(Sort::kGlobalLoad, count(kLoadRequests), count(kLoadSectors)).waits = count(kLoadRequests);
  add(Sort::kGlobalStore, count(kStoreRequests), count(kStoreSectors));
  add(Sort::kGlobalAtomic, count(kAtomicRequests), count(kAtomicSectors)).serial_updates =
      count(kAtomicRequests) / card.multiprocessors;
  add(Sort::kLocalStore, count(kLocalRequests), count(kLocalSectors)).waits = count(kLocalRequests) / 2;
  const double ideal_wavefronts = std::max(0.0, count(kSharedWavefronts) - count(kBankConflicts));
  Item& shared = add(Sort::kSharedLoad, ideal_wavefronts);
  shared.wavefronts = count(kSharedWavefronts), shared.ideal_wavefronts = ideal_wavefronts;
  add(Sort::kDouble, sm_cycles_of(Unit::kF64) * f64_lanes(card.architecture) / kLanes);
  // Loading a constant can pass through them too.
  constexpr double kTraceOfTensorWork = 0.03;
  if (busy_ns_of(Unit::kTensor, launch) > kTraceOfTensorWork * launch.time_ns) add(Sort::kTensor, 1);
  add(Sort::kFloat,
      std::max(0.0, count(kInstructions) - sum_over(items, [](const Item& item) { return item.executions; })))
      .cycles = 4;
  return items;
}

}  // namespace wg::explain
