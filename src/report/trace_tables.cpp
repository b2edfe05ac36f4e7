#include "report/trace_tables.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"

namespace wg::report {
namespace {

std::string grouping_title(Grouping grouping) {
  constexpr std::array<const char*, 3> kTitles = {"Kernel", "Op", "Range"};
  return kTitles[static_cast<size_t>(grouping)];
}

std::string share(int64_t part, int64_t whole) {
  return whole > 0 ? format_percent(static_cast<double>(part) / whole) : "";
}

std::string time_and_count(int64_t time_ns, int64_t count) {
  return count == 0 ? "" : wg::format("{} ({})", format_duration(time_ns), format_count(count));
}

std::vector<Cell> device_row(const std::string& label, const WorkTotals& work, bool with_share) {
  const bool communicates = work.communication_time_ns > 0;
  return {label,
          time_and_count(work.kernel_time_ns, work.kernel_count),
          time_and_count(work.memcpy_time_ns, work.memcpy_count),
          time_and_count(work.memset_time_ns, work.memset_count),
          time_and_count(work.graph_time_ns, work.graph_count),
          format_duration(work.busy_time_ns),
          format_duration(work.span_ns),
          with_share ? share(work.busy_time_ns, work.span_ns) : "",
          communicates ? format_duration(work.communication_time_ns) : "",
          share(work.communication_overlap_ns, work.communication_time_ns)};
}

std::string launch_shape(const GroupStats& group) {
  if (group.grid.empty()) return {};
  return dimensions(group.grid) + " / " + dimensions(group.block) +
         (group.shapes > 1 ? wg::format(" +{}", group.shapes - 1) : "");
}

int64_t total_count(std::span<const GroupStats> groups) {
  int64_t total = 0;
  for (const GroupStats& group : groups) total += group.count;
  return total;
}

std::string describe_clock(const ClockSummary& clock) {
  std::string text = clock.min_mhz == clock.max_mhz ? wg::format("SM clock {:.0f} MHz", clock.median_mhz)
                                                    : wg::format("SM clock {:.0f} to {:.0f} MHz (median {:.0f})",
                                                                 clock.min_mhz, clock.max_mhz, clock.median_mhz);
  if (clock.max_power_w > 0) text += wg::format(", up to {:.0f} W", clock.max_power_w);
  return text + (clock.throttle_reasons.empty() ? "." : ", held down by: " + join(clock.throttle_reasons, ", ") + ".");
}

}  // namespace

std::string dimensions(std::vector<int64_t> sizes) {
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

int64_t total_time(std::span<const GroupStats> groups) {
  int64_t total = 0;
  for (const GroupStats& group : groups) total += group.total_ns;
  return total;
}

Table device_table(const TraceStats& stats) {
  Table table = right_aligned({"Device", "Kernels", "Copies", "Sets", "Whole graphs", "Busy", "Span", "Busy share",
                               "Communication", "Overlapped"});
  table.columns[0] = {"Device", Align::kLeft, true};
  table.drop_order = {"Sets", "Span", "Overlapped", "Copies", "Communication", "Whole graphs", "Busy share"};
  for (const DeviceStats& device : stats.devices) {
    table.rows.push_back(device_row(device.label + (device.name ? " " + *device.name : ""), device, true));
  }
  if (stats.devices.size() > 1) table.rows.push_back(device_row("all", stats.total, false));
  table.drop_empty_columns();
  return table;
}

Table gap_table(const TraceStats& stats, size_t limit) {
  std::vector<std::pair<const IdleGap*, const DeviceStats*>> gaps;
  for (const DeviceStats& device : stats.devices) {
    for (const IdleGap& gap : device.idle_gaps) gaps.emplace_back(&gap, &device);
  }
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& entry) { return entry.first->duration_ns; });
  gaps.resize(std::min(gaps.size(), limit));
  Table table{{{"Idle for", kRight},
               {"From", kRight},
               {"Device"},
               {"After", Align::kLeft, true},
               {"Before", Align::kLeft, true}}};
  table.drop_order = {"From", "Before"};
  for (const auto& [gap, device] : gaps) {
    table.rows.push_back({format_duration(gap->duration_ns), format_duration(gap->start_ns),
                          stats.devices.size() > 1 ? device->label : "", gap->after, gap->before});
  }
  table.drop_empty_columns();
  return table;
}

std::string relative_spread(const GroupStats& group) {
  return group.count > 1 && group.mean_ns > 0 ? format_percent(group.stddev_ns / group.mean_ns) : "";
}

Table group_table(std::span<const GroupStats> groups, std::string title, size_t limit) {
  Table table = right_aligned({"Share", "Total", "Count", "Median", "Spread", "Grid / block", "Registers", "Local"});
  table.columns.push_back({"Library"});
  table.columns.push_back({std::move(title), Align::kLeft, true});
  table.drop_order = {"Registers", "Grid / block", "Local", "Library", "Spread", "Median", "Count", "Share"};
  const int64_t whole = total_time(groups);
  const std::span<const GroupStats> rest = groups.subspan(std::min(limit, groups.size()));
  for (const GroupStats& group : groups.first(groups.size() - rest.size())) {
    const bool has_local = group.local_memory_bytes.value_or(0) > 0;
    table.rows.push_back({share(group.total_ns, whole), format_duration(group.total_ns), format_count(group.count),
                          format_duration(group.median_ns), relative_spread(group), launch_shape(group),
                          group.registers ? std::to_string(*group.registers) : "",
                          has_local ? format_bytes(*group.local_memory_bytes) : "",
                          group.origin ? shorten(group.origin->library, 20) + (group.origin->guess ? "?" : "") : "",
                          group.short_name});
  }
  if (!rest.empty()) {
    table.rows.push_back({share(total_time(rest), whole), format_duration(total_time(rest)),
                          format_count(total_count(rest)), "", "", "", "", "", "",
                          Cell(more_rows(rest.size()) + kTopHint, Style::kDim)});
  }
  table.drop_empty_columns();
  return table;
}

Table pair_table(const TracePair& pair, size_t limit) {
  Table table =
      right_aligned({"Count 1", "Median 1", "Spread 1", "Duty 1", "Count 2", "Median 2", "Spread 2", "Duty 2"});
  table.columns.insert(table.columns.end(),
                       {{"Ran in"}, {grouping_title(pair.traces[0].grouped_by), Align::kLeft, true}});
  table.drop_order = {"Duty ?", "Spread ?", "Ran in", "Count ?"};
  for (const KernelPair& kernel : std::span(pair.kernels).first(std::min(limit, pair.kernels.size()))) {
    std::vector<Cell>& row = table.rows.emplace_back();
    for (const std::optional<KernelInTrace>& side : {kernel.first, kernel.second}) {
      const bool repeats = side && side->count > 1;
      row.insert(row.end(), {side ? format_count(side->count) : "", side ? format_duration(side->median_ns) : "",
                             repeats ? format_percent(side->relative_spread) : "",
                             repeats ? format_percent(side->duty_cycle) : ""});
    }
    row.emplace_back(!kernel.second                     ? "1 only"
                     : !kernel.first                    ? "2 only"
                     : kernel.same_shape.value_or(true) ? "both"
                                                        : "both, other shape");
    row.emplace_back(kernel.short_name);
  }
  if (pair.kernels.size() > limit) {
    table.rows.emplace_back(table.columns.size()).back() =
        Cell(more_rows(pair.kernels.size() - limit) + kTopHint, Style::kDim);
  }
  return table;
}

std::span<const GroupStats> main_groups(const TraceStats& stats) {
  return stats.devices.empty()                   ? stats.host_ranges
         : stats.grouped_by == Grouping::kKernel ? stats.kernels
                                                 : stats.groups;
}

std::string main_title(const TraceStats& stats) {
  return stats.devices.empty() ? "On the host" : grouping_title(stats.grouped_by);
}

std::string trace_title(const TraceStats& stats) {
  if (stats.files.empty()) return "Trace";
  return stats.files[0] + (stats.files.size() > 1 ? wg::format(" and {} more", stats.files.size() - 1) : "");
}

std::string describe_origin(const KernelOrigin& origin) {
  std::string text = origin.library + "'s " + (origin.built_from ? "own kernel" : "kernel");
  std::vector<std::string> basis;
  if (origin.guess) basis.emplace_back("a guess from its name");
  if (origin.launched_by && origin.launched_by != origin.library) basis.push_back("launched by " + *origin.launched_by);
  if (!basis.empty()) text += " (" + join(basis, "; ") + ")";
  if (origin.built_from || origin.architecture) text += ", built";
  if (origin.built_from) text += " from " + *origin.built_from;
  if (origin.architecture) text += " for " + *origin.architecture;
  if (origin.type) text += ", " + *origin.type;
  if (origin.tile) text += ", tile " + *origin.tile;
  return text + "." + (origin.note ? " " + *origin.note : "");
}

std::vector<std::string> device_notes(const DeviceStats& device) {
  constexpr double kNoticeableShare = 0.01;
  std::vector<std::string> notes;
  if (device.clock) notes.push_back(wg::format("Device {}: {}", device.label, describe_clock(*device.clock)));
  if (static_cast<double>(device.early_start_ns) > kNoticeableShare * static_cast<double>(device.kernel_time_ns)) {
    notes.push_back(wg::format(
        "Device {}: kernels start before the one ahead on their stream has ended, and probably wait for it. That is {} "
        "of the kernel time, and can make a small kernel look several times longer.",
        device.label,
        format_percent(static_cast<double>(device.early_start_ns) / static_cast<double>(device.kernel_time_ns))));
  }
  return notes;
}

std::string describe_autotuning(const TraceStats& stats) {
  return wg::format(
      "Autotuning made {} under {}, taking {}. They count in the device totals, and not in the kernel table.",
      plural(total_count(stats.autotuning), "launch", "launches"), plural(stats.autotuning.size(), "name"),
      format_duration(total_time(stats.autotuning)));
}

std::string describe_shares(const Spread& spread) {
  std::string text;
  for (const VarianceShare& part : spread.shares) {
    text += wg::format("{} {:.0f}%, ", replace_all(name_of(part.cause), "_", " "), 100 * part.share);
  }
  return text + wg::format("unexplained {:.0f}%", 100 * spread.unexplained_share);
}

}  // namespace wg::report
