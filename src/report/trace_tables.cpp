#include "report/trace_tables.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace wg::report {
namespace {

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

// Without the trailing ones.
std::string dimensions(std::vector<int64_t> sizes) {
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

std::string launch_shape(const GroupStats& group) {
  if (group.grid.empty()) return {};
  return dimensions(group.grid) + " / " + dimensions(group.block) +
         (group.shapes > 1 ? wg::format(" +{}", group.shapes - 1) : "");
}

std::string number(const std::optional<int64_t>& value) { return value ? std::to_string(*value) : ""; }

int64_t total_time(std::span<const GroupStats> groups) {
  int64_t total = 0;
  for (const GroupStats& group : groups) total += group.total_ns;
  return total;
}

int64_t total_count(std::span<const GroupStats> groups) {
  int64_t total = 0;
  for (const GroupStats& group : groups) total += group.count;
  return total;
}

Table titled(std::initializer_list<const char*> titles) {
  Table table;
  for (const char* title : titles) table.columns.push_back({title, kRight});
  return table;
}

std::string describe_clock(const ClockSummary& clock) {
  std::string text = clock.lowest_mhz == clock.highest_mhz
                         ? wg::format("SM clock {:.0f} MHz", clock.median_mhz)
                         : wg::format("SM clock {:.0f} to {:.0f} MHz (median {:.0f})", clock.lowest_mhz,
                                      clock.highest_mhz, clock.median_mhz);
  if (clock.highest_power_w > 0) text += wg::format(", up to {:.0f} W", clock.highest_power_w);
  return text + (clock.throttle_reasons.empty() ? "." : ", held down by: " + join(clock.throttle_reasons, ", ") + ".");
}

}  // namespace

Table device_table(const TraceStats& stats) {
  Table table = titled({"Device", "Kernels", "Copies", "Sets", "Whole graphs", "Busy", "Span", "Busy share",
                        "Communication", "Overlapped"});
  table.columns[0] = {"Device", Align::kLeft, true};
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
  Table table = titled({"Share", "Total", "Count", "Median", "Spread", "Grid / block", "Regs", "Local"});
  table.columns.push_back({"Library"});
  table.columns.push_back({std::move(title), Align::kLeft, true});
  const int64_t whole = total_time(groups);
  const std::span<const GroupStats> rest = groups.subspan(std::min(limit, groups.size()));
  for (const GroupStats& group : groups.first(groups.size() - rest.size())) {
    const bool has_local = group.local_memory_bytes.value_or(0) > 0;
    table.rows.push_back({share(group.total_ns, whole), format_duration(group.total_ns), format_count(group.count),
                          format_duration(group.median_ns), relative_spread(group), launch_shape(group),
                          number(group.registers), has_local ? format_bytes(*group.local_memory_bytes) : "",
                          group.origin ? shorten(group.origin->library, 20) + (group.origin->guess ? "?" : "") : "",
                          group.short_name});
  }
  if (!rest.empty()) {
    table.rows.push_back({share(total_time(rest), whole), format_duration(total_time(rest)),
                          format_count(total_count(rest)), "", "", "", "", "", "",
                          Cell(wg::format("{} more (--top 0 lists all)", rest.size()), Style::kDim)});
  }
  table.drop_empty_columns();
  return table;
}

Table pair_table(const TracePair& pair, size_t limit) {
  Table table = titled({"Count 1", "Median 1", "Spread 1", "Duty 1", "Count 2", "Median 2", "Spread 2", "Duty 2"});
  table.columns.insert(table.columns.end(), {{"Ran in"}, {"Kernel", Align::kLeft, true}});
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
        Cell(wg::format("{} more (--top 0 lists all)", pair.kernels.size() - limit), Style::kDim);
  }
  return table;
}

Table pair_csv_table(const TracePair& pair) {
  Table table = titled({"name", "first_count", "first_median_ns", "first_relative_spread", "first_duty_cycle",
                        "second_count", "second_median_ns", "second_relative_spread", "second_duty_cycle"});
  for (const KernelPair& kernel : pair.kernels) {
    std::vector<Cell>& row = table.rows.emplace_back(1, kernel.name);
    for (const std::optional<KernelInTrace>& side : {kernel.first, kernel.second}) {
      const KernelInTrace figures = side.value_or(KernelInTrace());
      row.emplace_back(number(figures.count));
      for (const double value : {figures.median_ns, figures.relative_spread, figures.duty_cycle})
        row.emplace_back(side ? wg::format("{}", value) : "");
    }
  }
  return table;
}

Table group_csv_table(std::span<const GroupStats> groups) {
  Table table = titled({"name", "short_name", "count", "total_ns", "mean_ns", "median_ns", "stddev_ns", "min_ns",
                        "max_ns", "duty_cycle", "shapes", "grid", "block", "registers", "shared_memory_bytes",
                        "local_memory_bytes", "library", "library_is_guess", "spread_cause"});
  const auto real = [](double value) { return wg::format("{:.3f}", value); };
  for (const GroupStats& group : groups) {
    table.rows.push_back(
        {group.name, group.short_name, number(group.count), number(group.total_ns), real(group.mean_ns),
         real(group.median_ns), real(group.stddev_ns), number(group.min_ns), number(group.max_ns),
         wg::format("{:.6f}", group.duty_cycle), number(group.shapes), dimensions(group.grid), dimensions(group.block),
         number(group.registers), number(group.shared_memory_bytes), number(group.local_memory_bytes),
         group.origin ? group.origin->library : "", group.origin ? wg::format("{}", group.origin->guess) : "",
         group.spread ? std::string(name_of(group.spread->cause)) : ""});
  }
  return table;
}

Table nsys_table(std::vector<GroupStats> kernels) {
  std::ranges::sort(kernels, [](const GroupStats& a, const GroupStats& b) {
    return std::tie(b.total_ns, a.count, a.name) < std::tie(a.total_ns, b.count, b.name);
  });
  Table table = titled(
      {"Time (%)", "Total Time (ns)", "Instances", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)"});
  table.columns.push_back({"Name", Align::kLeft, true});
  const auto whole = static_cast<double>(std::max<int64_t>(1, total_time(kernels)));
  // SQLite, in which nsys computes these, rounds halves away from zero.
  const auto tenths = [](double value) { return wg::format("{:.1f}", std::round(value * 10) / 10); };
  for (const GroupStats& kernel : kernels) {
    table.rows.push_back({tenths(100 * (kernel.total_ns / whole)), number(kernel.total_ns), number(kernel.count),
                          tenths(kernel.mean_ns), tenths(kernel.median_ns), number(kernel.min_ns),
                          number(kernel.max_ns), tenths(kernel.stddev_ns), kernel.name});
  }
  return table;
}

std::span<const GroupStats> main_groups(const TraceStats& stats) {
  return stats.devices.empty()                   ? stats.host_ranges
         : stats.grouped_by == Grouping::kKernel ? stats.kernels
                                                 : stats.groups;
}

std::string main_title(const TraceStats& stats) {
  constexpr std::array<const char*, 3> kTitles = {"Kernel", "Op", "Range"};
  return stats.devices.empty() ? "On the host" : kTitles[static_cast<size_t>(stats.grouped_by)];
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
      "XLA's autotuning made {} under {}, taking {}. They count in the device totals, and not in the kernel table.",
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
