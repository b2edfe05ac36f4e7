#include "workloads/command/executions.hpp"

#include <map>
#include <set>

#include "analysis/traced_card.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "device/cuda/nvml.hpp"
#include "measure/activity.hpp"
#include "trace/groups.hpp"
#include "trace/kernel_origin.hpp"

namespace wg::workloads::command {
namespace {

constexpr size_t kNamesSuggested = 6;

struct Item {
  const DeviceTimeline* device;
  const Activity* activity;
};
using Execution = std::vector<Item>;

std::string some_names(const std::vector<GroupStats>& groups) {
  std::vector<std::string> names;
  for (const GroupStats& group : std::span(groups).first(std::min(groups.size(), kNamesSuggested)))
    names.push_back(shorten(group.short_name, 80));
  return join(names, ", ") + (groups.size() > kNamesSuggested ? ", ..." : ".");
}

// A name that is exact wins over the longer names that contain it.
std::set<StringId> kernels_named(const Timeline& timeline, const Timed& timed) {
  const std::vector<GroupStats> all = trace::group_stats(timeline, {.phase = Phase::kSteady});
  std::vector<GroupStats> found;
  std::ranges::copy_if(all, std::back_inserter(found), [&](const GroupStats& kernel) {
    return kernel.name == timed.kernel || kernel.short_name == timed.kernel;
  });
  if (found.empty()) {
    std::ranges::copy_if(all, std::back_inserter(found),
                         [&](const GroupStats& kernel) { return glob_match("*" + timed.kernel + "*", kernel.name); });
  }
  if (found.empty())
    throw Error(wg::format("the command launched no kernel called '{}'", timed.kernel),
                "It launched: " + some_names(all));
  if (found.size() > 1 && timed.range.empty()) {
    throw Error(
        wg::format("'{}' matches {} kernels, whose launches are not samples of one thing", timed.kernel, found.size()),
        "Give more of the name, or also a range. They are: " + some_names(found));
  }
  std::set<StringId> names;
  for (uint32_t i = 0; i < timeline.operations.size(); ++i) {
    const StringId name = timeline.operations[i].name;
    if (std::ranges::count(found, timeline.strings[name], &GroupStats::name) > 0) names.insert(name);
  }
  return names;
}

// In order of time.
std::vector<Execution> executions_of(const Timeline& timeline, const Timed& timed) {
  const std::set<StringId> names = timed.kernel.empty() ? std::set<StringId>() : kernels_named(timeline, timed);
  std::map<uint64_t, Execution> by_number;
  for (const DeviceTimeline& device : timeline.devices) {
    for (const Activity& activity : device.activities) {
      const Site& site = timeline.site_of(activity);
      const bool is_named = names.empty() || names.contains(timeline.operation_of(activity).name);
      if (!is_named || site.phase != Phase::kSteady || (!timed.range.empty() && site.instance == 0)) continue;
      by_number[!timed.range.empty() ? site.instance
                : names.empty()      ? 0
                                     : by_number.size()]
          .push_back({&device, &activity});
    }
  }
  if (by_number.empty()) {
    const std::vector<GroupStats> ranges = trace::host_range_stats(timeline);
    throw Error(wg::format("the command launched nothing to time inside an NVTX range called '{}'", timed.range),
                ranges.empty() ? "Mark the work, for example with torch.cuda.nvtx.range()."
                               : "Its ranges: " + some_names(ranges));
  }
  std::vector<Execution> executions;
  executions.reserve(by_number.size());
  for (auto& [number, execution] : by_number) executions.push_back(std::move(execution));
  std::ranges::stable_sort(executions, {}, [](const Execution& execution) { return execution[0].activity->start_ns; });
  return executions;
}

measure::Recorded::Execution recorded_of(const Timeline& timeline, const Execution& execution) {
  std::vector<measure::Activity> records;
  for (const auto& [device, activity] : execution) {
    const Operation& operation = timeline.operation_of(*activity);
    measure::Activity& record = records.emplace_back(timeline.strings[operation.name], activity->start_ns,
                                                     activity->end_ns(), static_cast<int>(device->id));
    record.stream = operation.stream_key();
    if (operation.kind != ActivityKind::kKernel) continue;
    record.shape = {.registers = operation.registers, .shared_bytes = operation.shared_memory_bytes};
    std::ranges::copy(operation.grid, record.shape->grid.begin());
    std::ranges::copy(operation.block, record.shape->block.begin());
  }
  return {std::ranges::min(records, {}, &measure::Activity::start_ns).start_ns,
          std::ranges::max(records, {}, &measure::Activity::end_ns).end_ns, measure::sample_from(records, 1)};
}

// The worst that the next reading of any of these devices shows.
measure::Health health_at(const std::set<const DeviceTimeline*>& devices, int64_t at_ns) {
  uint64_t reasons = 0;
  for (const DeviceTimeline* device : devices) {
    const auto reading = std::ranges::lower_bound(device->clocks, at_ns, {}, &ClockSample::time_ns);
    if (reading != device->clocks.end()) reasons |= reading->throttle_reasons;
  }
  return device::health_of_reasons(reasons);
}

Card card_of(const DeviceTimeline& device) {
  Card card = analysis::card_of(device.properties);
  for (const GpuFacts& gpu : device::nvml_gpus()) {
    if (gpu.index == device.id) card.uuid = gpu.uuid;
  }
  return card;
}

bool is_xlas(const Timeline& timeline, const Execution& execution) {
  return std::ranges::any_of(execution, [&](const Item& item) {
    const Operation& operation = timeline.operation_of(*item.activity);
    const auto origin = trace::kernel_origin(timeline.strings[operation.name], timeline.strings[operation.launcher]);
    return origin && origin->library == "XLA";
  });
}

// A time with records missing would look right and be too short.
void require_complete(const Timeline& timeline) {
  if (timeline.devices.empty())
    throw Error(timeline.warnings.empty() ? "the command did no work on a GPU" : timeline.warnings[0]);
  if (timeline.dropped_records > 0) {
    throw Error(
        wg::format("{} of the command's work lost", plural(timeline.dropped_records, "record was", "records were")),
        "Make it wait for the GPU before it exits.");
  }
}

}  // namespace

void time_recording(const Timeline& timeline, const Timed& timed, timing::Session& session,
                    timing::Candidate& candidate) {
  require_complete(timeline);
  const std::vector<Execution> all = executions_of(timeline, timed);
  const auto count = static_cast<int64_t>(std::min(all.size(), measure::kMostSamples));
  const int64_t skipped = std::ssize(all) - count;
  measure::Recorded recorded{.earlier = skipped};
  std::set<const DeviceTimeline*> devices;
  for (const Execution& execution : std::span(all).last(count)) {
    recorded.executions.push_back(recorded_of(timeline, execution));
    for (const Item& item : execution) devices.insert(item.device);
  }
  recorded.health_at = [&](int64_t at_ns) { return health_at(devices, at_ns); };
  const bool is_whole = timed.kernel.empty() && timed.range.empty();
  session.judge(std::move(recorded),
                is_xlas(timeline, all.back()) ? measure::Subject::kXlaCommand : measure::Subject::kCommand,
                is_whole ? measure::Repetition::kNone : measure::Repetition::kCommands,
                devices.size() == 1 ? std::optional(card_of(**devices.begin())) : std::nullopt, candidate);

  Benchmark& row = candidate.row;
  if (skipped > 0)
    row.notes.push_back(
        wg::format("of {} samples, the last {} were used", format_count(all.size()), format_count(count)));
  if (const int64_t unused = count - row.time->warmup_samples - std::ssize(row.time->samples_ns); unused > 0)
    row.notes.push_back(wg::format("iterations leaves out the command's last {}", plural(unused, "sample")));
  row.notes.insert(row.notes.end(), timeline.warnings.begin(), timeline.warnings.end());
}

}  // namespace wg::workloads::command
